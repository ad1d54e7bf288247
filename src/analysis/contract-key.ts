import type { Scope } from '../access/scope.ts'
import type { RegistryState } from '../call/visibility.ts'

/** Whether a pattern can fit a tool of this namespace. */
function reaches(pattern: string, namespace: string): boolean {
  const star = pattern.indexOf('*')
  if (star >= 0 && star <= namespace.length) return namespace.startsWith(pattern.slice(0, star))
  return pattern[namespace.length] === '.' && pattern.startsWith(namespace)
}

/** False where no tool of the namespace is in the caller's contract. */
export function mayReach(scope: Scope, namespace: string): boolean {
  return scope.patterns.some((pattern) => reaches(pattern, namespace))
}

/**
 * All that a namespace's routes depend on for a caller with no subject or stage. Most consumers of a namespace are on
 * the same terms, so a question about all of them needs one answer for each distinct value of this.
 */
export function contractKey({ policies }: RegistryState, scope: Scope, namespace: string): string {
  const { caller, spec, pool, tags } = scope
  const contract = Object.entries(spec.tools ?? {}).filter(([pattern]) => reaches(pattern, namespace))
  const deny = spec.deny?.filter((pattern) => reaches(pattern, namespace)) ?? []
  const hasOwnPolicies = policies.for(caller.consumer) !== policies.for(undefined)
  return JSON.stringify([contract, deny, pool, tags, caller.narrowedTo, hasOwnPolicies && caller.consumer])
}
