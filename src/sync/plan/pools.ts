// A pool that a repository lists is what the repository says, for the tools that it names there.
import { everyScope, stateAfter } from '../../analysis/moves.ts'
import { routeOf, type RegistryState } from '../../call/view/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { liveValue, versionNamed } from '../../registry/managed.ts'
import { unrelease } from '../../registry/marks.ts'
import { keyOf, referenceOf, type Item, type ToolVersion } from '../../registry/model.ts'
import type { Repository } from '../../registry/specs/repository.ts'

/** Whether a leftover is a release that the repository took back, which an apply undoes without `prune`. */
export function isTakenBack(catalog: Catalog, item: Item, { pools = {}, manifests = [] }: Repository): boolean {
  if (item.pool === undefined) return false
  if (Object.hasOwn(pools, item.pool)) return true
  // Reverting the commit that brought a version may take the pool's whole entry with it.
  const version = versionNamed(catalog, item)
  const own = manifests.filter(({ id }) => id === version?.tool)
  return own.length > 0 && own.every((manifest) => version?.semver.compare(manifest.version) === 1)
}

/**
 * Takes out the releases that a person, a rollout or a source made beside the repository's, and gives them. An older
 * version that no consumer gets stays, to roll back to, and so does what another repository lists.
 */
export function removeUnlisted(state: RegistryState, draft: Draft, wanted: ReadonlyMap<string, Item>): Item[] {
  const { catalog } = draft
  const [after, scopes] = [stateAfter(state, catalog), everyScope(catalog)]
  const isServed = (version: ToolVersion, pool: string): boolean =>
    scopes.some((scope) => {
      const route = scope.pool === pool && routeOf(after, scope, version.tool)
      return typeof route === 'object' && route.resolved?.version === version.version
    })

  const removed: Item[] = []
  for (const { pool, ...item } of wanted.values()) {
    const listed = versionNamed(catalog, item)
    if (pool === undefined || !listed) continue
    for (const version of catalog.tools.get(listed.tool)?.versions ?? []) {
      const other: Item = { kind: 'release', name: referenceOf(version), pool }
      if (!liveValue(catalog, other) || wanted.has(keyOf(other)) || catalog.managed.get(keyOf(other))) continue
      if (version.semver.compare(listed.semver) < 0 && !isServed(version, pool)) continue
      unrelease(draft, version, pool)
      removed.push(other)
    }
  }
  return removed
}

/** The releases that the repository lists, and that a mark keeps out. A pattern passes over retired versions. */
export function keptOut(catalog: Catalog, wanted: ReadonlyMap<string, Item>, { pools = {} }: Repository): Item[] {
  return [...wanted.values()].filter((item) => {
    if (item.pool === undefined || liveValue(catalog, item)) return false
    return !versionNamed(catalog, item)?.retired || pools[item.pool]?.includes(item.name)
  })
}
