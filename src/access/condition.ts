import { compileExpression } from '../base/cel.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'

const VARIABLES = {
  args: undefined,
  caller: ['consumer', 'subject', 'stage', 'tags'],
  tool: ['id', 'version', 'effect'],
}

/** A policy's CEL expression. */
export interface Condition {
  readonly text: string
  /** The top-level arguments that it reads. */
  readonly keys: readonly string[]
  /** An error, or any value but true, is false. */
  holds(facts: Record<keyof typeof VARIABLES, JsonObject>): boolean
}

export function compileCondition(text: string): Condition {
  try {
    const expression = compileExpression(text, VARIABLES)
    return { text, keys: expression.fieldsOf('args'), holds: (facts) => expression.holds(facts) }
  } catch (cause) {
    const message = `${JSON.stringify(text)} is not a valid CEL condition: ${messageOf(cause)}`
    throw new ToolcribError('invalid', 'invalid_condition', message, { cause })
  }
}
