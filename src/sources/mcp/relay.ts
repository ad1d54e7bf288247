import type { Cancellation } from '../../base/cancellation.ts'
import type { JsonObject } from '../../base/json.ts'

export interface Notification {
  readonly method: string
  readonly params?: JsonObject
  /** Set when it came on one caller's own upstream session, and so is for that `Exchange.owner` alone. */
  readonly owner?: string
}

/**
 * What an MCP client and an upstream say to each other around one request, always in the terms of the newest
 * revision: an upstream that needs input answers `resultType: "input_required"`, and the request is then repeated.
 */
export interface Relay {
  readonly clientCapabilities?: JsonObject
  /** Whether the client is to get an error that names a capability it lacks, where a call fails for want of one. */
  readonly namesLackingCapability?: boolean
  /** Whether the client started the gateway, and so is known to run on its machine. */
  readonly isLocal?: boolean
  /** The client can come back later, so a call whose task is still at work gives `input_required` with no question. */
  readonly takesTasks?: boolean
  /** Ends the task that `requestState` names. */
  readonly cancelsTask?: boolean
  readonly logLevel?: string
  readonly inputResponses?: JsonObject
  /** Exactly as the source gave it. */
  readonly requestState?: string
  /** Where the client is asked inside its request: cancelled when that has ended, so that no repeat will come. */
  readonly ended?: Cancellation
  /** Gets `notifications/progress` (without a token) and `notifications/message`. */
  readonly notify?: (notification: Notification) => void
}
