import { ToolcribError } from './errors.ts'
import type { Effect, ToolResult } from './tool.ts'

export const APPROVERS = ['operator', 'user'] as const

/** What the policies ask before a call may run. */
export interface ApprovalNeed {
  readonly by: (typeof APPROVERS)[number]
  /** Operators who may decide, besides admins and the namespace's publishers. */
  readonly approvers: readonly string[]
  /** How long the request waits, and then how long the approval lasts. */
  readonly lifeMs: number
  readonly message?: string
}

/** What a person is asked to approve, apart from the arguments. */
export interface ApprovalRequest extends ApprovalNeed {
  readonly consumer?: string
  readonly subject?: string
  readonly tool: string
  readonly version: string
  readonly effect: Effect
}

export interface Verdict {
  readonly approved: boolean
  readonly actor: string
  readonly reason?: string
}

export interface Approval extends ApprovalRequest {
  readonly id: string
  /** It is `running` from when its call is sent until that ends. Then it is gone. */
  readonly state: 'waiting' | 'approved' | 'rejected' | 'running'
  readonly created: number
  readonly expires: number
  readonly verdict?: Verdict
}

/** What `_meta["dev.toolcrib/call"]` says of the request that a call met. */
export interface ApprovalNotice {
  readonly approval: string
  readonly by: ApprovalNeed['by']
  /** Where a person decides it. */
  readonly url?: string
}

/** Names the person for whom a call is made, in the audit trail. */
export function userOf({ consumer = 'the host', subject }: ApprovalRequest): string {
  return subject === undefined ? `the user of ${consumer}` : `user ${subject}`
}

export function unknownApproval(id: string): ToolcribError {
  const message = `There is no request ${JSON.stringify(id.slice(0, 100))} that you may decide. It may have been used, or have expired.`
  return new ToolcribError('not-found', 'unknown_approval', message)
}

export function noticeIn({ _meta }: ToolResult): ApprovalNotice | undefined {
  const { approval, by, url } = (_meta?.['dev.toolcrib/call'] ?? {}) as Partial<ApprovalNotice>
  return approval === undefined || by === undefined ? undefined : { approval, by, url }
}
