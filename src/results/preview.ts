import { count } from '../base/count.ts'
import { isJsonObject, stringifyJson } from '../base/json.ts'
import { abridge } from './abridge.ts'
import { collectionsIn } from './data.ts'
import { Shape } from './shape.ts'
import { largestWithin } from './tokens.ts'

/** A preview is read for its form. What is wanted of the content is then asked for, so a longer one would be waste. */
const MOST_TOKENS = 1000
const MOST_COUNTS = 5

/** The JSON text that a model gets in place of a result that was kept aside. It starts with `PREVIEW_START`. */
export async function previewOf(data: unknown, handle: string, budget: number): Promise<string> {
  const tokens = Math.min(budget, MOST_TOKENS)
  const collections = collectionsIn(data).slice(0, MOST_COUNTS)
  const counts = collections.map(({ path, value }) => [path || '(whole)', sizeOf(value)])
  if (isJsonObject(data) && counts.length === 0) counts.push(['(whole)', sizeOf(data)])
  const frame = {
    handle,
    note: 'The result is too large, and this is a cut preview. Call read_result with the handle to page, filter or grep the whole.',
    counts: Object.fromEntries(counts) as unknown,
    shape: typeof data === 'string' ? 'text' : new Shape().add(data).writeWithin(tokens),
  }
  const textOf = (size: number): string =>
    stringifyJson({ ...frame, preview: size > 1 ? abridge(data, size - 1) : '[cut: all of it]' })
  return textOf(await largestWithin(tokens, 100, textOf))
}

function sizeOf(value: object | string): string {
  if (Array.isArray(value)) return count(value.length, 'item')
  if (typeof value !== 'string') return count(Object.keys(value).length, 'key')
  let lines = 1
  for (let at = value.indexOf('\n'); at >= 0 && at < value.length - 1; at = value.indexOf('\n', at + 1)) lines++
  return `${count(value.length, 'character')} in ${count(lines, 'line')}`
}
