import type { JsonObject } from '../../base/json.ts'
import { truncate } from '../../base/truncate.ts'
import { type Budget, Undecided } from '../budget.ts'
import type { Dialect } from '../keywords.ts'
import { toPointer } from '../pointer.ts'
import type { References, Resource } from '../references.ts'

export interface Violation {
  /** A JSON Pointer into the value; empty for the value as a whole. */
  readonly path: string
  /** Reads on from the path: "must be a string, not a number". It never quotes the value. */
  readonly message: string
  /** The check was given up, so the value is refused without being known to be invalid. */
  readonly undecided?: true
}

/** The keys or indexes of a value that some keyword has checked, for `unevaluatedProperties` and `unevaluatedItems`. */
export type Evaluated = Set<string | number>

export type Check<Value = unknown> = (value: Value, run: ValidationRun, evaluated?: Evaluated) => boolean

export interface Compiler {
  readonly dialect: Dialect
  readonly references: References
  /** Whether rules are read as loosely as the servers that publish them apply them. */
  readonly isLenient: boolean
  compile(schema: unknown): Check
  /** `holder` is the subschema that the reference stands in. */
  resolve(reference: string, holder: JsonObject): unknown
}

export const MAX_VIOLATIONS = 10

const BASE_STEPS = 5_000_000
const MAX_STEPS = 50_000_000
const STEPS_PER_VALUE = 200
const STEPS_PER_CHARACTER = 16
const MAX_GUESSED = 6

/** One validation. The first pass only decides; a second, for an invalid value, collects `violations`. */
export class ValidationRun implements Budget {
  violations: Violation[] | undefined
  path: (string | number)[] | undefined
  /** The resources that were entered, outermost first, for `$dynamicRef`. */
  scope: readonly Resource[] | undefined
  referencesFollowed = 0
  remembered: Map<Check, Map<unknown, boolean>> | undefined
  /** How many unions around this point are explaining several of their forms. */
  ambiguity = 0
  /** The patterns that gave no answer, and a bit for each that is taken not to match in this pass. */
  doubtful: string[] | undefined
  guesses = 0
  #steps = BASE_STEPS
  #unmeasured: unknown

  constructor(value: unknown) {
    this.#unmeasured = value
  }

  /** The budget grows with the value, which is measured only if the base runs out. */
  spend(steps: number): void {
    if ((this.#steps -= steps) >= 0) return
    this.#steps += Math.min(allowanceFor(this.#unmeasured), MAX_STEPS)
    this.#unmeasured = undefined
    if (!(this.#steps >= 0)) throw new Undecided('the schema takes too much work on this value')
  }

  /** Stands in for a pattern whose answer only the tool's own engine knows. */
  guess(pattern: string): boolean {
    const doubtful = (this.doubtful ??= [])
    if (doubtful.length < MAX_GUESSED && !doubtful.includes(pattern)) doubtful.push(pattern)
    const index = doubtful.indexOf(pattern)
    return index < 0 || !(this.guesses & (1 << index))
  }

  /** Readies another pass with the next combination of guesses, if one is left. */
  guessAgain(): boolean {
    if (!this.doubtful) return false
    this.remembered = undefined
    return ++this.guesses < 1 << this.doubtful.length
  }

  /** Whether to stop at a failure, because nobody wants to hear of more. */
  get hasEnough(): boolean {
    return !this.violations || this.violations.length >= MAX_VIOLATIONS
  }

  fail(message: string | (() => string), key?: string | number): false {
    if (this.hasEnough) return false
    const path = truncate(toPointer(key === undefined ? this.path! : [...this.path!, key]), 1000)
    this.violations!.push({ path, message: typeof message === 'string' ? message : message() })
    return false
  }

  /** Checks one member of an object or array. */
  enter(key: string | number, check: Check, member: unknown): boolean {
    if (!this.violations) return check(member, this)
    this.path!.push(key)
    const valid = check(member, this)
    this.path!.pop()
    return valid
  }

  /** Tries a check whose failure is no violation. */
  passes(check: Check, value: unknown, evaluated?: Evaluated): boolean {
    const { violations } = this
    const own: Evaluated | undefined = evaluated && new Set()
    this.violations = undefined
    const valid = check(value, this, own)
    this.violations = violations
    if (valid && own) this.merge(own, evaluated)
    return valid
  }

  /** What a check has against a value, kept apart from the run's own violations. */
  explain(check: Check, value: unknown): Violation[] {
    const { violations } = this
    const found: Violation[] = (this.violations = [])
    check(value, this)
    this.violations = violations
    return found
  }

  merge(from: Evaluated, into: Evaluated | undefined): void {
    this.spend(from.size)
    if (into) for (const key of from) into.add(key)
  }
}

function allowanceFor(value: unknown): number {
  if (value === undefined) return 0
  if (typeof value === 'string') return STEPS_PER_VALUE + STEPS_PER_CHARACTER * value.length
  if (typeof value !== 'object' || value === null) return STEPS_PER_VALUE
  return Object.values(value).reduce((sum: number, member) => sum + allowanceFor(member), STEPS_PER_VALUE)
}

export const ACCEPT: Check = () => true

/** A check that all of these hold. Those that are undefined stand for absent keywords. */
export function allOf<Value>(candidates: readonly (Check<Value> | undefined)[]): Check<Value> | undefined {
  const checks = candidates.filter((check) => check !== undefined)
  if (checks.length < 2) return checks[0]
  return (value, run, evaluated) => {
    let valid = true
    for (const check of checks) {
      if (check(value, run, evaluated)) continue
      if (run.hasEnough) return false
      valid = false
    }
    return valid
  }
}
