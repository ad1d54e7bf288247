import { breaksOf, byGravity, callersOf, diagnose } from '../analysis/breaks.ts'
import { suggestionFor } from '../analysis/bridge-suggestions.ts'
import { firstFew } from '../base/first-few.ts'
import type { JsonObject } from '../base/json.ts'
import type { Catalog } from '../registry/catalog.ts'
import { Directory } from '../registry/directory.ts'
import { referenceOf, type Tool } from '../registry/model.ts'
import type { LoggedChange } from '../store/entry.ts'

const MOST_DESCRIBED = 10

export interface BreakNews {
  /** Each version that is hit, as `ID@VERSION`. */
  readonly names: readonly string[]
  /** Who is hit, and what to do. */
  readonly advice: string
  readonly data: JsonObject
}

/** The released versions that these changes left with no code, or with code that refuses some of their calls. */
export function breakNews(changes: readonly LoggedChange[], catalog: Catalog): BreakNews | undefined {
  let callers: ReturnType<typeof callersOf> | undefined
  const breaks = [...sourcesChanged(changes, catalog)]
    .flatMap(([tool, sources]) =>
      breaksOf(catalog, tool, () => (callers ??= callersOf(catalog))).filter(
        ({ state, version }) => state !== 'bridged' && sources.has(version.binding.source),
      ),
    )
    .sort(byGravity)
  if (breaks.length === 0) return undefined

  const directory = new Directory(catalog)
  const described = breaks.slice(0, MOST_DESCRIBED).map((each) => ({
    tool: each.tool.id,
    version: each.version.version,
    state: each.state,
    ...diagnose(catalog, each),
    consumers: each.consumers,
    suggestion: suggestionFor(catalog, directory, each),
  }))
  const consumers = [...new Set(breaks.flatMap((each) => each.consumers))]
  const { tool, cause, suggestion } = described[0]!
  const advice = [
    `${breaks.length > 1 ? `${tool}: ` : ''}${cause}`,
    consumers.length > 0
      ? `Consumers that are hit: ${firstFew(consumers, MOST_DESCRIBED)}.`
      : 'No contract leads there.',
    suggestion && `To see the suggested bridge: toolcrib bridge suggest ${suggestion.bridge.tool}`,
  ]
  const names = breaks.map(({ version }) => referenceOf(version))
  return { names, advice: advice.filter(Boolean).join(' '), data: { consumers, breaks: described } }
}

/** For each tool, the sources whose code for it changed or went away. */
function sourcesChanged(changes: readonly LoggedChange[], catalog: Catalog): Map<Tool, Set<string | undefined>> {
  const changed = new Map<Tool, Set<string | undefined>>()
  const add = (tool: Tool | undefined, source: string) =>
    tool && changed.set(tool, (changed.get(tool) ?? new Set<string>()).add(source))
  for (const change of changes) {
    if (change.type === 'running' || change.type === 'running-unnumbered' || change.type === 'absent')
      add(catalog.tools.get(change.tool), change.source)
    if (change.type !== 'source-removed') continue
    for (const tool of catalog.tools.values())
      if (tool.versions.some(({ binding }) => binding.source === change.name)) add(tool, change.name)
  }
  return changed
}
