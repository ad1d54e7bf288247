import { firstFew } from '../../base/first-few.ts'
import { holdsNonFinite, isJsonObject, isNestedDeeperThan, NON_FINITE } from '../../base/json.ts'
import { loadAll, skim } from '../../base/large-json/deferred.ts'
import { NOTICE_START } from '../../base/result-data.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import type { ToolVersion } from '../../registry/model.ts'
import type { Call } from '../call.ts'
import { describeViolations, effectWarning, Refusal } from '../refusal.ts'
import { violationsUnder } from '../validators.ts'

/** The result must be JSON within the limits, which makes it safe for the later stages to walk. */
export function checkJson(call: Call, result: ToolResult): ToolResult | Refusal | Promise<ToolResult> {
  const { nesting } = call.state.deployment.limits
  const [problem, unparsed] = skim(() => {
    if (isNestedDeeperThan(nesting + 1, result)) return `is nested more than ${nesting} levels deep (limits.nesting)`
    return holdsNonFinite(result) ? `holds ${NON_FINITE}` : undefined
  })
  if (problem) return invalid(call, `The result ${problem}.`)
  if (unparsed.length === 0) return result
  // What a later stage will read is parsed now, without holding the thread. The rest is passed on as it came.
  const { version, serving } = call.placement
  const isChecked = version.definition.outputSchema !== undefined
  const [, structured] = skim(() => isChecked && holdsNonFinite(result.structuredContent))
  return loadAll(serving.how === 'bridged' ? unparsed : structured).then(() => result)
}

/** Unless it is an error, the result must fit the output schema that the caller saw. */
export function checkOutput(call: Call, result: ToolResult): ToolResult | Refusal {
  const { version, traits, serving } = call.placement
  const problem = result.isError || traits.validate === false ? undefined : misfitOf(version, result)
  if (problem === undefined) return result.isError || !version.responseSchema ? result : withChangeOfShape(call, result)
  const changes = serving.how === 'partly' && serving.change.describe(['output'])
  return invalid(call, changes ? `${version.tool} has changed since you saw it. ${changes} ${problem}` : problem)
}

/** A caller who was shown no schema still gets told when an operation no longer answers as it did. */
function withChangeOfShape({ placement: { version, serving } }: Call, result: ToolResult): ToolResult {
  if (serving.how === 'directly' || version.definition.outputSchema) return result
  const { structuredContent } = result
  const changes =
    serving.how === 'partly'
      ? serving.change.breaks.filter(({ side }) => side === 'output')
      : serving.bridge.hops.flatMap(({ prepared }) =>
          prepared.comparison.changes.filter(({ side, verdict }) => side === 'output' && verdict !== 'compatible'),
        )
  if (changes.length === 0 || structuredContent === undefined) return result
  // A result without a field that is gone still fits the old schema, if that field was optional.
  const isChanged =
    changes.some((change) => change.class === 'removed') ||
    violationsUnder(version, version.responseSchema!, structuredContent).length > 0
  const told = firstFew(
    changes.map(({ message }) => message),
    4,
    ' ',
  )
  return isChanged
    ? withNotice(result, `The answers of ${version.tool} have changed since you saw it. ${told}`)
    : result
}

/** How a result fails to fit a version's output schema, if it does. */
export function misfitOf(version: ToolVersion, { structuredContent }: ToolResult): string | undefined {
  const { tool, definition } = version
  if (!definition.outputSchema) return undefined
  if (structuredContent === undefined) return `${tool} declares an output schema but gave no structured result.`
  const violations = violationsUnder(version, definition.outputSchema, structuredContent)
  if (violations.length === 0) return undefined
  return `The result of ${tool} does not fit its output schema. ${describeViolations(violations)}`
}

/** Adds a text for the model after the tool's own content, so that code which reads the first block is not disturbed. */
export function withNotice(result: ToolResult, notice: string): ToolResult {
  return { ...result, content: [...result.content, { type: 'text', text: NOTICE_START + notice }] }
}

/**
 * An MCP client throws on a malformed result, and its model would not learn that the tool ran. Some servers write `null`
 * for a field that they have not set. That can mean only one thing, so the field is left out and the result is kept.
 */
export function checkContent(call: Call, result: ToolResult): ToolResult | Refusal | Promise<ToolResult | Refusal> {
  const isError: unknown = result.isError
  if (isError === null) return checkContent(call, { ...result, isError: false })
  if (isError !== undefined && typeof isError !== 'boolean')
    return invalid(call, 'The tool ran, but the "isError" of its answer is neither true nor false.')
  if (skim(() => result.content.every(isPlainText))[0]) return result
  // The SDK says what its clients take. Most results are plain text, so it is loaded only now.
  return import('@modelcontextprotocol/server').then(({ isSpecType }) => {
    const isValid = (block: ContentBlock): boolean => isSpecType.ContentBlock(block)
    if (result.content.every(isValid)) return result
    const content = result.content.map(withoutNulls)
    const index = content.findIndex((block) => !isValid(block))
    return index < 0
      ? { ...result, content }
      : invalid(call, `The tool ran, but block ${index} of its answer is not valid MCP content.`)
  })
}

/** What a block's `_meta` holds is the tool's own data, and stays as it is. */
function withoutNulls<Part extends object>(part: Part): Part {
  const fields = Object.entries(part).flatMap(([key, value]: [string, unknown]) =>
    value === null ? [] : [[key, key !== '_meta' && isJsonObject(value) ? withoutNulls(value) : value]],
  )
  return Object.fromEntries(fields) as Part
}

function isPlainText(block: ContentBlock): boolean {
  return block.type === 'text' && typeof block.text === 'string' && !('annotations' in block || '_meta' in block)
}

function invalid({ placement }: Call, problem: string): Refusal {
  return new Refusal('invalid_output', problem + effectWarning(placement.offer))
}
