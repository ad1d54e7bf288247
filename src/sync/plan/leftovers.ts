import { lineOf } from '../../registry/bump.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { isSetting, liveValue, versionNamed } from '../../registry/managed.ts'
import { setDeprecation, setRetired, unrelease } from '../../registry/marks.ts'
import { keyOf, type Item, type Managed } from '../../registry/model.ts'
import { removeSetting } from '../../registry/settings.ts'

/**
 * What a repository once applied, and no longer has. A version whose manifest was only edited to the next number is
 * not among them: it stays, to roll back to, while its line has a manifest or a pool lists it.
 */
export function leftoversOf(catalog: Catalog, repository: string, wanted: ReadonlyMap<string, Item>): Managed[] {
  const lineOfItem = (item: Item): string | undefined => {
    const version = versionNamed(catalog, item)
    return version && `${version.tool} ${lineOf(version.semver)}`
  }
  const ofKind = (kind: Item['kind']): Item[] => [...wanted.values()].filter((item) => item.kind === kind)
  const lines = new Set(ofKind('version').map(lineOfItem))
  const pooled = new Set(ofKind('release').map(({ name }) => name))
  const dropped = [...catalog.managed.values()].filter(
    (old) => old.repository === repository && !wanted.has(keyOf(old)),
  )
  const withoutManifest = new Set(dropped.filter(({ kind }) => kind === 'version').map(({ name }) => name))

  return dropped.filter((old) => {
    if (liveValue(catalog, old) === undefined) return false
    if (old.kind === 'version') return !lines.has(lineOfItem(old)) && !pooled.has(old.name)
    // Deleting a deprecated version's manifest does not say that the version is to stay after all.
    return old.kind !== 'deprecation' || !withoutManifest.has(old.name)
  })
}

/** A version is never deleted, so it is retired. */
export function prune(draft: Draft, item: Item): void {
  if (isSetting(item.kind)) return removeSetting(draft, item.kind, item.name, 'api')
  const version = versionNamed(draft.catalog, item)
  if (!version) return
  if (item.pool !== undefined) unrelease(draft, version, item.pool)
  else if (item.kind === 'version') setRetired(draft, version, true)
  else setDeprecation(draft, version, undefined)
}
