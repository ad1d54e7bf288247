import type { ToolResult } from '../base/tool.ts'
import type { Offer } from '../call/view/offer.ts'

export const SEARCH_TOOL = 'search_tools'

/** How a reply that names tools begins, so that it can be told in a conversation's history. */
export const SEARCH_REPLY_START = '{"tools":[{"id":'

/** The definitions arrive with the next turn, so the reply only names the tools. */
export function loadedReply(loaded: readonly Offer[], gap: string | undefined): ToolResult {
  const tools = loaded.map(({ id, name }) => ({ id, name }))
  const reply = {
    tools,
    ...(tools.length > 0 && { note: 'These are now loaded. Call them by name.' }),
    ...(gap && { gap }),
  }
  return { content: [{ type: 'text', text: JSON.stringify(reply) }], structuredContent: reply }
}
