import { Agent, handoff, run, Runner, RunState, setTraceProcessors, setTracingDisabled, tool } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { fromOpenAiAgents, withTools } from '../../src/agent/adapters/openai-agents.ts'
import { DOT } from '../support/images.ts'
import { needsNode22 } from '../support/needs.ts'
import { chatCall, object, openShop } from './shop.ts'

setTracingDisabled(true)
beforeEach(needsNode22)

const call = (name, args, callId = name) => functionCall(name, args, { callId })
const scripted = (...steps) => new ScriptedModel([...steps, [assistantMessage('Done.')]])
const shownAt = ({ request }) => request.tools.map(({ name }) => name)
const outputsOf = (model) =>
  model.lastCall.request.input
    .filter(({ type }) => type === 'function_call_result')
    .map(({ output }) => output.text ?? output)

test('the model searches, gets the tool in the next turn and calls it', async () => {
  const { crib, add, ran } = await openShop()
  await add('t.road-map', '', object(), {
    run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: DOT }] }),
  })
  const model = scripted(
    [call('search_tools', { query: 'parcel' })],
    [
      call('orders__get_shipment', { order_id: 'A-1' }),
      call('orders__get_shipment', {}, 'bad'),
      call('t__road-map', {}),
      call('orders__get_shipment', '{', 'cut'),
    ],
  )
  const agent = new Agent({ name: 'Support', model })
  expect((await run(withTools(agent, crib.task(), { preload: ['t.*'] }), 'Hi')).finalOutput).toBe('Done.')
  expect(model.calls.slice(0, 2).map(shownAt)).toEqual([
    ['search_tools', 't__road-map'],
    ['search_tools', 't__road-map', 'orders__get_shipment'],
  ])
  expect(outputsOf(model).slice(1)).toEqual([
    '{"order_id":"A-1"}',
    expect.stringMatching(/^invalid_arguments: /),
    [{ type: 'input_image', image: `data:image/png;base64,${DOT}` }],
    expect.stringContaining('JSON'),
  ])
  expect(ran).toHaveLength(1)
  expect(agent.tools).toEqual([])
})

test('a new task loads the tools of the history', async () => {
  const { crib } = await openShop()
  const first = new Agent({ name: 'Support', model: scripted([call('search_tools', { query: 'rain' })]) })
  const { history } = await run(withTools(first, crib.task()), 'Hi')
  const model = scripted()
  await run(withTools(first.clone({ model }), crib.task(), { history }), history)
  expect(shownAt(model.lastCall)).toEqual(['search_tools', 'weather__forecast'])
})

test("query: true takes the run's own input, for each run of one agent", async () => {
  const { crib } = await openShop()
  const model = scripted([assistantMessage('Done.')])
  const agent = withTools(new Agent({ name: 'Support', model }), crib.task(), { query: true })
  await run(agent, 'Will it rain?')
  await run(agent, 'Where is my parcel?')
  expect(model.calls.map(shownAt)).toEqual([
    ['search_tools', 'weather__forecast'],
    ['search_tools', 'weather__forecast', 'orders__get_shipment'],
  ])
})

test.each([false, true])(
  'a call to a tool that is not loaded loads it, and the run goes on (stream: %s)',
  async (stream) => {
    const { crib, ran } = await openShop()
    const shipment = (callId) => call('orders__get_shipment', { order_id: 'A-1' }, callId)
    const model = scripted([shipment('early'), call('no_such_thing', {})], [shipment('loaded')])
    const result = await run(withTools(new Agent({ name: 'Support', model }), crib.task()), 'Hi', { stream })
    await result.completed
    expect(result.finalOutput).toBe('Done.')
    expect(outputsOf(model)).toEqual([
      expect.stringContaining('now loaded'),
      expect.stringContaining('No word'),
      '{"order_id":"A-1"}',
    ])
    expect(ran).toHaveLength(1)
  },
)

const named = (model) => ({ modelProvider: { getModel: () => model } })

test.each([
  ['by name', { model: 'some-model' }, named, false],
  ['by name, in a stream', { model: 'some-model' }, named, true],
  ['by default', {}, named, false],
  ['by the runner', {}, (model) => ({ model }), false],
])('a call to an unloaded tool does not end a run whose model is given %s', async (_, fields, configOf, stream) => {
  const { crib, ran } = await openShop()
  const shipment = (callId) => call('orders__get_shipment', { order_id: 'A-1' }, callId)
  const model = scripted([shipment('early')], [call('search_tools', { query: 'parcel' })], [shipment('loaded')])
  const agent = withTools(new Agent({ name: 'Support', ...fields }), crib.task())
  const result = await new Runner(configOf(model)).run(agent, 'Hi', { stream })
  await result.completed
  expect(result.finalOutput).toBe('Done.')
  expect(outputsOf(model)[0]).toContain('not found')
  expect(ran).toHaveLength(1)
})

test('so it is after a handoff, but not in a run that asks for the error or has no task', async () => {
  const { crib } = await openShop()
  const support = withTools(new Agent({ name: 'Support' }), crib.task())
  const start = (agent, steps = [], options = {}) =>
    new Runner({ model: scripted(...steps, [call('orders__get_shipment', {})]) }).run(agent, 'Hi', options)
  for (const next of [support, handoff(support)]) {
    const triage = new Agent({ name: 'Triage', handoffs: [next] })
    expect((await start(triage, [[call('transfer_to_Support', {})]])).finalOutput).toBe('Done.')
  }
  await expect(start(support, [], { toolNotFoundBehavior: 'raise_error' })).rejects.toThrow('not found')
  await expect(start(new Agent({ name: 'Other' }))).rejects.toThrow('not found')
})

async function withRefunds(fields, options) {
  const { crib } = await openShop(options)
  const paid = []
  const refund = tool({
    name: 'refund',
    description: 'Pays money back.',
    parameters: z.object({ amount: z.number() }),
    execute: (input, { context }, { toolCall }) => (paid.push({ ...input, ...context, id: toolCall?.callId }), 'Paid.'),
    ...fields,
  })
  await crib.register(
    fromOpenAiAgents('billing', [refund], { parameters: fields.parameters && { refund: fields.parameters } }),
  )
  return { crib, paid }
}

test('its own tool keeps its name, context and approval, also when the run is saved and resumed', async () => {
  const { crib, paid } = await withRefunds({ needsApproval: async (_context, { amount }) => amount > 100 })
  const model = scripted([call('refund', { amount: 5 }, 'small'), call('refund', { amount: 500 }, 'large')])
  const agent = new Agent({ name: 'Support', model })
  const task = crib.task()
  const paused = await run(withTools(agent, task, { query: 'money' }), 'Hi', { context: { user: 'u-7' } })
  expect(paid).toEqual([{ amount: 5, user: 'u-7', id: 'small' }])

  const resumed = withTools(agent, crib.task({ state: task.save() }))
  const state = await RunState.fromString(resumed, paused.state.toString())
  state.approve(state.getInterruptions()[0])
  expect((await run(resumed, state)).finalOutput).toBe('Done.')
  expect(paid[1]).toEqual({ amount: 500, user: 'u-7', id: 'large' })
})

test('an approval rule judges what the tool would get: transformed, and with its bound arguments', async () => {
  const { crib, paid } = await withRefunds(
    {
      parameters: z.object({ amount: z.number(), to: z.string().trim().toLowerCase(), user: z.string() }),
      needsApproval: async (_context, { to, user }) => to === 'abroad' && user === 'guest',
    },
    {
      consumers: { app: { tools: { 'billing.*': '*' } } },
      policies: [{ tools: ['billing.*'], bind: { user: 'caller.subject' } }],
    },
  )
  const task = () => crib.task({ consumer: 'app', subject: 'guest' })
  const risky = { amount: 5, to: ' Abroad', user: 'admin' }
  const model = scripted([call('refund', { amount: 1, to: 'Home' }, 'a'), call('refund', risky, 'b')])
  const paused = await run(withTools(new Agent({ name: 'S', model }), task(), { preload: ['billing.*'] }), 'Hi')
  expect(paused.interruptions.map(({ rawItem }) => rawItem.callId)).toEqual(['b'])

  const turn = await task().turn({ format: 'openai-chat', preload: ['billing.*'] })
  expect((await turn.run([chatCall('c', 'billing__refund', risky)]))[0].content).toContain('refund was not run')
  expect(paid).toEqual([{ amount: 1, to: 'home', user: 'guest', id: 'a' }])
})

test('a tool without a rule needs no approval for arguments that are not JSON', async () => {
  const { crib, paid } = await withRefunds({})
  const model = scripted([call('refund', '{', 'a'), call('refund', { amount: 5 }, 'b')])
  const agent = withTools(new Agent({ name: 'S', model }), crib.task(), { preload: ['billing.*'] })
  expect((await run(agent, 'Hi')).finalOutput).toBe('Done.')
  expect(paid).toEqual([{ amount: 5, id: 'b' }])
})

test('a schema for a tool that is not there is refused', () => {
  expect(() => fromOpenAiAgents('billing', [], { parameters: { refnud: z.object({}) } })).toThrow('parameters.refnud')
})

test('asking a rule leaves nothing in the trace', async () => {
  const spans = []
  const ignore = async () => {}
  const onSpanEnd = async ({ spanData }) => void spans.push(spanData.name)
  setTraceProcessors([{ onTraceStart: ignore, onTraceEnd: ignore, onSpanStart: ignore, onSpanEnd, shutdown: ignore }])
  setTracingDisabled(false)
  onTestFinished(() => setTracingDisabled(true))
  const { crib, paid } = await withRefunds({ needsApproval: async () => false })
  const agent = new Agent({ name: 'S', model: scripted([call('refund', { amount: 5 })]) })
  await new Runner({ tracingDisabled: false }).run(withTools(agent, crib.task(), { preload: ['billing.*'] }), 'Hi')
  expect(paid).toHaveLength(1)
  expect(spans).toContain('refund')
})

test("an agent that serves as a tool inherits the run's config", async () => {
  const { crib } = await openShop()
  const inner = scripted()
  const expert = new Agent({ name: 'Expert', model: inner }).asTool({ toolName: 'ask', toolDescription: 'Asks.' })
  await crib.register(fromOpenAiAgents('team', [expert]))
  const agent = new Agent({ name: 'S', model: scripted([call('ask', { input: 'Why?' })]) })
  const runner = new Runner({ modelSettings: { store: false } })
  await runner.run(withTools(agent, crib.task(), { preload: ['team.*'] }), 'Hi')
  expect(inner.lastCall.request.modelSettings.store).toBe(false)
})

const reject = { name: 'no', run: async () => ({ behavior: { type: 'rejectContent', message: 'Not today.' } }) }

test('its guardrails and isEnabled hold', async () => {
  const { crib, paid } = await withRefunds({
    inputGuardrails: [reject],
    isEnabled: ({ runContext }) => runContext.context.isStaff,
  })
  const start = async (model, isStaff) => (
    await run(withTools(new Agent({ name: 'S', model }), crib.task(), { query: 'money' }), 'Hi', {
      context: { isStaff },
    }),
    model
  )
  expect(shownAt((await start(scripted(), false)).lastCall)).toEqual(['search_tools'])
  expect(outputsOf(await start(scripted([call('refund', { amount: 5 })]), true))).toEqual(['Not today.'])
  expect(paid).toEqual([])
})

test.for([{ needsApproval: true }, { inputGuardrails: [reject] }, { isEnabled: false }])(
  'outside the loop, a tool with %o is refused',
  async (fields) => {
    const { crib, paid } = await withRefunds(fields)
    const turn = await crib.task().turn({ format: 'openai-chat', preload: ['billing.*'] })
    expect((await turn.run([chatCall('a', 'billing__refund', { amount: 5 })]))[0].content).toContain(
      'refund was not run',
    )
    expect(paid).toEqual([])
  },
)
