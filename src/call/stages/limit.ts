import type { Scope } from '../../access/scope.ts'
import { SourceError } from '../../sources/source.ts'
import type { Call } from '../call.ts'
import type { Delivery } from '../delivery.ts'
import type { Taken } from '../limits/limiter.ts'
import type { Placement } from '../placement.ts'
import { Refusal } from '../refusal.ts'
import type { RegistryState } from '../view/visibility.ts'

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
  const { progress, request } = call
  for (const taken of entered) {
    progress.settlements.push((outcome) => {
      // A large answer takes memory until it has been written, and so keeps its place until then.
      if (taken.isPlace && request.delivery && progress.holding?.isLarge && outcome && !outcome.suspended) {
        request.delivery.onEnd(() => void taken.end(0)?.catch(() => {}))
        return undefined
      }
      return taken.end(outcome?.suspended ? 0 : (outcome?.record?.cost ?? 0))
    })
  }
  return call
}

/** Parsing large arguments costs more than all the rest of a call, so a call that its limits refuse is spared that. */
export async function parseWithinLimits(
  { deployment }: RegistryState,
  scope: Scope,
  { offer, traits }: Placement,
  delivery: Delivery,
): Promise<void> {
  const entered = await deployment.limiter.enter(scope, { tool: offer.id, cost: traits.cost, isCounted: false })
  if (typeof entered === 'string') throw new SourceError('rate_limited', `${entered} Nothing was run.`)
  // The call is counted at the gate, as any other is.
  for (const taken of entered) await taken.undo()
  await delivery.parseArguments()
}
