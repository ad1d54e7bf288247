import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ToolResult } from '../../base/tool.ts'
import { SourceError } from '../source.ts'
import { META } from './protocol.ts'

/** Takes out what the newest revision adds to every result: left in, the upstream's name would pass as ours. */
export function withoutEnvelope(result: JsonObject): JsonObject {
  if (result.resultType === undefined && result._meta === undefined) return result
  const { resultType, _meta, ...rest } = result
  if (resultType === 'input_required') rest.resultType = resultType
  else if ((resultType ?? 'complete') !== 'complete') {
    throw new SourceError('invalid_output', 'The result is of a type that toolcrib does not know.', { sent: true })
  }
  if (isJsonObject(_meta)) {
    const meta = withoutKey(_meta, META.serverInfo)
    if (meta) rest._meta = meta
  }
  return rest
}

/** The newest revision names the server in every result, and the older ones in the answer to `initialize`. */
export function serverVersionIn({ _meta, serverInfo }: JsonObject): string | undefined {
  const info = (isJsonObject(_meta) && _meta[META.serverInfo]) || serverInfo
  return isJsonObject(info) && typeof info.version === 'string' ? info.version : undefined
}

/** Undefined if nothing else is left. */
export function withoutKey(meta: JsonObject, key: string): JsonObject | undefined {
  if (!(key in meta)) return meta
  if (Object.keys(meta).length === 1) return undefined
  return Object.fromEntries(Object.entries(meta).filter(([name]) => name !== key))
}

export function toToolResult(answer: JsonObject): ToolResult {
  const result = withoutEnvelope(answer)
  const content = (result.content ??= [])
  if (Array.isArray(content) && content.every(isContentBlock)) return result as ToolResult
  throw new SourceError('invalid_output', 'The content of the result is not a list of content blocks.', { sent: true })
}

function isContentBlock(block: unknown): boolean {
  return isJsonObject(block) && typeof block.type === 'string'
}
