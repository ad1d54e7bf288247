// Which approvals a call needs, and what they are bound to.
import type { ApprovalRule } from '../../access/policies.ts'
import type { ApprovalNeed } from '../../base/approval.ts'
import { digestOf } from '../../registry/digest.ts'
import { hintedEffect } from '../../registry/traits.ts'
import type { Call } from '../call.ts'
import { factsOf } from './policy.ts'

/** The user is asked first, so that no operator is troubled with a call that its user does not want. */
const ORDER = ['user', 'operator'] as const

/** Finds who must approve the call as its caller made it. A copy's original has been approved already. */
export function findApprovers(call: Call): Call {
  const { route, version } = call.placement
  return withNeedsOf(route.rulesFor(version).approvals, call)
}

/** Adds who must approve the call as it will be sent, so that no bridge gets round an approval, and makes one need of each kind. */
export function completeApprovers(given: Call): Call {
  const { route, version, runner } = given.placement
  let call = given
  if (runner !== version) {
    const before = route.rulesFor(version).approvals
    const isJudged = ({ isBlind, unless }: ApprovalRule) => isBlind && before.some((rule) => rule.unless === unless)
    call = withNeedsOf(
      route.rulesFor(runner).approvals.filter((rule) => !isJudged(rule)),
      given,
    )
  }
  const { needs, progress } = call
  if (!needs) return call
  // A call that was sent, and then asked a question, goes on under the approvals that it has used.
  if (progress.earlier?.spentOn === digestOfCall(call)) return { ...call, needs: undefined }
  return { ...call, needs: ORDER.flatMap((by) => strictestOf(needs.filter((need) => need.by === by))) }
}

function withNeedsOf(rules: readonly ApprovalRule[], call: Call): Call {
  if (rules.length === 0 || call.request.copy) return call
  const asking = rules.filter(({ ifDestructive, unless, isBlind }) =>
    ifDestructive ? isDestructive(call) : isBlind || !unless?.holds(factsOf(call)),
  )
  return asking.length === 0 ? call : { ...call, needs: [...(call.needs ?? []), ...asking.map(({ need }) => need)] }
}

/** A tool's own word counts here even without `trustHints`, since it can only lead to a question. */
export function isDestructive({ placement: { offer, runner } }: Call): boolean {
  return (offer.effect === 'write' ? hintedEffect(runner.definition.annotations) : offer.effect) === 'destructive'
}

function strictestOf(needs: readonly ApprovalNeed[]): ApprovalNeed[] {
  return needs.slice(0, 1).map(({ by, approvers }) => ({
    by,
    approvers: approvers.filter((name) => needs.every((need) => need.approvers.includes(name))),
    lifeMs: Math.min(...needs.map(({ lifeMs }) => lifeMs)),
    message: [...new Set(needs.flatMap(({ message }) => message ?? []))].join(' ') || undefined,
  }))
}

/** All that an approval is bound to. */
export function digestOfCall({ scope: { caller }, placement, args, headers }: Call): string {
  const { consumer, subject } = caller
  return digestOf({ consumer, subject, handle: placement.offer.handle, runs: placement.runner.digest, args, headers })
}
