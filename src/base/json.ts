import { parse as parseLossless, stringify as stringifyLossless } from 'lossless-json'

export type JsonObject = Record<string, unknown>

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** An empty object in place of anything else. */
export function objectOf(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {}
}

// 2^53 has 16 digits, so a text with no such number token loses nothing in `JSON.parse`.
const LONG_INTEGER = /(?:^|[:,[])\s*-?\d{16,}(?:\.0+)?\s*(?:[,\]}]|$)/

/** Like `JSON.parse`, but an integer that a double would round becomes a `bigint`. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text)
  if (!LONG_INTEGER.test(text)) return value
  const exact = parseLossless(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue })
  return withBigints(value, exact)
}

/** Undefined for a text that is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return parseJson(text)
  } catch {
    return undefined
  }
}

function parseNumber(digits: string): number | bigint {
  const number = Number(digits)
  const whole = Number.isSafeInteger(number) ? undefined : /^(-?\d+)(?:\.0+)?$/.exec(digits)?.[1]
  return whole === undefined ? number : BigInt(whole)
}

// The native result stays the frame, since the lossless parser turns a "__proto__" key into a prototype.
function withBigints(rounded: unknown, exact: unknown): unknown {
  if (typeof exact === 'bigint') return exact
  if (typeof rounded !== 'object' || rounded === null) return rounded
  const holder = rounded as JsonObject
  for (const key of Object.keys(holder)) holder[key] = withBigints(holder[key], (exact as JsonObject)[key])
  return holder
}

/** Like `JSON.stringify`, but writes a `bigint` as its digits. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent)
  } catch (error) {
    if (!(error instanceof TypeError) || !error.message.includes('BigInt')) throw error
    return stringifyLossless(value, null, indent) ?? 'null'
  }
}

/** A copy that shares no object with a JSON value, for code of the user's that may change what it is given. */
export function copyJson<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyJson) as Value
  if (!isJsonObject(value)) return value
  // Spreading keeps a "__proto__" key as data, which can then be assigned like any other.
  const copy: JsonObject = { ...value }
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = copyJson(copy[key])
  return copy as Value
}

/** What `holdsNonFinite` finds, for a message. */
export const NON_FINITE = 'a number beyond ±1.8e308, or NaN'

/** `JSON.parse` reads 1e400 as Infinity, which would go on as null. Check the nesting first. */
export function holdsNonFinite(given: unknown): boolean {
  // A function's result may hold a date or a decimal, of which only its JSON travels.
  const value = isJsonObject(given) && typeof given.toJSON === 'function' ? (given.toJSON as () => unknown)() : given
  if (typeof value === 'number') return !Number.isFinite(value)
  if (Array.isArray(value)) return value.some(holdsNonFinite)
  if (isJsonObject(value)) for (const key in value) if (holdsNonFinite(value[key])) return true
  return false
}

const OUT_OF_RANGE = {
  test: (value: unknown) => typeof value === 'number' && !Number.isFinite(value),
  stringify: () => '1e999',
}

/** Like `stringifyJson`, but a number that is not finite stays so, for the reader to refuse where it would take null. */
export function stringifyInput(value: unknown): string {
  const text = stringifyJson(value)
  return text.includes('null') && holdsNonFinite(value) ? stringifyLossless(value, null, 0, [OUT_OF_RANGE])! : text
}

/** JSON with every object's keys sorted: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value === 'bigint') return String(value)
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`
  if (!isJsonObject(value)) return JSON.stringify(value) ?? 'null'
  let members = ''
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) members += `${members && ','}${JSON.stringify(key)}:${canonicalJson(value[key])}`
  }
  return `{${members}}`
}

/** Stops descending at the limit, so it is safe on cyclic and very deep values. */
export function isNestedDeeperThan(limit: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  if (limit === 0) return true
  if (Array.isArray(value)) {
    for (const member of value) if (isNestedDeeperThan(limit - 1, member)) return true
  } else {
    for (const key in value) if (isNestedDeeperThan(limit - 1, (value as JsonObject)[key])) return true
  }
  return false
}
