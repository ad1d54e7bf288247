import type { Schema } from '../keywords.ts'
import { createValidator } from '../validate.ts'

/** The run-time validator's word on a value. It shares no reasoning with the engine, so it can confirm a witness. */
export function judge(schema: Schema): (value: unknown) => 'valid' | 'invalid' | 'undecided' {
  const validate = createValidator(schema)
  return (value) => {
    const [violation] = validate(value)
    return violation ? (violation.undecided ? 'undecided' : 'invalid') : 'valid'
  }
}
