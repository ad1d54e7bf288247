import { groupBy } from '../base/group-by.ts'
import { isUnderWay, type Rollout } from '../registry/model.ts'
import { stepName } from '../registry/rollouts.ts'
import { whyStalled } from './control/pace.ts'
import { waitingFor } from './control/transitions.ts'
import { untriedNote } from './statistics/coverage.ts'
import { meanCostOf } from './statistics/gates.ts'
import { MILLISECONDS } from './statistics/histogram.ts'
import type { RolloutCounts } from './statistics/populations.ts'
import { addSums, differentIn, isNoise, sumOf, type Arm, type Tallies } from './statistics/tally.ts'
import { regroup, widthAt } from './statistics/timeline.ts'
import { judgeStep, type GateVerdict } from './statistics/verdict.ts'
import { labelOfKey } from './traffic/difference.ts'
import type { Example } from './traffic/recorder.ts'

const MOST_DIFFERENCES = 200

const iso = (time: number): string => new Date(time).toISOString()

export function summaryOf(rollout: Rollout) {
  const { id, target, state, pool, match, tools, steps, step, started, history } = rollout
  const current = steps[step]
  const last = history.at(-1)
  return {
    id,
    target,
    state,
    reason: last?.reason ?? '',
    pool,
    match,
    tools: Object.entries(tools).map(([tool, versions]) => ({ tool, ...versions })),
    steps: steps.map(({ canStepBack: _, ...each }, index) => ({
      name: stepName(each),
      ...each,
      status: statusOf(rollout, index),
    })),
    step,
    percent: state === 'released' ? 100 : isUnderWay(rollout) && current?.kind === 'ramp' ? current.percent : 0,
    startedAt: iso(started.time),
    startedBy: started.actor,
    updatedAt: iso(last?.time ?? started.time),
  }
}

function statusOf(rollout: Rollout, index: number) {
  const { steps, step, state, history } = rollout
  if (steps[index]?.skipped !== undefined) return 'skipped' as const
  if (index > step) return 'pending' as const
  if (index === step && state !== 'released') {
    return isUnderWay(rollout)
      ? ('current' as const)
      : state === 'rolled-back'
        ? ('failed' as const)
        : ('stopped' as const)
  }
  const leaving = history.find((entry) => entry.step > index || entry.event === 'released')
  if (leaving?.event === 'stepped-back') return 'stopped' as const
  return leaving?.actor === `rollout:${rollout.id}` ? ('passed' as const) : ('promoted' as const)
}

/** A rollout with the figures of all nodes, and the verdicts that they give. */
export function reportOf(
  rollout: Rollout,
  counts: RolloutCounts,
  examples: readonly Example[],
  availability?: GateVerdict,
) {
  const summary = summaryOf(rollout)
  const live = isUnderWay(rollout)
  const judgement = judgeStep(rollout, counts, Date.now(), live ? availability : undefined)
  const byStep = rollout.steps.map((_, index) => counts(index))
  const timeline = counts('timeline') ?? {}
  const widthMs = widthAt(Math.max(0, ...Object.keys(timeline).map(Number)) + 1)
  return {
    ...summary,
    reason: summary.reason + lateCallsNote(rollout, judgement.gates),
    waiting: live ? (waitingFor(rollout, judgement, Date.now()) ?? "The candidate's open calls must end.") : undefined,
    stalled: whyStalled(rollout, judgement, Date.now()) !== undefined,
    untried: live || rollout.state === 'released' ? untriedNote(rollout, counts) : undefined,
    minCalls: rollout.settings.minCalls,
    gates: live ? judgement.gates : gatesAfterEnd(rollout, judgement.gates),
    figures: figuresOf(byStep[rollout.step] ?? {}),
    steps: summary.steps.map((step, index) => ({ ...step, figures: byStep[index] && figuresOf(byStep[index]) })),
    timeline: {
      widthMs,
      points: Object.entries(regroup(timeline, widthMs))
        .sort(([a], [b]) => Number(a) - Number(b))
        .map(([age, { baseline, candidate }]) => ({
          time: iso(rollout.started.time + Number(age)),
          baseline: armOf(baseline),
          candidate: armOf(candidate),
        })),
    },
    differences: groupDifferences(
      byStep.reduce<Tallies>((all, tallies) => addSums(all, tallies ?? {}), {}),
      examples,
    ),
    history: rollout.history.map((entry) => ({ ...entry, time: iso(entry.time) })),
  }
}

/** A rollout as a list shows it. The counts are read only where a gate ended it, since its reason then quotes them. */
export async function listEntryOf(rollout: Rollout, readCounts: () => Promise<RolloutCounts>) {
  const summary = summaryOf(rollout)
  if (!rollout.gatesAtEnd?.some(({ verdict }) => verdict === 'fail')) return summary
  const { gates } = judgeStep(rollout, await readCounts(), Date.now(), undefined)
  return { ...summary, reason: summary.reason + lateCallsNote(rollout, gates) }
}

/** A verdict is reached on the calls that had ended by then. Those that were under way can make it much worse. */
function lateCallsNote({ gatesAtEnd }: Rollout, gates: readonly GateVerdict[]): string {
  const failed = gatesAtEnd?.find(({ verdict }) => verdict === 'fail')
  const now = gates.find(({ gate, verdict }) => gate === failed?.gate && verdict !== 'off')
  return now && now.reason !== failed?.reason ? ` With the calls that were counted later: ${now.reason}.` : ''
}

/** The verdicts are those that ended the rollout, and the figures include the calls that ended later. Nothing waits. */
function gatesAfterEnd({ gatesAtEnd }: Rollout, gates: readonly GateVerdict[]) {
  const atEnd = (name: string) => gatesAtEnd?.find(({ gate }) => gate === name)
  const availability: GateVerdict = {
    verdict: 'wait',
    reason: 'it was not recorded at the end',
    ...atEnd('availability'),
    gate: 'availability',
  }
  return [availability, ...gates].map((gate) => {
    const verdict = atEnd(gate.gate)?.verdict ?? gate.verdict
    return { ...gate, verdict: verdict === 'wait' ? ('undecided' as const) : verdict }
  })
}

export function figuresOf(tallies: Tallies) {
  const { baseline, candidate, compared, uncompared, dropped } = sumOf(tallies)
  const different = Object.values(tallies).reduce((sum, tally) => sum + differentIn(tally), 0)
  return { baseline: armOf(baseline), candidate: armOf(candidate), compared, uncompared, different, dropped }
}

function armOf(arm: Arm) {
  const { calls, errors, invalidOutputs, latency } = arm
  return {
    calls,
    errors,
    invalidOutputs,
    errorRate: calls > 0 ? errors / calls : undefined,
    p50Ms: MILLISECONDS.quantile(latency, 0.5),
    p95Ms: MILLISECONDS.quantile(latency, 0.95),
    meanCost: meanCostOf(arm),
  }
}

/** By tool and path: the commonest first, and noise last. */
export function groupDifferences(tallies: Tallies, examples: readonly Example[]) {
  const exampleAt = new Map(examples.map(({ tool, path, ...example }) => [`${tool} ${path}`, example]))
  const found = Object.entries(tallies)
    .flatMap(([tool, { paths }]) =>
      Object.entries(paths).map(([key, count]) => ({
        tool,
        path: labelOfKey(key),
        count: count.differed,
        noise: isNoise(count),
        example: exampleAt.get(`${tool} ${key}`),
      })),
    )
    .filter(({ count }) => count > 0)
    .sort((a, b) => Number(a.noise) - Number(b.noise) || b.count - a.count)
  // A text can differ in many places. The commonest fault and the commonest noise stand for them.
  const rows = groupBy(found, ({ tool, path, noise }) => `${tool} ${path} ${noise}`)
  return [...rows.values()].flatMap((alike) => alike.slice(0, 1)).slice(0, MOST_DIFFERENCES)
}
