import { truncate } from '../base/truncate.ts'
import { storable } from './sql.ts'

const MOST_KEPT = 300
/** More than is kept is masked, so that a secret which the cut would halve is still recognised. */
const MOST_MASKED = 2000
const SHORTEST_VALUE = 3
const MOST_VALUES = 200

const MASKS: readonly (readonly [RegExp, string])[] = [
  [/(:\/\/)[^\s/@]+@/g, '$1[secret]@'],
  [/(:\/\/[^\s?"]+\?)[^\s"]+/g, '$1[query]'],
  [/\b(Bearer|Basic) [\w.~+/=-]{8,}/g, '$1 [secret]'],
  // The quotes may be those of JSON, of JSON inside a JSON text, or of a Python dictionary.
  [/((?:password|passwd|secret|token|key)(?:\\?["'])?\s*[=:]\s*)(?:\\?"[^"]*"|'[^']*'|[^\s,;&]+)/gi, '$1[secret]'],
  [/[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/gi, '[email]'],
  // Keys, tokens and ids: long runs with a digit in them.
  [/(?<![\w+=-])(?=[\w+=-]*\d)[\w+=-]{20,}/g, '[id]'],
  [/\d(?:[ -]?\d){8,}/g, '[number]'],
]

/**
 * A tool's error text as it may be kept: one short line, without what the caller sent and what looks like a secret.
 * The source's own secrets have been taken out before.
 */
export function maskedErrorText(text: string, sent: unknown): string {
  let masked = text.slice(0, MOST_MASKED)
  for (const value of valuesIn(sent)) masked = withoutValue(masked, value)
  for (const [pattern, mask] of MASKS) masked = masked.replace(pattern, mask)
  return truncate(masked.replace(/[\s\p{Cc}]+/gu, ' ').trim(), MOST_KEPT)
}

/** A value inside a longer word is chance, as "pass" is in "password". */
function withoutValue(text: string, value: string): string {
  const start = value.slice(0, MOST_KEPT)
  if (!text.includes(start)) return text
  const literal = start.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  // A long value fills all that is kept of the text after it.
  const end = start === value ? String.raw`(?![\p{L}\d])` : '[^]*'
  return text.replace(new RegExp(String.raw`(?<![\p{L}\d])${literal}${end}`, 'gu'), '[value]')
}

/** Each text and number, as it is and as JSON or a URL would have it. The longest come first, since one may hold another. */
function valuesIn(sent: unknown): string[] {
  const queue = [sent]
  const values = new Set<string>()
  for (const value of queue) {
    if (typeof value === 'object' && value)
      queue.push(...Object.values(value as Record<string, unknown>).slice(0, MOST_VALUES - queue.length))
    else if (typeof value === 'number' || typeof value === 'bigint') values.add(String(value))
    else if (typeof value === 'string') {
      const head = value.slice(0, MOST_MASKED)
      values
        .add(head)
        .add(JSON.stringify(head).slice(1, -1))
        .add(encodeURIComponent(storable(head)))
    }
  }
  return [...values].filter(({ length }) => length >= SHORTEST_VALUE).sort((a, b) => b.length - a.length)
}
