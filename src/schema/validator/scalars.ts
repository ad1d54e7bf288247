import { count } from '../../base/count.ts'
import { canonicalJson, isJsonObject, type JsonObject } from '../../base/json.ts'
import { truncate } from '../../base/truncate.ts'
import { isMultipleOf } from '../decimal.ts'
import { isNumeric, type Numeric } from '../keywords.ts'
import { matcherOf } from '../pattern.ts'
import { describeChoice } from '../wording.ts'
import { allOf, type Check, type Compiler, type ValidationRun } from './run.ts'

const TYPE_BITS = new Map([
  ['null', 1],
  ['boolean', 2],
  ['integer', 4],
  ['number', 4 | 8],
  ['string', 16],
  ['array', 32],
  ['object', 64],
])

/** The bits of all the values that these types allow; see `typeBitOf`. */
export function maskOf(types: readonly string[] | undefined): number {
  return types?.reduce((mask, type) => mask | (TYPE_BITS.get(type) ?? 0), 0) ?? -1
}

/** What is not JSON has a bit that no type allows. */
export function typeBitOf(value: unknown): number {
  if (typeof value === 'string') return 16
  if (typeof value === 'object') return value === null ? 1 : Array.isArray(value) ? 32 : 64
  if (typeof value === 'number') return Number.isInteger(value) ? 4 : Number.isFinite(value) ? 8 : 128
  if (typeof value === 'boolean') return 2
  return typeof value === 'bigint' ? 4 : 128
}

/** A set with JSON's equality: key order does not count, and 1, 1.0 and 1n are one number. */
export class JsonSet {
  readonly #scalars = new Set<unknown>()
  #composites: Set<string> | undefined

  constructor(values: readonly unknown[] = []) {
    for (const value of values) this.add(value)
  }

  add(value: unknown): void {
    if (isComposite(value)) (this.#composites ??= new Set()).add(canonicalJson(value))
    else this.#scalars.add(scalarKey(value))
  }

  has(value: unknown, run: ValidationRun): boolean {
    if (!isComposite(value)) return this.#scalars.has(scalarKey(value))
    if (!this.#composites) return false
    const text = canonicalJson(value)
    run.spend(text.length)
    return this.#composites.has(text)
  }
}

function isComposite(value: unknown): boolean {
  return Array.isArray(value) || isJsonObject(value)
}

function scalarKey(value: unknown): unknown {
  if (typeof value !== 'bigint') return value
  const rounded = Number(value)
  return Number.isFinite(rounded) && BigInt(rounded) === value ? rounded : value
}

export function compileValues(schema: JsonObject): Check | undefined {
  return allOf([
    schema.const === undefined ? undefined : oneOfValues([schema.const]),
    Array.isArray(schema.enum) ? oneOfValues(schema.enum) : undefined,
  ])
}

export function describeValues(values: readonly unknown[]): string {
  return values.length === 0 ? 'is not allowed' : `must be ${describeChoice(values)}`
}

function oneOfValues(values: readonly unknown[]): Check {
  const allowed = new JsonSet(values)
  const describe = (): string => describeValues(values)
  return (value, run) => allowed.has(value, run) || run.fail(describe)
}

export function compileNumber(schema: JsonObject): Check<Numeric> | undefined {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema
  const above = exclusiveMinimum === true ? minimum : exclusiveMinimum
  const below = exclusiveMaximum === true ? maximum : exclusiveMaximum
  return allOf([
    bound(exclusiveMinimum === true ? undefined : minimum, 'at least', (value, limit) => value >= limit),
    bound(exclusiveMaximum === true ? undefined : maximum, 'at most', (value, limit) => value <= limit),
    bound(above, 'greater than', (value, limit) => value > limit),
    bound(below, 'less than', (value, limit) => value < limit),
    bound(multipleOf, 'a multiple of', isMultipleOf),
  ])
}

function bound(
  limit: unknown,
  relation: string,
  holds: (value: Numeric, limit: Numeric) => boolean,
): Check<Numeric> | undefined {
  if (!isNumeric(limit)) return undefined
  const message = `must be ${relation} ${limit}`
  return (value, run) => holds(value, limit) || run.fail(message)
}

export function compileString(
  { minLength, maxLength, pattern, format }: JsonObject,
  { isLenient }: Compiler,
): Check<string> | undefined {
  const checks: Check<string>[] = []
  // A character is one or two UTF-16 units, so most texts need no counting.
  if (isNumeric(minLength)) {
    const message = `must be at least ${count(minLength, 'character')} long`
    checks.push((text, run) => text.length / 2 >= minLength || lengthOf(text, run) >= minLength || run.fail(message))
  }
  if (isNumeric(maxLength)) {
    const message = `must be at most ${count(maxLength, 'character')} long`
    checks.push((text, run) => text.length <= maxLength || lengthOf(text, run) <= maxLength || run.fail(message))
  }
  if (typeof pattern === 'string') {
    const matches = matcherOf(pattern, isLenient)
    // A format's name tells a model more than the long pattern that zod writes for it.
    const named = typeof format === 'string' ? `be in the format ${JSON.stringify(truncate(format, 50))} and ` : ''
    const message = `must ${named}match the pattern ${truncate(pattern, 500)}`
    checks.push((text, run) => (matches(text, run) ?? run.guess(pattern)) || run.fail(message))
  }
  return allOf(checks)
}

function lengthOf(text: string, run: ValidationRun): number {
  run.spend(text.length >> 2)
  let length = 0
  for (let index = 0; index < text.length; length++) index += text.codePointAt(index)! > 0xffff ? 2 : 1
  return length
}
