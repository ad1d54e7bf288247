import { ADMIN } from '../access/principal.ts'
import { requireScope } from '../access/scope.ts'
import { callerFor, type Statement } from '../access/statement.ts'
import { silentLogger, type Logger } from '../base/logger.ts'
import { shownPath } from '../config/text-file.ts'
import { openCore } from '../open-core.ts'
import type { Core } from '../operations/core.ts'
import { type Api, type ApiOutput, type ApiRoute, operations } from '../operations/table.ts'
import { isDown } from '../sources/source.ts'
import { loadConfig } from './config-file.ts'
import { DataFolder, type PlaceOptions } from './data-folder.ts'
import { progress, warn } from './output.ts'

/** Shows only the progress of a model's download, which a command would otherwise seem to hang on. */
export const downloadLogger: Logger = { ...silentLogger, info: ({ model }, message) => model && progress(message) }

/** Runs the config on its data folder, as `stdio` does, for as long as one command takes. */
export async function withLocalRegistry<Result>(
  options: PlaceOptions & Omit<Statement, 'tools'>,
  use: (api: Api) => Promise<Result>,
): Promise<Result> {
  const config = await loadConfig(options)
  const folder = new DataFolder(options).create()
  warn(`No server runs, so ${shownPath(config.file ?? '')} is started for this command.`)
  const core = await openCore({ config, store: folder.storeFile, dataDir: folder.path, logger: downloadLogger })
  try {
    const { consumer, tokenId, subject, stage, tags } = options
    const stated = { consumer, subject, stage, tags }
    const caller = tokenId === undefined ? stated : callerFor(core.catalog, ADMIN, { ...stated, tokenId })
    requireScope(core.catalog, caller)
    await core.sync.settled()
    warnOfDownSources(core)
    // Whoever can open the data folder can read the admin's token in it.
    return await use(async <Route extends ApiRoute>(route: Route, input: unknown) => {
      if (route === 'POST /v1/search') await warmSearch(core)
      return (await operations[route].invoke(input, { core, principal: ADMIN, caller })) as ApiOutput<Route>
    })
  } finally {
    await core.close()
  }
}

/** A command has no later search that would gain from the model, so it waits for it. */
export async function warmSearch({ gateway }: Core): Promise<void> {
  await gateway.search.warm()
  const { error } = gateway.search.status.semantic
  if (error) warn(`Search goes by keywords alone. ${error}`)
}

export function warnOfDownSources({ catalog, sources }: Core): void {
  for (const name of catalog.sources.keys()) {
    const health = sources.get(name)?.health
    if (!health || isDown(health)) warn(`The source ${name} is down. ${health?.detail ?? ''}`)
    else if (health.state === 'starting') warn(`The source ${name} has not started within its timeout.`)
  }
}
