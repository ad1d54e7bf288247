import type { Rules } from '../../access/policies.ts'
import type { Scope } from '../../access/scope.ts'
import type { Identity } from '../../sources/functions.ts'
import type { Call } from '../call.ts'
import type { Authorization } from '../deployment.ts'
import { Refusal } from '../refusal.ts'

/** Every `require` condition that covers the version must hold. */
export function checkPolicies(call: Call): Call | Refusal {
  const { route, version } = call.placement
  return conditionRefusal(route.rulesFor(version).conditions, () => factsOf(call)) ?? call
}

export function conditionRefusal(
  conditions: Rules['conditions'],
  facts: () => ReturnType<typeof factsOf>,
): Refusal | undefined {
  const failed = conditions.find(({ condition }) => !condition.holds(facts()))
  return failed && new Refusal('forbidden', failed.message ?? 'A policy does not allow this call.').by(failed.policy)
}

/** What a condition or the host's hook is told of a call. */
export function factsOf({ scope, placement, args }: Pick<Call, 'scope' | 'placement' | 'args'>) {
  const { id, version, effect } = placement.offer
  return { caller: { ...identityOf(scope) }, tool: { id, version, effect }, args } satisfies Partial<Authorization>
}

/** The tags are a copy, since this goes to the user's code and they may be the Catalog's own. */
export function identityOf({ caller: { consumer, subject, stage }, tags }: Scope): Identity {
  return { consumer, subject, stage, tags: { ...tags } }
}
