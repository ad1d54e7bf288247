import type { Approval } from '../../base/approval.ts'
import type { Call } from '../call.ts'
import { Refusal, unavailable } from '../refusal.ts'
import { digestOfCall } from './find-approvers.ts'

/** Uses up the call's approvals. It is the last gate, so that no other refusal costs a call its approval. */
export function spendApprovals(call: Call): Call | Promise<Call | Refusal> {
  return call.approvals ? spend(call, call.approvals) : call
}

async function spend(call: Call, granted: readonly Approval[]): Promise<Call | Refusal> {
  const { state, progress } = call
  const { approvals } = state.deployment
  for (const approval of granted) {
    if (!(await approvals.spend(approval))) {
      const hasExpired = approval.expires <= Date.now()
      return hasExpired ? unavailable('The approval', 'has just expired') : alreadySent()
    }
    progress.settlements.push(() => (progress.ran ? approvals.end(approval, 'running') : approvals.giveBack(approval)))
  }
  progress.spentOn = digestOfCall(call)
  return call
}

export function alreadySent(): Refusal {
  const message =
    'This call has used its approval already, so it was not sent again. It is still running, or its server stopped: check whether it took effect. If it did not, make the same call in ten minutes to ask for a new approval.'
  return new Refusal('duplicate', message)
}
