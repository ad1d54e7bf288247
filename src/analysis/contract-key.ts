import type { Scope } from '../access/scope.ts'
import type { RegistryState } from '../call/view/visibility.ts'
import { reachesNamespace } from '../registry/pattern.ts'

/** False where no tool of the namespace is in the caller's contract. */
export function mayReach(scope: Scope, namespace: string): boolean {
  return scope.patterns.some((pattern) => reachesNamespace(pattern, namespace))
}

/**
 * All that a namespace's routes depend on for a caller with no subject or stage. Most consumers of a namespace have
 * the same contract, so a question about all of them needs one answer for each distinct value of this.
 */
export function contractKey({ policies }: RegistryState, scope: Scope, namespace: string): string {
  const { caller, spec, pool, tags } = scope
  const contract = Object.entries(spec.tools ?? {}).filter(([pattern]) => reachesNamespace(pattern, namespace))
  const deny = spec.deny?.filter((pattern) => reachesNamespace(pattern, namespace)) ?? []
  const hasOwnPolicies = policies.for(caller.consumer) !== policies.for(undefined)
  return JSON.stringify([contract, deny, pool, tags, caller.narrowedTo, hasOwnPolicies && caller.consumer])
}
