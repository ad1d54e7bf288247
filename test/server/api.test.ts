import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { connect } from '../../src/client/index.ts'
import { operations } from '../../src/operations/table.ts'
import { openCrib, takes } from '../support/crib.ts'
import { needsProgram, ROOT } from '../support/needs.ts'
import { ADMIN_TOKEN, startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'

const SHIPMENTS = [{ name: 'get_shipment', description: 'Where a parcel is.', inputSchema: takes('order_id') }]

async function shop() {
  const { mcp } = await startUpstream({ tools: SHIPMENTS })
  return startServer({
    sources: { orders: { mcp } },
    consumers: { agent: { token: 'agent', tools: { 'orders.*': '^1' }, asserts: ['subject'] } },
  })
}

test('the OpenAPI document has every operation, and toolcrib can call itself through it', async () => {
  const { url } = await shop()
  const crib = await openCrib({
    sources: {
      api: { openapi: { spec: `${url}/openapi.json`, url, headers: { authorization: `Bearer ${ADMIN_TOKEN}` } } },
    },
  })
  const { items } = await crib.api('GET /v1/tools', { limit: 1000 })
  expect(items.map(({ id }) => id)).toEqual(
    Object.values(operations)
      .map(({ name }) => `api.${name}`)
      .sort(),
  )
  const { result, code } = await crib.api('POST /v1/calls', {
    tool: 'api.getTool',
    arguments: { id: 'orders.get_shipment' },
  })
  expect([code, result.structuredContent]).toMatchObject([undefined, { current: '1.0.0' }])
})

test('answers fit their declared shapes', async () => {
  const { api } = await shop()
  const id = 'orders.get_shipment'
  const requests = {
    'GET /v1/status': {},
    'GET /v1/tools': {},
    'GET /v1/tools/{id}': { id },
    'GET /v1/tools/{id}/versions/{version}': { id, version: '1.0.0' },
    'GET /v1/tools/{id}/diff': { id, from: '1.0.0', to: '1.0.0' },
    'POST /v1/resolve': { tool: id },
    'POST /v1/search': { query: 'parcel' },
    'POST /v1/turns': { format: 'gemini', query: 'parcel' },
    'POST /v1/calls': { tool: id },
    'POST /v1/explain': { tool: id, consumer: 'agent' },
    'POST /v1/rollback': { target: `${id}@1.0.0`, dryRun: true },
    'POST /v1/tokens': { grant: { consumer: 'agent' } },
    'GET /v1/consumers': {},
    'GET /v1/audit': {},
  }
  for (const [route, input] of Object.entries(requests)) {
    expect([route, operations[route].output.safeParse(await api(route as any, input)).error]).toEqual([
      route,
      undefined,
    ])
  }
})

test('bad requests get a problem that names the cause', async () => {
  const { url } = await startServer({ limits: { requestBytes: 2000, nesting: 16 } })
  const send = async (path, body, type = 'application/json') => {
    const response = await fetch(url + path, {
      method: 'POST',
      body,
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': type },
    })
    return `${response.status} ${(await response.json()).detail}`
  }
  expect(await send('/v1/search', '{"query":')).toMatch(/^400 The body is not valid JSON/)
  expect(await send('/v1/search', '{"querry":"x"}')).toMatch(/^400 .*Did you mean "query"/s)
  expect(await send('/v1/search', JSON.stringify({ query: 'x'.repeat(2000) }))).toMatch(/^413 .*limits.requestBytes/)
  expect(await send('/v1/calls', `{"arguments":${'['.repeat(99)}${']'.repeat(99)}}`)).toMatch(/^400 .*limits.nesting/)
  expect(await send('/v1/search', 'query=x', 'text/plain')).toMatch(/^415 .*Content-Type/)
  expect(await send(`/v1/search?${'x'.repeat(20_000)}`, '{}')).toMatch(/^431 .*max-http-header-size/)
  expect(await send('/v1/nothing', '{}')).toMatch(/^404 /)
  expect(await send('/v1/tokens/%zz/rotate', '{}')).toMatch(/^400 /)
})

test('lists are paged, and an id may hold any character', async () => {
  const names = ['a/b c', '查询?', '..', ...Array.from({ length: 30 }, (_, index) => `t${(index * 7) % 30}`)]
  const { mcp } = await startUpstream({ tools: names.map((name) => ({ name })) })
  const { api } = await startServer({ sources: { x: { mcp } } })
  const ids = []
  for (let cursor, more = true; more; more = cursor !== undefined) {
    const page = await api('GET /v1/tools', { limit: 4, cursor })
    ids.push(...page.items.map(({ id }) => id))
    cursor = page.next
  }
  expect(ids).toEqual(names.map((name) => `x.${name}`).sort())
  for (const id of ids) expect((await api('GET /v1/tools/{id}', { id })).id).toBe(id)
})

test('the file and the API each keep to what they own, and the API takes no command or secret', async () => {
  const server = await startServer({ consumers: { filed: {} } })
  const { api } = server
  await expect(api('PUT /v1/consumers/{name}', { name: 'filed', spec: {} })).rejects.toThrow(
    /managed by the config file/,
  )
  expect(await api('PUT /v1/consumers/{name}', { name: 'added', spec: { deny: ['nothing.*'] } })).toEqual({
    changed: true,
    warnings: ['consumers.added.deny: "nothing.*" matches no tool.'],
  })
  server.writeConfig({ consumers: { added: {} } })
  await expect.poll(async () => (await api('GET /v1/status', {})).config.error).toMatch(/managed by the API/)
  expect((await api('GET /v1/consumers', {})).items.map(({ name }) => name)).toEqual(['added', 'filed'])

  const url = 'http://127.0.0.1:9'
  const unsafe = [
    { mcp: { command: 'sh' } },
    { http: { url: `${url}/\${HOME}` } },
    { http: { url, headers: { key: 'x' } } },
    { openapi: { spec: '/etc/passwd' } },
    { mcp: { url: `${url}?key=x` } },
  ]
  for (const spec of unsafe)
    await expect(api('PUT /v1/sources/{name}', { name: 'x', spec })).rejects.toThrow(/only from the config file/)
  const { mcp } = await startUpstream({ transport: 'http' })
  await api('PUT /v1/sources/{name}', { name: 'x', spec: { mcp } })
  await expect.poll(async () => (await api('GET /v1/tools', {})).total).toBe(1)
})

test('a reload takes tokens and contracts, keeps the last good config, and lifts no revocation', async () => {
  const server = await startServer({ consumers: { a: { token: 'first' }, b: { token: 'b' } } })
  const letsIn = (token) =>
    server
      .apiAs(token)('POST /v1/search', { query: 'x' })
      .then(
        () => true,
        () => false,
      )
  await server.api('POST /v1/consumers/{name}/revoke', { name: 'b' })
  server.writeConfig({ consumers: { a: { token: 'second' } } })
  await expect.poll(() => letsIn('second')).toBe(true)
  expect(await letsIn('first')).toBe(false)

  server.writeConfig('consumers:\n  a: { tokn: third }\n')
  await expect
    .poll(async () => (await server.cli('status')).stdout)
    .toMatch(/degraded.*toolcrib.yaml:2.*Did you mean "token"/s)
  expect(await letsIn('second')).toBe(true)

  server.writeConfig({ consumers: { a: { token: 'third' }, b: { token: 'b' } } })
  await expect.poll(() => letsIn('third')).toBe(true)
  expect([await letsIn('b'), (await server.api('GET /v1/status', {})).state]).toEqual([false, 'ok'])
})

test('toolcrib/client gives the same task, and every call an answer when the server is gone', async () => {
  const server = await shop()
  const task = connect({ url: server.url, token: 'agent' }).task({ subject: 'user-7' })
  const toolCall = (id, name, args) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: JSON.stringify(args) },
  })
  const first = await task.turn({ format: 'openai-chat' })
  const early = await first.run([
    toolCall('1', 'orders__get_shipment', {}),
    toolCall('2', 'search_tools', { query: 'parcel' }),
  ])
  expect(early[0].content).toMatch(/^not_loaded/)

  const second = await task.turn({ format: 'openai-chat' })
  const call = toolCall('3', 'orders__get_shipment', { order_id: 'A-1' })
  expect(await second.run([call])).toEqual([
    { role: 'tool', tool_call_id: '3', content: expect.stringContaining('A-1') },
  ])
  await server.stop()
  expect(await second.run([call])).toMatchObject([
    { tool_call_id: '3', content: expect.stringMatching(/^unavailable/) },
  ])
})

test('the Python example searches, loads and calls', async (context) => {
  needsProgram(context, 'python3')
  const { url } = await shop()
  const env = { ...process.env, TOOLCRIB_URL: url, TOOLCRIB_TOKEN: 'agent', no_proxy: '127.0.0.1' }
  const { stdout } = await promisify(execFile)(
    'python3',
    [`${ROOT}examples/python/turn.py`, 'where is my parcel', '{"order_id":"A-1"}'],
    { env },
  )
  expect(stdout).toMatch(/search_tools, orders__get_shipment.*call_1: .*A-1/s)
})
