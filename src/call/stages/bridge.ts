// Between the version that a caller saw and the newer code that runs its call.
import { wayRoundPolicy } from '../../access/bridge-policies.ts'
import type { Policies, Rules } from '../../access/policies.ts'
import type { JsonObject } from '../../base/json.ts'
import { BridgeFailure } from '../../bridge/translation.ts'
import type { BridgeChain, Hop } from '../../registry/bridges.ts'
import type { Serving } from '../../resolver/serving.ts'
import { VersionChange } from '../../resolver/version-change.ts'
import { topLevelKeys } from '../../schema/declared-keys.ts'
import { bindArguments, checkArguments } from '../arguments.ts'
import type { Call } from '../call.ts'
import { describeViolations, Refusal } from '../refusal.ts'
import { violationsOf } from '../validators.ts'
import { misfitCall, rewordedCall } from '../version-refusals.ts'
import type { RegistryState } from '../view/visibility.ts'
import { conditionRefusal, factsOf } from './policy.ts'

/** Gives the call that the running code gets, or refuses one that would fail there or mean something else. */
export function bridge(call: Call): Call | Refusal {
  const { route, version, serving } = call.placement
  if (serving.runner === version) return call
  if (serving.how === 'bridged') return throughBridges(call, serving)
  if (serving.how === 'partly') {
    const args = serving.change.translate(call.args)
    if (args instanceof BridgeFailure) return misfitCall(route, version, args.message)
    return checkWords(call, serving.change, args) ?? arrive(call, args)
  }
  if (!route.wantsSameWords(version)) return call
  return checkWords(call, VersionChange.between(route.tool, version, serving.runner), call.args) ?? call
}

/** What this stage refuses whatever the arguments are, which `explain` can therefore tell. */
export function refusalOfEveryCall(call: Pick<Call, 'state' | 'placement'>): Refusal | undefined {
  const { route, version, serving } = call.placement
  if (serving.how === 'bridged')
    return checkBridges(call, serving.bridge) ?? checkWordsAroundBridges(call, serving, {}, {})
  if (serving.runner === version || (serving.how === 'directly' && !route.wantsSameWords(version))) return undefined
  return checkWords(call, VersionChange.between(route.tool, version, serving.runner), {})
}

type Bridged = Extract<Serving, { how: 'bridged' }>

function throughBridges(call: Call, serving: Bridged): Call | Refusal {
  const { route, version } = call.placement
  const refusal = checkBridges(call, serving.bridge)
  if (refusal) return refusal
  const args = serving.bridge.arguments(call.args)
  if (args instanceof BridgeFailure) return misfitCall(route, version, args.message)
  return checkWordsAroundBridges(call, serving, call.args, args) ?? arrive(call, args)
}

/** A bridge speaks for the change that it covers. Words that changed before or after that count as with no bridge. */
function checkWordsAroundBridges(
  call: Pick<Call, 'placement'>,
  { bridge: chain, change }: Bridged,
  sent: JsonObject,
  translated: JsonObject,
): Refusal | undefined {
  const { route, version } = call.placement
  const start = chain.hops[0]!.from
  const isStrict = route.wantsSameWords(version)
  const before = isStrict && start !== version ? VersionChange.between(route.tool, version, start) : undefined
  const after = isStrict || chain.isExtended ? change : undefined
  return (before && checkWords(call, before, sent)) ?? (after && checkWords(call, after, translated))
}

function checkBridges(
  { state, placement }: Pick<Call, 'state' | 'placement'>,
  chain: BridgeChain,
): Refusal | undefined {
  const evading = chain.hops.find((hop) => getsRoundPolicy(state, hop))
  if (!evading) return undefined
  const advice = 'Nothing was run. Tell the user that the operator of this gateway must mend the bridge.'
  const message = `The bridge of ${placement.version.tool} would get round a policy. ${advice}`
  return new Refusal('forbidden', message).by(evading.bridge.name)
}

const judged = new WeakMap<Hop, { readonly policies: Policies; readonly evades: boolean }>()

/** A bridge is checked when it is set, but a policy may have come since. */
function getsRoundPolicy({ catalog, policies }: RegistryState, hop: Hop): boolean {
  let verdict = judged.get(hop)
  if (verdict?.policies !== policies) {
    const evades = wayRoundPolicy(catalog, { ...hop, tool: catalog.tools.get(hop.to.tool)! }) !== undefined
    judged.set(hop, (verdict = { policies, evades }))
  }
  return verdict.evades
}

/** Words carry units: "in dollars" can become "in cents" while the shape stays. So a write waits for a person. */
function checkWords(
  { placement }: Pick<Call, 'placement'>,
  change: VersionChange,
  args: JsonObject,
): Refusal | undefined {
  const rewording = placement.offer.effect === 'read' ? undefined : change.rewordingFor(args)
  return rewording && rewordedCall(placement.route, placement.version, rewording)
}

/** Policies hold on both sides, so the new call is bound, validated and judged like a call to the running version. */
function arrive(call: Call, translated: JsonObject): Call | Refusal {
  const { route, runner } = call.placement
  const rules = route.rulesFor(runner)
  const bound = bindArguments(translated, rules, call.scope)
  if (bound instanceof Refusal) return bound
  const isValid = violationsOf(runner.definition.inputSchema, bound.args).length === 0
  const checked = isValid ? bound : checkLoosely(call, bound.args, rules)
  if (checked instanceof Refusal) return checked
  const arrived = { ...call, args: checked.args }
  if (rules.conditions.length === 0) return arrived
  return conditionRefusal(conditionsAfter(call, rules), () => factsOf(arrived)) ?? arrived
}

/** Only the schema says whether the new code takes this call. It is read loosely only if the old one had to be. */
function checkLoosely(call: Call, sent: JsonObject, rules: Rules): { args: JsonObject } | Refusal {
  const { route, version, runner } = call.placement
  const checked = checkArguments(runner, sent, rules)
  if (checked instanceof Refusal && checked.code !== 'invalid_arguments') return checked
  const args = checked instanceof Refusal ? sent : checked.args
  const violations = violationsOf(runner.definition.inputSchema, args)
  const fits =
    violations.length === 0 ||
    (!(checked instanceof Refusal) && violationsOf(version.definition.inputSchema, call.args).length > 0)
  return fits ? { args } : misfitCall(route, version, describeViolations(violations))
}

/** A condition that reads a key which the new version lacks has been judged on the old side, and cannot be again. */
function conditionsAfter({ placement: { route, version, runner } }: Call, { conditions }: Rules): Rules['conditions'] {
  const declared = topLevelKeys(runner.definition.inputSchema)
  const before = route.rulesFor(version).conditions
  return conditions.filter(
    ({ condition }) =>
      condition.keys.every((key) => declared.has(key)) || !before.some((old) => old.condition === condition),
  )
}
