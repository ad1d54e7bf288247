import { DAY_MS } from '../../base/duration.ts'
import { firstFew } from '../../base/first-few.ts'
import type { Rollout } from '../../registry/model.ts'
import type { RolloutCounts, Judged, TallyPart } from './populations.ts'
import { sumOf, type RolloutSide } from './tally.ts'

/** A tool is in use if it was called this recently. */
export const IN_USE_MS = DAY_MS

const CALLS_PER_TOOL = 10
const MOST_NAMED = 5

/** A busy tool must not carry one that callers use too, however seldom, and whose candidate has hardly run. */
export function undertried(rollout: Judged, counts: RolloutCounts, now: number): string | undefined {
  const { steps, step, entered, settings } = rollout
  const all = stepsSoFar(rollout)
  const recent = now - entered < IN_USE_MS ? [-1, ...all] : [step]
  const used = callsByTool(
    rollout,
    counts,
    recent.map((index): TallyPart => `used ${index}`),
    'baseline',
  )
  // The calls that made the rollout step back clear no tool, but they do show which are in use.
  const since = steps.slice(0, step).findIndex(({ canStepBack }) => canStepBack) + 1
  const doubted = triedByTool(
    rollout,
    counts,
    recent.filter((index) => index < since),
  )
  for (const [tool, calls] of triedByTool(rollout, counts, all.slice(since))) {
    const needed = Math.min(CALLS_PER_TOOL, settings.minCalls, (used.get(tool) ?? 0) + (doubted.get(tool) ?? 0))
    if (calls < needed) return `${tool} is in use, and its candidate has had ${calls} of ${needed} calls.`
  }
  return undefined
}

/** The tools that write, and of which too few answers were compared by value to show that they do the same as before. */
export function uncheckedWrites(rollout: Judged, counts: RolloutCounts): string[] {
  const { writes = [], settings } = rollout
  const byStep = writes.length > 0 ? stepsSoFar(rollout).map((index) => counts(index)) : []
  const comparedOf = (id: string): number => byStep.reduce((sum, each) => sum + (each?.[id]?.comparedByValue ?? 0), 0)
  return writes.filter((id) => comparedOf(id) < Math.min(CALLS_PER_TOOL, settings.minCalls))
}

/** Names the tools of a namespace of which no gate knows anything. */
export function untriedNote(rollout: Judged, counts: RolloutCounts): string | undefined {
  const all = [...triedByTool(rollout, counts, stepsSoFar(rollout))]
  const ids = all.flatMap(([id, calls]) => (calls === 0 ? [id] : []))
  if (ids.length === 0 || ids.length === all.length) return undefined
  return `No call has tried the candidate of ${firstFew(ids, MOST_NAMED)}.`
}

/** Whether some callers had the candidate for a step's worth of calls before all did, whoever then moved it on. */
export function wasGradual({ steps, match, settings }: Rollout, counts: RolloutCounts): boolean {
  const forAll = match ? -1 : steps.findIndex((step) => step.kind === 'ramp' && step.percent === 100)
  return steps.slice(0, forAll < 0 ? undefined : forAll).some(({ kind }, index) => {
    const isAnswering = kind === 'compare' || kind === 'ramp'
    return isAnswering && sumOf(counts(index) ?? {}).candidate.calls >= settings.minCalls
  })
}

function stepsSoFar({ steps, step }: Judged): number[] {
  return [...steps.keys()].slice(0, step + 1)
}

function triedByTool(rollout: Judged, counts: RolloutCounts, steps: readonly number[]): Map<string, number> {
  const parts = steps.flatMap((index): TallyPart[] => [index, `canary ${index}`])
  return callsByTool(rollout, counts, parts, 'candidate')
}

function callsByTool(
  { tools }: Judged,
  counts: RolloutCounts,
  parts: readonly TallyPart[],
  side: RolloutSide,
): Map<string, number> {
  const byPart = parts.map((part) => counts(part))
  const callsOf = (id: string): number => byPart.reduce((sum, tallies) => sum + (tallies?.[id]?.[side].calls ?? 0), 0)
  return new Map(Object.keys(tools).map((id) => [id, callsOf(id)]))
}
