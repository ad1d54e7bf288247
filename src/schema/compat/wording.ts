import { canonicalJson, type JsonObject } from '../../base/json.ts'
import { listOf, SHAPES } from '../keywords.ts'
import { typesOf } from '../validator/scalars.ts'
import { count, quoteAll, shorten } from '../validator/wording.ts'
import type { Side } from './contract.ts'

const BRIEF = 60

export function brief(value: unknown): string {
  return shorten(canonicalJson(value), BRIEF)
}

/** A place's name inside a sentence. */
export function nameOf(side: Side, path: string): string {
  if (!path) return side === 'input' ? 'the input' : 'the result'
  return `${side === 'input' ? 'parameter' : 'output field'} ${path.includes('"') ? shorten(path) : `"${shorten(path)}"`}`
}

export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`
}

export function listed(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} and ${words.at(-1)}` : words.join('')
}

/** A value, or what is notable about one that is too long to quote. */
export function describeValue(value: unknown): string {
  if (canonicalJson(value).length <= BRIEF) return canonicalJson(value)
  if (typeof value === 'string') return `a string of ${count(Array.from(value).length, 'character')}`
  return Array.isArray(value) ? `an array of ${count(value.length, 'item')}` : brief(value)
}

/** What happened to some keywords, such as "maximum went from 100 to 50". */
export function describeEdits(before: JsonObject, after: JsonObject, keywords: readonly string[]): string {
  return keywords.map((keyword) => describeEdit(keyword, before, after)).join('; ')
}

function describeEdit(keyword: string, before: JsonObject, after: JsonObject): string {
  const [was, is] = [before[keyword], after[keyword]]
  if (keyword === 'type') {
    const [from, to] = [before, after].map((schema) => typesOf(schema)?.join(' or ') ?? 'any')
    return `type went from ${from} to ${to}`
  }
  if (keyword === 'enum' && Array.isArray(was) && Array.isArray(is)) {
    const [lost, gained] = [missingFrom(is, was), missingFrom(was, is)]
    const edits = [lost.length > 0 && `lost ${quoteAll(lost)}`, gained.length > 0 && `gained ${quoteAll(gained)}`]
    return `enum ${edits.filter(Boolean).join(' and ') || 'was reordered'}`
  }
  const holdsSchemas = SHAPES.get(keyword)?.startsWith('schema') && (typeof was === 'object' || typeof is === 'object')
  if (was === undefined) return holdsSchemas ? `${keyword} was added` : `${keyword} is now ${brief(is)}`
  if (is === undefined) return holdsSchemas ? `${keyword} was removed` : `${keyword} is no longer ${brief(was)}`
  return holdsSchemas ? `${keyword} changed` : `${keyword} went from ${brief(was)} to ${brief(is)}`
}

function missingFrom(list: unknown, values: readonly unknown[]): unknown[] {
  const present = new Set(listOf(list).map(canonicalJson))
  return values.filter((value) => !present.has(canonicalJson(value)))
}
