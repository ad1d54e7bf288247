import type { Statement } from '../../access/statement.ts'
import { ToolcribError } from '../../base/errors.ts'
import { didYouMean } from '../../base/problems.ts'
import { openCore } from '../../open-core.ts'
import { serveMcpStdio } from '../../server/mcp/stdio-endpoint.ts'
import { exportSpans } from '../../telemetry/otlp.ts'
import { loadConfig } from '../config-file.ts'
import { DataFolder, namedStore, type StoreOptions } from '../data-folder.ts'
import { createLogger, followConfig, stopRequested } from '../running.ts'

type Options = StoreOptions & Omit<Statement, 'tools'>

export async function stdio(options: Options): Promise<void> {
  const stopped = stopRequested()
  const config = await loadConfig(options)
  const folder = new DataFolder(options).create()
  const store = namedStore(options) ?? folder.storeFile
  const logger = createLogger()
  const sendLastSpans = await exportSpans(logger)
  const core = await openCore({ config, store, dataDir: folder.path, logger })
  const stopFollowing = followConfig(core, (next) => core.applyConfig(next))
  try {
    const { subject, stage, tags } = options
    const caller = {
      consumer: chooseConsumer([...core.catalog.consumers.keys()], options.consumer),
      subject,
      stage,
      tags,
    }
    core.gateway.view(caller)
    void core.sync.ready().then(() => core.gateway.search.preloadModel())
    // Many clients list tools once, so the first list must be whole.
    await Promise.race([stopped, core.sync.ready().then(() => serveMcpStdio(core, caller))])
  } finally {
    stopFollowing()
    await core.close()
    await sendLastSpans?.()
    process.stdin.destroy()
  }
}

function chooseConsumer(names: readonly string[], wanted: string | undefined): string {
  const chosen = wanted ?? (names.length === 1 ? names[0] : undefined)
  if (chosen !== undefined && names.includes(chosen)) return chosen
  const problem =
    wanted === undefined
      ? 'Name a consumer with --consumer.'
      : `No consumer is named "${wanted}".${didYouMean(wanted, names)}`
  throw new ToolcribError('invalid', 'unknown_consumer', `${problem} The config has: ${names.join(', ') || 'none'}.`)
}
