import type { Call } from '../call.ts'
import type { Taken } from '../limits/limiter.ts'
import { Refusal } from '../refusal.ts'

/** Takes the call from its consumer's limits. It counts once, however often it is suspended or decided again. */
export function limit(call: Call): Call | Refusal | Promise<Call | Refusal> {
  const { state, progress, scope, request, placement } = call
  // A copy's original has passed the limits already. A call that needs an approval counts when it has that.
  if (!(scope.spec.limits ?? scope.pending?.spec.limits) || request.copy || call.needs) return call
  const demand = { tool: placement.offer.id, cost: placement.traits.cost, isCounted: progress.counted }
  const entering = state.deployment.limiter.enter(scope, demand)
  return entering instanceof Promise ? entering.then((entered) => admit(call, entered)) : admit(call, entering)
}

function admit(call: Call, entered: Taken[] | string): Call | Refusal {
  if (typeof entered === 'string') return new Refusal('rate_limited', `${entered} Nothing was run.`)
  call.progress.counted = true
  for (const taken of entered)
    call.progress.settlements.push((outcome) => taken.end(outcome?.suspended ? 0 : (outcome?.record?.cost ?? 0)))
  return call
}
