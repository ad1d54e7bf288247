import { ToolcribError } from '../base/errors.ts'
import { Undecided } from './budget.ts'
import type { Schema } from './keywords.ts'
import { dialectOf, UNSUPPORTED_DIALECT } from './references.ts'
import { compileSchema } from './validator/compile.ts'
import { type Check, ValidationRun, type Violation } from './validator/run.ts'

export type { Violation }

/** Gives the first few things that are wrong with a value, or none. It never changes the value. */
export type Validator = (value: unknown) => readonly Violation[]

const VALID: readonly Violation[] = Object.freeze([])

/**
 * Costs next to nothing until the first value comes. Throws for an unsupported `$schema`. A `lenient` one lets a key with
 * a default be left out, the forms of a `oneOf` overlap, and a pattern mean what any common engine takes it to mean.
 */
export function createValidator(schema: Schema, { lenient = false } = {}): Validator {
  if (!dialectOf(schema)) throw new ToolcribError('invalid', 'unsupported_dialect', `$schema ${UNSUPPORTED_DIALECT}.`)
  let check: Check | undefined
  return (value) => {
    const run = new ValidationRun(value)
    try {
      check ??= compileSchema(schema, lenient)
      // A value that may be valid is the tool's to judge.
      do if (check(value, run)) return VALID
      while (run.guessAgain())
    } catch (error) {
      return [{ path: '', message: `could not be checked: ${whyUndecided(error)}`, undecided: true }]
    }
    return explain(check, value, run)
  }
}

/** Only the verdict on a value. The validator shares no reasoning with the prover, so this can confirm a witness. */
export function validityUnder(schema: Schema): (value: unknown) => 'valid' | 'invalid' | 'undecided' {
  const validate = createValidator(schema)
  return (value) => {
    const [violation] = validate(value)
    return violation ? (violation.undecided ? 'undecided' : 'invalid') : 'valid'
  }
}

function explain(check: Check, value: unknown, decided: ValidationRun): Violation[] {
  const violations: Violation[] = []
  const run = Object.assign(new ValidationRun(value), { violations, path: [], remembered: decided.remembered })
  try {
    check(value, run)
  } catch (error) {
    // The value is known to be invalid, so whatever was found until here will do.
    whyUndecided(error)
  }
  const distinct = new Map(violations.map((violation) => [`${violation.path} ${violation.message}`, violation]))
  return distinct.size > 0 ? [...distinct.values()] : [{ path: '', message: 'does not fit the schema' }]
}

/** Throws again what is a fault of ours. */
function whyUndecided(error: unknown): string {
  if (error instanceof Undecided) return error.message
  if (error instanceof RangeError) return 'it is nested too deeply, or the schema refers to itself without end'
  if (error instanceof SyntaxError) return 'the schema has an invalid pattern'
  throw error
}
