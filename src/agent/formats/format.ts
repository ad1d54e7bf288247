import { parseJson, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition, ToolResult } from '../../base/tool.ts'
import type { Projection } from '../projection/project.ts'

/** A tool as one turn shows it. */
export interface ShownTool {
  readonly definition: ToolDefinition
  readonly projection: Projection
  /** The model got it through the provider's own tool search, so it stays out of the cached prefix. */
  readonly deferred?: boolean
}

/** A call in no provider's terms. */
export interface ModelCall {
  readonly id: string | undefined
  readonly name: string
  readonly arguments: unknown
  /** It came as the provider's own kind of search call, and needs that kind of answer. */
  readonly isNativeSearch?: boolean
  /** The model did not finish it, so its arguments may be valid and still lack a part. */
  readonly isUnfinished?: boolean
  /** The provider's own item that it was read from. */
  readonly item?: unknown
}

/** How one provider's API spells tools, calls and results. */
export interface Format<Tool = unknown, Item = unknown, Reply = unknown> {
  /** What `run` takes, for the message to a host that passed something else. */
  readonly takes: string
  tools(shown: readonly ShownTool[]): Tool[]
  /** Whether an item is spelt as only this format spells a call. */
  spells(item: JsonObject): boolean
  /** Nothing for an item that is no call of ours, such as text or a provider's built-in tool. */
  read(item: Item): ModelCall | undefined
  /** Where only the whole answer tells whether its calls are finished. Nothing for a value that is no such answer. */
  readMessage?(message: JsonObject): ModelCall[] | undefined
  reply(call: ModelCall, result: ToolResult): Reply
  /** Where a reply holds more than JSON can: the reply again, from the JSON that it was sent as. */
  revive?(reply: Reply): Reply
  /** The provider's own way of loading tools late. */
  readonly nativeSearch?: {
    /** Once a tool was handed over, each later request must define its name, even if the tool is gone. */
    readonly keepsReferences: boolean
    tools(search: ShownTool, shown: readonly ShownTool[]): Tool[]
    reply(call: ModelCall, found: readonly ShownTool[], result: ToolResult): Reply
  }
}

/** Text that is not JSON stays text, which the pipeline answers with `invalid_arguments`. */
export function parseArguments(text: unknown): unknown {
  if (typeof text !== 'string') return text ?? {}
  try {
    return parseJson(text)
  } catch {
    // Some endpoints send an empty text for a call without arguments.
    return text.trim() === '' ? {} : text
  }
}

export function readItems(format: Format, items: readonly unknown[]): ModelCall[] {
  const calls: ModelCall[] = []
  for (const item of items) {
    const call = typeof item === 'object' && item !== null ? format.read(item) : undefined
    if (call) calls.push(Object.assign(call, { item }))
  }
  return calls
}
