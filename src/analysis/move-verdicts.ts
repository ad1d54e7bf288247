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

/** The verdict on moves that are all between the same two versions. There is none if a side has no version. */
export function verdictOn(catalog: Catalog, moves: readonly Move[]): MoveVerdict | undefined {
  const [move] = moves
  const tool = move && catalog.tools.get(move.tool)
  const [from, to] = [versionOf(tool, move?.from ?? ''), versionOf(tool, move?.to ?? '')]
  if (!tool || !from || !to) return undefined
  const logged = tool.edges.find((edge) => edge.from === from.version && edge.to === to.version)
  const { verdict } = logged ?? compareVersions(from, to)
  return {
    tool: tool.id,
    from: from.version,
    to: to.version,
    verdict,
    compatible: verdict === 'unknown' ? accepts(tool, to, from) : verdict === 'compatible',
    consumers: [...new Set(moves.map(({ consumer }) => consumer))],
  }
}
