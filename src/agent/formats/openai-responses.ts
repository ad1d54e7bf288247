import type { JsonObject } from '../../base/json.ts'
import { SEARCH_TOOL } from '../search-tool.ts'
import { dataUrlOf, partsOf } from './content.ts'
import { parseArguments, type Format, type ShownTool } from './format.ts'

interface FunctionTool {
  type: 'function'
  name: string
  description?: string
  parameters: JsonObject
  strict: boolean
  defer_loading?: boolean
}

export type ResponsesTool =
  | FunctionTool
  | { type: 'tool_search'; execution: 'client'; description?: string; parameters: JsonObject }

export interface ResponsesOutputItem {
  readonly type: string
  readonly call_id?: string | null
  readonly name?: string | null
  readonly namespace?: string | null
  readonly status?: string | null
  readonly arguments?: unknown
  readonly execution?: string
}

type Output = string | ({ type: 'input_text'; text: string } | { type: 'input_image'; image_url: string })[]

export type ResponsesInputItem =
  | { type: 'function_call_output'; call_id: string; output: Output }
  | { type: 'tool_search_output'; execution: 'client'; status: 'completed'; call_id: string; tools: FunctionTool[] }

// The API tries strict mode unless told not to, so `strict` is always sent.
function define({ definition: { name, description }, projection: { schema, strict } }: ShownTool): FunctionTool {
  return { type: 'function', name, description, parameters: schema, strict: strict !== undefined }
}

function searchOutput(id: string, found: readonly ShownTool[]): ResponsesInputItem {
  const tools = found.map((tool) => ({ ...define(tool), defer_loading: true }))
  return { type: 'tool_search_output', execution: 'client', status: 'completed', call_id: id, tools }
}

export const openaiResponses: Format<ResponsesTool, ResponsesOutputItem, ResponsesInputItem> = {
  takes: 'response.output',
  tools: (shown) => shown.map(define),
  spells: ({ type }) => type === 'function_call',
  read({ type, call_id, name, namespace, status, arguments: args, execution }) {
    const id = call_id ?? undefined
    if (type === 'function_call') {
      // A deferred function is its own namespace. Any other is the host's, whose function may have the name of one of ours.
      const qualified = namespace && namespace !== name ? `${namespace}.${name}` : (name ?? '')
      const isUnfinished = status === 'incomplete' || status === 'in_progress'
      return { id, name: qualified, arguments: parseArguments(args), isUnfinished }
    }
    if (type !== 'tool_search_call' || execution === 'server') return undefined
    return { id, name: SEARCH_TOOL, arguments: parseArguments(args), isNativeSearch: true }
  },
  reply({ id = '', isNativeSearch }, result) {
    if (isNativeSearch) return searchOutput(id, [])
    const { text, images } = partsOf(result)
    if (images.length === 0) return { type: 'function_call_output', call_id: id, output: text }
    const output: Output = images.map((image) => ({ type: 'input_image', image_url: dataUrlOf(image) }))
    if (text) output.unshift({ type: 'input_text', text })
    return { type: 'function_call_output', call_id: id, output }
  },
  nativeSearch: {
    keepsReferences: false,
    // A deferred definition is already in the conversation, in the output of the search that found it.
    tools: ({ definition: { description }, projection }, shown) => [
      { type: 'tool_search', execution: 'client', description, parameters: projection.schema },
      ...shown.filter(({ deferred }) => !deferred).map(define),
    ],
    reply: ({ id = '' }, found) => searchOutput(id, found),
  },
}
