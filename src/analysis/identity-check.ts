import type { Scope } from '../access/scope.ts'
import { bindArguments, checkArguments, forwardedHeaders } from '../call/arguments.ts'
import type { Placement } from '../call/placement.ts'
import { Refusal } from '../call/refusal.ts'
import { conditionRefusal, factsOf } from '../call/stages/policy.ts'
import type { RegistryState } from '../call/visibility.ts'

/** What refuses a caller for who it is, so that no arguments would get its call through. */
export function identityRefusal({ catalog }: RegistryState, scope: Scope, placement: Placement): Refusal | undefined {
  const { route, version } = placement
  const rules = route.rulesFor(version)
  const bound = bindArguments({}, rules, scope)
  if (bound instanceof Refusal) return bound

  const { source = '' } = version.binding
  const headers = forwardedHeaders(catalog.sources.get(source)?.forward ?? {}, scope)
  if (headers instanceof Refusal) return headers.by(`sources.${source}.forward`)

  // Arguments are missing here, so only a bound value that the schema cannot take counts.
  const checked = checkArguments(version, bound.args, rules, placement.traits.validate)
  if (checked instanceof Refusal && checked.code === 'forbidden') return checked

  const ofCaller = rules.conditions.filter(({ condition }) => !/\bargs\b/.test(condition.text))
  return conditionRefusal(ofCaller, () => factsOf({ scope, placement, args: {} }))
}
