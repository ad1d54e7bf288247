import { needsNode22 } from '../../support/needs.ts'
import { examplesOf } from '../markdown.ts'
import { startModel } from '../model.ts'
import type { Setting } from '../walk.ts'
import { holds, serve, serveOrders } from './shop.ts'

/** The guide's first example, which makes `crib` and `task`. */
const FIRST_AGENT = examplesOf('docs/agents.md')[0].code

const MESSAGE = `
  const message = {
    tool_calls: [
      { id: 'a', type: 'function', function: { name: 'orders__get_shipment', arguments: '{"order_id":"A-1001"}' } } as const,
    ],
  }`

export const agentDeveloper: Record<string, Setting> = {
  async 'docs/agents.md'(project) {
    project.setVariables(await startModel())
    project.copy('examples/orders')
    const config = '--config examples/orders/toolcrib.yaml'
    await serve(project, config)
    await project.run(`export TOOLCRIB_TOKEN=$(toolcrib token issue support ${config})`)
    return {
      'new OpenAI()': { given: FIRST_AGENT },
      'task.save()': { given: `${FIRST_AGENT} await task.turn({ format: 'openai-chat', query: 'parcel' }) ${MESSAGE}` },
    }
  },

  async 'docs/runtimes.md'(project) {
    await serveOrders(project)
    // Every example is compiled before the first is run, so the declarations must be there already.
    await project.run('toolcrib types --consumer support --out tools.ts')
    project.setVariables({ TOOLCRIB_TOKEN: 'the-token-of-support' })
    return {}
  },

  async 'docs/providers.md'(project) {
    project.setVariables(await startModel())
    const given = `${FIRST_AGENT} const model = 'scripted', question = 'Where is my order?'`
    const answered = (conversation: string) => ({ given, ...holds(`${conversation}.at(-1)`, 'It is at the Leipzig') })
    return {
      'new GoogleGenAI': answered('contents'),
      'new OpenAI': answered('input'),
      'new Anthropic': answered('messages'),
    }
  },

  'docs/scripts.md': () => ({
    'Lists a customer': { notRun: 'test/scripts/scripts.test.ts compares it with what search gives.' },
    'return lost.length': { notRun: 'test/scripts/scripts.test.ts runs it.' },
  }),

  'docs/search.md': () => ({
    embeddingModel: {
      given: `import { createCrib } from 'toolcrib'
        const asked: string[] = []
        const model = { embed: async (texts: readonly string[], _: object) => (asked.push(...texts), texts.map(() => [1, 0])) }`,
      andThen: `await crib.register({ id: 'orders.get', description: 'Finds a purchase.', inputSchema: { type: 'object' }, run: () => '' })
        while (!asked.join().includes('Finds a purchase.')) await crib.task().search('order').then(() => new Promise(setImmediate))`,
    },
  }),

  'docs/evaluation.md'(project) {
    project.copy('examples/orders')
    project.write({
      'toolcrib.yaml': {
        sources: { orders: { mcp: { command: 'node', args: ['examples/orders/server.js'] } } },
        consumers: { support: { tools: { 'orders.*': '^1' } } },
      },
    })
    return { 'capital of Peru': { file: 'cases.yaml', loadedBy: 'toolcrib eval cases.yaml' } }
  },

  'docs/frameworks.md'(project, context) {
    needsNode22(context)
    project.setVariables({ OPENAI_AGENTS_DISABLE_TRACING: '1' })
    const common = `
      import { createCrib } from 'toolcrib'
      import * as z from 'zod'
      const crib = await createCrib()
      const [name, description, schema] = ['getWeather', "Today's weather.", z.object({ city: z.string() })]
      const execute = ({ city }: { city: string }) => \`Sunny in \${city}.\`
      const script = [['search_tools', { query: 'weather' }], [name, { city: 'Oslo' }]] as const`
    return {
      fromAiSdk: {
        given: `${common}
          import { tool, type ModelMessage } from 'ai'
          import { MockLanguageModelV4 } from 'ai/test'
          const getWeather = tool({ description, inputSchema: schema, execute })
          const messages: ModelMessage[] = [{ role: 'user', content: 'Is it sunny in Oslo?' }]
          const step = (unified: string, part: object): any =>
            ({ content: [part], finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] })
          const calls = script.map(([toolName, input]) =>
            step('tool-calls', { type: 'tool-call', toolCallId: toolName, toolName, input: JSON.stringify(input) }))
          const model = new MockLanguageModelV4({ doGenerate: [...calls, step('stop', { type: 'text', text: 'Yes.' })] })`,
        ...holds('model.doGenerateCalls.at(-1)', 'Sunny in Oslo.'),
      },
      fromLangChain: {
        given: `${common}
          import { fakeModel } from '@langchain/core/testing'
          import { AIMessage, tool } from 'langchain'
          const getWeather = tool(execute, { name, description, schema })
          const model = script
            .reduce((fake, [name, args]) => fake.respondWithTools([{ name, args, id: name }]), fakeModel())
            .respond(new AIMessage('Yes.'))`,
        ...holds('messages.at(-2)', 'Sunny in Oslo.'),
      },
      fromOpenAiAgents: {
        given: `${common}
          import { tool } from '@openai/agents'
          import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
          const getWeather = tool({ name, description, parameters: schema, execute })
          const calls = script.map(([name, args]) => [functionCall(name, args, { callId: name })])
          const model = new ScriptedModel([...calls, [assistantMessage('Yes.')]])`,
        ...holds('model.lastCall?.request.input', 'Sunny in Oslo.'),
      },
    }
  },
}
