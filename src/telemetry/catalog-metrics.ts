import type { Catalog } from '../registry/catalog.ts'
import type { Revision } from '../registry/changes.ts'
import { hasDrifted, standingOf, STANDINGS } from '../resolver/standing.ts'
import { counter, gauge, type Sample } from './exposition.ts'

/** How many versions one gauge names. `toolcrib_versions` counts them all. */
const MOST_NAMED = 1000

/** What the registry says, which is the same on every node. The Catalog is walked once for each revision. */
export class CatalogMetrics {
  readonly #catalog: Catalog
  #rollbacks = 0
  #text: string | undefined

  constructor(catalog: Catalog) {
    this.#catalog = catalog
  }

  follow({ changes }: Revision): void {
    this.#text = undefined
    for (const { type } of changes) if (type === 'rolled-back') this.#rollbacks++
  }

  render(): string {
    return (this.#text ??= this.#walk())
  }

  #walk(): string {
    const { tools, rollouts, revision } = this.#catalog
    const counts = new Map(STANDINGS.map((standing) => [standing, 0]))
    const [drifted, sunsets, rolledBack]: [Sample[], Sample[], Sample[]] = [[], [], []]
    for (const tool of tools.values()) {
      const candidate = tool.rollout && rollouts.get(tool.rollout)?.tools[tool.id]?.candidate
      for (const each of tool.versions) {
        const standing = standingOf(this.#catalog, tool, each, candidate)
        counts.set(standing, (counts.get(standing) ?? 0) + 1)
        const labels = { tool: tool.id, version: each.version }
        const sunset = ['deprecated', 'bridged', 'partly-served'].includes(standing) && each.deprecation?.sunset
        if (sunset) sunsets.push([labels, Date.parse(sunset) / 1000])
        if (each.rolledBack) rolledBack.push([labels, each.rolledBack.time / 1000])
        if (hasDrifted(standing) && each.pools.length > 0) drifted.push([{ ...labels, source: each.binding.source }, 1])
      }
    }
    return [
      gauge('toolcrib_revision', 'The revision of the registry that this node serves.', [[{}, revision]]),
      gauge(
        'toolcrib_versions',
        'Tool versions, by standing.',
        [...counts].map(([standing, count]) => [{ standing }, count]),
      ),
      gauge(
        'toolcrib_version_drifted',
        'A released version whose source no longer accepts its calls.',
        drifted.slice(0, MOST_NAMED),
      ),
      gauge(
        'toolcrib_version_sunset_timestamp_seconds',
        'The date on which a deprecated version ends.',
        sunsets.sort(([, a], [, b]) => a - b).slice(0, MOST_NAMED),
      ),
      gauge(
        'toolcrib_version_rolled_back_timestamp_seconds',
        'When a version was rolled back.',
        rolledBack.sort(([, a], [, b]) => b - a).slice(0, MOST_NAMED),
      ),
      counter('toolcrib_rollbacks_total', 'Versions that were rolled back, on any node, since this one started.', [
        [{}, this.#rollbacks],
      ]),
    ].join('')
  }
}
