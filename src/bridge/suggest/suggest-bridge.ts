import { stringifyJson } from '../../base/json.ts'
import { truncate } from '../../base/truncate.ts'
import { assertTool, type ComparableTool } from '../../schema/compare-tools.ts'
import { PreparedBridge } from '../prepared-bridge.ts'
import { isBlank, type Step, subjectOf } from '../steps.ts'
import { StepWriter } from './step-writer.ts'

export interface BridgeSuggestion {
  /** From an old call to a new one. A `set` with no `value` is for a person to fill in, and a `drop` is lossy. */
  readonly arguments: Step[]
  /** From a new result to an old one. */
  readonly result: Step[]
  /** What a person should check: each guess, each lossy step, changed descriptions, units, and what is not covered. */
  readonly warnings: string[]
}

/**
 * Writes the steps that would serve callers of `oldTool` from `newTool`. Shapes that fit do not prove that the meaning
 * is the same, so a person has to read the result. Throws for a schema that is invalid.
 */
export function suggestBridge(oldTool: ComparableTool, newTool: ComparableTool): BridgeSuggestion {
  assertTool(oldTool, 'old')
  assertTool(newTool, 'new')
  const calls = new StepWriter('arguments', oldTool.inputSchema, newTool.inputSchema)
  const results =
    oldTool.outputSchema && newTool.outputSchema
      ? new StepWriter('result', newTool.outputSchema, oldTool.outputSchema)
      : undefined
  const steps = { arguments: calls.steps, result: results?.steps ?? [] }
  const blanks = [...steps.arguments, ...steps.result].filter(isBlank).map((step) => `"${subjectOf(step).path}"`)
  const gaps = new PreparedBridge(oldTool, newTool, steps).coverage.gaps
    .filter(({ message }) => !blanks.some((path) => message.includes(path)))
    .map(
      ({ message, witness }) =>
        `Not covered: ${message}${witness === undefined ? '' : ` Witness: ${truncate(stringifyJson(witness))}`}`,
    )
  const reworded =
    oldTool.description === newTool.description
      ? []
      : ['The description of the tool changed. Check that it does the same.']
  const ofResults = results?.warnings.map((warning) => `In the result: ${warning}`) ?? []
  return { ...steps, warnings: [...reworded, ...calls.warnings, ...ofResults, ...gaps] }
}
