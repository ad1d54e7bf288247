import { Scope } from '../../access/scope.ts'
import { routeOf, type Route, type RegistryState } from '../../call/view/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { versionOf, type RegisteredLock, type Tool, type ToolVersion } from '../../registry/model.ts'
import { runnerOf } from '../../resolver/serving.ts'
import type { Usage } from '../../store/usage.ts'

/** One consumer's use of one interface of a tool: the versions that share a wire name, as each accepts the last. */
export interface Use {
  /** Absent for the host's own calls. */
  readonly consumer: string | undefined
  readonly route: Route
  /** The version that it gets, else the highest that it called or locked. */
  readonly version: ToolVersion
  /** Whether it gets that version without asking for an older one. */
  readonly isCurrent: boolean
}

/** Who has a tool: by contract, by the calls that were counted, or by a registered lock. */
export function usesOf(
  state: RegistryState,
  consumers: readonly Scope[],
  tool: Tool,
  usage: readonly Usage[],
  locks: readonly RegisteredLock[],
): Use[] {
  const { catalog } = state
  const scopes = [...consumers, ...(usage.some(({ consumer }) => !consumer) ? [new Scope(catalog, {})] : [])]
  const uses: Use[] = []
  for (const scope of scopes) {
    const route = routeOf(state, scope, tool.id)
    if (typeof route === 'string') continue
    const { consumer } = scope.caller
    const add = (version: ToolVersion): number =>
      uses.push({ consumer, route, version, isCurrent: version === route.version })
    const addNamed = (number = ''): void => {
      const version = versionOf(tool, number)
      if (version && isLive(catalog, tool, version)) add(version)
    }
    if (route.version) add(route.version)
    for (const row of usage) if (row.consumer === consumer) addNamed(row.version)
    for (const lock of locks) if (lock.consumer === consumer) addNamed(lock.tools[tool.id]?.version)
  }
  uses.sort((a, b) => Number(a.isCurrent) - Number(b.isCurrent) || a.version.semver.compare(b.version.semver))
  const best = new Map(uses.map((use) => [`${use.consumer ?? ''} ${use.version.wireName}`, use]))
  return [...best.keys()].sort().flatMap((key) => best.get(key) ?? [])
}

function isLive(catalog: Catalog, tool: Tool, version: ToolVersion): boolean {
  return !version.retired && !version.rolledBack && typeof runnerOf(catalog, tool, version) !== 'string'
}
