import type { Caller } from '../access/caller.ts'
import type { Approval } from '../base/approval.ts'
import type { Cancellation } from '../base/cancellation.ts'
import type { JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { Logger } from '../base/logger.ts'
import type { SearchRecord } from '../base/search-record.ts'
import type { Effect } from '../base/tool.ts'
import type { Tool } from '../registry/model.ts'
import type { KeptResults } from '../results/kept-results.ts'
import type { Stop } from '../sources/deadline.ts'
import type { Identity, LocalFunction } from '../sources/functions.ts'
import type { Source } from '../sources/source.ts'
import type { Approvals } from '../store/approvals.ts'
import type { IdempotencyKey } from '../store/idempotency-keys.ts'
import type { SealedRows } from '../store/sealed-rows.ts'
import type { BytesInFlight } from './bytes-in-flight.ts'
import type { Limiter } from './limits/limiter.ts'
import type { OnEnd } from './request.ts'
import type { SuspensionHost } from './suspended-calls.ts'
import type { WatchedCall } from './watched-call.ts'

/** A call that has passed every other check. */
export interface Authorization<Context = unknown> {
  readonly caller: Identity
  readonly tool: { readonly id: string; readonly version: string; readonly effect: Effect }
  readonly args: JsonObject
  readonly context: Context
}

/** Only `true` allows the call. A string refuses it with that message. */
export type Authorize<Context = unknown> = (
  call: Authorization<Context>,
) => boolean | string | Promise<boolean | string>

/** What this process adds to the Catalog: the code and connections that it has, and where its records go. */
export interface Deployment extends SuspensionHost {
  readonly limits: Limits
  readonly bytesInFlight: BytesInFlight
  /** For local functions; a source has its own. */
  readonly timeoutMs: number
  readonly logger: Logger
  readonly authorize?: Authorize
  source(name: string): Source | undefined
  /** The calls of local functions that closing must wait for. */
  readonly functionsUnderWay: Set<Stop>
  localFunction(tool: string, version: string): LocalFunction | undefined
  /** While it is not known what a source runs now, a promise of knowing. It may reject with a SourceError. */
  unsynced(source: string, cancellation: Cancellation | undefined): Promise<void> | undefined
  /** Unless a source's tool list is fresh enough for a write, a promise of that. It may reject with a SourceError. */
  confirm(source: string, cancellation: Cancellation | undefined): Promise<void> | undefined
  /** A tool as its source's last list would make it, where that differs from the Catalog and could not be recorded. */
  unrecorded(source: string, tool: string): Tool | undefined
  /** Reads revisions that other processes wrote. */
  catchUp(): Promise<void>
  /** Whether the Catalog has gone unconfirmed for too long to be trusted. */
  isStale(now: number): boolean
  /** Why this process runs no call, if it runs none. It reads on from "The registry". */
  stopped(): string | undefined
  /** @internal */
  readonly limiter: Limiter
  /** @internal */
  readonly approvals: Approvals
  readonly keptResults: KeptResults
  /** @internal */
  readonly sealedRows: SealedRows
  /** @internal */
  idempotencyKey(caller: Caller, key: string, call: unknown): IdempotencyKey
  /** Where a person decides a request, if this process knows the console's address. */
  linkTo(approval: Approval): string | undefined
  /** Tells the webhooks that a request waits. They hear of each one once. */
  announce(approval: Approval): void
  /** Shown each call that is about to run, for recording and rollouts. */
  mirror(call: WatchedCall): OnEnd | undefined
  searched(search: SearchRecord): void
}
