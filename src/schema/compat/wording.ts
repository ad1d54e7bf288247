import { canonicalJson, type JsonObject } from '../../base/json.ts'
import { listOf, SHAPES } from '../keywords.ts'
import { typesOf } from '../validator/scalars.ts'
import { count, quoteAll, shorten } from '../validator/wording.ts'
import type { Side } from './contract.ts'
import { differingKeys } from './sameness.ts'
import type { Subschema } from './subschema.ts'

const BRIEF = 60
const UNIONS = ['anyOf', 'oneOf']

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

/** The same for schemas that may be unions. "This or null" reads as this, with one more type. */
export function describeUnionEdits(was: Subschema, is: Subschema, matters: (keyword: string) => boolean): string {
  const [before, after] = [summarize(was), summarize(is)]
  const edited = differingKeys(before, after, matters)
  // When a union comes or goes, keywords move between it and its branches, which is no edit to report.
  const unions = edited.filter((keyword) => UNIONS.includes(keyword) && !(before[keyword] && after[keyword]))
  return describeEdits(before, after, unions.length === 0 ? edited : edited.includes('type') ? ['type'] : unions)
}

function summarize(schema: Subschema): JsonObject {
  if (schema.forbids) return { type: ['nothing'] }
  const branches = UNIONS.flatMap((keyword) => schema.children(keyword)).map((branch) => branch.targets[0] ?? branch)
  const types = branches.map(({ keywords }) => typesOf(keywords) ?? [])
  const type = [...new Set(typesOf(schema.keywords) ?? (types.some(({ length }) => length === 0) ? [] : types.flat()))]
  const [main, ...others] = branches.filter(({ keywords }) => keywords.type !== 'null')
  const { keywords } = main && others.length === 0 && type.includes('null') ? main : schema
  return { ...keywords, type: type.length > 0 ? type : undefined, nullable: undefined }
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
  const tooLong = [was, is].some((value) => canonicalJson(value).length > BRIEF)
  return holdsSchemas || tooLong ? `${keyword} changed` : `${keyword} went from ${brief(was)} to ${brief(is)}`
}

function missingFrom(list: unknown, values: readonly unknown[]): unknown[] {
  const present = new Set(listOf(list).map(canonicalJson))
  return values.filter((value) => !present.has(canonicalJson(value)))
}
