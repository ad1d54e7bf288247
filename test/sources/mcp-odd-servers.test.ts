import { describe, expect, test } from 'vitest'
import { reply, startService } from '../support/http-service.ts'
import { isRunning } from '../support/processes.ts'
import { mountSource, mountUpstream, said } from '../support/sources.ts'

interface Oddities {
  /** How it answers any request of a session that it does not know. */
  forgotten?: (message) => [status: number, body: object | string]
  initialize?: (params) => object
  onDiscover?: (response) => void
}

/** A hand-written server of an older revision, with sessions. `ran` counts the calls that it has run. */
async function mountOdd({ forgotten, initialize, onDiscover }: Oddities) {
  const state = { epoch: 0, ran: 0 }
  const { url } = await startService(({ method: verb, headers, body }, response) => {
    if (verb !== 'POST') return reply(response, 405)
    const message = JSON.parse(body)
    const { id, method, params } = message
    const send = (status: number, answer: object | string) =>
      reply(
        response,
        status,
        { 'content-type': 'application/json', 'mcp-session-id': `s${state.epoch}` },
        typeof answer === 'string' ? answer : JSON.stringify({ jsonrpc: '2.0', id, ...answer }),
      )
    if (id === undefined) return reply(response, 202)
    if (method === 'server/discover') return onDiscover ? onDiscover(response) : reply(response, 400)
    if (method === 'initialize')
      return send(200, initialize?.(params) ?? { result: { protocolVersion: params.protocolVersion } })
    if (headers['mcp-session-id'] !== `s${state.epoch}`) return send(...forgotten!(message))
    if (method !== 'tools/call')
      return send(200, { result: { tools: [{ name: 'pay', inputSchema: { type: 'object' } }] } })
    state.ran++
    return send(
      200,
      params.arguments.fails ? { error: { code: -32602, message: 'Session not found' } } : { result: { content: [] } },
    )
  })
  const mounted = mountSource({ mcp: { url, transport: 'http' } })
  expect(await mounted.names()).toEqual(['pay'])
  return { ...mounted, state }
}

describe('a forgotten session is opened again, and the call runs once', () => {
  test.for<[string, Oddities['forgotten']]>([
    ['an error under HTTP 200', () => [200, { error: { code: -32602, message: 'Invalid session ID' } }]],
    ["Python's SDK", () => [200, { error: { code: -32602, message: 'Invalid request parameters', data: '' } }]],
    [
      "Go's SDK",
      ({ method }) => [
        200,
        { error: { code: 0, message: `method "${method}" is invalid during session initialization` } },
      ],
    ],
    ['an error with an id of its own', () => [200, { id: 'server-error', error: { code: -32600, message: 'Gone' } }]],
    ['an error under HTTP 400', () => [400, { error: { code: -32001, message: 'Unknown session' } }]],
    ['HTTP 403', () => [403, 'Session expired']],
    ['HTTP 410', () => [410, '']],
  ])('%s', async ([, forgotten]) => {
    const { call, names, state } = await mountOdd({ forgotten })
    await call('pay')
    state.epoch++
    expect([await call('pay'), state.ran, await names()]).toEqual([{ content: [] }, 2, ['pay']])
  })

  test('an error in words that say nothing of a session, as soon as the tools are listed', async () => {
    const { call, names, state } = await mountOdd({
      forgotten: () => [200, { error: { code: -32001, message: '会话不存在' } }],
    })
    state.epoch++
    expect([await names(), await call('pay')]).toEqual([['pay'], { content: [] }])
  })

  test("but a tool's own error in the same words is passed on, and the call is not repeated", async () => {
    const { call, state } = await mountOdd({})
    await call('pay')
    await expect(call('pay', { fails: true })).rejects.toMatchObject({
      code: 'invalid_arguments',
      message: 'Session not found',
    })
    expect(state.ran).toBe(2)
  })
})

describe('a handshake survives', () => {
  const refusal = { error: { code: -32602, message: 'No.' } }
  test.for<[string, Oddities]>([
    ['no revision', { initialize: () => ({ result: {} }) }],
    ["the server's own version", { initialize: () => ({ result: { protocolVersion: '1.0.0' } }) }],
    ['a date that was never a revision', { initialize: () => ({ result: { protocolVersion: '2025-01-15' } }) }],
    [
      'a refusal of every revision but one',
      {
        initialize: ({ protocolVersion }) =>
          protocolVersion === '2024-11-05' ? { result: { protocolVersion } } : refusal,
      },
    ],
    [
      'a refusal of a newer capability',
      { initialize: ({ capabilities }) => (capabilities.elicitation?.form ? refusal : { result: {} }) },
    ],
    ['a dropped connection for an unknown method', { onDiscover: (response) => response.destroy() }],
  ])('%s', async ([, oddities]) => {
    expect(await (await mountOdd(oddities)).call('pay')).toEqual({ content: [] })
  })
})

test('an idle command is stopped, keeps its tools, and starts again for a call', async () => {
  const { upstream, source, names, call } = await mountUpstream({}, { mcp: { idle: '200ms' } })
  await names()
  const [{ pid }] = upstream.starts()
  await expect.poll(() => source.health.state).toBe('idle')
  await expect.poll(() => isRunning(pid)).toBe(false)
  expect([await names(), upstream.starts().length]).toEqual([['echo'], 1])
  expect([said(await call('echo')).tool, upstream.starts().length]).toEqual(['echo', 2])
})
