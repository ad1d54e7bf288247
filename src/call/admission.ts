import type { Scope } from '../access/scope.ts'
import type { RouteReason } from '../base/call-record.ts'
import type { JsonObject } from '../base/json.ts'
import type { ToolVersion } from '../registry/model.ts'
import { runnerOf } from '../resolver/servable.ts'
import type { Identity } from '../sources/functions.ts'
import { bindArguments, checkArguments, missingIdentity, readArguments, strayKey } from './arguments.ts'
import type { Presentation } from './offers.ts'
import { Refusal, staleDefinition, unavailable } from './refusal.ts'
import type { CallRequest } from './request.ts'
import type { Route, RegistryState } from './visibility.ts'

/** The version that a call goes to. */
export interface Placement extends Presentation {
  readonly route: Route
  readonly version: ToolVersion
  /** The version whose code runs, which is a later one where the source changed in place. */
  readonly runner: ToolVersion
  readonly reason: RouteReason
  /** For a copy of a call that writes, the stand-in source that runs it. */
  readonly sandbox?: string
}

/** A call that may run. */
export interface Admission {
  readonly args: JsonObject
  readonly headers: Record<string, string> | undefined
}

export function place(route: Route, version: ToolVersion, reason: RouteReason): Placement {
  const runner = runnerOf(route.tool, version)
  const { offer, traits } = route.present(version)
  return { route, version, runner: typeof runner === 'string' ? version : runner, reason, offer, traits }
}

/** Health, bind, validate, policy: synchronous, so that all of it is decided on one revision. */
export function admit(
  state: RegistryState,
  scope: Scope,
  placement: Placement,
  request: CallRequest,
): Admission | Refusal {
  const { route, version, offer } = placement
  if (request.readOnly && offer.effect !== 'read') {
    return new Refusal('forbidden', `${offer.id} is not a read, so call_read_tool does not run it. Use call_tool.`)
  }
  if (route.isDown(version)) return unavailable(offer.id, 'is down')

  const sent = readArguments(request.arguments, state.deployment.limits)
  if (sent instanceof Refusal) return sent
  const stray = strayKey(route.tool, version, sent.args)
  if (stray !== undefined) return staleDefinition(offer, `"${stray}" belongs to another version of ${offer.id}.`)

  const rules = route.rulesFor(version)
  const bound = bindArguments(sent.args, rules, scope)
  if (bound instanceof Refusal) return bound
  const checked = checkArguments(version.definition.inputSchema, bound.args, rules)
  if (checked instanceof Refusal) return checked
  const { args } = checked

  const failed = rules.conditions.find(
    ({ condition }) => !condition.holds({ args, caller: { ...identityOf(scope) }, tool: toolFacts(placement) }),
  )
  if (failed) return new Refusal('forbidden', failed.message ?? 'A policy does not allow this call.')

  const source = placement.sandbox ?? version.binding.source
  const forward = source && state.catalog.sources.get(source)?.forward
  const headers = forward ? forwardedHeaders(forward, scope) : undefined
  return headers instanceof Refusal ? headers : { args, headers }
}

export function identityOf({ caller: { consumer, subject, stage }, tags }: Scope): Identity {
  return { consumer, subject, stage, tags }
}

export function toolFacts({
  offer: { id, version, effect },
}: Placement): Pick<Placement['offer'], 'id' | 'version' | 'effect'> {
  return { id, version, effect }
}

// An upstream that is not told who the user is may answer as if to an administrator, so a missing value fails closed.
export function forwardedHeaders(forward: Record<string, string>, scope: Scope): Record<string, string> | Refusal {
  const headers: Record<string, string> = {}
  for (const [header, identity] of Object.entries(forward)) {
    const value = scope.identity(identity)
    if (value === undefined) return missingIdentity(identity)
    headers[header] = value
  }
  return headers
}
