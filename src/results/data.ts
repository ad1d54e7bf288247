// What a result says, as one value that can be previewed and read in parts.
import { isJsonObject, objectOf, parseJson, stringifyJson, tryParseJson } from '../base/json.ts'
import type { ContentBlock, ToolResult } from '../base/tool.ts'
import { writePath } from '../bridge/path.ts'

/** The text of a block that has one, be it plain or an embedded resource. */
export function textOf(block: ContentBlock): string | undefined {
  const text = block.type === 'resource' ? objectOf(block.resource).text : block.text
  return typeof text === 'string' ? text : undefined
}

/** The result's JSON if it has any, and else its text. Nothing that it says is left out, and nothing is there twice. */
export function dataOf({ content, structuredContent }: ToolResult): unknown {
  const texts = content.flatMap((block) => textOf(block) ?? [])
  const parts = texts.map(withJsonParsed)
  const fromText =
    parts.length === 1 ? parts[0] : parts.every((part) => typeof part === 'object') ? parts : texts.join('\n')
  if (structuredContent === undefined) return fromText
  const json = stringifyJson(structuredContent)
  const [only, ...others] = Object.values(objectOf(structuredContent))
  // Servers that must give a structured result often wrap their text, or the list that it holds, in an object.
  if (others.length === 0 && texts.length === 1 && only === texts[0]) return fromText
  const said = stringifyJson(fromText)
  const repeats = texts.length === 0 || said === json || (others.length === 0 && said === stringifyJson(only))
  return repeats ? parseJson(json) : { text: fromText, structuredContent: parseJson(json) }
}

/** A text that holds a JSON object or list, as that. Anything else as it is. */
export function withJsonParsed(value: unknown): unknown {
  return typeof value === 'string' && /^\s*[[{]/.test(value) ? (tryParseJson(value) ?? value) : value
}

export interface Collection {
  readonly path: string
  readonly value: readonly unknown[] | string
}

const MOST_KEYS_SEARCHED = 200
const LONG_TEXT = 2000

/** The lists and long texts in a value that are in no list themselves, the longest first. */
export function collectionsIn(value: unknown, keys: readonly string[] = []): Collection[] {
  if (Array.isArray(value) || (typeof value === 'string' && (keys.length === 0 || value.length > LONG_TEXT)))
    return [{ path: writePath(keys), value }]
  if (!isJsonObject(value) || keys.length > 4 || Object.keys(value).length > MOST_KEYS_SEARCHED) return []
  const weightOf = ({ value: { length }, value: found }: Collection) =>
    typeof found === 'string' ? length / 100 : length
  return Object.entries(value)
    .flatMap(([key, member]) => collectionsIn(member, [...keys, key]))
    .sort((a, b) => weightOf(b) - weightOf(a))
}
