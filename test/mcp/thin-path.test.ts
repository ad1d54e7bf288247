import { once } from 'node:events'
import { createServer } from 'node:http'
import fc from 'fast-check'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { parseJson, stringifyJson } from '../../src/base/json.ts'
import { silentLogger } from '../../src/base/logger.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { openCore } from '../../src/open-core.ts'
import { registerFunctions } from '../../src/operations/releases/local-functions.ts'
import { createMcpEndpoint } from '../../src/server/mcp/http-endpoint.ts'
import { openServices } from '../../src/server/mcp/services.ts'
import { IDLE_MS, LIFETIME_MS, MAX_SESSIONS, Sessions } from '../../src/server/mcp/sessions.ts'
import { readThinRequest } from '../../src/server/mcp/thin-request.ts'
import { ENVELOPE, fixture, HEADERS, LEGACY, MODERN, textsOf } from './support.ts'

const BIG = 12_345_678_901_234_567_891n
const KEY = 'io.modelcontextprotocol/'
let core, endpoints, server, url

// Two nodes on one core: /thin has the thin path, and on /sdk the SDK answers everything.
beforeAll(async () => {
  const tools = { '*': '*' }
  const sources = { up: { mcp: fixture(), prefix: false } }
  const consumers = { app: { tools }, other: { tools }, seeker: { tools, expose: 'search' } }
  core = await openCore({ config: await loadConfigObject({ sources, consumers }, '.'), logger: silentLogger })
  await core.sync.ready()
  const routed = {
    type: 'object',
    properties: {
      region: { type: 'string', 'x-mcp-header': 'Region' },
      shard: { type: 'integer', 'x-mcp-header': 'Shard' },
    },
  }
  await registerFunctions(core, [
    { id: 'fn.give', description: 'Answers as told.', inputSchema: { type: 'object' }, run: ({ result }) => result },
    { id: 'fn.routed', description: 'Has a header.', inputSchema: routed, run: () => 'routed' },
  ])
  endpoints = { '/thin': createMcpEndpoint(core), '/sdk': createMcpEndpoint(core, { thinPath: false }) }
  server = createServer((request, response) => {
    const caller = { consumer: request.headers.consumer ?? 'app' }
    endpoints[request.url].handle(request, response, { caller, stillValid: () => true })
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  url = `http://127.0.0.1:${server.address().port}`
})

afterAll(async () => {
  await Promise.all(Object.values(endpoints).map((endpoint) => endpoint.close()))
  server.close().closeAllConnections()
  await core.close()
})

function requestOf(revision, method, params = {}, extraHeaders = {}) {
  const headers = { ...HEADERS, 'mcp-protocol-version': revision, ...extraHeaders }
  if (revision === LEGACY) return { headers, message: { jsonrpc: '2.0', id: 7, method, params } }
  return {
    headers: { ...headers, 'mcp-method': method, ...(params.name && { 'mcp-name': params.name }) },
    message: { jsonrpc: '2.0', id: 7, method, params: { ...params, _meta: { ...ENVELOPE, ...params._meta } } },
  }
}

async function send(path, { headers, message }) {
  const body = typeof message === 'string' ? message : stringifyJson(message)
  const response = await fetch(url + path, { method: 'POST', headers, body })
  const texts = (await textsOf(response)).map((text) => text.replace(/"call_\w+"/, '"call"'))
  return { status: response.status, messages: texts.map(parseJson), session: response.headers.get('mcp-session-id') }
}

async function answerOnBoth(request) {
  const [thin, sdk] = await Promise.all([send('/thin', request), send('/sdk', request)])
  expect(thin.status).toBe(sdk.status)
  expect(thin.messages).toEqual(sdk.messages)
  return { status: thin.status, count: thin.messages.length, ...thin.messages.at(-1) }
}

async function openSession() {
  const params = { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: 'test', version: '1' } }
  return { 'mcp-session-id': (await send('/thin', requestOf(LEGACY, 'initialize', params))).session }
}

const give = (result) => ({ name: 'fn__give', arguments: { result } })

describe.each([MODERN, LEGACY])('%s: the thin path and the SDK answer alike', (revision) => {
  test.for([
    ['text', { name: 'test_simple_text' }],
    ['mixed content', { name: 'test_multiple_content_types' }],
    ['a failure', { name: 'test_error_handling' }],
    ['progress', { name: 'test_tool_with_progress', _meta: { progressToken: 'p' } }],
    ['an unknown tool', { name: 'invented' }],
    ['a question that the client cannot answer', { name: 'test_missing_capability' }],
    ['a search', { name: 'search_tools', arguments: { query: 'image' } }],
    ['a value that is no object', give({ content: [], structuredContent: [BIG] })],
    ['a malformed block', give({ content: [{ type: 'image' }] })],
  ])('%s', async ([, params]) => {
    const request = requestOf(revision, 'tools/call', params, revision === LEGACY ? await openSession() : {})
    expect(readThinRequest(request.message, request.headers)).toBeDefined()
    await answerOnBoth(request)
  })

  test.for(['app', 'seeker'])('the list of %s', async (consumer) => {
    const { result } = await answerOnBoth(requestOf(revision, 'tools/list', {}, { consumer }))
    expect(result.tools.map(({ name }) => name)).toContain(consumer === 'app' ? 'fn__give' : 'search_tools')
  })

  test.for(['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'])(
    '%s refuses a cursor, since it gives out none',
    async (method) => {
      expect((await answerOnBoth(requestOf(revision, method, { cursor: '2' }))).error.code).toBe(-32_602)
      expect((await answerOnBoth(requestOf(revision, method, { cursor: '' }))).error).toBeUndefined()
    },
  )

  test('big integers and unknown keys pass unchanged', async () => {
    const structuredContent = parseJson(`{"__proto__":{"a":1},"n":[${BIG},-${BIG}]}`)
    const content = [{ type: 'text', text: 'x', extra: BIG }]
    const request = requestOf(revision, 'tools/call', give({ content, structuredContent }))
    const { result } = await answerOnBoth(request)
    expect(stringifyJson(result.structuredContent)).toBe(stringifyJson(structuredContent))
    expect(result.content).toEqual(content)
    expect((await answerOnBoth({ ...request, message: { ...request.message, id: BIG } })).id).toBe(BIG)
  })

  test('the trace context of the HTTP request goes upstream, unless the message has its own', async () => {
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`
    const own = traceparent.replaceAll('a', 'c')
    for (const path of ['/thin', '/sdk']) {
      for (const [_meta, expected] of [
        [{ 'com.example/a': 1 }, traceparent],
        [{ traceparent: own }, own],
      ]) {
        const { messages } = await send(
          path,
          requestOf(revision, 'tools/call', { name: 'show_meta', _meta }, { traceparent }),
        )
        expect(JSON.parse(messages[0].result.content[0].text)).toMatchObject({ ..._meta, traceparent: expected })
      }
    }
  })

  test('on requests with random faults', async () => {
    const value = fc.oneof(
      fc.constantFrom(
        undefined,
        null,
        '',
        1.5,
        BIG,
        [],
        {},
        MODERN,
        LEGACY,
        'tools/list',
        'debug',
        { name: 'a' },
        { roots: 1 },
      ),
      fc.jsonValue({ maxDepth: 2 }),
    )
    const places = {
      message: ['jsonrpc', 'id', 'method', 'params', 'extra', 'result'],
      params: ['name', 'arguments', '_meta', 'task', 'cursor', 'requestState', 'inputResponses'],
      meta: [
        'progressToken',
        'traceparent',
        'own',
        ...['protocolVersion', 'clientCapabilities', 'clientInfo', 'logLevel', 'related-task'].map((key) => KEY + key),
      ],
    }
    const fault = fc.oneof(
      ...Object.entries(places).map(([place, keys]) => fc.tuple(fc.constant(place), fc.constantFrom(...keys), value)),
      fc.tuple(
        fc.constant('headers'),
        fc.constantFrom('accept', 'mcp-protocol-version', 'mcp-method', 'mcp-name'),
        fc.constantFrom(
          undefined,
          '',
          '*/*',
          'x',
          MODERN,
          LEGACY,
          '2025-03-26',
          'tools/list',
          '=?base64?Zm5fX2dpdmU=?=',
        ),
      ),
    )
    let taken = 0
    await fc.assert(
      fc.asyncProperty(fc.boolean(), fc.array(fault, { minLength: 1, maxLength: 2 }), async (isCall, faults) => {
        const request = isCall ? requestOf(revision, 'tools/call', give('hello')) : requestOf(revision, 'tools/list')
        const { headers, message } = request
        const targets = { headers, message, params: message.params, meta: (message.params._meta ??= {}) }
        for (const [place, key, replacement] of faults) {
          if (replacement === undefined) delete targets[place][key]
          else targets[place][key] = replacement
        }
        if (readThinRequest(message, headers)) taken++
        expect((await answerOnBoth(request)).status).toBeLessThan(500)
      }),
      { seed: 6, numRuns: 300 },
    )
    expect(taken).toBeGreaterThan(30)
  })
})

test('Mcp-Param headers must equal their arguments, and may be absent only for an unlisted tool', async () => {
  const call = async (headers, args: object = { region: 'é' }) => {
    const params = { name: 'fn__routed', arguments: args }
    return (await answerOnBoth(requestOf(MODERN, 'tools/call', params, headers))).error?.code
  }
  expect(await call({ 'mcp-param-region': '=?base64?w6k=?=' })).toBeUndefined()
  expect(await call({ 'mcp-param-region': '=?base64?w6!k=?=' })).toBe(-32_020)
  expect(await call({ 'mcp-param-region': 'é' })).toBe(-32_020)
  expect(await call({})).toBe(-32_020)
  expect(await call({}, { region: null })).toBeUndefined()
  expect(await call({ 'mcp-param-region': 'us' }, {})).toBe(-32_020)
  expect(await call({ 'mcp-param-shard': '42.0' }, { shard: 42 })).toBeUndefined()
  expect(await call({ 'mcp-param-shard': '0x2a' }, { shard: 42 })).toBe(-32_020)
  expect(await call({ 'mcp-param-region': '42.0' }, { region: '42' })).toBe(-32_020)
  expect(await call({ consumer: 'seeker' })).toBeUndefined()
  expect(await call({ consumer: 'seeker', 'mcp-param-region': 'us' })).toBe(-32_020)
})

test('a requestState is good on any node, for the same caller and call only', async () => {
  const _meta = { [`${KEY}clientCapabilities`]: { elicitation: {} } }
  const params = { name: 'test_input_required_result_request_state', arguments: { order: 1 }, _meta }
  const { requestState } = (await send('/thin', requestOf(MODERN, 'tools/call', params))).messages[0].result
  const retry = async (changes, headers) => {
    const inputResponses = { confirm: { action: 'accept', content: { ok: true } } }
    const request = requestOf(MODERN, 'tools/call', { ...params, requestState, inputResponses, ...changes }, headers)
    const [{ result, error }] = (await send('/sdk', request)).messages
    return error?.data.reason ?? result.content[0].text
  }
  expect(await retry({})).toContain('state-ok')
  expect(await retry({}, { consumer: 'other' })).toBe('invalid_request_state')
  expect(await retry({ arguments: { order: 2 } })).toBe('invalid_request_state')
  expect(await retry({ name: 'test_simple_text' })).toBe('invalid_request_state')
  expect(await retry({ requestState: 'asked' })).toBe('invalid_request_state')
})

test('bad input is refused with its cause', async () => {
  const post = (message, headers = HEADERS) => answerOnBoth({ headers, message })
  expect(await post('{')).toMatchObject({ status: 400, error: { code: -32_700 } })
  expect(await post('{')).not.toHaveProperty('id')
  expect(await post('{}', { 'content-type': 'text/plain' })).toMatchObject({ status: 415 })
  expect((await post(' '.repeat(core.limits.requestBytes + 1))).error.message).toContain('requestBytes')
  const deep = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fn__give","arguments":{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}}`
  expect((await post(deep)).result.content[0].text).toMatch(/^invalid_arguments/)
})

test('a bug of ours tells the client nothing', async () => {
  const broken = vi.spyOn(core.gateway, 'call').mockRejectedValue(new Error('/srv/secret.ts'))
  for (const path of ['/thin', '/sdk']) {
    const { messages } = await send(path, requestOf(MODERN, 'tools/call', give('x')))
    expect(messages).toEqual([{ jsonrpc: '2.0', id: 7, error: { code: -32_603, message: 'Internal error' } }])
  }
  broken.mockRestore()
})

describe('sessions', () => {
  test('any node answers in one, but only to its caller, and not after its end', async () => {
    const session = await openSession()
    const statusOf = async (headers, path = '/sdk') => (await send(path, requestOf(LEGACY, 'ping', {}, headers))).status
    expect(await statusOf(session)).toBe(200)
    expect(await statusOf({ ...session, consumer: 'other' })).toBe(404)
    expect(await statusOf({ ...session, consumer: 'other' }, '/thin')).toBe(404)
    expect(await statusOf({ 'mcp-session-id': 'invented' })).toBe(404)
    const unknownRevision = { ...HEADERS, ...session, 'mcp-protocol-version': '1999-01-01' }
    for (const method of ['GET', 'DELETE'])
      expect((await fetch(`${url}/sdk`, { method, headers: unknownRevision })).status).toBe(400)
    await fetch(`${url}/sdk`, { method: 'DELETE', headers: session })
    expect(await statusOf(session)).toBe(404)
  })

  test('are bounded, let go when idle, and expire', async ({ onTestFinished }) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'Date'] })
    const services = openServices(core)
    services.close()
    const sessions = new Sessions(services)
    onTestFinished(() => void vi.useRealTimers())
    const caller = { consumer: 'seeker' }
    const open = () => sessions.open(caller, { protocolVersion: LEGACY, capabilities: { roots: {} } })
    const first = await open()
    const second = await open()
    for (let count = 1; count < MAX_SESSIONS; count++) await open()
    expect(sessions.held(first.id, caller)).toBeUndefined()
    expect(sessions.held(second.id, caller)).toBe(second)
    vi.advanceTimersByTime(2 * IDLE_MS)
    expect(sessions.held(second.id, caller)).toBeUndefined()
    expect((await sessions.find(first.id, caller)).clientCapabilities).toEqual({ roots: {} })
    vi.advanceTimersByTime(LIFETIME_MS)
    expect(await sessions.find(first.id, caller)).toBeUndefined()
  })
})
