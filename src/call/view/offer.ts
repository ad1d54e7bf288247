import type { JsonObject } from '../../base/json.ts'
import type { Effect, ToolDefinition } from '../../base/tool.ts'

/** One version as a model is shown it. The same object is given until something about it changes. */
export interface Offer {
  readonly id: string
  readonly version: string
  /** The wire name. */
  readonly name: string
  readonly handle: string
  readonly effect: Effect
  /** An MCP Tool under its wire name, with bound arguments hidden and any deprecation in its description. */
  readonly definition: ToolDefinition
  /** Present if the definition's input schema is abridged. */
  readonly wholeSchema?: JsonObject
}

/** An offer as `search_tools` gives it. */
export interface Hit extends Omit<Offer, 'definition' | 'wholeSchema'> {
  readonly description: string
  readonly inputSchema: JsonObject
}

export function toHit({ id, version, name, handle, effect, definition }: Offer): Hit {
  return {
    id,
    version,
    name,
    handle,
    effect,
    description: definition.description ?? '',
    inputSchema: definition.inputSchema,
  }
}
