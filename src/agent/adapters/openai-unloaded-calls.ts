import { Runner, type Model, type ModelRequest, type ModelResponse } from '@openai/agents'
import { SEARCH_TOOL } from '../search-tool.ts'

interface AnyAgent {
  readonly handoffs: readonly (AnyAgent | { readonly agent: AnyAgent })[]
}

const agentsWithTasks = new WeakSet<AnyAgent>()
let isRunnerWrapped = false

/**
 * Makes `return_error_to_model` the default of every run that can reach this agent. The SDK has that setting only on a
 * run, and shows an agent neither its runner nor a model that the runner chose, so `Runner.run` has to be wrapped.
 */
export function surviveUnknownTools(agent: AnyAgent): void {
  agentsWithTasks.add(agent)
  if (isRunnerWrapped) return
  isRunnerWrapped = true
  Runner.prototype.run = new Proxy(Reflect.get(Runner.prototype, 'run'), {
    apply(run, runner, [first, input, options]: Parameters<Runner['run']>): unknown {
      const isOurs = !options?.toolNotFoundBehavior && reachesTask(first)
      const chosen = isOurs ? { ...options, toolNotFoundBehavior: 'return_error_to_model' } : options
      return Reflect.apply(run, runner, [first, input, chosen])
    },
  })
}

function reachesTask(first: AnyAgent): boolean {
  const reached = new Set([first])
  for (const agent of reached) {
    if (agentsWithTasks.has(agent)) return true
    for (const next of agent.handoffs) reached.add('agent' in next ? next.agent : next)
  }
  return false
}

/**
 * Turns a call to a tool that the agent lacks into a search for that tool, which loads it if the task may use it. That
 * saves the model a step, since it can call the tool next.
 */
export function searchingForUnloadedTools(model: Model): Model {
  const wrapped: Model = {
    async getResponse(request) {
      const response = await model.getResponse(request)
      return { ...response, output: withSearches(response.output, request) }
    },
    async *getStreamedResponse(request) {
      for await (const event of model.getStreamedResponse(request)) {
        if (event.type !== 'response_done') yield event
        else yield { ...event, response: { ...event.response, output: withSearches(event.response.output, request) } }
      }
    },
  }
  // Whatever else the SDK asks of a model, such as its name or its advice on retries, the model itself answers.
  return new Proxy(model, {
    get(_, key): unknown {
      const value: unknown = Reflect.get(Object.hasOwn(wrapped, key) ? wrapped : model, key)
      return typeof value === 'function' && key !== 'constructor' ? value.bind(model) : value
    },
  })
}

function withSearches<Item extends ModelResponse['output'][number]>(output: Item[], request: ModelRequest): Item[] {
  const known = new Set([...request.tools.map(({ name }) => name), ...request.handoffs.map(({ toolName }) => toolName)])
  if (!known.has(SEARCH_TOOL)) return output
  return output.map((item) =>
    item.type === 'function_call' && !item.namespace && !known.has(item.name)
      ? { ...item, name: SEARCH_TOOL, arguments: JSON.stringify({ query: item.name }) }
      : item,
  )
}
