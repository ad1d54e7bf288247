import type { CallRecord } from '../base/call-record.ts'
import type { Cancellation } from '../base/cancellation.ts'
import type { JsonObject } from '../base/json.ts'
import type { CallCode, Effect, ToolResult } from '../base/tool.ts'
import type { ToolVersion } from '../registry/model.ts'
import type { Exchange, RpcError } from '../sources/source.ts'
import type { McpEnvelope } from '../telemetry/conventions.ts'
import type { Delivery } from './delivery.ts'
import type { Resumption, SuspendedCall } from './suspended-calls.ts'
import type { Offer } from './view/offer.ts'

/** How the caller names a tool, which also says what it saw of it. */
export type Target =
  /** `id@version#digest`. */
  | { readonly handle: string }
  /** A wire name. */
  | { readonly name: string }
  /** A tool id, or `id@constraint`: whichever version the caller gets now. */
  | { readonly id: string }
  /** A wire name that a task has not loaded. It runs nothing, and is recorded like any call. */
  | { readonly unloaded: string }

/** A call to one version that is run again on another, for no caller. */
export interface Copy {
  readonly of: ToolVersion
  readonly to: ToolVersion
}

/** Told how a call ended, before its caller is, or with nothing that it was suspended. It must not throw. */
export type OnEnd = (ended?: { readonly record: CallRecord; readonly result: ToolResult }) => void

export interface CallRequest {
  readonly target: Target
  /** Anything but an object is answered with `invalid_arguments`; a string is taken to be JSON that did not parse. */
  readonly arguments: unknown
  readonly via: CallRecord['via']
  /** The model's call id; one is made where there is none. */
  readonly id?: string
  /** What is wrong with the request around the call. It is then refused, and recorded like any call. */
  readonly malformed?: string
  /** Set where the caller was turned away before the pipeline. The call is then only recorded. */
  readonly turnedAway?: { readonly message: string; readonly setting?: string }
  readonly copy?: Copy
  /** Goes on with a call that was suspended. */
  readonly resume?: Resumption
  /** An MCP client called the tool by its own name, and so has seen the marks on its definition. */
  readonly isDirect?: boolean
  /** A write runs at most once for each key of a caller. */
  readonly idempotencyKey?: string
  /** The host has asked the user, who approves this call. */
  readonly userApproves?: boolean
  /** Only ask for the approvals that the call needs, and never run it. */
  readonly onlyAsk?: boolean
  /** Refuse any tool that is not a read. */
  readonly readOnly?: boolean
  /** Refuse any tool that has none of these effects. */
  readonly effects?: readonly Effect[]
  /** The id of the script that makes the call. */
  readonly script?: string
  /** Handed to local functions and to `authorize`. */
  readonly context?: unknown
  /** Passed upstream as `_meta`. */
  readonly meta?: JsonObject
  readonly mcp?: McpEnvelope
  /** The way back to a client that can be asked things. Only the source reads it. Without it, a call is never suspended. */
  readonly client?: Exchange['relay']
  readonly cancellation?: Cancellation
  readonly delivery?: Delivery
}

export interface CallOutcome {
  /** What the model gets, errors included. */
  readonly result: ToolResult
  readonly code?: CallCode
  /** The version that ran; with `stale_definition`, the one to use instead. */
  readonly offer?: Offer
  /** Where the upstream answered with a JSON-RPC error, which `result` also reports. */
  readonly rpc?: RpcError
  /** Set if the call has not ended. The result and the record then say how it ends if nobody resumes it. */
  readonly suspended?: SuspendedCall
  /** Whether it was handed to its tool, and so may have had an effect. */
  readonly ran?: boolean
  /** Where the call passed through this process's pipeline. */
  readonly record?: CallRecord
}
