import { generateText, isStepCount, streamText, tool, ToolLoopAgent } from 'ai'
import { convertArrayToReadableStream, MockLanguageModelV4 } from 'ai/test'
import { beforeEach, describe, expect, test } from 'vitest'
import * as z from 'zod'
import { fromAiSdk, toolsFor } from '../../src/agent/adapters/ai-sdk.ts'
import { DOT } from '../support/images.ts'
import { needsNode22 } from '../support/needs.ts'
import { chatCall, object, openShop } from './shop.ts'

beforeEach(needsNode22)

const usage = { inputTokens: {}, outputTokens: {} }
const call = (toolName, input, toolCallId = toolName) => ({
  type: 'tool-call',
  toolCallId,
  toolName,
  input: JSON.stringify(input),
})

/** Each step is a list of calls. After the last the model says "Done.". */
function scripted(...steps) {
  const next = () => {
    const calls = steps.shift()
    return { calls, finishReason: { unified: calls ? 'tool-calls' : 'stop' }, usage, warnings: [] }
  }
  return new MockLanguageModelV4({
    async doGenerate() {
      const { calls, ...rest } = next()
      return { ...rest, content: calls ?? [{ type: 'text', text: 'Done.' }] }
    },
    async doStream() {
      const { calls = [], ...rest } = next()
      return { stream: convertArrayToReadableStream([...calls, { type: 'finish', ...rest }]) }
    },
  })
}

const stopWhen = isStepCount(5)
const shownAt = (request) => request.tools.map(({ name }) => name)
const outputsAt = (request) => request.prompt.at(-1).content.map(({ output }) => output)

test.for([
  ['generateText', (settings) => generateText({ ...settings, prompt: 'Hi' })],
  ['streamText', (settings) => streamText({ ...settings, prompt: 'Hi' }).consumeStream()],
  ['ToolLoopAgent', (settings) => new ToolLoopAgent(settings).generate({ prompt: 'Hi' })],
])('%s: the model searches, gets the tool in the next step and calls it', async ([, start]) => {
  const { crib, ran } = await openShop()
  const model = scripted(
    [call('search_tools', { query: 'parcel' })],
    [call('orders__get_shipment', { order_id: 'A-1' }), call('orders__get_shipment', {}, 'bad')],
  )
  const clock = tool({ inputSchema: z.object({}), execute: () => 'noon' })
  await start({ model, stopWhen, ...(await toolsFor(crib.task(), { tools: { clock } })) })
  const requests = [...model.doGenerateCalls, ...model.doStreamCalls]
  expect(requests.slice(0, 2).map(shownAt)).toEqual([
    ['clock', 'search_tools'],
    ['clock', 'search_tools', 'orders__get_shipment'],
  ])
  expect(outputsAt(requests[2])).toEqual([
    { type: 'text', value: '{"order_id":"A-1"}' },
    { type: 'error-text', value: expect.stringContaining('invalid_arguments: ') },
  ])
  expect(ran).toHaveLength(1)
})

test('an image reaches the model as an image', async () => {
  const { crib, add } = await openShop()
  await add('t.map', '', object(), {
    run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: DOT }] }),
  })
  const model = scripted([call('t__map', {})])
  await generateText({ model, stopWhen, prompt: 'Hi', ...(await toolsFor(crib.task(), { preload: ['t.map'] })) })
  expect(outputsAt(model.doGenerateCalls[1])).toMatchObject([{ type: 'content', value: [{ mediaType: 'image/png' }] }])
})

test('a key that some provider refuses is renamed and mapped back', async () => {
  const { crib, add, ran } = await openShop()
  await add('t.list', '', object({ $top: { type: 'integer' } }))
  const model = scripted([call('t__list', { _top: 3 })])
  await generateText({ model, stopWhen, prompt: 'Hi', ...(await toolsFor(crib.task(), { preload: ['t.list'] })) })
  expect(model.doGenerateCalls[0].tools[1].inputSchema.required).toEqual(['_top'])
  expect(ran).toEqual([['t.list', { $top: 3 }]])
})

async function withRefunds(needsApproval) {
  const { crib } = await openShop()
  const paid = []
  const refund = tool({
    description: 'Pays money back.',
    inputSchema: z.object({ amount: z.number(), currency: z.string().default('EUR') }),
    contextSchema: z.object({ account: z.string() }),
    needsApproval,
    execute: (input, { context, toolCallId }) => (paid.push({ ...input, ...context, toolCallId }), { at: 'noon' }),
    toModelOutput: ({ output }) => ({ type: 'text', value: `Paid at ${output.at}.` }),
  })
  await crib.register(await fromAiSdk('billing', { refund }))
  const request = async (model, messages, more = {}) =>
    generateText({
      model,
      messages,
      stopWhen,
      toolsContext: { refund: { account: 'k-9' } },
      ...more,
      ...(await toolsFor(crib.task(), { history: messages, query: true })),
    })
  return { crib, paid, request }
}

const question = { role: 'user', content: [{ type: 'text', text: 'I want my money' }] }

test('its own tool keeps its name, parsing, context, output and approval, across requests', async () => {
  const { paid, request } = await withRefunds(({ amount }) => amount > 100)
  const model = scripted([call('refund', { amount: 5 }, 'small')], [call('refund', { amount: 500 }, 'large')])
  const first = await request(model, [question])
  expect(paid).toEqual([{ amount: 5, currency: 'EUR', account: 'k-9', toolCallId: 'small' }])
  expect(first.steps[0].toolResults[0].output).toEqual({ at: 'noon' })
  expect(outputsAt(model.doGenerateCalls[1])).toEqual([{ type: 'text', value: 'Paid at noon.' }])

  const { approvalId } = first.content.find(({ type }) => type === 'tool-approval-request')
  const approval = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] }
  await request(scripted(), [{ role: 'user', content: 'Hello' }, ...first.responseMessages, approval])
  expect(paid.map(({ toolCallId }) => toolCallId)).toEqual(['small', 'large'])
})

test("an approval rule in the call's settings still finds its tool", async () => {
  const { paid, request } = await withRefunds(false)
  const { content } = await request(scripted([call('refund', { amount: 5 })]), [question], {
    toolApproval: { refund: 'user-approval' },
  })
  expect(content.map(({ type }) => type)).toContain('tool-approval-request')
  expect(paid).toEqual([])
})

describe('a rule judges what the tool would get', () => {
  async function withTransfers(needsApproval) {
    const { crib } = await openShop({
      consumers: { app: { tools: { 'bank.*': '*' } } },
      policies: [{ tools: ['bank.*'], bind: { user: 'caller.subject' } }],
    })
    const sent = []
    const amount = z.number().transform((euros) => euros * 100)
    const inputSchema = z.object({ amount, to: z.string().default('abroad'), user: z.string() })
    const transfer = tool({ inputSchema, needsApproval, execute: (input) => (sent.push(input), 'Sent.') })
    await crib.register(await fromAiSdk('bank', { transfer }))
    const settings = async (model, messages, more) => ({
      model,
      messages,
      stopWhen,
      ...more,
      ...(await toolsFor(crib.task({ consumer: 'app', subject: 'guest' }), { preload: ['bank.*'] })),
    })
    return { sent, settings }
  }
  const isRisky = ({ amount, to, user }) => amount > 100 && to === 'abroad' && user === 'guest'
  const toolApproval = { transfer: (input) => (isRisky(input) ? 'user-approval' : undefined) }

  test.for([
    ['on the tool', isRisky, {}, generateText],
    ["in the call's settings", undefined, { toolApproval }, generateText],
    ["in a stream's settings", undefined, { toolApproval }, streamText],
  ])('%s', async ([, needsApproval, more, start]) => {
    const { sent, settings } = await withTransfers(needsApproval)
    const model = scripted([call('transfer', { amount: 1 }, 'a'), call('transfer', { amount: 5, user: 'admin' }, 'b')])
    const first = await start(await settings(model, [question], more))
    const { approvalId } = (await first.content).find(({ type }) => type === 'tool-approval-request')
    expect(sent).toEqual([{ amount: 100, to: 'abroad', user: 'guest' }])

    const stored = JSON.stringify(await first.responseMessages)
    expect(stored).not.toContain('guest')
    const approval = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] }
    await generateText(await settings(scripted(), [question, ...JSON.parse(stored), approval], more))
    expect(sent.slice(1)).toEqual([{ amount: 500, to: 'abroad', user: 'guest' }])
  })

  test('input that the host changed after parsing is not transformed twice', async () => {
    const { sent, settings } = await withTransfers()
    const more = { experimental_refineToolInput: { transfer: (input) => ({ ...input, to: 'home' }) } }
    const model = scripted([call('transfer', { amount: 1 })])
    await generateText(await settings(model, [question], more))
    expect(outputsAt(model.doGenerateCalls[1])[0].value).toContain('transfer was not run')
    expect(sent).toEqual([])
  })
})

test('outside the loop, a call that needs approval is refused', async () => {
  const { crib, paid } = await withRefunds(({ amount }) => amount > 100)
  const turn = await crib.task({ context: { account: 'k-1' } }).turn({ format: 'openai-chat', preload: ['billing.*'] })
  const replies = await turn.run([5, 500].map((amount) => chatCall(`c${amount}`, 'billing__refund', { amount })))
  expect(replies[1].content).toMatch(/^tool_error: refund was not run: it needs an approval/)
  expect(paid).toEqual([{ amount: 5, currency: 'EUR', account: 'k-1', toolCallId: 'c5' }])
})

test('a task that sees two tools of one name is refused, and a narrower one is served', async () => {
  const { crib } = await openShop()
  const find = tool({ inputSchema: z.object({}), execute: () => 1 })
  await crib.register([...(await fromAiSdk('a', { find })), ...(await fromAiSdk('b', { find }))])
  await expect(toolsFor(crib.task())).rejects.toThrow('a.find and b.find are both named find')
  const history = [{ role: 'assistant', content: [call('find', {})] }]
  expect(Object.keys((await toolsFor(crib.task({ tools: { 'b.*': '^1' } }), { history })).tools)).toEqual([
    'search_tools',
    'find',
  ])
})
