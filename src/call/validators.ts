import type { JsonObject } from '../base/json.ts'
import type { ToolVersion } from '../registry/model.ts'
import { readSchema } from '../schema/loose/read-schema.ts'
import { createValidator, type Validator, type Violation } from '../schema/validate.ts'

// Made at first use: most tools of a large catalog are never called.
const strict = new WeakMap<JsonObject, Validator>()
const lenient = new WeakMap<JsonObject, Validator>()

export function violationsOf(schema: JsonObject, value: unknown): readonly Violation[] {
  let validate = strict.get(schema)
  if (!validate) strict.set(schema, (validate = createValidator(readSchema(schema).schema)))
  return validate(value)
}

/**
 * The same under one of a version's schemas. A source that lists its tools checks its own calls, so what it plainly
 * takes is not refused. A function or a manifest relies on toolcrib's check, and gets exactly what it declares.
 */
export function violationsUnder({ binding }: ToolVersion, schema: JsonObject, value: unknown): readonly Violation[] {
  const violations = violationsOf(schema, value)
  if (violations.length === 0 || binding.kind !== 'listed') return violations
  let validate = lenient.get(schema)
  if (!validate) lenient.set(schema, (validate = createValidator(readSchema(schema).schema, { lenient: true })))
  return validate(value)
}
