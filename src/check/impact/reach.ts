import type { JsonObject } from '../../base/json.ts'
import type { ToolChange } from '../../schema/compare-tools.ts'
import { topLevelKeys } from '../../schema/declared-keys.ts'

/** One consumer's counted calls. */
export interface Counts {
  readonly calls: number
  /** How many of them had each top-level argument that the old version declares. */
  readonly sent: (key: string) => number
}

/** What counts cannot show. */
export type BlindSpot = 'nested_keys' | 'values' | 'results' | 'behaviour'

/** How many of the counted calls one change breaks, at least and at most. */
export interface Reach {
  readonly least: number
  readonly most: number
  /** Why the two differ. */
  readonly blindSpot?: BlindSpot
}

/** Reads `filter.tags[]` as the argument `filter`, and something below it. A change to the whole has no key. */
export function argumentOf({ side, path }: ToolChange): { key: string; nested: boolean } | undefined {
  const [whole = '', plain, quoted] = /^([\p{L}\p{N}_$@-]+)|^\[("(?:[^"\\]|\\.)*")\]/u.exec(path) ?? []
  const key = plain ?? (quoted && (JSON.parse(quoted) as string))
  return side === 'input' && key !== undefined ? { key, nested: whole !== path } : undefined
}

export function reachOf(change: ToolChange, before: JsonObject, after: JsonObject, { calls, sent }: Counts): Reach {
  const upTo = (most: number, blindSpot: BlindSpot): Reach => ({ least: 0, most, blindSpot })
  const exactly = (count: number): Reach => ({ least: count, most: count })
  if (change.side === 'output') return upTo(calls, 'results')
  if (change.side === 'tool') return upTo(calls, 'behaviour')
  const { key, nested } = argumentOf(change) ?? {}
  if (key === undefined) return upTo(calls, change.class === 'behaviour-changed' ? 'behaviour' : 'values')

  const isCounted = topLevelKeys(before).has(key)
  const [having, lacking] = isCounted ? [sent(key), calls - sent(key)] : [calls, calls]
  // A default bears on the calls that leave its key out.
  if (change.class === 'behaviour-changed') return nested ? upTo(calls, 'behaviour') : exactly(lacking)
  if (nested) return upTo(having, 'nested_keys')
  if (change.class === 'removed' && isCounted && !topLevelKeys(after).has(key)) return exactly(having)
  if (change.class !== 'required-added') return upTo(having, 'values')
  // Required in one branch of several, a key is missed only by the calls that take that branch.
  const isAlways = Array.isArray(after.required) && after.required.includes(key)
  return isAlways ? exactly(calls - sent(key)) : upTo(lacking, 'values')
}
