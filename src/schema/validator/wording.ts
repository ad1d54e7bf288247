import { canonicalJson } from '../../base/json.ts'

const MAX_LISTED = 30
const MAX_QUOTED = 200

export function shorten(text: string, length = MAX_QUOTED): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text
}

export function quote(value: unknown): string {
  return shorten(canonicalJson(value))
}

export function quoteAll(values: readonly unknown[]): string {
  const listed = values.slice(0, MAX_LISTED).map(quote).join(', ')
  return values.length > MAX_LISTED ? `${listed} and ${values.length - MAX_LISTED} more` : listed
}

export function count(amount: number | bigint, one: string, many = `${one}s`): string {
  return `${amount} ${amount === 1 ? one : many}`
}

function withArticle(type: string): string {
  return type === 'null' ? type : `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}`
}

function typeOf(value: unknown): string {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'array'
  return typeof value === 'bigint' ? 'number' : typeof value
}

export function describeTypes(types: readonly string[]): string {
  return types.map(withArticle).join(' or ')
}

export function describeWrongType(types: readonly string[], value: unknown): string {
  const expected = `must be ${describeTypes(types)}`
  if (typeof value === 'number' && !Number.isFinite(value)) return `${expected}, not ${value}`
  if (typeof value === 'number' && types.includes('integer')) return `${expected}, not a fraction`
  const inner = typeof value === 'string' ? encodedType(value) : undefined
  if (inner && (types.includes(inner) || (inner === 'number' && types.includes('integer')))) {
    return `${expected}, but was sent as a JSON string; send the ${inner} itself, without quotes around it`
  }
  return `${expected}, not ${value === undefined ? 'absent' : withArticle(typeOf(value))}`
}

function encodedType(text: string): string | undefined {
  try {
    return typeOf(JSON.parse(text))
  } catch {
    return undefined
  }
}
