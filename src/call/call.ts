import type { Caller } from '../access/caller.ts'
import type { Scope } from '../access/scope.ts'
import type { Approval, ApprovalNeed, ApprovalNotice } from '../base/approval.ts'
import type { Holding } from '../base/byte-budget.ts'
import type { JsonObject } from '../base/json.ts'
import type { Suspension } from '../base/suspension.ts'
import type { ToolResult } from '../base/tool.ts'
import type { Source } from '../sources/source.ts'
import type { Placement } from './placement.ts'
import type { Refusal } from './refusal.ts'
import type { CallOutcome, CallRequest, OnEnd } from './request.ts'
import type { Resumption } from './suspended-calls.ts'
import type { RegistryState, Route } from './view/visibility.ts'

/** What has happened to a call so far. It outlives the decisions, which are taken again after each wait. */
export interface CallProgress {
  readonly id: string
  /** When the call began, in milliseconds since the epoch. */
  readonly time: number
  /** The same by the monotonic clock, moved forward by the time that the call was suspended. */
  readonly started: number
  readonly caller: Caller
  readonly request: CallRequest
  /** A random number from 0 to 1 for a rollout's split. It is drawn once, so that deciding again gives the same side. */
  readonly draw: number
  resolveMs: number
  route: Route | undefined
  placement: Placement | undefined
  /** Whether it has been counted against the caller's rates. */
  counted: boolean
  /** Whether it was handed to its function or source. */
  ran: boolean
  /** The source that it was sent to, which a new config may have replaced by the time that it answers. */
  source: Source | undefined
  /** What the call had done when it was suspended, if it has been resumed. */
  readonly earlier: Resumption | undefined
  /** The request for approval that it last met, as its caller is told of it. */
  approval: ApprovalNotice | undefined
  /** The digest of the call for which approvals were used up. */
  spentOn: string | undefined
  /** What the gates have taken, and must keep or give back. */
  readonly settlements: Settlement[]
  /** Its result's part of the node's bytes in flight. */
  holding: Holding | undefined
  onEnd: OnEnd | undefined
}

/** Runs before the caller is answered. It gets no outcome where the call is about to go through the gates again. */
export type Settlement = (outcome: CallOutcome | undefined) => Promise<void> | undefined

/** A call whose version is known, as one stage hands it to the next. */
export interface Call {
  readonly state: RegistryState
  readonly progress: CallProgress
  readonly request: CallRequest
  readonly scope: Scope
  readonly placement: Placement
  readonly args: JsonObject
  /** Sent upstream with the call. */
  readonly headers: Record<string, string> | undefined
  /** The approvals that it does not have yet, and those that it has. */
  readonly needs?: readonly ApprovalNeed[]
  readonly approvals?: readonly Approval[]
}

/** A stage that reads only the Catalog. It gives the call for the next stage, or refuses it. */
export type Decision = (call: Call) => Call | Refusal

/** A stage that may also suspend the call, or wait. It should give a promise only when it really has to wait. */
export type Gate = (call: Call) => Call | Refusal | Suspension | Promise<Call | Refusal | Suspension>

/** A stage on the way back. It gives the result for the next stage, or refuses it. */
export type ResultStage = (call: Call, result: ToolResult) => ToolResult | Refusal | Promise<ToolResult | Refusal>
