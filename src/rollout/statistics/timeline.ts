import { addSums, emptyTally, type Tallies } from './tally.ts'

// A timeline is tallies by the milliseconds since the rollout began. Its points widen as it ages, so it stays small.

const MOST_POINTS = 120

/** A second times a power of two, so that narrower points fit into wider ones on every node. */
export function widthAt(ageMs: number): number {
  return 1000 * 2 ** Math.max(0, Math.ceil(Math.log2(ageMs / 1000 / MOST_POINTS)))
}

export function regroup(timeline: Tallies, widthMs: number): Tallies {
  const wider: Tallies = {}
  for (const [age, tally] of Object.entries(timeline)) {
    addSums((wider[Number(age) - (Number(age) % widthMs)] ??= emptyTally()), tally)
  }
  return wider
}
