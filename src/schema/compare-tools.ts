import { ToolcribError } from '../base/errors.ts'
import { isJsonObject, type JsonObject } from '../base/json.ts'
import type { Effect } from '../base/tool.ts'
import { assertSchema } from './check-schema.ts'
import { type Bump, type ToolChange, type Verdict, withBump } from './compat/changes/change.ts'
import { compareSchemas, isBreakInSchema } from './compat/changes/schema-changes.ts'
import { compareFields } from './compat/changes/tool-changes.ts'
import type { SchemaSide } from './compat/traffic.ts'
import { isSubschema } from './is-subschema.ts'
import { sameJson } from './same-json.ts'

export type { Bump, ChangeClass, ToolChange, Verdict } from './compat/changes/change.ts'

/** An MCP Tool or a manifest. Its `name`, `id` and `version` say which tool it is, and are not compared. */
export interface ComparableTool {
  readonly inputSchema: JsonObject
  readonly outputSchema?: JsonObject | undefined
  readonly description?: string | undefined
  readonly title?: string | undefined
  readonly annotations?: JsonObject | undefined
  readonly effect?: Effect | undefined
  readonly [key: string]: unknown
}

export interface SchemaVerdict {
  readonly verdict: Verdict
  /** With `breaking`: an old call, or a new result, that shows it. */
  readonly witness?: unknown
}

export interface ToolComparison {
  /** Of inputs, outputs and behaviour together. */
  readonly verdict: Verdict
  readonly bump: Bump
  readonly changes: ToolChange[]
  /** Of the input schemas alone. */
  readonly input: SchemaVerdict
  /** Of the output schemas alone. */
  readonly output: SchemaVerdict
}

/** What the callers of `oldTool` experience when `newTool` takes its place. Throws for a schema that is invalid. */
export function compareTools(oldTool: ComparableTool, newTool: ComparableTool): ToolComparison {
  assertTool(oldTool, 'old')
  assertTool(newTool, 'new')
  const input = schemaChanges('input', oldTool.inputSchema, newTool.inputSchema)
  return comparisonOf(oldTool, newTool, input, outputChanges(oldTool.outputSchema, newTool.outputSchema))
}

/** The whole comparison, given the changes in the two schemas. */
export function comparisonOf(
  oldTool: ComparableTool,
  newTool: ComparableTool,
  input: readonly ToolChange[],
  output: readonly ToolChange[],
): ToolComparison {
  const changes = [...input, ...output, ...compareFields(oldTool, newTool)]
  return {
    verdict: worstVerdict(changes),
    bump: neededBump(changes),
    changes,
    input: schemaVerdict(input),
    output: schemaVerdict(output),
  }
}

export function assertTool(tool: unknown, age: 'old' | 'new'): void {
  if (!isJsonObject(tool) || !isJsonObject(tool.inputSchema)) {
    throw new ToolcribError('invalid', 'invalid_schema', `The ${age} tool needs an inputSchema, which is an object.`)
  }
  assertSchema(tool.inputSchema, `The ${age} tool's inputSchema`)
  assertSchema(tool.outputSchema ?? true, `The ${age} tool's outputSchema`)
}

function schemaChanges(side: SchemaSide, before: JsonObject, after: JsonObject): ToolChange[] {
  const changes = compareSchemas(side, before, after)
  if (changes.length > 0 || sameJson(before, after)) return changes
  const message = `The ${side} schema was rewritten, and means the same.`
  return [withBump({ class: 'documentation', side, path: '', verdict: 'compatible', message })]
}

export function outputChanges(before: JsonObject | undefined, after: JsonObject | undefined): ToolChange[] {
  const whole = { side: 'output', path: '' } as const
  if (before && after) return schemaChanges('output', before, after)
  if (after) {
    const message = 'An output schema was added.'
    return [withBump({ ...whole, class: 'optional-added', verdict: 'compatible', message })]
  }
  if (!before) return []
  const { witness = null } = isSubschema(true, before)
  const message = 'The output schema was removed, so results need no longer have the structure that callers expect.'
  return [withBump({ ...whole, class: 'removed', verdict: 'breaking', message, witness })]
}

function schemaVerdict(changes: readonly ToolChange[]): SchemaVerdict {
  const shown = changes.find(isBreakInSchema)
  if (shown) return { verdict: 'breaking', witness: shown.witness }
  return { verdict: changes.some(({ verdict }) => verdict === 'unknown') ? 'unknown' : 'compatible' }
}

export function worstVerdict(changes: readonly ToolChange[]): Verdict {
  const present = (verdict: Verdict) => changes.some((change) => change.verdict === verdict)
  return (['breaking', 'unknown'] as const).find(present) ?? 'compatible'
}

function neededBump(changes: readonly ToolChange[]): Bump {
  return (['major', 'minor', 'patch'] as const).find((bump) => changes.some((change) => change.bump === bump)) ?? 'none'
}
