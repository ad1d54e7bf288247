import type { CallRecord } from '../../base/call-record.ts'
import { COSTS, MILLISECONDS, type BucketCounts } from './histogram.ts'

export type RolloutSide = 'baseline' | 'candidate'

/** How one version's calls went. */
export interface Arm {
  calls: number
  errors: number
  invalidOutputs: number
  /** Valid calls that the tool itself turned away. They are not among `calls`, since the caller may be to blame. */
  rejected: number
  totalCost: number
  latency: BucketCounts
  cost: BucketCounts
}

export interface PathCount {
  /** Pairs of answers that differed here. */
  differed: number
  /** Pairs that count against the candidate, each under one path only. */
  blamed: number
  /** How often the baseline was then asked again, and how often it disagreed with itself here. */
  rechecked: number
  noisy: number
}

/** Nothing but sums, so the tallies of several nodes can be added. */
export interface Tally extends Record<RolloutSide, Arm> {
  compared: number
  /** Of those, the pairs of results whose values were compared, and not only their fields and types. */
  comparedByValue: number
  /** Pairs of answers that say nothing: all noise, too large, or with no second answer to tell noise by. */
  uncompared: number
  dropped: number
  paths: Record<string, PathCount>
}

/** By tool id. */
export type Tallies = Record<string, Tally>

export type CallEnding = Pick<CallRecord, 'code' | 'cost'> & { readonly durationMs?: number }

/** The share of rechecks in which the baseline must disagree with itself. One real change of the data stays below it. */
const NOISE_SHARE = 0.2

export function emptyTally(): Tally {
  const arm = (): Arm => ({ calls: 0, errors: 0, invalidOutputs: 0, rejected: 0, totalCost: 0, latency: {}, cost: {} })
  return { baseline: arm(), candidate: arm(), compared: 0, comparedByValue: 0, uncompared: 0, dropped: 0, paths: {} }
}

function isError(code: CallRecord['code']): boolean {
  return code === 'tool_error' || code === 'timeout' || code === 'unavailable'
}

/** Whether an ending says something of the tool. The other codes are the caller's own doing. */
export function isCounted(code: CallRecord['code']): boolean {
  return code === undefined || code === 'invalid_output' || isError(code)
}

function isRejection(code: CallRecord['code']): boolean {
  return code === 'invalid_arguments' || code === 'rate_limited'
}

export function countCall(arm: Arm, { code, durationMs, cost }: CallEnding): void {
  if (isRejection(code)) arm.rejected++
  // A caller that gave up waited at least this long, and a hung candidate may show in nothing else.
  if (durationMs !== undefined && (isCounted(code) || code === 'cancelled')) MILLISECONDS.add(arm.latency, durationMs)
  if (!isCounted(code)) return
  arm.calls++
  if (isError(code)) arm.errors++
  if (code === 'invalid_output') arm.invalidOutputs++
  if (cost === undefined) return
  arm.totalCost += cost
  COSTS.add(arm.cost, cost)
}

export function isNoise({ rechecked, noisy }: PathCount): boolean {
  return noisy > 0 && noisy >= NOISE_SHARE * rechecked
}

export function isMostlyUncompared({ compared, uncompared }: Tally): boolean {
  return uncompared > compared
}

/** A path that turns out to be noise takes back the pairs that were blamed on it. */
export function differentIn({ paths }: Tally): number {
  return Object.values(paths).reduce((sum, count) => sum + (isNoise(count) ? 0 : count.blamed), 0)
}

/** Adds every number in `more` to its place in `total`. */
export function addSums<Sums extends object>(total: Sums, more: Sums): Sums {
  const into = total as Record<string, number | object | undefined>
  for (const [key, value] of Object.entries(more) as [string, number | object][]) {
    const sum = into[key]
    into[key] =
      typeof value === 'number' ? Number(sum ?? 0) + value : addSums(typeof sum === 'object' ? sum : {}, value)
  }
  return total
}

export function sumOf(tallies: Tallies): Tally {
  return Object.values(tallies).reduce(addSums, emptyTally())
}
