import { onTestFinished } from 'vitest'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { createApi } from '../../src/client/api.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { registerFunctions } from '../../src/operations/releases/local-functions.ts'
import { startServer } from '../../src/server/server.ts'
import { tokenOf } from '../mcp/support.ts'
import { sqliteFile } from '../store/support.ts'
import { answerOf } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'

export const ABOVE_100 = { tools: ['billing.refund'], approve: 'args.amount > 100.0' }
export const REFUND = { type: 'object', properties: { amount: { type: 'number' }, note: { type: 'string' } } }

export const desk = (more = {}) => ({
  desk: { token: tokenOf('desk'), tools: { '*': '*' }, asserts: ['subject'], ...more },
})

/** `billing.refund`, and the arguments of each time that it ran. */
export function refundTool(paid: unknown[] = [], more = {}) {
  return {
    paid,
    tool: { id: 'billing.refund', inputSchema: REFUND, run: (args) => `refund ${paid.push(args)}`, ...more },
  }
}

/** A server in this process, with `billing.refund`. */
export async function startDesk(config: object, { store = sqliteFile(), tool = {}, paid = [] as unknown[] } = {}) {
  const dataDir = scratchFolder()
  const load = (sections) => loadConfigObject({ name: 'desk', consumers: desk(), ...sections }, dataDir)
  const server = await startServer({
    config: await load(config),
    host: '127.0.0.1',
    port: 0,
    store,
    dataDir,
    adminToken: 'admin',
    logger,
  })
  let closing
  // Closing the server itself would wait for the test's idle connections.
  const close = () => (closing ??= server.core.close().then(() => void server.close()))
  onTestFinished(close)
  await server.warm
  await registerFunctions(server.core, [refundTool(paid, tool).tool])
  const apiAs = (token, headers = {}) => createApi({ url: server.url, token, headers })
  async function refund(args, headers = {}) {
    const { result } = await apiAs(tokenOf('desk'), headers)('POST /v1/calls', {
      tool: 'billing.refund',
      arguments: args,
    })
    return answerOf(result) as ReturnType<typeof answerOf> & { approval: string; url: string; replayed?: boolean }
  }
  const api = apiAs('admin')
  return {
    ...server,
    close,
    paid,
    api,
    apiAs,
    refund,
    change: async (sections) => server.reload(await load(sections)),
    approve: (id) => api('POST /v1/approvals/{id}/approve', { id }),
    reject: (id, reason?) => api('POST /v1/approvals/{id}/reject', { id, reason }),
  }
}
