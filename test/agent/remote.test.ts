import { AIMessage } from '@langchain/core/messages'
import { fakeModel } from '@langchain/core/testing'
import { Agent, run, setTracingDisabled, tool } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { createAgent, createMiddleware, tool as langChainTool } from 'langchain'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { fromLangChain, toolcribMiddleware } from '../../src/agent/adapters/langchain.ts'
import { fromOpenAiAgents, withTools } from '../../src/agent/adapters/openai-agents.ts'
import { connect } from '../../src/client/index.ts'
import { DOT } from '../support/images.ts'
import { needsNode22 } from '../support/needs.ts'
import { openServer } from '../telemetry/support.ts'
import { chatCall, object, openShop, string } from './shop.ts'

const picture = { type: 'image', mimeType: 'image/png', data: DOT }
const TOOLS = [
  { id: 'orders.get', description: 'Looks up an order.', inputSchema: object({ id: string }), run: (args) => args },
  { id: 'weather.forecast', description: 'Rain or sunshine.', inputSchema: object(), run: () => 'Rain.' },
  { id: 't.long', inputSchema: object(), run: () => JSON.stringify({ text: 'word '.repeat(100_000) }) },
  { id: 't.map', inputSchema: object(), run: () => ({ content: [picture] }) },
  { id: 't.slow', inputSchema: object(), run: (_args, { signal }) => new Promise((end) => (signal.onabort = end)) },
]

async function openRemote() {
  const { url, token, register } = await openServer()
  await register(...TOOLS)
  return connect({ url, token })
}

async function openLocal() {
  const { crib } = await openShop()
  await crib.register(TOOLS)
  return crib
}

describe.for([
  ['in the library', openLocal],
  ['through the client', openRemote],
])('task.call %s', ([, open]) => {
  test('gives whole data, or throws with the code', async () => {
    const task = (await open()).task()
    expect(await task.call('orders.get@^1', { id: '7' })).toEqual({ id: '7' })
    expect(await task.call('weather.forecast', {})).toBe('Rain.')
    expect((await task.call('t.long', {})).text).toHaveLength(500_000)
    expect(await task.call('t.map', {})).toEqual([picture])
    await expect(task.call('orders.get', {})).rejects.toMatchObject({ kind: 'invalid', code: 'invalid_arguments' })
    await expect(task.call('orders.lost', {})).rejects.toMatchObject({ kind: 'not-found', code: 'unknown_tool' })
    await expect(task.call('t.slow', {}, { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'cancelled' })
  })
})

test('searches that overlap all load their tools, and the state moves to another client', async () => {
  const crib = await openRemote()
  const task = crib.task()
  const turn = await task.turn({ format: 'openai-chat' })
  await Promise.all([turn.run([chatCall('a', 'search_tools', { query: 'order' })]), task.search('sunshine')])
  const { loaded } = await crib.task({ state: JSON.parse(JSON.stringify(task.save())) }).turn({ format: 'mcp' })
  expect(loaded.map(({ id }) => id).sort()).toEqual(['orders.get', 'weather.forecast'])
})

test('after a result was shortened, the next turn shows read_result, also from the history alone', async () => {
  const crib = await openRemote()
  const task = crib.task()
  const history = await (
    await task.turn({ format: 'openai-chat', preload: ['t.long'] })
  ).run([chatCall('a', 't__long')])
  for (const { tools } of [await task.turn({ format: 'mcp' }), await crib.task().turn({ format: 'mcp', history })])
    expect(tools.map(({ name }) => name)).toContain('read_result')
})

test('a history is not sent whole, and loads the same tools', async () => {
  const history = [
    { role: 'user', content: 'x'.repeat(10 * 2 ** 20) },
    { role: 'assistant', tool_calls: [chatCall('a', 'weather__forecast'), chatCall('b', 'orders__get')] },
  ]
  const { loaded } = await (await openRemote()).task().turn({ format: 'mcp', history })
  expect(loaded.map(({ id }) => id)).toEqual(['weather.forecast', 'orders.get'])
})

test('each call has its own end, and an id is run once', async () => {
  const crib = await openRemote()
  const turn = await crib.task().turn({ format: 'openai-chat', preload: ['*'] })
  const calls = [chatCall('a', 'weather__forecast'), chatCall('a', 'weather__forecast')]
  const replies = await turn.run([...calls, chatCall('b', 'orders__get', { id: 'x'.repeat(10 * 2 ** 20) })])
  expect(replies.map(({ content }) => content)).toEqual([
    'Rain.',
    expect.stringContaining('same id'),
    expect.stringMatching(/^(invalid_arguments|unavailable)/),
  ])
  const [{ content }] = await turn.run([chatCall('c', 't__slow')], { signal: AbortSignal.timeout(20) })
  expect(content).toMatch(/^cancelled/)
})

test("Bedrock's images arrive as bytes, and an answer that was cut off runs nothing", async () => {
  const turn = await (await openRemote()).task().turn({ format: 'bedrock', preload: ['t.map'] })
  const output = { message: { content: [{ toolUse: { toolUseId: 'a', name: 't__map', input: {} } }] } }
  const [{ toolResult }] = await turn.run({ output, stopReason: 'tool_use' })
  expect([...toolResult.content[0].image.source.bytes]).toEqual([...Buffer.from(DOT, 'base64')])
  expect(await turn.run({ output, stopReason: 'max_tokens' })).toMatchObject([{ toolResult: { status: 'error' } }])
})

test('wrong options are named', async () => {
  const crib = await openRemote()
  expect(() => crib.task({ consumr: 'a' })).toThrow('consumr: Unknown key. Did you mean "consumer"?')
  expect(() => crib.task({ consumer: undefined })).toThrow('Name a consumer')
  expect(() => crib.task({ subject: { id: 7 } })).toThrow('subject: This must be text, not an object.')
  expect(() => crib.task({ state: '{}' })).toThrow('JSON.parse')
  await expect(crib.task().turn({ format: 'mcp', maxToken: 1 })).rejects.toMatchObject({
    code: 'invalid_option',
    message: expect.stringContaining('Did you mean "maxTokens"?'),
  })
})

test('a local function joins a remote task, with its arguments checked and restored', async () => {
  const crib = await openRemote()
  await crib.register([
    {
      id: 'page.open',
      inputSchema: z.object({ path: z.string().trim(), tab: z.int().optional() }),
      run: (args, { context, caller }) => ({ ...args, ...context, user: caller.subject }),
    },
    { id: 'weather.forecast', inputSchema: object(), run: () => Promise.reject(new Error('No window.')) },
  ])
  const task = crib.task({ subject: 'ann', context: { site: 'shop' } })
  const turn = await task.turn({ format: 'openai-chat', strict: true, preload: ['orders.get', 'weather.*'] })
  expect(turn.omitted).toEqual([])
  const replies = await turn.run([
    chatCall('a', 'page__open', { path: ' /cart', tab: null }),
    chatCall('b', 'page__open', { path: 7, tab: null }),
    chatCall('c', 'orders__get', { id: '7' }),
    chatCall('d', 'weather__forecast'),
  ])
  expect(replies.map(({ content }) => content)).toEqual([
    '{"path":"/cart","site":"shop","user":"ann"}',
    expect.stringMatching(/^invalid_arguments: \/path/),
    '{"id":"7"}',
    'tool_error: No window.',
  ])
  expect(await task.call('page.open', { path: '/' })).toMatchObject({ path: '/' })
})

test("an adapter runs a remote task, and the framework's own tool keeps its name and approval", async (context) => {
  needsNode22(context)
  setTracingDisabled(true)
  const crib = await openRemote()
  const paid = []
  const refund = tool({
    name: 'refund',
    description: 'Pays money back.',
    parameters: z.object({ amount: z.number() }),
    needsApproval: async (_context, { amount }) => amount > 100,
    execute: ({ amount }, { context }) => paid.push({ amount, ...context }),
  })
  await crib.register(fromOpenAiAgents('billing', [refund]))
  const call = (name, args, callId) => functionCall(name, args, { callId })
  const model = new ScriptedModel([
    [call('search_tools', { query: 'sunshine' }, 'a')],
    [call('weather__forecast', {}, 'b'), call('refund', { amount: 5 }, 'c'), call('refund', { amount: 500 }, 'd')],
    [assistantMessage('Done.')],
  ])
  const paused = await run(withTools(new Agent({ name: 'S', model }), crib.task()), 'Hi', { context: { user: 'u' } })
  expect(paid).toEqual([{ amount: 5, user: 'u' }])
  expect(paused.interruptions.map(({ rawItem }) => rawItem.callId)).toEqual(['d'])
  expect(paused.newItems.map(({ output }) => output)).toContain('Rain.')
})

test.for([
  ['one remote task', (crib) => crib.task()],
  ['a remote task for each step', (crib) => () => crib.task()],
])('LangChain runs %s, with one of its own tools registered', async ([, taskOf]) => {
  const crib = await openRemote()
  const schema = z.object({ zone: z.string().default('UTC') })
  const clock = langChainTool(({ zone }, { context }) => `Noon ${zone} for ${context.user}.`, { name: 'clock', schema })
  await crib.register(fromLangChain('desk', [clock]))
  const shown = []
  const spy = createMiddleware({
    name: 'Spy',
    wrapModelCall: (request, next) => (shown.push(request.tools.map(({ name }) => name)), next(request)),
  })
  const model = fakeModel()
    .respondWithTools([{ id: 'a', name: 'search_tools', args: { query: 'order' } }])
    .respondWithTools([
      { id: 'b', name: 'orders__get', args: { id: '7' } },
      { id: 'c', name: 'orders__get', args: {} },
      { id: 'd', name: 'weather__forecast', args: {} },
      { id: 'e', name: 'clock', args: {} },
      { id: 'f', name: 't__map', args: {} },
    ])
    .respond(new AIMessage('Done.'))
  const agent = createAgent({ model, middleware: [toolcribMiddleware(taskOf(crib), { preload: ['t.map'] }), spy] })
  const { messages } = await agent.invoke({ messages: [{ role: 'user', content: 'Hi' }] }, { context: { user: 'ann' } })
  expect(messages.filter(({ type }) => type === 'tool').slice(1)).toMatchObject([
    { tool_call_id: 'b', status: 'success', content: '{"id":"7"}', artifact: { id: '7' } },
    { status: 'error', content: expect.stringMatching(/^invalid_arguments: /) },
    { status: 'error', content: expect.stringMatching(/^not_loaded: /) },
    { content: 'Noon UTC for ann.' },
    { content: [picture] },
  ])
  expect(shown[0].toSorted()).toEqual(['clock', 'search_tools', 't__map'])
  expect(shown.slice(1)).toEqual([
    [...shown[0], 'orders__get'],
    [...shown[0], 'orders__get', 'weather__forecast'],
  ])
})
