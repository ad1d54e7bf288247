import { Scope } from '../../access/scope.ts'
import { readArguments, strayKey } from '../arguments.ts'
import type { Call, CallProgress } from '../call.ts'
import { placeCopy } from '../copy.ts'
import { place } from '../placement.ts'
import { invalidArguments, notLoaded, Refusal, staleDefinition, unavailable, unknownTool } from '../refusal.ts'
import type { CallRequest } from '../request.ts'
import { checkResumed, checkVersion, isAhead, locate, type ResolvedTarget } from '../version-check.ts'
import { noVersion, wantedVersion } from '../version-refusals.ts'
import type { RegistryState } from '../view/visibility.ts'
import { parseWithinLimits } from './limit.ts'

/** A call may wait twice: for the store to catch up, and for its source's tool list. */
const MOST_WAITS = 2

/** Finds who calls, and which version answers. Where the Catalog is known to be behind, it gives what to wait for. */
export function resolve(state: RegistryState, progress: CallProgress, waits: number): Call | Refusal | Promise<void> {
  const { deployment } = state
  const { caller, request } = progress
  const { target } = request
  const began = performance.now()
  const stopped = deployment.stopped()
  if (stopped) return unavailable('The registry', stopped)
  if (deployment.isStale(Date.now())) {
    // A process that the system had put to sleep is stale with nothing wrong with its store.
    if (waits === 0) return deployment.catchUp()
    return unavailable('The registry', 'has lost its store, so it cannot confirm your access')
  }

  const scope = new Scope(state.catalog, caller)
  if (request.malformed) return invalidArguments(request.malformed)
  const found = locate(state, scope, target, progress.draw)
  if (waits === 0 && !found?.seen?.length && isAhead(state, scope, target)) return deployment.catchUp()
  if (!found) return unknownTool(target)
  const route = (progress.route = found.route)
  if ('unloaded' in target) return route.version ? notLoaded(target.unloaded) : noVersion(found)

  const chosen = choose(found, request)
  if (!chosen) {
    // Operators are shown how many calls to a version are refused since its source changed.
    const wanted = wantedVersion(found)
    if (wanted && typeof route.serving(wanted) === 'string') progress.placement = place(route, wanted, 'seen')
    return noVersion(found)
  }
  const { source } = route.runnerOf(chosen.version).binding
  const syncing = waits < MOST_WAITS && source !== undefined && deployment.unsynced(source, request.cancellation)
  if (syncing) return syncing

  const placement = request.copy
    ? placeCopy(state.catalog, route, request.copy)
    : place(route, chosen.version, chosen.reason)
  if (placement instanceof Refusal) return placement
  progress.placement = placement
  progress.resolveMs = performance.now() - began

  const { version, offer } = placement
  if (request.readOnly && offer.effect !== 'read') {
    const isUntrusted = offer.effect === 'write' && offer.definition.annotations?.readOnlyHint === true
    const why = isUntrusted
      ? " Its server marks it read-only, which counts once toolcrib's operator sets trustHints: true on its source."
      : ''
    return new Refusal(
      'forbidden',
      `${offer.id} is not a read, so call_read_tool does not run it. Use call_tool.${why}`,
    )
  }
  if (request.effects && !request.effects.includes(offer.effect))
    return new Refusal(
      'forbidden',
      `${offer.id} has the effect "${offer.effect}", which is not allowed here. Nothing was run.`,
    )
  if (route.isDown(version)) return unavailable(offer.id, 'is down')
  if (request.delivery?.hasUnparsed) return parseWithinLimits(state, scope, placement, request.delivery)
  const sent = readArguments(request.arguments, deployment.limits)
  if (sent instanceof Refusal) return sent
  const stray = strayKey(route.tool, version, sent.args)
  if (stray !== undefined) return staleDefinition(offer, `"${stray}" belongs to another version of ${offer.id}.`)
  return { state, progress, request, scope, placement, args: sent.args, headers: undefined }
}

function choose(found: ResolvedTarget, { copy, resume }: CallRequest): ReturnType<typeof checkVersion> {
  if (copy) return { version: copy.to, reason: 'copy' }
  return resume ? checkResumed(found, resume.version) : checkVersion(found)
}
