import type { JsonObject } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import type { Binding } from '../registry/model.ts'
import type { Traits } from '../registry/specs/fields.ts'
import type { ToolChange } from '../schema/compare-tools.ts'

/** One version of a tool, from a manifest, a tool list or a registry. */
export interface ToolEntry {
  /** `namespace.name`; in a tool list, which knows no namespace, just the name. */
  readonly id: string
  /** A tool list has none. */
  readonly version?: string
  readonly definition: ToolDefinition
  /** Of an OpenAPI operation, from its document or from a registry. */
  readonly responseSchema?: JsonObject
  readonly traits: Traits
  readonly binding?: Binding
  readonly deprecated?: boolean
  /** Known for certain only by a registry. */
  readonly wireName?: string
  /** As it is shown in messages. */
  readonly file?: string
  /** Worked out on demand, since few lines are ever shown. */
  readonly line?: () => number
  readonly operation?: OperationFacts
}

/** What an OpenAPI document says of an operation, beyond its tool's definition. */
export interface OperationFacts {
  /** The parts of the operation that cannot be used. */
  readonly faults: readonly string[]
  /** Why other operations of its document give no tool. */
  readonly leftOut: readonly string[]
  /** The document's other files, as they are shown in messages. */
  readonly parts: readonly string[]
  /** The changes that the definitions do not show, such as those of the responses. */
  changesSince(earlier: OperationFacts): ToolChange[]
}

/** `orders.get_order@1.2.0`, or `get_order`. */
export function labelOf({ id, version }: Pick<ToolEntry, 'id' | 'version'>): string {
  return version === undefined ? id : `${id}@${version}`
}

export function placeOf({ file, line }: ToolEntry): { file?: string; line?: number } {
  return { file, line: line?.() }
}

/** `tools/order.yaml:12`, for the start of a message. */
export function whereIs(entry: ToolEntry): string {
  return entry.file === undefined ? labelOf(entry) : `${entry.file}:${entry.line?.() ?? 1}`
}
