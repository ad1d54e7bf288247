import type { RolloutSettings } from '../../registry/specs/rollout.ts'
import { evidenceAbove, evidenceOfExcess } from './evidence.ts'
import { COSTS, MILLISECONDS, sizeOf, type BucketCounts, type Scale } from './histogram.ts'
import { differentIn, isMostlyUncompared, type Arm, type Tally } from './tally.ts'

export type GateName = keyof RolloutSettings['gates']

/** What one gate finds for one tool. */
export interface Reading {
  /** Whether the figures so far are past the limit, which chance alone can do. */
  readonly over: boolean
  /** The logarithm of the evidence that the candidate is worse. */
  readonly evidence: number
  readonly baseline?: number
  readonly candidate?: number
  readonly limit?: number
  readonly summary: string
}

/** Gives nothing where it has nothing to judge. */
type Gate = (tally: Tally, setting: number) => Reading | undefined

/** So few milliseconds are lost in a model's turn, and a cold process easily takes them. */
const LATENCY_SLACK_MS = 10
/** This share of calls may lie past what is allowed, as outliers do. */
const TAIL_SLACK = 0.03
/** With no baseline to compare with, only a candidate that mostly fails is surely bad. */
const SURELY_BAD = 0.5
/** Fewer differences could all be noise that the baseline has not shown yet. */
const LEAST_DIFFERENCES = 8

const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`

function rateGate(field: 'errors' | 'invalidOutputs', noun: string): Gate {
  return ({ baseline, candidate }, tolerance) => {
    if (candidate.calls === 0) return undefined
    const rateOf = (arm: Arm) => ({ hits: arm[field], total: arm.calls })
    const usual = baseline.calls > 0 ? baseline[field] / baseline.calls : undefined
    const seen = candidate[field] / candidate.calls
    const limit = (usual ?? 0) + tolerance
    const against = usual === undefined ? 'with no baseline to compare' : `against ${percent(usual)} of the baseline's`
    return {
      over: seen > limit,
      evidence:
        usual === undefined
          ? evidenceAbove(rateOf(candidate), SURELY_BAD)
          : evidenceOfExcess(rateOf(candidate), rateOf(baseline)),
      baseline: usual,
      candidate: seen,
      limit,
      summary: `${candidate[field]} of ${candidate.calls} calls (${percent(seen)}) ${noun}, ${against}`,
    }
  }
}

/** Says so where the candidate surely turns more valid calls away than the baseline does. */
export function excessRejections(tally: Tally, tolerance: number, sure: number): string | undefined {
  const rateOf = ({ rejected, calls }: Arm) => ({ hits: rejected, total: rejected + calls })
  const [seen, usual] = [rateOf(tally.candidate), rateOf(tally.baseline)]
  const [share, usualShare] = [seen.hits / seen.total, usual.hits / usual.total]
  if (!(share > usualShare + tolerance) || evidenceOfExcess(seen, usual) < sure) return undefined
  return `answered ${seen.hits} of ${seen.total} valid calls (${percent(share)}) with invalid_arguments or rate_limited, against ${percent(usualShare)} of the baseline's`
}

/**
 * Assumes no distribution. At each bucket it compares the share of the baseline's values above it with the share of
 * the candidate's above what that value allows, so a slow tail shows as a slow median does.
 */
function exceeds(
  scale: Scale,
  baseline: BucketCounts,
  candidate: BucketCounts,
  allowed: (value: number) => number,
): Pick<Reading, 'over' | 'evidence'> | undefined {
  const [usual, seen] = [sizeOf(baseline), sizeOf(candidate)]
  if (usual === 0 || seen === 0) return undefined
  const [usualTails, seenTails] = [scale.tailsOf(baseline), scale.tailsOf(candidate)]
  const ratesAt = (bucket: number) =>
    [
      { hits: seenTails[scale.bucketOf(allowed(scale.edgeOf(bucket)))] ?? 0, total: seen },
      { hits: usualTails[bucket] ?? 0, total: usual },
    ] as const
  const over = Object.keys(baseline).some((bucket) => {
    const [above, usuallyAbove] = ratesAt(Number(bucket))
    return above.hits / seen > usuallyAbove.hits / usual + TAIL_SLACK
  })
  const strongest = Math.max(...Object.keys(baseline).map((bucket) => evidenceOfExcess(...ratesAt(Number(bucket)))))
  // Each bucket is a test of its own, and they share one chance of a false alarm.
  return { over, evidence: strongest - Math.log(scale.buckets) }
}

const latency: Gate = ({ baseline, candidate }, factor) => {
  const allowed = (milliseconds: number): number => Math.max(milliseconds * factor, milliseconds + LATENCY_SLACK_MS)
  const found = exceeds(MILLISECONDS, baseline.latency, candidate.latency, allowed)
  if (!found) return undefined
  const at = (arm: Arm, fraction: number): number => MILLISECONDS.quantile(arm.latency, fraction) ?? 0
  const [usual, seen] = [at(baseline, 0.5), at(candidate, 0.5)]
  const summary = `p50 ${seen} ms and p95 ${at(candidate, 0.95)} ms, against the baseline's ${usual} and ${at(baseline, 0.95)}`
  return { baseline: usual, candidate: seen, limit: allowed(usual), summary, ...found }
}

const cost: Gate = ({ baseline, candidate }, factor) => {
  const found = exceeds(COSTS, baseline.cost, candidate.cost, (value) => value * factor)
  if (!found) return undefined
  const [usual = 0, seen = 0] = [meanCostOf(baseline), meanCostOf(candidate)]
  const summary = `a call costs ${seen} on average, against the baseline's ${usual}`
  return { baseline: usual, candidate: seen, limit: usual * factor, summary, ...found }
}

export function meanCostOf(arm: Arm): number | undefined {
  const priced = sizeOf(arm.cost)
  return priced === 0 ? undefined : Number((arm.totalCost / priced).toPrecision(4))
}

const differences: Gate = (tally, limit) => {
  const { compared, uncompared } = tally
  const rate = { hits: differentIn(tally), total: compared }
  if (isMostlyUncompared(tally) && rate.hits < LEAST_DIFFERENCES && limit < 1) {
    const summary = `${uncompared} of ${uncompared + compared} answers left nothing to compare, as they are all noise or too large. Check the candidate yourself, then promote it`
    return { over: true, evidence: -Infinity, limit, summary }
  }
  if (compared === 0) return undefined
  const seen = rate.hits / rate.total
  return {
    over: seen > limit,
    evidence: rate.hits < LEAST_DIFFERENCES ? -Infinity : evidenceAbove(rate, limit),
    candidate: seen,
    limit,
    summary: `${rate.hits} of ${rate.total} answers (${percent(seen)}) differ from the baseline's, and ${percent(limit)} may`,
  }
}

export const GATES: Readonly<Record<GateName, Gate>> = {
  errors: rateGate('errors', 'failed'),
  invalidOutputs: rateGate('invalidOutputs', 'gave an invalid output'),
  latency,
  cost,
  differences,
}

export const GATE_NAMES = Object.keys(GATES) as GateName[]
