import { lineOf } from '../../registry/bump.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { DEFAULT_POOL, runningOn, type Tool, type ToolVersion } from '../../registry/model.ts'
import { hasDrifted, standingOf, type Standing } from '../../resolver/standing.ts'
import type { Core } from '../core.ts'
import { perNamespace } from './namespace-cache.ts'

/** How a tool's current or waiting versions stand. `breaking`: a waiting one breaks callers, or may. */
export type Label = 'any' | Standing | 'breaking'

export interface ToolCounts {
  readonly ids: Map<Label, string[]>
  /** How many tools each source runs. */
  readonly served: Map<string, number>
}

const SERVED: readonly Standing[] = ['released', 'deprecated', 'bridged', 'partly-served']

interface Head {
  readonly version: ToolVersion
  readonly standing: Standing
}

export function toolCountsOf(core: Core, namespace: string): Promise<ToolCounts> {
  const start = (): ToolCounts => ({ ids: new Map(), served: new Map() })
  return perNamespace(core, namespace, 'counts', start, ({ ids, served }, tool) => {
    for (const label of labelsOf(core.catalog, tool)) (ids.get(label) ?? ids.set(label, []).get(label))?.push(tool.id)
    for (const source of sourcesOf(tool)) served.set(source, (served.get(source) ?? 0) + 1)
  })
}

export function labelsOf(catalog: Catalog, tool: Tool): Label[] {
  const [current, waiting] = headsOf(catalog, tool)
  if (tool.versions.length === 1 && current.standing === 'released') return ['any', current.standing]
  // A version keeps the wire name of one that it accepts, so this needs no comparison.
  const breaks = waiting.some(({ version }) => version.wireName !== baselineOf(tool, version)?.wireName)
  const standings = new Set([
    ...[current, ...waiting].map(({ standing }) => standing),
    ...changedInPlace(catalog, tool),
  ])
  return ['any', ...standings, ...(breaks ? ['breaking' as const] : [])]
}

/** How a change in place has left the released versions. One that is partly served counts as drifted too. */
function changedInPlace(catalog: Catalog, tool: Tool): Standing[] {
  return tool.versions.flatMap((version) => {
    const standing = version.pools.length > 0 && standingIn(catalog, tool, version)
    if (standing && hasDrifted(standing)) return [standing, 'drifted']
    return standing === 'bridged' ? [standing] : []
  })
}

/** The version that consumers move from when they get this one: the next lower one in its pool, or in the default pool. */
export function baselineOf({ versions }: Tool, version: ToolVersion): ToolVersion | undefined {
  const lower = versions.slice(versions.indexOf(version) + 1)
  const out = lower.filter(({ pools, retired }) => pools.length > 0 && !retired)
  const pool = version.pools.includes(DEFAULT_POOL) ? DEFAULT_POOL : (version.pools[0] ?? DEFAULT_POOL)
  return out.find(({ pools }) => pools.includes(pool)) ?? out[0] ?? lower[0]
}

function sourcesOf(tool: Tool): Set<string> {
  const sources = new Set<string>()
  for (const { binding } of tool.versions) if (binding.kind === 'http') sources.add(binding.source)
  for (const { source } of tool.running) if (runningOn(tool, source)) sources.add(source)
  return sources
}

export function standingIn(catalog: Catalog, tool: Tool, version: ToolVersion): Standing {
  const standing = standingOf(
    catalog,
    tool,
    version,
    catalog.rollouts.get(tool.rollout ?? '')?.tools[tool.id]?.candidate,
  )
  // What a removed source ran stays on record, so that it is served again if the source comes back.
  const { source } = version.binding
  const hasLostSource = source !== undefined && !catalog.sources.get(source)
  return hasLostSource && !version.retired && !version.rolledBack ? 'absent' : standing
}

/** The version that stands for a tool, and those that wait for a decision, the highest first. */
export function headsOf(catalog: Catalog, tool: Tool): [current: Head, waiting: Head[]] {
  const all = tool.versions.map((version) => ({ version, standing: standingIn(catalog, tool, version) }))
  const current = all.find(({ standing }) => SERVED.includes(standing))
  if (!current) return [all[0] as Head, []]
  return [current, all.filter((head) => isUndecided(head) && !isOvertaken(head, all))]
}

function isUndecided({ standing }: Head): boolean {
  return standing === 'held' || standing === 'candidate'
}

/** Each major that has callers has a newest version of its own, so 1.0.1 still waits when 2.0.0 is out. */
function isOvertaken(head: Head, all: readonly Head[]): boolean {
  if (head.standing === 'candidate') return false
  const inLine = ({ version }: Head): boolean => lineOf(version.semver) === lineOf(head.version.semver)
  const isStable = ({ version }: Head): boolean => version.pools.includes(DEFAULT_POOL) && !version.retired
  const higher = all.slice(0, all.indexOf(head))
  if (higher.some((other) => inLine(other) && (isStable(other) || isUndecided(other)))) return true
  const hasCallers = all.some((other) => inLine(other) && other.version.pools.length > 0 && !other.version.retired)
  return !hasCallers && higher.some(isStable)
}
