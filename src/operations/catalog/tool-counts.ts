import type { Catalog } from '../../registry/catalog.ts'
import { runningOn, type Tool, type ToolVersion } from '../../registry/model.ts'
import { standingOf, type Standing } from '../../resolver/standing.ts'
import type { Core } from '../core.ts'
import { perNamespace } from './namespace-cache.ts'

/** How a tool's current or waiting version stands. `breaking`: the waiting one breaks callers, or may. */
export type Label = 'any' | Standing | 'breaking'

export interface ToolCounts {
  readonly ids: Map<Label, string[]>
  /** How many tools each source runs. */
  readonly served: Map<string, number>
}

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
  if (!waiting) return ['any', current.standing]
  // A version keeps the wire name of one that it accepts, so this needs no comparison.
  const breaks = waiting.version.wireName !== current.version.wireName
  return ['any', current.standing, waiting.standing, ...(breaks ? ['breaking' as const] : [])]
}

function sourcesOf(tool: Tool): Set<string> {
  const sources = new Set<string>()
  for (const { binding } of tool.versions) if (binding.kind === 'http') sources.add(binding.source)
  for (const { source } of tool.running) if (runningOn(tool, source)) sources.add(source)
  return sources
}

export function standingIn(catalog: Catalog, tool: Tool, version: ToolVersion): Standing {
  const standing = standingOf(tool, version, catalog.rollouts.get(tool.rollout ?? '')?.tools[tool.id]?.candidate)
  // What a removed source ran stays on record, so that it is served again if the source comes back.
  const { source } = version.binding
  const hasLostSource = source !== undefined && !catalog.sources.get(source)
  return hasLostSource && !version.retired && !version.rolledBack ? 'absent' : standing
}

/** The version that stands for a tool, and a higher one that waits. */
export function headsOf(catalog: Catalog, tool: Tool): [current: Head, waiting: Head | undefined] {
  const all = tool.versions.map((version) => ({ version, standing: standingIn(catalog, tool, version) }))
  const released = all.findIndex(({ standing }) => standing === 'released' || standing === 'deprecated')
  const waiting = all
    .slice(0, Math.max(released, 0))
    .find(({ standing }) => standing === 'held' || standing === 'candidate')
  return [all[Math.max(released, 0)] as Head, waiting]
}
