import { wayRoundPolicy } from '../access/bridge-policies.ts'
import { groupBy } from '../base/group-by.ts'
import { type Hop, linksOf, type Misfit, prepareLink } from '../registry/bridges.ts'
import { lineOf } from '../registry/bump.ts'
import type { Catalog } from '../registry/catalog.ts'
import type { Bridge, Tool } from '../registry/model.ts'

/**
 * What a bridge does for one tool now: for the highest version of each line that it starts from, the way to the newest
 * version that it leads to. A pattern is not meant for the tools that its steps have never fitted, and they are left out.
 */
export function usesOf(catalog: Catalog, bridge: Bridge, tool: Tool): (Hop | Misfit)[] {
  const starts = tool.versions.filter(({ retired }) => !retired).map((from) => linksOf(catalog, bridge, from))
  const lines = groupBy(
    starts.filter((links) => links.length > 0),
    ([link]) => lineOf(link!.from.semver),
  )
  return [...lines.values()].flatMap(([links]) => {
    const [newest] = links!
    if (bridge.spec.tool.includes('*') && links!.every((link) => 'problem' in prepareLink(link))) return []
    const use = prepareLink(newest!)
    const problem = 'prepared' in use ? wayRoundPolicy(catalog, newest!) : undefined
    return problem ? { bridge, from: use.from, to: use.to, problem } : use
  })
}
