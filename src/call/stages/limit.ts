import type { Call } from '../call.ts'
import { Refusal } from '../refusal.ts'

/** Takes the call from its consumer's limits, once, however often it is suspended or decided again. */
export function limit(call: Call): Call | Refusal {
  const { state, progress, scope, request, placement } = call
  // A copy's original has passed the limits already.
  if (!scope.spec.limits || request.copy || progress.leaveLimits) return call
  const nodes = state.deployment.nodeCount()
  const decision = state.limiter.enter(scope, placement.offer.id, performance.now(), nodes, progress.counted)
  if (!decision.ok) return new Refusal('rate_limited', `${decision.message} Nothing was run.`)
  progress.leaveLimits = decision.leave
  return call
}
