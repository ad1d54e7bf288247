import type { CallCode } from './tool.ts'

export const WAYS_IN = ['library', 'mcp', 'http', 'shadow', 'replay'] as const

/** Whether a call is a rollout's copy, whose answer no caller gets. */
export function isCopy(via: CallRecord['via']): boolean {
  return via === 'shadow' || via === 'replay'
}

export const ROUTE_REASONS = [
  'pinned',
  'range',
  'latest-stable',
  /** A rollout's candidate, by the `canary` constraint, by the subject's bucket, or by a split of single calls. */
  'canary',
  'bucket',
  'split',
  /** The version that the model saw, since the router's choice does not accept it. */
  'seen',
  /** The version that asked for input, which gets the answer. */
  'resumed',
  /** A copy, whose answer no caller gets. */
  'copy',
] as const

/** Why a call went to the version that it did. */
export type RouteReason = (typeof ROUTE_REASONS)[number]

/** One call, refused ones included. It holds no argument value and no result. */
export interface CallRecord {
  /** The model's call id, where there is one. */
  readonly id: string
  /** When it began, in milliseconds since the epoch. */
  readonly time: number
  readonly durationMs: number
  /** The time that access, resolver and router took. */
  readonly resolveMs: number
  readonly via: (typeof WAYS_IN)[number]
  readonly consumer?: string
  readonly subject?: string
  /** What else chose its route: the caller's own tags, its stage, and what its token or request narrowed it to. */
  readonly tags?: Readonly<Record<string, string>>
  readonly stage?: string
  readonly narrowedTo?: readonly Readonly<Record<string, string>>[]
  readonly pool?: string
  /** For a tool that the caller does not have, the name that was asked for, cut short. */
  readonly asked?: string
  readonly tool?: string
  readonly version?: string
  readonly digest?: string
  /** The newer version whose code ran, where a source changed in place. */
  readonly servedBy?: string
  readonly source?: string
  readonly reason?: RouteReason
  /** The rollout that was under way for this caller and tool. */
  readonly rollout?: string
  /** Absent on success. */
  readonly code?: CallCode
  /** The HTTP status with which the upstream refused or failed. */
  readonly status?: number
  /** The policy or setting that refused the call. */
  readonly policy?: string
  readonly cost?: number
  /** The declared top-level argument keys that were sent. */
  readonly keys?: readonly string[]
  /** The script that made the call. */
  readonly script?: string
  readonly traceId?: string
}

/** What a tool said when a call to it failed. */
export interface ToolError {
  readonly text: string
  /** The call's arguments, so that their values can be taken out of the text. */
  readonly arguments: unknown
}
