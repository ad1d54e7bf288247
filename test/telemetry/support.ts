import { onTestFinished, vi } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { createApi } from '../../src/client/api.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { registerFunctions } from '../../src/operations/releases/local-functions.ts'
import { startServer } from '../../src/server/server.ts'
import { takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'

const TOKEN = 'admin-token-for-tests'

export function tool(reference: string, rest: object = {}): any {
  const [id, version] = reference.split('@')
  return {
    id,
    version,
    description: 'Finds an order.',
    effect: 'read',
    inputSchema: takes('id?'),
    run: () => 'ok',
    ...rest,
  }
}

/** A server in this process, which can therefore run functions. */
export async function openServer(config: object = {}, { logger = silentLogger, store = '' } = {}) {
  const dataDir = scratchFolder()
  const server = await startServer({
    config: await loadConfigObject(config, dataDir),
    host: '127.0.0.1',
    port: 0,
    store: store || `${dataDir}/store.db`,
    dataDir,
    adminToken: TOKEN,
    logger,
  })
  let closing: Promise<void> | undefined
  const close = () => (closing ??= server.close())
  onTestFinished(close)
  const { core, url } = server
  await core.sync.ready()
  return {
    core,
    url,
    close,
    token: TOKEN,
    reload: async (next: object) => server.reload(await loadConfigObject(next, dataDir)),
    api: createApi({ url, token: TOKEN }),
    register: (...tools: any[]) => registerFunctions(core, tools),
    call: (consumer: string | undefined, id: string, args: unknown = {}, subject?: string) =>
      core.gateway.call({ consumer, subject }, { target: { id }, arguments: args, via: 'library' }),
    scrape: async () => (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })).text(),
  }
}

/** Moves the calendar, and leaves the timers alone. */
export function travel(days: number) {
  const now = Date.now()
  vi.useFakeTimers({ toFake: ['Date'], now: now + days * 86_400_000, shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
}

export function inDays(days: number) {
  return new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10)
}
