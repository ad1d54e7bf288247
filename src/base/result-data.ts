import { stringifyJson, tryParseJson, type JsonObject } from './json.ts'
import type { ContentBlock, ToolResult } from './tool.ts'

/** How a text begins that toolcrib adds after a tool's own content. */
export const NOTICE_START = 'Notice: '

/** A result as its tool gave it, and the notices that were added to it. */
export function splitNotices(result: ToolResult): { own: ToolResult; notices: ContentBlock[] } {
  const { content, structuredContent } = result
  // A result's only block is the tool's own, however it begins.
  const least = structuredContent === undefined ? 1 : 0
  const end = Math.max(least, content.findLastIndex(({ text }) => !text?.startsWith(NOTICE_START)) + 1)
  const notices = content.slice(end)
  return { own: notices.length > 0 ? { ...result, content: content.slice(0, end) } : result, notices }
}

/** What code gets of a result: its structured part, else its text, parsed if it is JSON, else its blocks. */
export function dataOfResult(result: ToolResult): unknown {
  if (result.structuredContent !== undefined) return result.structuredContent
  const { content } = splitNotices(result).own
  if (content.some(({ type }) => type !== 'text')) return content
  const text = content.map((block) => block.text).join('\n')
  const parsed = tryParseJson(text)
  return parsed === undefined ? text : parsed
}

/** A result that gives one object, also as text for the clients that show only that. */
export function structured(value: JsonObject): ToolResult {
  return { content: [{ type: 'text', text: stringifyJson(value) }], structuredContent: value }
}
