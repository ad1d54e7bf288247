import type { Projection } from '../projection/project.ts'
import { partsOf } from './content.ts'
import { readItems, type Format, type ShownTool } from './format.ts'
import type { Image } from './images.ts'

export interface AnthropicTool {
  name: string
  description?: string
  input_schema: Projection['schema']
  strict?: boolean
  defer_loading?: boolean
}

export interface AnthropicContentBlock {
  readonly type: string
  readonly id?: string
  readonly name?: string
  readonly input?: unknown
  /** Set for one of the provider's own tools, such as a browser's. */
  readonly toolset_name?: string | null
}

export interface AnthropicMessage {
  readonly content: readonly AnthropicContentBlock[]
  readonly stop_reason: string | null
}

type ResultBlock =
  | { type: 'text'; text: string }
  | { type: 'image'; source: { type: 'base64'; media_type: Image['mimeType']; data: string } }
  | { type: 'tool_reference'; tool_name: string }

export interface AnthropicToolResult {
  type: 'tool_result'
  tool_use_id: string
  content: string | ResultBlock[]
  is_error?: boolean
}

const FINISHED = new Set<unknown>(['tool_use', 'end_turn', 'stop_sequence', 'pause_turn'])

function define({ definition: { name, description }, projection, deferred }: ShownTool): AnthropicTool {
  return {
    name,
    description,
    input_schema: projection.schema,
    ...(projection.strict && { strict: true }),
    ...(deferred && { defer_loading: true }),
  }
}

export const anthropic: Format<AnthropicTool, AnthropicContentBlock, AnthropicToolResult> = {
  takes: 'the message, or its content',
  tools: (shown) => shown.map(define),
  spells: ({ type }) => type === 'tool_use',
  read: ({ type, id, name = '', input, toolset_name }) =>
    type === 'tool_use' && !toolset_name ? { id, name, arguments: input ?? {} } : undefined,
  readMessage: ({ content, stop_reason }) =>
    Array.isArray(content)
      ? readItems(anthropic, content).map((call) => ({ ...call, isUnfinished: !FINISHED.has(stop_reason) }))
      : undefined,
  reply({ id = '' }, result) {
    const { text, images } = partsOf(result)
    const reply: AnthropicToolResult = { type: 'tool_result', tool_use_id: id, content: text }
    if (result.isError) reply.is_error = true
    if (images.length === 0) return reply
    const blocks = images.map(({ mimeType, data }): ResultBlock => ({
      type: 'image',
      source: { type: 'base64', media_type: mimeType, data },
    }))
    return { ...reply, content: text ? [{ type: 'text', text }, ...blocks] : blocks }
  },
  nativeSearch: {
    keepsReferences: true,
    tools: (search, shown) => [search, ...shown].map(define),
    reply(call, found, result) {
      if (found.length === 0) return anthropic.reply(call, result)
      const content = found.map(({ definition }): ResultBlock => ({
        type: 'tool_reference',
        tool_name: definition.name,
      }))
      return { type: 'tool_result', tool_use_id: call.id ?? '', content }
    },
  },
}
