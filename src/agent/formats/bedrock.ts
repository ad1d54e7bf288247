import { objectOf } from '../../base/json.ts'
import { partsOf } from './content.ts'
import { readItems, type Format } from './format.ts'
import type { Image } from './images.ts'

/** Any JSON value, as AWS's SDK spells it. */
type Document = null | boolean | number | string | Document[] | { [key: string]: Document }

export interface ConverseTool {
  toolSpec: { name: string; description?: string; inputSchema: { json: Document }; strict?: boolean }
}

export interface ConverseContentBlock {
  readonly text?: string
  readonly toolUse?: {
    readonly toolUseId?: string
    readonly name?: string
    readonly input?: unknown
    /** Set for a tool that Bedrock runs itself. */
    readonly type?: string
  }
}

export interface ConverseResponse {
  readonly output?: { readonly message?: { readonly content?: readonly ConverseContentBlock[] } }
  readonly stopReason: string | undefined
}

type ImageFormat = 'jpeg' | 'png' | 'gif' | 'webp'
type ResultBlock = { text: string } | { image: { format: ImageFormat; source: { bytes: Uint8Array } } }

export interface ConverseToolResult {
  toolResult: { toolUseId: string; content: ResultBlock[]; status?: 'error' }
}

const FINISHED = new Set<unknown>(['tool_use', 'end_turn', 'stop_sequence'])

/** AWS's SDKs take bytes, and would encode a text a second time. As JSON they are base64, as in Bedrock's own API. */
function bytesOf(base64: string): Uint8Array {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))
  return Object.defineProperty(bytes, 'toJSON', { value: () => base64 })
}

function imageBlock({ mimeType, data }: Image): ResultBlock {
  return { image: { format: mimeType.slice('image/'.length) as ImageFormat, source: { bytes: bytesOf(data) } } }
}

/** Amazon Bedrock's Converse API. */
export const bedrock: Format<ConverseTool, ConverseContentBlock, ConverseToolResult> = {
  takes: 'the response, or the content of its message',
  tools: (shown) =>
    shown.map(({ definition: { name, description }, projection: { schema, strict } }) => ({
      toolSpec: {
        name,
        // Converse refuses an empty description.
        ...(description && { description }),
        inputSchema: { json: schema as Document },
        ...(strict && { strict: true }),
      },
    })),
  spells: (item) => 'toolUse' in item,
  read: ({ toolUse }) =>
    toolUse && toolUse.type !== 'server_tool_use'
      ? { id: toolUse.toolUseId, name: toolUse.name ?? '', arguments: toolUse.input ?? {} }
      : undefined,
  readMessage({ output, stopReason }) {
    const { content } = objectOf(objectOf(output).message)
    if (!Array.isArray(content)) return undefined
    return readItems(bedrock, content).map((call) => ({ ...call, isUnfinished: !FINISHED.has(stopReason) }))
  },
  reply({ id = '' }, result) {
    const { text, images } = partsOf(result)
    const content: ResultBlock[] = images.map(imageBlock)
    // Converse refuses a blank text, and a result with no block.
    if (text.trim() || content.length === 0)
      content.unshift({ text: text.trim() ? text : 'The tool returned nothing.' })
    return { toolResult: { toolUseId: id, content, ...(result.isError && { status: 'error' }) } }
  },
  revive(reply) {
    for (const block of reply.toolResult.content) {
      if ('image' in block) block.image.source.bytes = bytesOf(String(block.image.source.bytes))
    }
    return reply
  },
}
