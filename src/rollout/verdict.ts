import type { Rollout } from '../registry/model.ts'
import type { RolloutSettings } from '../registry/specs/rollout.ts'
import { excessRejections, GATES, type GateName, type Reading } from './gates.ts'
import { addTo, emptyTally, type Arm, type Side, type Tallies } from './tally.ts'

export interface GateVerdict extends Pick<Reading, 'baseline' | 'candidate' | 'limit'> {
  readonly gate: GateName | 'availability'
  readonly verdict: 'pass' | 'wait' | 'fail' | 'off'
  readonly reason: string
  readonly tool?: string
  /** From 0 to 1, where the gate fails. */
  readonly evidence?: number
}

export interface Judgement {
  readonly verdict: 'pass' | 'wait' | 'fail'
  readonly reason: string
  readonly gates: readonly GateVerdict[]
}

/** The index of a step; `other` for the baseline's calls outside every step; and two parts that no gate reads. */
export type Part = number | 'other' | 'timeline' | 'replayed'

/** What all nodes have counted for a rollout. */
export type Counts = (part: Part) => Tallies | undefined

/** The gates are asked after each of the candidate's failures, and after this many of its other calls. */
export const CALLS_PER_LOOK = 10

const ENOUGH_BASELINE = 50
/** Of a namespace's tools, one that callers use this often is not released before its candidate has had as many calls. */
export const CALLS_PER_TOOL = 10
const MOST_NAMED = 5
const SEVERITY = { off: 0, pass: 1, wait: 2, fail: 3 } as const

/**
 * A gate fails once its figures are past the limit and chance is ruled out. Past the limit but not yet sure, it waits:
 * more calls either bring the figures back or make it sure. Each tool is judged alone, so a busy one hides no other.
 */
export function judgeGates(tallies: Tallies, settings: RolloutSettings, toolCount: number): GateVerdict[] {
  const sure = sureAt(settings, toolCount)
  return (Object.keys(GATES) as GateName[]).map((gate) => {
    let worst: GateVerdict = { gate, verdict: 'off', reason: 'nothing to judge' }
    for (const [id, tally] of Object.entries(tallies)) {
      const reading = GATES[gate](tally, settings.gates[gate])
      if (!reading) continue
      const { baseline, candidate, limit, summary, over } = reading
      const evidence = Math.min(1, Math.max(0, reading.evidence / sure))
      const verdict = !over ? 'pass' : evidence === 1 ? 'fail' : 'wait'
      if (SEVERITY[verdict] <= SEVERITY[worst.verdict]) continue
      const tool = toolCount > 1 ? id : undefined
      worst = {
        gate,
        verdict,
        reason: tool ? `${tool}: ${summary}` : summary,
        tool,
        baseline,
        candidate,
        limit,
        evidence,
      }
    }
    return worst
  })
}

function sureAt({ confidence }: RolloutSettings, toolCount: number): number {
  return Math.log(toolCount / (1 - confidence))
}

/** What the gates say together, given what traffic is still `lacking`. */
export function conclude(gates: readonly GateVerdict[], lacking?: string): Judgement {
  const failed = gates.find(({ verdict }) => verdict === 'fail')
  if (failed) return { verdict: 'fail', reason: `The ${failed.gate} gate failed: ${failed.reason}.`, gates }
  if (lacking) {
    const unproven = (gate: GateVerdict): GateVerdict =>
      gate.verdict === 'pass' && gate.gate !== 'availability' ? { ...gate, verdict: 'wait' } : gate
    return { verdict: 'wait', reason: lacking, gates: gates.map(unproven) }
  }
  const doubt = gates.find(({ verdict }) => verdict === 'wait')
  if (doubt) return { verdict: 'wait', reason: `The ${doubt.gate} gate cannot tell yet: ${doubt.reason}.`, gates }
  return { verdict: 'pass', reason: 'Every gate passed.', gates }
}

type Judged = Pick<Rollout, 'steps' | 'step' | 'settings' | 'tools'>

/** The verdict on a rollout's current step. */
export function judgeStep(rollout: Judged, counts: Counts, availability?: GateVerdict): Judgement {
  const { steps, step, settings, tools } = rollout
  const tallies = counts(step) ?? {}
  const calls = Object.values(tallies).reduce((sum, { candidate }) => sum + candidate.calls, 0)
  const compared = withBaselines(rollout, tallies, counts, calls)
  const gates = judgeGates(compared, settings, Object.keys(tools).length)
  if (availability) gates.unshift(availability)

  if (steps[step]?.kind !== 'replay') {
    const tooFew =
      calls < settings.minCalls ? `The candidate has had ${calls} of ${settings.minCalls} calls.` : undefined
    const isLast = steps.slice(step + 1).every(({ skipped }) => skipped !== undefined)
    const lacking = rejecting(rollout, compared) ?? tooFew ?? (isLast ? undertried(rollout, counts) : undefined)
    const judgement = conclude(gates, lacking)
    const untried = judgement.verdict === 'pass' && untriedNote(rollout, counts)
    return untried ? { ...judgement, reason: `${judgement.reason} ${untried}` } : judgement
  }
  const replayed = conclude(gates, counts('replayed') ? undefined : 'The recorded calls are being replayed.')
  if (replayed.verdict === 'fail' || !counts('replayed')) return replayed
  // No more recordings will come, so what they leave open is for the live steps to decide.
  return { ...replayed, verdict: 'pass', reason: `${calls} recorded calls were replayed, and no gate failed.` }
}

/** One caller's mistakes can fall on one side alone, so this holds a step and rolls nothing back. */
function rejecting({ steps, step, settings, tools }: Judged, tallies: Tallies): string | undefined {
  if (steps[step]?.kind !== 'ramp') return undefined
  for (const [id, tally] of Object.entries(tallies)) {
    const excess = excessRejections(tally, settings.gates.errors, sureAt(settings, Object.keys(tools).length))
    if (excess) return `The candidate of ${id} ${excess}. Abort, or promote if its callers are to blame.`
  }
  return undefined
}

/** Each tool's calls on one side, over all steps so far. */
function callsByTool({ step, tools }: Judged, counts: Counts, side: Side): Map<string, number> {
  const byStep = Array.from({ length: step + 1 }, (_, index) => counts(index))
  const callsOf = (id: string): number => byStep.reduce((sum, tallies) => sum + (tallies?.[id]?.[side].calls ?? 0), 0)
  return new Map(Object.keys(tools).map((id) => [id, callsOf(id)]))
}

/** A busy tool must not carry one that callers use too, and whose candidate has hardly run. */
function undertried(rollout: Judged, counts: Counts): string | undefined {
  const [used, needed] = [callsByTool(rollout, counts, 'baseline'), Math.min(CALLS_PER_TOOL, rollout.settings.minCalls)]
  for (const [id, calls] of callsByTool(rollout, counts, 'candidate')) {
    if (calls < needed && (used.get(id) ?? 0) >= CALLS_PER_TOOL)
      return `${id} is in use, and its candidate has had ${calls} of ${needed} calls.`
  }
  return undefined
}

/** Names the tools of a namespace of which no gate knows anything. */
export function untriedNote(rollout: Judged, counts: Counts): string | undefined {
  const all = [...callsByTool(rollout, counts, 'candidate')]
  const ids = all.flatMap(([id, calls]) => (calls === 0 ? [id] : []))
  if (ids.length === 0 || ids.length === all.length) return undefined
  const more = ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : ''
  return `No call has tried the candidate of ${ids.slice(0, MOST_NAMED).join(', ')}${more}.`
}

/** Where the baseline gets next to no calls in this step, as at 100%, its earlier figures stand in. */
function withBaselines({ steps, step, settings }: Judged, tallies: Tallies, counts: Counts, calls: number): Tallies {
  const current = steps[step]
  const isSplit = current?.kind === 'ramp' && current.percent < 100
  if (isSplit && calls < settings.minCalls) return tallies
  const earlier = steps.flatMap(({ kind }, index) => (index < step && kind === 'ramp' ? [index] : []))
  const standIn = (id: string, own: Arm): Arm => {
    const plus = (sum: Arm, part: Part): Arm => addTo(sum, counts(part)?.[id]?.baseline ?? emptyTally().baseline)
    const ramped = earlier.reduce(plus, structuredClone(own))
    return ramped.calls >= ENOUGH_BASELINE ? ramped : plus(ramped, 'other')
  }
  return Object.fromEntries(
    Object.entries(tallies).map(([id, tally]) => {
      const isThin = tally.baseline.calls < Math.min(ENOUGH_BASELINE, tally.candidate.calls / 2)
      return [id, isThin ? { ...tally, baseline: standIn(id, tally.baseline) } : tally]
    }),
  )
}
