import { hash } from 'node:crypto'
import { compilePolicy } from '../access/policies.ts'
import { toMilliseconds } from '../base/duration.ts'
import { locateErrors, ToolcribError } from '../base/errors.ts'
import { groupBy } from '../base/group-by.ts'
import { canonicalJson } from '../base/json.ts'
import { DEFAULT_LIMITS, type Limits } from '../base/limits.ts'
import type { Config } from '../config/config.ts'
import type { LoadedConfig } from '../config/load.ts'
import { emptyCatalog, type Catalog } from '../registry/catalog.ts'
import type { Draft } from '../registry/draft.ts'
import { publishManifests } from '../registry/manifests.ts'
import type { SourceSettings } from '../registry/model.ts'
import { isPrimarySource } from '../registry/primary-source.ts'
import { removeSetting, replaceSettings, sourceSettings } from '../registry/settings.ts'
import { bridgeName } from '../registry/specs/bridge.ts'
import { listsTools } from '../registry/specs/source.ts'
import { DEFAULT_TIMEOUT_MS } from '../sources/deadline.ts'
import type { Retention } from '../store/call-tables.ts'
import { putBridges } from './bridge-rules.ts'

const owner = 'file'

/** Replaces all that the file owns, deletions included. Throws, with the place, on anything that a rule refuses. */
export function recordConfig(draft: Draft, { config, manifests, locate, locateManifest }: LoadedConfig): void {
  const consumers = Object.entries(config.consumers ?? {}).map(
    ([name, { token: _, ...spec }]) => ({ name, owner, spec }) as const,
  )
  const policies = (config.policies ?? []).map((spec, index) => {
    locateErrors(locate(['policies', index, spec.require ? 'require' : 'approve']), () => compilePolicy(spec))
    return { name: spec.name ?? `policies[${index}]`, owner, spec } as const
  })
  const sources = settingsOfSources(config, draft.catalog)
  locateErrors(locate(['sources']), () => {
    refuseRenaming(draft.catalog, sources)
    replaceSettings(draft, 'source', owner, sources)
  })
  locateErrors(locate(['consumers']), () => replaceSettings(draft, 'consumer', owner, consumers))
  locateErrors(locate(['policies']), () => replaceSettings(draft, 'policy', owner, policies))
  publishManifests(draft, manifests, { limits: limitsOf(config), locate: locateManifest })
  const names = new Set(config.bridges?.map(bridgeName))
  const gone = [...draft.catalog.bridges.values()].filter((old) => old.owner === owner && !names.has(old.name))
  for (const { name } of gone) removeSetting(draft, 'bridge', name, owner)
  putBridges(draft, owner, config.bridges ?? [], (index) => locate(['bridges', index]))
}

/** Equal for configs that put the same settings in the log. No token or connection goes into it. */
export function configDigest(config: Config): string {
  const holders = [config.consumers, config.operators].map((section = {}) =>
    Object.fromEntries(Object.entries(section).map(([name, spec]) => [name, { ...spec, token: 'token' in spec }])),
  )
  const settings = [
    ...holders,
    config.policies ?? [],
    settingsOfSources(config, emptyCatalog()),
    ...(config.bridges ?? []),
  ]
  return hash('sha256', canonicalJson(settings)).slice(0, 12)
}

function settingsOfSources({ sources = {} }: Config, catalog: Catalog): SourceSettings[] {
  const sandboxes = new Set(Object.values(sources).map(({ sandbox }) => sandbox))
  const written = Object.entries(sources).map(([name, spec]) => ({ name, namespace: spec.namespace ?? name, spec }))
  const others = [...catalog.sources.values()].filter((source) => source.owner !== owner)
  const live = groupBy([...others, ...written.filter(({ name }) => !sandboxes.has(name))], ({ namespace }) => namespace)
  return written.map((source) => {
    const standIn = sandboxes.has(source.name) || undefined
    const sharing = live.get(source.namespace)?.map(({ name }) => name) ?? []
    const firstInNamespace = !standIn && isPrimarySource(catalog, source, sharing)
    return sourceSettings(source.name, source.spec, { owner, standIn, firstInNamespace })
  })
}

/** A version stays bound to its source's name. Under another name its number is taken, and nothing would serve it. */
function refuseRenaming({ sources: known }: Catalog, sources: readonly SourceSettings[]): void {
  const isListed = ({ kind, standIn }: SourceSettings): boolean => listsTools(kind) && !standIn
  const kept = new Set(sources.map(({ name }) => name))
  for (const gone of known.values()) {
    if (gone.owner !== owner || kept.has(gone.name) || gone.version === undefined || !isListed(gone)) continue
    const heir = sources.find(
      (source) =>
        isListed(source) &&
        source.namespace === gone.namespace &&
        source.version === gone.version &&
        known.get(source.name)?.version !== source.version,
    )
    if (!heir) continue
    const message = `${gone.namespace}.*@${gone.version} runs on the source ${gone.name}, and cannot move to ${heir.name}. Keep the name ${gone.name}, or give ${heir.name} a higher version.`
    throw new ToolcribError('refused', 'source_renamed', message)
  }
}

export function limitsOf({ limits = {} }: Config): Limits {
  const pick = (key: keyof Limits): number => limits[key] ?? DEFAULT_LIMITS[key]
  return {
    requestBytes: pick('requestBytes'),
    resultBytes: pick('resultBytes'),
    bytesInFlight: pick('bytesInFlight'),
    definitionBytes: pick('definitionBytes'),
    nesting: pick('nesting'),
  }
}

/** For local functions, and for sources that state no `timeout`. */
export function timeoutOf({ limits }: Config): number {
  return limits?.timeout ? toMilliseconds(limits.timeout) : DEFAULT_TIMEOUT_MS
}

export function retentionOf({ calls: { keep, max, keepUsage } = {} }: Config): Partial<Retention> {
  const read = (duration?: string) => (duration === undefined ? undefined : toMilliseconds(duration))
  return { maxAgeMs: read(keep), maxRecords: max, usageAgeMs: read(keepUsage) }
}
