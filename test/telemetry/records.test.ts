import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { expect, test } from 'vitest'
import { createApi } from '../../src/client/api.ts'
import { openCrib, takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { openServer, tool, travel } from './support.ts'

const CONSUMERS = { support: { tools: { 'orders.*': '*' } }, billing: { tools: { 'orders.get': '*' } } }

async function withTraffic(config: object = {}) {
  const server = await openServer({ consumers: CONSUMERS, ...config })
  await server.register(tool('orders.get@1.0.0', { cost: 2, inputSchema: takes('id') }), tool('orders.list@1.0.0'))
  await server.call('support', 'orders.get', { id: 'secret' }, 'ann')
  await server.call('support', 'orders.get', {})
  await server.call('support', 'orders.list')
  await server.call('billing', 'orders.list')
  return server
}

test('calls are filtered, paged and followed', async () => {
  const { api, call } = await withTraffic()
  const find = async (filter: object) =>
    (await api('GET /v1/calls', filter)).items.map(({ consumer, tool, code }) => `${consumer} ${tool} ${code ?? 'ok'}`)
  expect(await find({ result: 'failed' })).toEqual([
    'billing orders.list unknown_tool',
    'support orders.get invalid_arguments',
  ])
  expect(await find({ result: 'ok', tool: 'orders.g*' })).toEqual(['support orders.get ok'])
  expect(await find({ result: 'unknown_tool', consumer: 'support' })).toEqual([])
  expect(await find({ subject: 'ann', since: '1h' })).toEqual(['support orders.get ok'])
  expect(await find({ until: '1h' })).toEqual([])

  const first = await api('GET /v1/calls', { limit: 3 })
  const second = await api('GET /v1/calls', { limit: 3, cursor: first.next })
  expect([first.items.length, second.items.length, second.next]).toEqual([3, 1, undefined])
  expect(second.items[0]).toMatchObject({ version: '1.0.0', reason: 'range', keys: ['id'], cost: 2 })
  expect(JSON.stringify(second)).not.toContain('secret')

  await call('billing', 'orders.get', { id: '1' })
  await call('support', 'orders.list')
  expect(await find({ after: first.tail })).toEqual(['billing orders.get ok', 'support orders.list ok'])
})

test('usage is summed by what is asked for', async () => {
  const { api } = await withTraffic()
  const { items, total } = await api('GET /v1/usage', {})
  expect(total).toMatchObject({ calls: 4, failed: 2, cost: 2, errors: { invalid_arguments: 1, unknown_tool: 1 } })
  expect(items).toMatchObject([total])
  expect(await api('GET /v1/usage', { by: 'tool,version', consumer: 'support', limit: 1 })).toMatchObject({
    items: [{ tool: 'orders.get', version: '1.0.0', calls: 2, failed: 1 }],
    total: { calls: 3 },
    omitted: 1,
  })
  const { items: days } = await api('GET /v1/usage', { bucket: '1d', by: 'consumer', consumer: 'billing' })
  expect(days).toMatchObject([{ consumer: 'billing', time: expect.stringContaining('T00:00:00.000Z') }])
})

test.each([
  ['GET /v1/calls', { result: 'broken' }, 'result'],
  ['GET /v1/calls', { cursor: '1', after: '1' }, 'not both'],
  ['GET /v1/calls', { since: 'yesterday' }, 'ISO date'],
  ['GET /v1/usage', { bucket: '5s' }, 'whole minutes'],
  ['GET /v1/usage', { by: 'colour' }, 'by'],
])('%s refuses %j', async (route, input, message) => {
  await expect((await openCrib()).api(route as any, input)).rejects.toThrow(message)
})

test('records are for operators', async () => {
  const token = 'support-token-for-tests'
  const { url } = await openServer({ consumers: { support: { token, tools: { '*': '*' } } } })
  for (const route of ['GET /v1/calls', 'GET /v1/usage', 'GET /v1/scorecard'] as const)
    await expect(createApi({ url, token })(route, {})).rejects.toMatchObject({ kind: 'forbidden' })
})

test('the config bounds the records by number and age, and their sums outlive them', async () => {
  const { api, call, core, reload } = await withTraffic({ calls: { max: 2 } })
  const kept = async () => (await api('GET /v1/calls', {})).items.length
  await kept()
  for (let index = 0; index < 2; index++) await call('support', 'orders.list')
  expect(await kept()).toBe(2)

  travel(2)
  await core.calls.prune()
  expect(await kept()).toBe(2)
  await reload({ consumers: CONSUMERS, calls: { keep: '1d' } })
  await core.calls.prune()
  expect(await kept()).toBe(0)
  expect((await api('GET /v1/usage', { since: '7d' })).total.calls).toBe(6)
})

test("savings compare a search's hits with all that the caller has", async () => {
  const { api, core, register, scrape } = await openServer()
  await register(
    tool('orders.track@1.0.0', { description: 'Tracks a parcel.' }),
    ...Array.from({ length: 20 }, (_, index) => tool(`orders.t${index}@1.0.0`)),
  )
  const exact = () =>
    core.gateway
      .view({})
      .list()
      .reduce((sum, { definition }) => sum + countTokens(JSON.stringify(definition)), 0)
  const { all, loaded, saved } = await api('POST /v1/savings', { query: 'parcel' })
  expect(all).toEqual({ tools: 21, tokens: exact(), estimated: false })
  expect([loaded.tools, saved]).toEqual([1, all.tokens - loaded.tokens])
  expect(await scrape()).not.toContain('toolcrib_searches_total{')

  await register(...Array.from({ length: 700 }, (_, index) => tool(`bulk.t${index}@1.0.0`)))
  const { all: many } = await api('POST /v1/savings', { query: 'parcel' })
  expect(many).toMatchObject({ tools: 721, estimated: true })
  expect(many.tokens / exact()).toBeCloseTo(1, 1)
})

test('the log has each change and each call, and a repeated failure once', async () => {
  const lines: any[] = []
  const at = (level: string) => (fields: object, message: string) => void lines.push({ level, message, ...fields })
  const crib = await openCrib({
    logger: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
  })
  await crib.register(tool('orders.get@1.0.0', { outputSchema: takes('status'), run: () => ({ leaked: 'secret' }) }))
  for (let index = 0; index < 2; index++)
    await crib.api('POST /v1/calls', { tool: 'orders.get', arguments: { id: 'secret' } })
  expect(lines).toMatchObject([
    { level: 'info', actor: 'library', changes: [{ type: 'published', tool: 'orders.get' }, { type: 'released' }] },
    { level: 'info', call: { tool: 'orders.get', code: 'invalid_output' } },
    { level: 'debug', call: { tool: 'orders.get', code: 'invalid_output' } },
  ])
  expect(JSON.stringify(lines)).not.toContain('secret')
})

test('a revoked consumer’s calls are refused at the door, and recorded', async () => {
  const token = 'the-token-of-the-support-agent'
  const { api, url } = await openServer({ consumers: { support: { ...CONSUMERS.support, token } } })
  await api('POST /v1/consumers/{name}/revoke', { name: 'support' })
  const post = async (path: string, body: object) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
    return (await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) })).status
  }
  expect([
    await post('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    await post('/mcp', { jsonrpc: '2.0', id: 2, method: 'tools/call', params: { name: 'orders__get' } }),
    await post('/mcp', { padding: 'x'.repeat(70_000) }),
    await post('/v1/calls', { tool: 'orders.get' }),
  ]).toEqual([403, 403, 403, 403])
  expect((await api('GET /v1/calls', {})).items).toMatchObject([
    { consumer: 'support', via: 'http', asked: 'orders.get', code: 'forbidden' },
    { consumer: 'support', via: 'mcp', asked: 'orders__get', code: 'forbidden' },
  ])
})

test('a function that still runs at closing has its answer and its record', async () => {
  const store = `${scratchFolder()}/store.db`
  const { register, call, close } = await openServer({}, { store })
  const waiting: ((value: string) => void)[] = []
  await register(tool('orders.get@1.0.0', { run: () => new Promise((resolve) => waiting.push(resolve)) }))
  const calls = [call(undefined, 'orders.get'), call(undefined, 'orders.get')]
  await expect.poll(() => waiting.length).toBe(2)
  const closing = close()
  waiting[0]?.('done')
  await closing
  expect((await Promise.all(calls)).map(({ code }) => code)).toEqual([undefined, 'unavailable'])
  const { api } = await openServer({}, { store })
  expect((await api('GET /v1/calls', {})).items).toHaveLength(2)
})

test('an MCP call that `asserts` refuses is recorded under the tool that its handle names', async () => {
  const { url, api } = await withTraffic()
  const { token } = await api('POST /v1/tokens', { grant: { consumer: 'billing' } })
  const { handle } = await api('POST /v1/resolve', { tool: 'orders.get' })
  const { status } = await fetch(`${url}/mcp`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'toolcrib-tags': 'tenant=acme' },
    body: JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'call_tool', arguments: { handle } },
    }),
  })
  expect(status).toBe(403)
  expect((await api('GET /v1/calls', { tool: 'orders.get', via: 'mcp' })).items).toMatchObject([
    { consumer: 'billing', code: 'forbidden', policy: 'consumers.billing.asserts', tags: { tenant: 'acme' } },
  ])
})

test("each call of a revoked consumer's turn is recorded", async () => {
  const { url, api } = await withTraffic()
  const { token } = await api('POST /v1/tokens', { grant: { consumer: 'support' } })
  await api('POST /v1/consumers/{name}/revoke', { name: 'support' })
  const calls = ['orders__get', 'orders__list'].map((name) => ({ type: 'tool_use', id: name, name, input: {} }))
  await expect(createApi({ url, token })('POST /v1/turns/run', { format: 'anthropic', calls })).rejects.toThrow(
    'revoked',
  )
  const { items } = await api('GET /v1/calls', { result: 'forbidden' })
  expect(items.map(({ tool }) => tool)).toEqual(['orders.list', 'orders.get'])
})
