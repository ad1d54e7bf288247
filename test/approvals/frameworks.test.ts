import { AIMessage } from '@langchain/core/messages'
import { fakeModel } from '@langchain/core/testing'
import { Command, MemorySaver } from '@langchain/langgraph'
import { Agent, run, RunState, setTracingDisabled } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { generateText, isStepCount } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'
import { createAgent } from 'langchain'
import { describe, expect, test } from 'vitest'
import { toolsFor } from '../../src/agent/adapters/ai-sdk.ts'
import { toolcribMiddleware } from '../../src/agent/adapters/langchain.ts'
import { toolOf, withTools } from '../../src/agent/adapters/openai-agents.ts'
import { connect } from '../../src/client/index.ts'
import { tokenOf } from '../mcp/support.ts'
import { openCrib } from '../support/crib.ts'
import { needsNode22 } from '../support/needs.ts'
import { startUpstream } from '../support/upstream.ts'
import { ABOVE_100, startDesk } from './support.ts'

setTracingDisabled(true)

const [name, args, options] = ['billing__refund', { amount: 500 }, { preload: ['*'] }]

/** Each runs an agent until it is interrupted. `resume` approves in the framework, and gives the tool's output. */
const FRAMEWORKS = {
  async 'AI SDK'(task) {
    const step = (unified, content) =>
      ({
        content: [content],
        finishReason: { unified },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }) as any
    const model = new MockLanguageModelV4({
      doGenerate: step('tool-calls', {
        type: 'tool-call',
        toolCallId: 'c1',
        toolName: name,
        input: JSON.stringify(args),
      }),
    })
    const paused = await generateText({ model, prompt: 'Hi', ...(await toolsFor(task, options)) })
    const request: any = paused.content.find(({ type }) => type === 'tool-approval-request')
    async function resume() {
      const answer = { type: 'tool-approval-response', approvalId: request.approvalId, approved: true }
      const history: any = [
        { role: 'user', content: 'Hi' },
        ...paused.responseMessages,
        { role: 'tool', content: [answer] },
      ]
      const last = new MockLanguageModelV4({ doGenerate: step('stop', { type: 'text', text: 'Done.' }) })
      await generateText({
        model: last,
        messages: history,
        stopWhen: isStepCount(2),
        ...(await toolsFor(task, { ...options, history })),
      })
      return JSON.stringify(last.doGenerateCalls[0].prompt.at(-1))
    }
    return { shown: request.toolCall.toolMetadata.toolcrib, resume }
  },
  async LangChain(task) {
    const model = fakeModel()
      .respondWithTools([{ name, args, id: 'c1' }])
      .respond(new AIMessage('Done.'))
      .respond(new AIMessage('Done.'))
    const agent = createAgent({
      model,
      checkpointer: new MemorySaver(),
      middleware: [toolcribMiddleware(task, options)],
    })
    const thread = { configurable: { thread_id: '1' } }
    const paused: any = await agent.invoke({ messages: [{ role: 'user', content: 'Hi' }] }, thread)
    async function resume() {
      const { messages } = await agent.invoke(new Command({ resume: { decisions: [{ type: 'approve' }] } }), thread)
      return messages.findLast(({ type }) => type === 'tool').text
    }
    return { shown: paused.__interrupt__[0].value.actionRequests[0].toolcrib, resume }
  },
  async 'Agents SDK'(task) {
    const model = new ScriptedModel([
      [functionCall(name, args, { callId: 'c1' })],
      [assistantMessage('Done.')],
      [assistantMessage('Done.')],
    ])
    const agent = new Agent({ name: 'Desk', model })
    const paused = await run(withTools(agent, task, options), 'Hi')
    async function resume() {
      const resumed = withTools(agent, task, options)
      const state = await RunState.fromString(resumed, paused.state.toString())
      state.approve(state.getInterruptions()[0])
      await run(resumed, state)
      return JSON.stringify(model.lastCall.request.input.at(-1))
    }
    return { shown: toolOf(paused.interruptions[0]), resume }
  },
}

describe.for(Object.keys(FRAMEWORKS))('%s', (framework) => {
  const start = (task, context) => (framework === 'LangChain' || needsNode22(context), FRAMEWORKS[framework](task))

  test("an MCP tool raises the framework's interruption, and the user's yes there runs it once", async (context) => {
    const upstream = await startUpstream({ transport: 'http', tools: [{ name: 'refund' }] })
    const sources = { billing: { mcp: upstream.mcp, overrides: { refund: { effect: 'destructive' as const } } } }
    const crib = await openCrib({ sources, policies: [{ tools: ['*'], approve: 'destructive', by: 'user' }] })
    const { shown, resume } = await start(crib.task({ subject: 'ada' }), context)
    expect(shown).toMatchObject({ id: 'billing.refund', effect: 'destructive' })
    expect(upstream.received('tools/call')).toEqual([])
    for (let time = 0; time < 2; time++) expect(await resume()).toContain('500')
    expect(upstream.received('tools/call')).toHaveLength(1)
    expect((await crib.api('GET /v1/audit', { type: 'call-approved' })).items).toMatchObject([{ actor: 'user ada' }])
  })

  test("through a client, an operator is asked at the interruption, and the framework's yes is not theirs", async (context) => {
    const { url, api, approve, paid } = await startDesk({ policies: [ABOVE_100] })
    const task = () => connect({ url, token: tokenOf('desk') }).task()
    const { resume } = await start(task(), context)
    const [{ id }] = (await api('GET /v1/approvals', {})).items
    expect([await resume(), paid]).toEqual([expect.stringContaining('approval_required'), []])
    const second = await start(task(), context)
    await approve(id)
    expect(await second.resume()).toContain('refund 1')
    expect((await api('GET /v1/approvals', {})).total).toBe(0)
  })
})
