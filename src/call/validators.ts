import type { JsonObject } from '../base/json.ts'
import { createValidator, type Violation } from '../schema/validate.ts'

// Made at first use: most tools of a large catalog are never called.
const validators = new WeakMap<JsonObject, (value: unknown) => readonly Violation[]>()

export function violationsOf(schema: JsonObject, value: unknown): readonly Violation[] {
  let validate = validators.get(schema)
  if (!validate) validators.set(schema, (validate = createValidator(schema)))
  return validate(value)
}
