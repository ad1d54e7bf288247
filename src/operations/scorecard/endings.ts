import type { Core } from '../../operations/core.ts'
import type { Stamp, Tool, ToolVersion } from '../../registry/model.ts'
import { runnerOf } from '../../resolver/servable.ts'
import {
  Cases,
  casesOfTools,
  dateOf,
  DAY_MS,
  EVERY,
  isOut,
  isRecent,
  offending,
  RECENT_DAYS,
  type Rule,
} from './rule.ts'

export const stagedRemovals: Rule = {
  id: 'staged-removals',
  title: 'Every removal was staged',
  ...EVERY,
  fix: 'Run `toolcrib deprecate ID@VERSION --sunset DATE` first, and remove or retire the version after that date.',
  async measure(core, now) {
    const vanished = await vanishedSince(core, now - RECENT_DAYS * DAY_MS)
    const cases = await casesOfTools(core, (tool, cases) => {
      for (const version of tool.versions) {
        const removal = version.pools.length > 0 ? removalOf(tool, version, vanished) : undefined
        if (!isRecent(removal, now)) continue
        const { deprecated, deprecation: { sunset } = {} } = version
        const what = `${removal === version.retired ? 'It was retired' : 'Its source dropped it'} on ${dateOf(removal.time)}`
        const problem =
          !deprecated || deprecated.revision >= removal.revision
            ? `${what} without being deprecated first.`
            : sunset && removal.time < Date.parse(sunset) && `${what}, before its date, ${sunset}.`
        cases.add(problem ? offending(version, problem) : undefined)
      }
    })
    return cases.share('removals', `No released version was removed in the last ${RECENT_DAYS} days.`)
  },
}

/** When each source last stopped listing each tool. */
async function vanishedSince({ store }: Core, since: number): Promise<Map<string, Stamp>> {
  const vanished = new Map<string, Stamp>()
  const { revisions } = await store.revisions({ types: ['absent'], since, limit: 10_000 })
  for (const { changes, ...stamp } of revisions.toReversed())
    for (const change of changes) if (change.type === 'absent') vanished.set(`${change.source} ${change.tool}`, stamp)
  return vanished
}

/** The earlier of a version's retirement and its source's dropping it. */
function removalOf(tool: Tool, version: ToolVersion, vanished: ReadonlyMap<string, Stamp>): Stamp | undefined {
  const dropped = runnerOf(tool, version) === 'absent' && vanished.get(`${version.binding.source} ${tool.id}`)
  return dropped && dropped.revision < (version.retired?.revision ?? Infinity) ? dropped : version.retired
}

export const noDrift: Rule = {
  id: 'no-drift',
  live: true,
  title: 'No source has drifted',
  ...EVERY,
  fix: 'Put the old interface back, or move its consumers on and retire the version. Give changed content a new `version`.',
  async measure({ catalog, gateway, sync }) {
    const cases = new Cases()
    for (const { name, kind, namespace, standIn } of catalog.sources.values()) {
      if (kind === 'http' || standIn) continue
      const { syncedAt, problems = [] } = sync.get(name)?.status ?? {}
      const faults = problems
        .filter((problem) => problem.kind === 'conflict')
        .map((problem) => `${namespace}.${problem.name} changed under its stated version`)
      let isKnown = syncedAt !== undefined
      for (const id of gateway.directory.inNamespace(namespace)) {
        const tool = catalog.tools.get(id)
        for (const version of tool?.versions ?? []) {
          if (!tool || version.binding.source !== name) continue
          isKnown = true
          if (isOut(version) && runnerOf(tool, version) === 'drifted')
            faults.push(`it no longer accepts calls to ${id}@${version.version}`)
        }
      }
      const more = faults.length > 3 ? `; and ${faults.length - 3} more` : ''
      if (isKnown)
        cases.add(
          faults.length > 0 && { name, source: name, problem: `Drifted: ${faults.slice(0, 3).join('; ')}${more}.` },
        )
    }
    return cases.share('sources', 'No MCP or OpenAPI source has been read.')
  },
}
