import type { JsonObject } from './json.ts'

export const EFFECTS = ['read', 'write', 'destructive'] as const

/** What running a tool does to the world. Only a `read` is ever retried, shadowed or replayed. */
export type Effect = (typeof EFFECTS)[number]

/** An MCP Tool, exactly as published: unknown keys and `$ref`s are kept. */
export interface ToolDefinition {
  readonly name: string
  readonly title?: string
  readonly description?: string
  readonly inputSchema: JsonObject
  readonly outputSchema?: JsonObject
  readonly annotations?: JsonObject
  readonly _meta?: JsonObject
  readonly [key: string]: unknown
}

export interface ContentBlock {
  readonly type: string
  readonly text?: string
  readonly [key: string]: unknown
}

/** An MCP tool result, whichever kind of source made it. */
export interface ToolResult {
  readonly content: readonly ContentBlock[]
  readonly structuredContent?: unknown
  readonly isError?: boolean
  readonly _meta?: JsonObject
  readonly [key: string]: unknown
}

export const CALL_CODES = [
  'unknown_tool',
  'not_loaded',
  'forbidden',
  'stale_definition',
  'retired',
  'blocked',
  'invalid_arguments',
  'rate_limited',
  'approval_required',
  'rejected',
  'login_required',
  'duplicate',
  'unavailable',
  'timeout',
  'cancelled',
  'tool_error',
  'invalid_output',
] as const

/** Why a call failed. */
export type CallCode = (typeof CALL_CODES)[number]
