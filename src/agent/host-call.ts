import { ToolcribError, type ErrorKind } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import { dataOfResult } from '../base/result-data.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import { resultText } from './formats/content.ts'

declare global {
  /** For each tool id, its `input` and `output`. The file that `toolcrib types` writes fills this in. */
  // oxlint-disable-next-line typescript/no-empty-object-type
  interface ToolcribTools {}
}

type Declared = keyof ToolcribTools

/** Any id, until tools are declared. With a constraint, it may be another version than was declared, and has no types. */
export type ToolId = [Declared] extends [never] ? string : WithConstraint<Declared>

type WithConstraint<Id extends string> = Id | `${Id}@${string}`

export type ToolInput<Id> = Id extends Declared ? ToolcribTools[Id]['input' & keyof ToolcribTools[Id]] : JsonObject

export type ToolOutput<Id> = Id extends Declared ? ToolcribTools[Id]['output' & keyof ToolcribTools[Id]] : unknown

const KINDS: Readonly<Record<string, ErrorKind>> = {
  unknown_tool: 'not-found',
  invalid_arguments: 'invalid',
  forbidden: 'forbidden',
  unavailable: 'unavailable',
  timeout: 'unavailable',
}

/** A call's data, for the host's own code. One that failed throws, with the whole result as the error's `details`. */
export function dataOfCall({ result, code }: { readonly result: ToolResult; readonly code?: CallCode }): unknown {
  if (result.isError) {
    const failed = code ?? 'tool_error'
    throw new ToolcribError(KINDS[failed] ?? 'refused', failed, resultText(result), { details: result })
  }
  return dataOfResult(result)
}
