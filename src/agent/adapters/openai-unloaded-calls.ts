import type { Model, ModelRequest, ModelResponse } from '@openai/agents'
import { SEARCH_TOOL } from '../search-tool.ts'

/**
 * The SDK ends a run when the model calls a tool that the agent lacks. Here such a call becomes a search for that tool,
 * which loads it if the task may use it, so that the model can call it next.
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
