import type { Catalog } from './catalog.ts'
import { versionOf, type Item, type ToolVersion } from './model.ts'
import { splitReference } from './pattern.ts'
import { type SettingKind, settingsOf } from './settings.ts'

export function versionNamed(catalog: Catalog, { name }: Item): ToolVersion | undefined {
  const { tool, version = '' } = splitReference(name)
  return versionOf(catalog.tools.get(tool), version)
}

export function isSetting(kind: Item['kind']): kind is Item['kind'] & SettingKind {
  return kind === 'consumer' || kind === 'policy' || kind === 'bridge'
}

/** What the registry has for an item, if anything. Nothing counts of a version that is retired. */
export function liveValue(catalog: Catalog, item: Item): unknown {
  if (isSetting(item.kind)) {
    const setting = settingsOf(catalog, item.kind).get(item.name)
    return setting?.owner === 'api' ? setting.spec : undefined
  }
  const version = versionNamed(catalog, item)
  if (!version || version.retired) return undefined
  if (item.kind === 'deprecation') return version.deprecation
  return item.pool === undefined || version.pools.includes(item.pool) || undefined
}
