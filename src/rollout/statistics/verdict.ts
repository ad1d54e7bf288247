import type { RolloutSettings } from '../../registry/specs/rollout.ts'
import { uncheckedWrites, undertried, untriedNote } from './coverage.ts'
import { excessRejections, GATE_NAMES, GATES, type GateName, type Reading } from './gates.ts'
import { canaryMatchupsOf, matchupsOf, type RolloutCounts, type Judged, type Matchup } from './populations.ts'
import { isMostlyUncompared, type RolloutSide } from './tally.ts'

export interface GateVerdict extends Pick<Reading, 'baseline' | 'candidate' | 'limit'> {
  readonly gate: GateName | 'availability'
  readonly verdict: 'pass' | 'wait' | 'fail' | 'off'
  readonly reason: string
  readonly tool?: string
  /** From 0 to 1, where the gate fails. */
  readonly evidence?: number
}

/** `step-back` is for 100%, where only a split can give the baseline's figures that a verdict needs. */
export interface StepJudgement<Verdict = 'pass' | 'wait' | 'fail' | 'step-back'> {
  readonly verdict: Verdict
  readonly reason: string
  readonly gates: readonly GateVerdict[]
}

export interface StepProgress {
  /** How many calls of the candidate count toward the step's `minCalls`. */
  readonly calls: number
  readonly uncheckedWrites: readonly string[]
}

/** The gates are asked after each of the candidate's failures, and after this many of its other calls. */
export const CALLS_PER_LOOK = 10

/** Of `minCalls`, the baseline must have had this share for its latency and cost to be known. */
const BASELINE_SHARE = 0.25
const SEVERITY = { off: 0, pass: 1, wait: 2, fail: 3 } as const

/**
 * A gate fails once its figures are past the limit and chance is ruled out. Past the limit but not yet sure, it waits:
 * more calls either bring the figures back or make it sure. Each tool is judged alone, so a busy one hides no other.
 */
export function judgeGates(matchups: readonly Matchup[], settings: RolloutSettings, toolCount: number): GateVerdict[] {
  const sure = sureAt(settings, toolCount)
  return GATE_NAMES.map((gate) => {
    let worst: GateVerdict = { gate, verdict: 'off', reason: 'nothing to judge' }
    for (const matchup of matchups) {
      const reading = read(gate, matchup, settings.gates[gate])
      if (!reading) continue
      const { baseline, candidate, limit, summary, over } = reading
      const evidence = Math.min(1, Math.max(0, reading.evidence / sure))
      const verdict = !over ? 'pass' : evidence === 1 ? 'fail' : 'wait'
      if (SEVERITY[verdict] <= SEVERITY[worst.verdict]) continue
      const tool = toolCount > 1 ? matchup.tool : undefined
      const reason = tool ? `${tool}: ${summary}` : summary
      worst = { gate, verdict, reason, tool, baseline, candidate, limit, evidence }
    }
    return worst
  })
}

/** What the baseline suffers too at this time, such as a database that both use, is no evidence against the candidate. */
function read(gate: GateName, { tally, meanwhile }: Matchup, setting: number): Reading | undefined {
  const reading = GATES[gate](tally, setting)
  const beside = reading && meanwhile && GATES[gate]({ ...tally, baseline: meanwhile }, setting)
  if (!reading || !beside) return reading
  const evidence = Math.min(reading.evidence, beside.over ? beside.evidence : -Infinity)
  return { ...(tally.baseline.calls > 0 ? reading : beside), evidence }
}

function sureAt({ confidence }: RolloutSettings, toolCount: number): number {
  return Math.log(toolCount / (1 - confidence))
}

/** What the gates say together, given what traffic is still `lacking`. */
export function conclude(gates: readonly GateVerdict[], lacking?: string): StepJudgement<'pass' | 'wait' | 'fail'> {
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

/** The verdict on a rollout's current step. */
export function judgeStep(
  rollout: Judged,
  counts: RolloutCounts,
  now: number,
  availability?: GateVerdict,
): StepJudgement & StepProgress {
  const matchups = matchupsOf(rollout, counts)
  const gates = [...(availability ? [availability] : []), ...gatesOf(rollout, matchups, counts)]
  const progress = { calls: callsIn(matchups, 'candidate'), uncheckedWrites: uncheckedWrites(rollout, counts) }
  switch (rollout.steps[rollout.step]?.kind) {
    case 'hold':
      return { ...conclude(gates), ...progress }
    case 'replay':
      return { ...judgeReplay(rollout, gates, matchups, counts('replayed') !== undefined), ...progress }
    default:
      return { ...judgeTraffic(rollout, counts, now, gates, matchups), ...progress }
  }
}

function judgeTraffic(
  rollout: Judged,
  counts: RolloutCounts,
  now: number,
  gates: readonly GateVerdict[],
  matchups: readonly Matchup[],
): StepJudgement {
  const { steps, step, settings } = rollout
  const calls = callsIn(matchups, 'candidate')
  const aside = counts(`canary ${step}`) ? ', those of consumers on canary aside' : ''
  const tooFew =
    calls < settings.minCalls ? `The candidate has had ${calls} of ${settings.minCalls} calls${aside}.` : undefined
  const isLast = steps.slice(step + 1).every(({ skipped }) => skipped !== undefined)
  const lacking = rejecting(rollout, matchups) ?? tooFew ?? (isLast ? undertried(rollout, counts, now) : undefined)
  const judgement = conclude(gates, lacking)
  const unsettled = steps[step]?.canStepBack && whyStepBack(rollout, matchups, judgement)
  if (unsettled) return { ...judgement, verdict: 'step-back', reason: unsettled }
  const untried = judgement.verdict === 'pass' && untriedNote(rollout, counts)
  return untried ? { ...judgement, reason: `${judgement.reason} ${untried}` } : judgement
}

/** The calls of consumers on canary can fail a percentage, but neither pass nor hold it. */
function gatesOf(rollout: Judged, matchups: readonly Matchup[], counts: RolloutCounts): GateVerdict[] {
  const judge = (judged: readonly Matchup[]) => judgeGates(judged, rollout.settings, Object.keys(rollout.tools).length)
  const onCanary = judge(canaryMatchupsOf(rollout, counts))
  return judge(matchups).map((gate, index) => {
    const failed = gate.verdict !== 'fail' && onCanary[index]?.verdict === 'fail' && onCanary[index]
    return failed ? { ...failed, reason: `for consumers on canary, ${failed.reason}` } : gate
  })
}

function callsIn(matchups: readonly Matchup[], side: RolloutSide): number {
  return matchups.reduce((sum, { tally }) => sum + tally[side].calls, 0)
}

function judgeReplay(
  { steps }: Judged,
  gates: readonly GateVerdict[],
  matchups: readonly Matchup[],
  isDone: boolean,
): StepJudgement {
  const judgement = conclude(gates, isDone ? undefined : 'The recorded calls are being replayed.')
  if (judgement.verdict === 'fail' || !isDone || matchups.some(({ tally }) => isMostlyUncompared(tally)))
    return judgement
  // A percentage compares no answers, so a doubt about them must not be left to one.
  const isShadowed = steps.some(({ kind, skipped }) => kind === 'shadow' && skipped === undefined)
  if (!isShadowed && gates.some(({ gate, verdict }) => gate === 'differences' && verdict === 'wait')) return judgement
  // No more recordings will come, so what they leave open is for the live steps to decide.
  const reason = `${callsIn(matchups, 'candidate')} recorded calls were replayed, and no gate failed.`
  return { ...judgement, verdict: 'pass', reason }
}

/** One caller's mistakes can fall on one side alone, so this holds a step and rolls nothing back. */
function rejecting({ steps, step, settings, tools }: Judged, matchups: readonly Matchup[]): string | undefined {
  if (steps[step]?.kind !== 'ramp') return undefined
  for (const { tool, tally } of matchups) {
    const excess = excessRejections(tally, settings.gates.errors, sureAt(settings, Object.keys(tools).length))
    if (excess) return `The candidate of ${tool} ${excess}. Abort, or promote if its callers are to blame.`
  }
  return undefined
}

function whyStepBack(rollout: Judged, matchups: readonly Matchup[], judgement: StepJudgement): string | undefined {
  const { state, settings, tools } = rollout
  const hasBaseline = ({ tool }: { tool?: string }): boolean => !tool || tools[tool]?.baseline !== undefined
  const failed = judgement.gates.filter(({ verdict }) => verdict === 'fail')
  if (failed.length > 0) {
    if (failed.some((gate) => gate.gate === 'availability' || !hasBaseline(gate))) return undefined
    return `${judgement.reason} The baseline has no calls now, so a split must show whether the candidate is to blame.`
  }
  // Nothing is going wrong, so a rollout that is left to a person stays where it is.
  if (state !== 'running' || settings.advance !== 'auto') return undefined
  const comparable = matchups.filter(hasBaseline)
  const known = callsIn(comparable, 'baseline')
  if (callsIn(comparable, 'candidate') < settings.minCalls || known >= settings.minCalls * BASELINE_SHARE)
    return undefined
  return `The baseline has had ${known} calls, too few to judge latency and cost by, so a split must give it some.`
}
