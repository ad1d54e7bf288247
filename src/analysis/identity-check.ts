import type { Scope } from '../access/scope.ts'
import { bindArguments, checkArguments, forwardedHeaders } from '../call/arguments.ts'
import type { Placement } from '../call/placement.ts'
import { Refusal } from '../call/refusal.ts'
import { conditionRefusal, factsOf } from '../call/stages/policy.ts'
import type { RegistryState } from '../call/view/visibility.ts'
import type { ToolVersion } from '../registry/model.ts'

/** What refuses a caller for who it is, so that no arguments would get its call through. */
export function identityRefusal({ catalog }: RegistryState, scope: Scope, placement: Placement): Refusal | undefined {
  const { version, runner, serving } = placement
  const { source = '' } = runner.binding
  const headers = forwardedHeaders(catalog.sources.get(source)?.forward ?? {}, scope)
  return (
    policyRefusal(scope, placement, version) ??
    (headers instanceof Refusal ? headers.by(`sources.${source}.forward`) : undefined) ??
    // A call that is translated meets the policies of the version that runs it, too.
    (serving.how === 'directly' ? undefined : policyRefusal(scope, placement, runner))
  )
}

function policyRefusal(scope: Scope, placement: Placement, version: ToolVersion): Refusal | undefined {
  const rules = placement.route.rulesFor(version)
  const bound = bindArguments({}, rules, scope)
  if (bound instanceof Refusal) return bound

  // Arguments are missing here, so only a bound value that the schema cannot take counts.
  const checked = checkArguments(version, bound.args, rules, placement.traits.validate)
  if (checked instanceof Refusal && checked.code === 'forbidden') return checked

  const ofCaller = rules.conditions.filter(({ condition }) => !/\bargs\b/.test(condition.text))
  return conditionRefusal(ofCaller, () => factsOf({ scope, placement, args: {} }))
}
