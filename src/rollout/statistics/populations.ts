import type { Rollout } from '../../registry/model.ts'
import { GATE_NAMES, GATES } from './gates.ts'
import { addSums, emptyTally, type Arm, type Tallies, type Tally } from './tally.ts'

/** Calls are counted apart wherever their callers or their time differ, since either can explain a worse figure. */
export type TallyPart =
  /** A step's own calls. At a percentage, those whose side chance chose. */
  | number
  /** What the candidate answered consumers on canary during a percentage. */
  | `canary ${number}`
  /** The baseline's calls during a step that are not the step's own. */
  | `others ${number}`
  /** The baseline's calls by those who are to get the candidate, before they did. */
  | 'earlier'
  | 'earlier canary'
  /** How many calls those callers made to the baseline in a step. Step -1 is the day before the start. */
  | `used ${number}`
  | 'timeline'
  | 'replayed'

/** What all nodes have counted for a rollout. */
export type RolloutCounts = (part: TallyPart) => Tallies | undefined

export type Judged = Pick<Rollout, 'state' | 'steps' | 'step' | 'entered' | 'settings' | 'tools' | 'writes'>

/** One tool's candidate, and the figures that it is held to. */
export interface Matchup {
  readonly tool: string
  readonly tally: Tally
  /** Where the baseline's figures are from an earlier time: how it does now, for other callers. */
  readonly meanwhile?: Arm
}

const ENOUGH_BASELINE = 50

function baselineOver(counts: RolloutCounts, parts: readonly TallyPart[], tool: string): Arm {
  return parts.flatMap((part) => counts(part)?.[tool]?.baseline ?? []).reduce(addSums, emptyTally().baseline)
}

/** The step's own calls. Where the baseline gets next to none of them, as at 100%, its earlier figures stand in. */
export function matchupsOf(rollout: Judged, counts: RolloutCounts): Matchup[] {
  const { steps, step, settings } = rollout
  const tallies = Object.entries(counts(step) ?? {})
  const current = steps[step]
  const calls = tallies.reduce((sum, [, { candidate }]) => sum + candidate.calls, 0)
  const isFilling = current?.kind === 'ramp' && current.percent < 100 && calls < settings.minCalls
  return tallies.map(([tool, tally]) => {
    if (isFilling || !isThin(tally.baseline, tally.candidate)) return { tool, tally }
    const baseline =
      current?.kind === 'compare'
        ? baselineOver(counts, [step, 'earlier canary'], tool)
        : standInFor(rollout, counts, tool)
    // However few the baseline's own calls are, they can show that the time is to blame.
    if (hasWorsened(baseline, tally.baseline, settings))
      return { tool, tally: { ...tally, baseline }, meanwhile: tally.baseline }
    // Other callers can hide a fault as well as explain one, so they have no say where a split can have it.
    const others: TallyPart[] = current?.canStepBack || hasSteppedBack(rollout) ? [] : [`others ${step}`]
    return matchup(tool, { ...tally, baseline }, baselineOver(counts, others, tool))
  })
}

/** Consumers on canary are no random sample, so during a percentage they are held to their own earlier figures. */
export function canaryMatchupsOf(rollout: Judged, counts: RolloutCounts): Matchup[] {
  const { steps, step } = rollout
  const compared = steps.flatMap(({ kind }, index) => (kind === 'compare' ? [index] : []))
  return Object.entries(counts(`canary ${step}`) ?? {}).map(([tool, tally]) => {
    const baseline = baselineOver(counts, [...compared, 'earlier canary'], tool)
    // The split that the rollout stepped back to is as near to now as the baseline's figures get.
    const latest = hasSteppedBack(rollout) ? step - 1 : step
    return matchup(tool, { ...tally, baseline }, baselineOver(counts, [latest, `others ${step}`], tool))
  })
}

function matchup(tool: string, tally: Tally, meanwhile: Arm): Matchup {
  return { tool, tally, meanwhile: isThin(meanwhile, tally.candidate) ? undefined : meanwhile }
}

function isThin(baseline: Arm, candidate: Arm): boolean {
  return baseline.calls < Math.min(ENOUGH_BASELINE, candidate.calls / 2)
}

function hasWorsened(before: Arm, now: Arm, { gates }: Judged['settings']): boolean {
  const tally = { ...emptyTally(), baseline: before, candidate: now }
  return GATE_NAMES.some((gate) => GATES[gate](tally, gates[gate])?.over)
}

/** Whether this is the second time at 100%. */
function hasSteppedBack({ steps, step }: Judged): boolean {
  return steps[step - 2]?.canStepBack === true
}

function standInFor(rollout: Judged, counts: RolloutCounts, tool: string): Arm {
  const { steps, step, settings } = rollout
  if (hasSteppedBack(rollout)) {
    const baseline = standInFor({ ...rollout, step: step - 2 }, counts, tool)
    const fresh = baselineOver(counts, [step - 1], tool)
    // If the baseline itself has become worse, what it did before says nothing of now.
    return hasWorsened(baseline, fresh, settings) ? fresh : addSums(baseline, fresh)
  }
  const splits = steps.flatMap(({ kind }, index) => (index <= step && kind === 'ramp' ? [index] : []))
  const split = baselineOver(counts, splits, tool)
  return split.calls >= ENOUGH_BASELINE ? split : addSums(split, baselineOver(counts, ['earlier'], tool))
}
