import { isJsonObject } from '../base/json.ts'
import type { ToolDefinition, ToolResult } from '../base/tool.ts'
import type { Offer } from '../call/offer.ts'
import type { SearchRequest } from '../call/view.ts'

export const SEARCH_TOOL = 'search_tools'

/** How a reply that names tools begins, so that it can be told in a conversation's history. */
export const SEARCH_REPLY_START = '{"tools":[{"id":'

const inputSchema = {
  type: 'object',
  properties: { query: { type: 'string' }, category: { type: 'string' }, limit: { type: 'integer' } },
  required: ['query'],
}

export function searchTool(namespaces: readonly string[]): ToolDefinition {
  return { name: SEARCH_TOOL, description: `Find and load tools in: ${namespaces.join(', ')}.`, inputSchema }
}

export function parseSearch(args: unknown): SearchRequest | string {
  if (!isJsonObject(args) || typeof args.query !== 'string' || !args.query.trim())
    return 'Say in "query" what you need.'
  return { query: args.query.slice(0, 2000) }
}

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
