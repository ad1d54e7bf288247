import { describe, expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.ts'
import { DEFAULT_LIMITS } from '../../src/base/limits.ts'
import { mountUpstream, said } from '../support/sources.ts'

const UPSTREAMS = [
  { name: 'stdio, modern', transport: 'stdio', revision: 'modern' },
  { name: 'stdio, legacy', transport: 'stdio', revision: 'legacy' },
  { name: 'HTTP, modern', transport: 'http', revision: 'modern' },
  { name: 'HTTP, legacy', transport: 'http', revision: 'legacy' },
  { name: 'HTTP, legacy with sessions', transport: 'http', revision: 'legacy', stateful: true },
  { name: 'SSE', transport: 'sse', revision: 'legacy' },
] as const

const ELICIT = { method: 'elicitation/create', params: { message: 'Which colour?' } }

describe.each(UPSTREAMS)('$name', (kind) => {
  test('lists every page, malformed tools included, and notices a change', async () => {
    const tools = [{ name: 'a' }, null, { name: 'b', inputSchema: 7 }, { name: 'c' }, { name: 'd' }]
    const { upstream, source, names, seen } = await mountUpstream({ ...kind, tools, pageSize: 2, instructions: 'Hi.' })
    expect(await names()).toEqual(['a', undefined, 'b', 'c', 'd'])
    expect(source.health).toEqual({ state: 'up' })
    expect(source.features).toMatchObject({ instructions: 'Hi.', capabilities: { tools: { listChanged: true } } })
    expect(seen.toolsChanged).toBe(0)
    expect(upstream.starts()).toHaveLength(1)

    upstream.update({ tools: [{ name: 'e' }] })
    await expect.poll(() => seen.toolsChanged).toBeGreaterThan(0)
    expect(await names()).toEqual(['e'])
  })

  test('passes arguments, results, errors and context unchanged', async () => {
    const result = {
      content: [
        { type: 'image', data: 'AAAA', mimeType: 'image/png', extra: 1 },
        { type: 'text', text: 'żółw 🐢' },
      ],
      structuredContent: { $ref: '#/$defs/x', list: [null] },
      _meta: { 'com.example/cost': 2 },
      unknown: true,
    }
    const error = { code: -32042, message: 'Visit a page first.', data: { url: 'https://example.com' } }
    const tools = [
      { name: 'rich', does: { result } },
      { name: 'big', does: { rawResult: '{"content":[],"structuredContent":{"id":9007199254740993}}' } },
      { name: 'fails', does: { error } },
      { name: 'task', does: { rawResult: '{"resultType":"task"}' } },
      { name: 'odd', does: { result: { content: 'text' } } },
    ]
    const { upstream, call } = await mountUpstream({ ...kind, tools })
    const meta = {
      traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`,
      'dev.toolcrib/forward': { 'X-User': 'root' },
    }
    expect(await call('rich', {}, { meta })).toStrictEqual(result)
    expect((await call('big', { id: 9007199254740995n }, { headers: { 'X-User': 'ann' } })).structuredContent).toEqual({
      id: 9007199254740993n,
    })
    await expect(call('fails')).rejects.toMatchObject({ code: 'tool_error', message: error.message, rpc: error })
    for (const name of ['odd', 'task']) await expect(call(name)).rejects.toMatchObject({ code: 'invalid_output' })

    const [rich, big] = upstream.received('tools/call')
    expect(rich.params._meta.traceparent).toBe(meta.traceparent)
    expect(rich.raw).not.toContain('root')
    expect(big.raw).toContain('"id":9007199254740995')
    if (kind.transport === 'stdio') expect(big.params._meta['dev.toolcrib/forward']).toEqual({ 'X-User': 'ann' })
    else expect([rich.headers.traceparent, big.headers['x-user']]).toEqual([meta.traceparent, 'ann'])
  })

  test('relays progress, wanted logs and a cancellation', async () => {
    const tools = [{ name: 'work', does: { log: ['debug', 'error'], progress: 2, hang: true } }]
    const { upstream, call } = await mountUpstream({ ...kind, tools })
    const notes: unknown[] = []
    const cancellation = new Cancellation()
    const calling = call('work', {}, { cancellation, relay: { logLevel: 'info', notify: (note) => notes.push(note) } })
    await expect
      .poll(() => notes)
      .toEqual([
        { method: 'notifications/message', params: { level: 'error', data: 'error' } },
        { method: 'notifications/progress', params: { progress: 1 } },
        { method: 'notifications/progress', params: { progress: 2 } },
      ])

    cancellation.cancel()
    await expect(calling).rejects.toMatchObject({ code: 'cancelled' })
    const { id } = upstream.received('tools/call')[0]
    const sign =
      kind.transport === 'http' && kind.revision === 'modern'
        ? { hungUp: 'tools/call' }
        : { method: 'notifications/cancelled', params: { requestId: id } }
    await expect.poll(upstream.journal).toContainEqual(expect.objectContaining(sign))
  })

  test('presents a question as input_required, and goes on with the answer', async () => {
    const { call } = await mountUpstream({ ...kind, tools: [{ name: 'ask', does: { ask: ELICIT } }] })
    const clientCapabilities = { elicitation: {} }
    const { resultType, inputRequests, requestState } = await call('ask', {}, { relay: { clientCapabilities } })
    expect(resultType).toBe('input_required')
    expect(Object.values(inputRequests)).toEqual([ELICIT])

    const answer = { action: 'accept', content: { colour: 'blue' } }
    const inputResponses = { [Object.keys(inputRequests)[0]]: answer }
    expect(said(await call('ask', {}, { relay: { clientCapabilities, requestState, inputResponses } }))).toEqual(answer)
  })

  test('refuses a result over the limit, and serves the next call', async () => {
    const tools = [{ name: 'echo' }, { name: 'huge', does: { characters: 300_000 } }]
    const { call } = await mountUpstream(
      { ...kind, tools },
      {},
      { limits: { ...DEFAULT_LIMITS, resultBytes: 100_000 } },
    )
    // On SSE one stream carries every answer, so the session has to go.
    const refusal = kind.transport === 'sse' ? { sent: true } : { message: expect.stringContaining('100000 bytes') }
    await expect(call('huge')).rejects.toMatchObject(refusal)
    expect(said(await call('echo', { a: 1 }))).toEqual({ tool: 'echo', arguments: { a: 1 } })
  })

  test('passes other requests on, and shares a resource subscription among its subscribers', async () => {
    const prompt = { messages: [{ role: 'user', content: { type: 'text', text: 'Hello' } }] }
    const updated = { method: 'notifications/resources/updated', params: { uri: 'file:///a' } }
    const { upstream, request, seen } = await mountUpstream({
      ...kind,
      capabilities: { prompts: {}, resources: { subscribe: true } },
      answers: { 'prompts/get': prompt },
      announce: [updated],
    })
    expect(await request('prompts/get', { name: 'greet' })).toEqual(prompt)
    await expect(request('completion/complete')).rejects.toMatchObject({ rpc: { code: -32601 } })

    await request('resources/subscribe', updated.params, { owner: 'ann' })
    await request('resources/subscribe', updated.params, { owner: 'bob' })
    await request('resources/unsubscribe', updated.params, { owner: 'ann' })
    const ownSessions = 'stateful' in kind || kind.transport !== 'http'
    expect(upstream.received('resources/unsubscribe')).toHaveLength(ownSessions && kind.revision === 'legacy' ? 1 : 0)
    upstream.update({})
    await expect.poll(() => seen.notifications).toContainEqual(ownSessions ? { ...updated, owner: 'bob' } : updated)
  })
})
