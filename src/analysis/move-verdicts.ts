import { groupBy } from '../base/group-by.ts'
import { accepts, compareVersions } from '../registry/acceptance.ts'
import type { Catalog } from '../registry/catalog.ts'
import { versionOf } from '../registry/model.ts'
import type { Verdict } from '../schema/compare-tools.ts'
import type { Move } from './moves.ts'

/** What the consumers that go from one version of a tool to another will experience. */
export interface MoveVerdict {
  readonly tool: string
  readonly from: string
  readonly to: string
  readonly verdict: Verdict
  /** Whether it is proved, or an admin has accepted what could not be decided. */
  readonly compatible: boolean
  readonly consumers: string[]
}

/** One verdict for each pair of versions that somebody moves between. Those that may break callers come first. */
export function verdictsOn(catalog: Catalog, moves: readonly Move[]): MoveVerdict[] {
  const alike = groupBy(moves, ({ tool, from, to }) => `${tool} ${from} ${to}`)
  const verdicts = [...alike.values()].flatMap((group): MoveVerdict[] => {
    const [move] = group
    const tool = move && catalog.tools.get(move.tool)
    const [from, to] = [versionOf(tool, move?.from ?? ''), versionOf(tool, move?.to ?? '')]
    if (!tool || !from || !to) return []
    const logged = tool.edges.find((edge) => edge.from === from.version && edge.to === to.version)
    return [
      {
        tool: tool.id,
        from: from.version,
        to: to.version,
        verdict: (logged ?? compareVersions(from, to)).verdict,
        compatible: accepts(tool, to, from),
        consumers: [...new Set(group.map(({ consumer }) => consumer))],
      },
    ]
  })
  return verdicts.sort((a, b) => Number(a.compatible) - Number(b.compatible))
}
