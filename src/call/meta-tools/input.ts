// How the arguments of toolcrib's own tools are checked.
import { firstFew } from '../../base/first-few.ts'
import { objectOf, type JsonObject } from '../../base/json.ts'
import { describeViolations, invalidArguments, type Refusal } from '../refusal.ts'
import { violationsOf } from '../validators.ts'

export function refusalForInput(schema: JsonObject, args: unknown): Refusal | undefined {
  const problem = problemWith(schema, args)
  const keys = Object.keys(objectOf(schema.properties)).map((key) => `"${key}": …`)
  return problem === undefined ? undefined : invalidArguments(`${problem} The shape is {${keys.join(', ')}}.`)
}

/** A key that a meta-tool passed over would change what the call means: without its filter, a purge takes everything. */
export function problemWith(schema: JsonObject, args: unknown): string | undefined {
  const unknown = Object.keys(objectOf(args)).filter((key) => !Object.hasOwn(objectOf(schema.properties), key))
  const named = firstFew(
    unknown.map((key) => JSON.stringify(key.slice(0, 100))),
    5,
  )
  const violations = violationsOf(schema, args)
  const problems = [unknown.length > 0 && `There is no such key as ${named}.`, describeViolations(violations)]
  return problems.filter(Boolean).join(' ') || undefined
}
