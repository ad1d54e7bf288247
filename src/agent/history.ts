import { isJsonObject, type JsonObject } from '../base/json.ts'
import { PREVIEW_START, READ_RESULT } from '../results/kept-result.ts'
import { SEARCH_REPLY_START, SEARCH_TOOL } from './search-tool.ts'

export interface Mentions {
  /** Wire names in the order of their first mention, each with the position of its last. */
  readonly names: ReadonlyMap<string, number>
  /** Those that first came up after the user's latest message. */
  readonly sinceRequest: ReadonlySet<string>
  /** Those that Anthropic's API was handed by reference. */
  readonly referenced: ReadonlySet<string>
}

const ARGUMENT_KEYS = ['arguments', 'args', 'input']
const MAX_DEPTH = 8

/** The tools that a conversation called or found, whichever API's or framework's messages it is made of. */
export function mentionsIn(history: readonly unknown[]): Mentions {
  const names = new Map<string, number>()
  const referenced = new Set<string>()
  const sinceRequest = new Set<string>()
  let position = 0
  const mention = (name: unknown): void => {
    if (typeof name !== 'string' || name === SEARCH_TOOL) return
    if (!names.has(name)) sinceRequest.add(name)
    names.set(name, ++position)
  }
  const visit = (value: unknown, depth: number): void => {
    if (typeof value === 'string')
      return value.startsWith(PREVIEW_START) ? mention(READ_RESULT) : foundBy(value).forEach(mention)
    if (typeof value !== 'object' || value === null || depth > MAX_DEPTH || ArrayBuffer.isView(value)) return
    if (isJsonObject(value)) {
      if (value.type === 'tool_reference') referenced.add(String(value.tool_name))
      const named = namedBy(value)
      if (named) return named.forEach(mention)
    }
    for (const member of Object.values(value)) visit(member, depth + 1)
  }
  for (const message of history) {
    if (requestIn(message)) sinceRequest.clear()
    visit(message, 1)
  }
  return { names, sinceRequest, referenced }
}

/** A history with the same mentions and nothing else, which is all that a remote turn has to send. */
export function shortHistory(history: readonly unknown[]): unknown[] {
  return history.flatMap((message) => {
    const { names, referenced } = mentionsIn([message])
    const mentions = [...names.keys()].map((name) =>
      referenced.has(name) ? { type: 'tool_reference', tool_name: name } : { name, input: {} },
    )
    return requestIn(message) ? [{ role: 'user', content: 'A request.' }, ...mentions] : mentions
  })
}

function namedBy(item: JsonObject): unknown[] | undefined {
  if (item.type === 'tool_reference') return [item.tool_name]
  if (item.type === 'tool_search_output') return namesOf(item.tools)
  if (isJsonObject(item.functionCall)) return [item.functionCall.name]
  const name = item.toolName ?? item.name
  return name !== undefined && ARGUMENT_KEYS.some((key) => key in item) ? [name] : undefined
}

function foundBy(text: string): unknown[] {
  if (!text.startsWith(SEARCH_REPLY_START)) return []
  try {
    return namesOf((JSON.parse(text) as JsonObject).tools)
  } catch {
    // A host may have cut an old result short.
    return []
  }
}

function namesOf(tools: unknown): unknown[] {
  return Array.isArray(tools) ? tools.filter(isJsonObject).map(({ name }) => name) : []
}

/** The text of the user's latest message. */
export function latestRequestIn(history: readonly unknown[]): string | undefined {
  return requestIn(history.findLast((message) => requestIn(message) !== undefined))
}

/** Nothing for a message that is not the user's, and an empty text for one that only holds results. */
function requestIn(message: unknown): string | undefined {
  if (!isJsonObject(message) || (message.role !== 'user' && message.type !== 'human')) return undefined
  const content = message.content ?? message.parts
  if (!Array.isArray(content)) return typeof content === 'string' ? content : undefined
  return content.flatMap((part) => (isJsonObject(part) && typeof part.text === 'string' ? part.text : [])).join('\n')
}
