import type { Scope } from '../access/scope.ts'
import type { RouteReason } from '../base/call-record.ts'
import { accepts } from '../registry/acceptance.ts'
import { wireKey } from '../registry/catalog.ts'
import { tryConstraint } from '../registry/constraint.ts'
import { parseHandle } from '../registry/digest.ts'
import { versionOf, type ToolVersion } from '../registry/model.ts'
import { splitReference } from '../registry/pattern.ts'
import type { Target } from './request.ts'
import { routeOf, type Route, type RegistryState } from './view/visibility.ts'

/** What a target turns out to name. */
export interface ResolvedTarget {
  readonly route: Route
  /** The versions that the model may have seen, the highest first; undefined where the target names none. */
  readonly seen: readonly ToolVersion[] | undefined
}

/** A tool that the caller may not see is not found, exactly like one that does not exist. */
export function locate(state: RegistryState, scope: Scope, target: Target, draw?: number): ResolvedTarget | undefined {
  if ('id' in target) {
    const { tool, version } = splitReference(target.id)
    const asked = version === undefined ? undefined : tryConstraint(version)
    const route = version !== undefined && !asked ? 'no-such-tool' : routeOf(state, scope, tool, { asked, draw })
    return typeof route === 'string' ? undefined : { route, seen: undefined }
  }
  if ('handle' in target) {
    const handle = parseHandle(target.handle)
    const route = handle && routeOf(state, scope, handle.tool, { draw })
    if (!handle || typeof route !== 'object') return undefined
    const seen = versionOf(route.tool, handle.version)
    return { route, seen: seen?.digest.startsWith(handle.digest) ? [seen] : [] }
  }
  const key = wireKey('name' in target ? target.name : target.unloaded)
  const id = state.catalog.wireNames.get(key)
  const route = id === undefined ? 'no-such-tool' : routeOf(state, scope, id, { draw })
  if (typeof route === 'string') return undefined
  if (route.version && wireKey(route.version.wireName) === key) return { route, seen: undefined }
  return { route, seen: route.tool.versions.filter(({ wireName }) => wireKey(wireName) === key) }
}

/** The router's choice if it accepts the seen version, else the seen version if the caller may have it, else none. */
export function checkVersion({
  route,
  seen,
}: ResolvedTarget): { version: ToolVersion; reason: RouteReason } | undefined {
  const { version: routed, reason, tool } = route
  if (routed && (!seen || (seen[0] && accepts(tool, routed, seen[0]) && !isBridged(route, seen[0]))))
    return { version: routed, reason }
  const kept = seen?.find((version) => !route.rejects(version))
  return kept && { version: kept, reason: 'seen' }
}

/** A bridge is a person's word that calls must be translated, even where the shapes say that they need not. */
function isBridged(route: Route, version: ToolVersion): boolean {
  const serving = route.serving(version)
  return typeof serving !== 'string' && serving.how === 'bridged'
}

/** The version that a suspended call had, while the caller may still have it. A split is not drawn again. */
export function checkResumed({ route }: ResolvedTarget, suspendedAt: string): ReturnType<typeof checkVersion> {
  const version = versionOf(route.tool, suspendedAt)
  const isCandidate = route.rollout?.tools[route.tool.id]?.candidate === suspendedAt
  return version && (isCandidate || !route.rejects(version)) ? { version, reason: 'resumed' } : undefined
}

/** Whether a handle names a granted version that another process may have published a moment ago. */
export function isAhead(state: RegistryState, scope: Scope, target: Target): boolean {
  const handle = 'handle' in target ? parseHandle(target.handle) : undefined
  if (!handle || versionOf(state.catalog.tools.get(handle.tool), handle.version)) return false
  return typeof scope.grant(handle.tool) !== 'string'
}
