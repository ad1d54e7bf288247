import { holdsNonFinite, isNestedDeeperThan, NON_FINITE } from '../../base/json.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import type { Call } from '../call.ts'
import { describeViolations, effectWarning, Refusal } from '../refusal.ts'
import { violationsUnder } from '../validators.ts'

/** The result must be JSON within the limits and, unless it is an error, fit the output schema that the caller saw. */
export function checkOutput(call: Call, result: ToolResult): ToolResult | Refusal {
  const { nesting } = call.state.deployment.limits
  const { tool, definition } = call.placement.version
  if (isNestedDeeperThan(nesting + 1, result))
    return invalid(call, `The result is nested more than ${nesting} levels deep (limits.nesting).`)
  if (holdsNonFinite(result)) return invalid(call, `The result holds ${NON_FINITE}.`)
  if (!definition.outputSchema || result.isError || call.placement.traits.validate === false) return result
  if (result.structuredContent === undefined)
    return invalid(call, `${tool} declares an output schema but gave no structured result.`)
  const violations = violationsUnder(call.placement.version, definition.outputSchema, result.structuredContent)
  if (violations.length === 0) return result
  return invalid(call, `The result of ${tool} does not fit its output schema. ${describeViolations(violations)}`)
}

/** An MCP client throws on a malformed content block, and its model would not learn that the tool ran. */
export function checkContent(call: Call, result: ToolResult): ToolResult | Promise<ToolResult | Refusal> {
  if (result.content.every(isPlainText)) return result
  // The SDK says what its clients take. Most results are plain text, so it is loaded only now.
  return import('@modelcontextprotocol/server').then(({ isSpecType }) => {
    const index = result.content.findIndex((block) => !isSpecType.ContentBlock(block))
    return index < 0
      ? result
      : invalid(call, `The tool ran, but block ${index} of its answer is not valid MCP content.`)
  })
}

function isPlainText(block: ContentBlock): boolean {
  return block.type === 'text' && typeof block.text === 'string' && !('annotations' in block || '_meta' in block)
}

function invalid({ placement }: Call, problem: string): Refusal {
  return new Refusal('invalid_output', problem + effectWarning(placement.offer))
}
