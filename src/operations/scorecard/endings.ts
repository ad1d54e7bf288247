import { DAY_MS } from '../../base/duration.ts'
import { firstFew } from '../../base/first-few.ts'
import { forEachPaced } from '../../base/pace.ts'
import { referenceOf, runningOn, type Stamp, type Tool, type ToolVersion } from '../../registry/model.ts'
import { listsTools } from '../../registry/specs/source.ts'
import { runnerOf } from '../../resolver/serving.ts'
import { hasDrifted, standingOf } from '../../resolver/standing.ts'
import { perNamespace } from '../catalog/namespace-cache.ts'
import type { Core } from '../core.ts'
import { Cases, dateOf, EVERY, isOut, isRecent, offending, pickFromTools, RECENT_DAYS, type Rule } from './rule.ts'

export const stagedRemovals: Rule = {
  id: 'staged-removals',
  title: 'Every removal was staged',
  ...EVERY,
  fix: 'Run `toolcrib deprecate ID@VERSION --sunset DATE` first, and remove or retire the version after that date. To mend a past removal, first bring the version back, with `toolcrib unretire ID@VERSION` or in its source.',
  async measure(core, now) {
    const ended = await pickFromTools(core, 'ended', (tool) =>
      tool.versions
        .filter(
          (version) =>
            version.pools.length > 0 && (version.retired || runnerOf(core.catalog, tool, version) === 'absent'),
        )
        .map((version) => ({ tool, version })),
    )
    const vanished = ended.length > 0 ? await vanishedSince(core, now - RECENT_DAYS * DAY_MS) : new Map<string, Stamp>()
    const cases = new Cases()
    await forEachPaced(ended, ({ tool, version }) => {
      const removal = removalOf(tool, version, vanished)
      if (!isRecent(removal, now)) return
      const { deprecated, deprecation: { sunset } = {} } = version
      const what = `${removal === version.retired ? 'It was retired' : 'Its source dropped it'} on ${dateOf(removal.time)}`
      const problem =
        !deprecated || deprecated.revision >= removal.revision
          ? `${what} without being deprecated first.`
          : sunset && removal.time < Date.parse(sunset) && `${what}, before its date, ${sunset}.`
      cases.add(problem ? offending(version, problem) : undefined)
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
  const dropped =
    version.binding.kind === 'listed' &&
    !runningOn(tool, version.binding.source) &&
    vanished.get(`${version.binding.source} ${tool.id}`)
  return dropped && dropped.revision < (version.retired?.revision ?? Infinity) ? dropped : version.retired
}

export const noDrift: Rule = {
  id: 'no-drift',
  title: 'No source has drifted',
  ...EVERY,
  fix: 'Put the old interface back and retire the newer version, or move the consumers on and retire the older one. Give changed content a new `version`.',
  async measure(core) {
    const cases = new Cases()
    for (const { name, kind, namespace, standIn } of core.catalog.sources.values()) {
      if (!listsTools(kind) || standIn) continue
      const { syncedAt, problems = [] } = core.sync.get(name)?.status ?? {}
      const { hasTools, drifted } = await driftOf(core, namespace, name)
      const faults = [
        ...problems
          .filter((problem) => problem.kind === 'conflict')
          .map((problem) => `${namespace}.${problem.name} changed under its stated version`),
        ...drifted.map((version) => `it no longer accepts calls to ${referenceOf(version)}`),
      ]
      if (hasTools || syncedAt !== undefined)
        cases.add(faults.length > 0 && { name, source: name, problem: `Drifted: ${firstFew(faults, 3, '; ')}.` })
    }
    return cases.share('sources', 'No MCP or OpenAPI source has been read.')
  },
}

function driftOf(
  core: Core,
  namespace: string,
  source: string,
): Promise<{ hasTools: boolean; drifted: ToolVersion[] }> {
  const start = () => ({ hasTools: false, drifted: [] as ToolVersion[] })
  return perNamespace(core, namespace, `drift ${source}`, start, (found, tool) => {
    for (const version of tool.versions) {
      if (version.binding.source !== source) continue
      found.hasTools = true
      if (isOut(version) && hasDrifted(standingOf(core.catalog, tool, version))) found.drifted.push(version)
    }
  })
}
