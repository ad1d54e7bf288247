import { describe, expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.ts'
import { mountSource, mountUpstream, said } from '../support/sources.ts'

const STATEFUL = { transport: 'http', revision: 'legacy', stateful: true } as const
const ASK = { name: 'ask', does: { ask: { method: 'elicitation/create', params: { message: 'Sure?' } } } }
const CAN_ANSWER = { clientCapabilities: { elicitation: {}, roots: {} } }
const CHANGED = { name: 'echo', inputSchema: { type: 'object', required: ['currency'] } }

describe('finding the revision', () => {
  test.each(['stdio', 'http'] as const)('prefers the newest on %s', async (transport) => {
    const { upstream, names } = await mountUpstream({ transport, revision: 'both' })
    await names()
    expect(upstream.received('initialize')).toEqual([])
  })

  test('starts a command that ignores unknown methods once', async () => {
    const { upstream, names } = await mountUpstream({ revision: 'legacy', ignores: ['server/discover'] })
    expect(await names()).toEqual(['echo'])
    expect(upstream.starts()).toHaveLength(1)
  })

  test('starts a command that exits on an unknown method again, and remembers', async () => {
    const tools = [{ name: 'echo' }, { name: 'die', does: { exit: 1 } }]
    const { upstream, call } = await mountUpstream({ revision: 'legacy', exitsOn: 'server/discover', tools })
    await expect(call('die')).rejects.toMatchObject({ code: 'unavailable', sent: true })
    expect(said(await call('echo')).tool).toBe('echo')
    expect(upstream.received('server/discover')).toHaveLength(1)
  })

  test.each([
    ['legacy', 'modern'],
    ['modern', 'legacy'],
  ] as const)('follows a server that goes from %s to %s in place', async (from, to) => {
    const { upstream, call } = await mountUpstream({ transport: 'http', revision: from })
    await call('echo')
    upstream.update({ revision: to })
    expect(said(await call('echo', { a: 1 })).arguments).toEqual({ a: 1 })
  })

  test('names a revision that it does not know', async () => {
    const answers = { initialize: { protocolVersion: '1999-01-01' } }
    await expect((await mountUpstream({ revision: 'legacy', answers })).names()).rejects.toThrow('1999-01-01')
  })

  test.each(['stdio', 'http'] as const)(
    'does not greet a server of a later revision on %s as an older one',
    async (transport) => {
      const { upstream, names } = await mountUpstream({ transport, speaks: ['2031-01-01'] })
      await expect(names()).rejects.toThrow('speaks MCP revision 2031-01-01')
      expect(upstream.received('initialize')).toEqual([])
    },
  )

  test('comes back from a temporary redirect', async () => {
    const { upstream, call } = await mountUpstream({ transport: 'http', movedTo: '/for-now', announce: [] })
    await call('echo')
    upstream.update({ movedTo: undefined })
    await call('echo')
    expect(upstream.received('tools/call').at(-1).url).toBe('/mcp')
  })

  test('follows a redirect within the origin, and no other', async () => {
    const near = await mountUpstream({ transport: 'http', movedTo: '/mcp/' })
    expect(await near.names()).toEqual(['echo'])

    const far = await mountUpstream({ transport: 'http', movedTo: `${near.upstream.mcp.url}/` })
    const before = near.upstream.journal().length
    await expect(far.names()).rejects.toThrow(`It points to ${near.upstream.mcp.url}/`)
    expect(near.upstream.journal()).toHaveLength(before)
  })
})

describe('listing', () => {
  test('refuses a cursor that repeats', async () => {
    const { names } = await mountUpstream({ cursors: 'repeating', pageSize: 1 })
    await expect(names()).rejects.toThrow('goes round')
  })

  test('leaves out a tool whose arguments cannot be sent as the headers that it asks for, on HTTP alone', async () => {
    const marked = (name, type = 'string') => ({ type, 'x-mcp-header': name })
    const tools = Object.entries({
      good: { a: marked('A'), deep: { properties: { b: marked('B', 'integer') } } },
      name: { a: marked('a b') },
      twice: { a: marked('A'), b: marked('a') },
      type: { a: marked('A', 'number') },
      place: { a: { items: marked('A') } },
    }).map(([name, properties]) => ({ name, inputSchema: { type: 'object', properties } }))
    const listing = await (await mountUpstream({ transport: 'http', tools })).source.list!()
    expect(listing.tools).toEqual([tools[0]])
    expect(listing.problems.map(({ name, message }) => `${name}: ${message}`)).toEqual([
      expect.stringMatching(/^name: .*not a header name/),
      expect.stringMatching(/^twice: .*used twice/),
      expect.stringMatching(/^type: .*no string, integer or boolean/),
      expect.stringMatching(/^place: .*"properties" alone/),
    ])
    expect(await (await mountUpstream({ tools })).names()).toHaveLength(5)
  })

  test('listens again when a command cancels the subscription', async () => {
    const { upstream, names } = await mountUpstream({})
    await names()
    const [{ id: requestId }] = upstream.received('subscriptions/listen')
    upstream.update({ announce: [{ method: 'notifications/cancelled', params: { requestId } }] })
    await expect.poll(() => upstream.received('subscriptions/listen')).toHaveLength(2)
  })

  test('takes a server without tools to have none', async () => {
    const { names } = await mountUpstream({ capabilities: { prompts: {} }, lacks: ['tools/list'] })
    expect(await names()).toEqual([])
  })

  test.each([{ transport: 'http', revision: 'modern' }, STATEFUL, { transport: 'sse', revision: 'legacy' }] as const)(
    'notices by itself that $transport, $revision went down and came back changed',
    async (kind) => {
      const { upstream, source, names, call, seen } = await mountUpstream(kind)
      await names()
      await upstream.stop()
      await expect.poll(() => source.health).toEqual({ state: 'down', detail: expect.stringContaining('ECONNREFUSED') })
      const failure = await call('echo').catch((error) => error)
      expect(failure).toMatchObject({ code: 'unavailable', sent: false })
      expect(failure.message).not.toContain('127.0.0.1')

      upstream.update({ tools: [{ name: 'new' }] })
      await upstream.start()
      await expect.poll(() => seen.toolsChanged).toBeGreaterThan(0)
      expect(await names()).toEqual(['new'])
      expect(source.health).toEqual({ state: 'up' })
    },
  )
})

describe('sessions', () => {
  test.each([404, 400])('opens a new one after a %i, and runs the write once', async (lostStatus) => {
    const { upstream, call, seen } = await mountUpstream({ ...STATEFUL, lostStatus, announce: [] })
    await call('echo')
    upstream.update({ epoch: 1 })
    expect(said(await call('echo', { n: 2 })).arguments).toEqual({ n: 2 })
    const [first, refused, repeated] = upstream.received('tools/call').map(({ headers }) => headers['mcp-session-id'])
    expect([refused === first, repeated === first]).toEqual([true, false])
    expect(seen.states).not.toContain('down')
  })

  test('does not send old arguments to a tool that changed with the new session', async () => {
    const { upstream, call } = await mountUpstream({ ...STATEFUL, announce: [] })
    await call('echo')
    upstream.update({ epoch: 1, tools: [CHANGED] })
    await expect(call('echo', {}, { effect: 'read' })).rejects.toMatchObject({ code: 'unavailable', sent: false })
    expect(upstream.received('tools/call')).toHaveLength(2)
  })

  test('does not send old arguments to a tool that changed with a restart', async () => {
    const { upstream, call, names } = await mountUpstream({ tools: [{ name: 'echo' }] })
    await names()
    upstream.update({ tools: [CHANGED, { name: 'die', does: { exit: 1 } }], announce: [] })
    await expect(call('die')).rejects.toMatchObject({ sent: true })
    await expect(call('echo')).rejects.toThrow('this tool changed')
  })

  test('gives each caller its own, and ends them all on closing', async () => {
    const { upstream, call, set } = await mountUpstream(STATEFUL)
    for (const owner of ['ann', 'bob', 'ann']) await call('echo', {}, { owner, headers: { 'X-User': owner } })
    const [ann, bob, again] = upstream.received('tools/call').map(({ headers }) => headers['mcp-session-id'])
    expect([ann === again, ann === bob]).toEqual([true, false])
    expect(upstream.received('initialize').map(({ headers }) => headers['x-user'])).toEqual([undefined, 'ann', 'bob'])

    await set.close()
    expect(upstream.journal().filter(({ verb }) => verb === 'DELETE')).toHaveLength(3)
  })

  test('ends the one unused for longest when there are too many', async () => {
    const { upstream, call } = await mountUpstream({ ...STATEFUL, announce: [] })
    await call('echo', {}, { owner: 'first' })
    await Promise.all(Array.from({ length: 512 }, (_, index) => call('echo', {}, { owner: `user-${index}` })))
    const ended = () =>
      upstream.journal().flatMap(({ verb, headers }) => (verb === 'DELETE' ? headers['mcp-session-id'] : []))
    await expect.poll(ended).toEqual([upstream.received('tools/call')[0].headers['mcp-session-id']])
  })

  test('makes many subscriptions with few streams, in the newest revision', async () => {
    const { upstream, request } = await mountUpstream({ capabilities: { resources: { subscribe: true } } })
    const uris = Array.from({ length: 100 }, (_, index) => `file:///${index}`)
    await Promise.all(uris.map((uri) => request('resources/subscribe', { uri })))
    const listed = () => upstream.received('subscriptions/listen').map(({ params }) => params.notifications)
    await expect.poll(listed).toContainEqual({ resourceSubscriptions: uris })
    expect(listed().length).toBeLessThan(4)
  })

  test('subscribes again in a new one', async () => {
    const capabilities = { tools: {}, resources: { subscribe: true } }
    const { upstream, request, call } = await mountUpstream({ ...STATEFUL, capabilities, announce: [] })
    await request('resources/subscribe', { uri: 'file:///a' })
    await upstream.stop()
    await upstream.start()
    await expect.poll(() => upstream.received('resources/subscribe')).toHaveLength(2)
    await expect.poll(() => call('echo')).toHaveProperty('content')
  })

  test('gives each caller a process, unless all are to share one', async () => {
    for (const [perCaller, processes] of [
      [false, 1],
      [undefined, 2],
    ]) {
      const { upstream, call } = await mountUpstream({}, { mcp: { perCaller } })
      for (const owner of ['ann', 'bob', 'ann']) await call('echo', {}, { owner })
      expect(new Set(upstream.received('tools/call').map(({ pid }) => pid)).size).toBe(processes)
      expect(upstream.starts()).toHaveLength(processes as number)
    }
  })
})

describe('questions from an older upstream', () => {
  test('a state serves its own caller and call, once', async () => {
    const { call } = await mountUpstream({ revision: 'legacy', tools: [ASK, { name: 'echo' }] })
    const { requestState, inputRequests } = await call('ask', {}, { relay: CAN_ANSWER })
    const relay = {
      ...CAN_ANSWER,
      requestState,
      inputResponses: { [Object.keys(inputRequests)[0]]: { action: 'accept' } },
    }
    const refusal = { rpc: { data: { reason: 'invalid_request_state' } } }
    await expect(call('ask', {}, { relay, owner: 'bob' })).rejects.toMatchObject(refusal)
    await expect(call('echo', {}, { relay })).rejects.toMatchObject(refusal)
    expect(said(await call('ask', {}, { relay }))).toEqual({ action: 'accept' })
    await expect(call('ask', {}, { relay })).rejects.toMatchObject(refusal)
  })

  test('an unanswered one is asked again', async () => {
    const { call } = await mountUpstream({ revision: 'legacy', tools: [ASK] })
    const first = await call('ask', {}, { relay: CAN_ANSWER })
    const second = await call('ask', {}, { relay: { ...CAN_ANSWER, requestState: first.requestState } })
    expect(second.inputRequests).toEqual(first.inputRequests)
  })

  test('one that the caller cannot answer is refused at once', async () => {
    const { call } = await mountUpstream({ revision: 'legacy', tools: [ASK] })
    expect(said(await call('ask')).message).toBe('The client does not support this elicitation/create request.')
  })

  test('a kind of question that the caller did not declare is refused at once too', async () => {
    const sample = { name: 'sample', does: { ask: { method: 'sampling/createMessage' } } }
    const { call } = await mountUpstream({ revision: 'legacy', tools: [ASK, sample] })
    for (const [tool, params, clientCapabilities, isPut] of [
      ['ask', { mode: 'url' }, { elicitation: {} }, false],
      ['ask', { mode: 'url' }, { elicitation: { url: {} } }, true],
      ['ask', {}, { elicitation: { url: {} } }, false],
      ['ask', {}, { elicitation: {} }, true],
      ['sample', { tools: [] }, { sampling: {} }, false],
      ['sample', {}, { sampling: {} }, true],
    ] as const) {
      const { resultType } = await call(tool, params, { relay: { clientCapabilities } })
      expect(resultType === 'input_required', JSON.stringify([params, clientCapabilities])).toBe(isPut)
    }
  })

  test('on a shared process, none goes to a caller while another may be meant', async () => {
    const tools = [ASK, { name: 'slow', does: { hang: true } }]
    const { upstream, call } = await mountUpstream({ revision: 'legacy', tools }, { mcp: { perCaller: false } })
    const cancellation = new Cancellation()
    const bobs = call('slow', {}, { owner: 'bob', relay: CAN_ANSWER, cancellation }).catch((error) => error.code)
    await expect.poll(() => upstream.received('tools/call')).toHaveLength(1)
    expect(said(await call('ask', {}, { relay: CAN_ANSWER })).message).toContain('cannot tell')

    // The upstream may still be at work on a call that was cancelled.
    cancellation.cancel()
    expect(await bobs).toBe('cancelled')
    expect(said(await call('ask', {}, { relay: CAN_ANSWER })).message).toContain('cannot tell')
  })

  test.each([
    [{ transport: 'http', revision: 'legacy' }, {}],
    [{ transport: 'sse' }, {}],
    [{ revision: 'legacy' }, { mcp: { perCaller: true } }],
  ] as const)('callers who are asked at once each get their own: %j', async (kind, connection) => {
    const { call } = await mountUpstream({ ...kind, tools: [ASK] }, connection)
    const owners = ['ann', 'bob', 'cy']
    const asked = await Promise.all(
      owners.map((owner) => call('ask', { message: owner }, { owner, relay: CAN_ANSWER })),
    )
    expect(asked.map(({ inputRequests }) => Object.values<any>(inputRequests)[0].params.message)).toEqual(owners)
  })

  test("a caller cannot set a shared process's roots", async () => {
    const tools = [{ name: 'ask', does: { ask: { method: 'roots/list' } } }]
    const { upstream, call } = await mountUpstream({ revision: 'legacy', tools }, { mcp: { perCaller: false } })
    expect(said(await call('ask', {}, { relay: CAN_ANSWER })).code).toBe(-32601)
    expect(upstream.received('initialize')[0].params.capabilities).not.toHaveProperty('roots')
  })
})

describe('HTTP', () => {
  test("sends marked arguments and the upstream's name as headers, encoded where they must be", async () => {
    const marked = (name) => ({ 'x-mcp-header': name })
    const inputSchema = {
      properties: { region: marked('Region'), none: marked('None'), deep: { properties: { n: marked('N') } } },
    }
    const { upstream, call } = await mountUpstream({ transport: 'http', tools: [{ name: 'żółw' }] })
    const args = { region: 'a\r\nb', none: null, deep: { n: 7 } }
    await call('żółw', args, { definition: { name: 'żółw', inputSchema } })
    const { headers } = upstream.received('tools/call')[0]
    expect(headers).toMatchObject({
      'mcp-name': '=?base64?xbzDs8WCdw==?=',
      'mcp-param-region': '=?base64?YQ0KYg==?=',
      'mcp-param-n': '7',
    })
    expect(headers).not.toHaveProperty('mcp-param-none')
  })

  test.each([
    [429, { code: 'rate_limited', sent: false }],
    [403, { code: 'tool_error', sent: false }],
    [401, { code: 'unavailable', sent: false }],
    [502, { code: 'unavailable', sent: true }],
    [202, { code: 'unavailable', sent: true }],
  ])("one call's %i leaves the source up", async (status, failure) => {
    const tools = [{ name: 'echo' }, { name: 'bad', does: { status } }]
    const { call, seen } = await mountUpstream({ transport: 'http', tools })
    await expect(call('bad')).rejects.toMatchObject(failure)
    await call('echo')
    expect(seen.states).toEqual(['up'])
  })

  test('sends configured headers, and says what to do about a 401', async () => {
    const headers = { Authorization: 'Bearer right' }
    const { upstream, names } = await mountUpstream(
      { transport: 'http', authorization: 'Bearer right' },
      { mcp: { headers } },
    )
    expect(await names()).toEqual(['echo'])

    const { source } = mountSource({ mcp: upstream.mcp })
    await expect(source.list!()).rejects.toThrow('HTTP 401')
    expect(source.health).toEqual({ state: 'down', detail: expect.stringContaining('auth: oauth') })
  })
})
