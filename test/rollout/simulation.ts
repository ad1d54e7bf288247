import { settingsOf, stepsOf } from '../../src/rollout/control/settings.ts'
import { STEPS_AFTER_STEPPING_BACK } from '../../src/rollout/control/transitions.ts'
import type { RolloutCounts } from '../../src/rollout/statistics/populations.ts'
import { countCall, emptyTally, type Tallies } from '../../src/rollout/statistics/tally.ts'
import { CALLS_PER_LOOK, judgeStep } from '../../src/rollout/statistics/verdict.ts'

export interface Behaviour {
  errors: number
  /** Times the usual latency. */
  slowness?: number
  /** The error rate at 100%, for a candidate that cannot bear the full load. */
  overloaded?: number
}

export interface Setting {
  steps?: number[]
  /** From the first call at 100% on, this share of calls fails on both sides, for so many calls. */
  outage?: { errors: number; calls: number }
}

export interface Run {
  ending: 'rolled-back' | 'released' | 'undecided'
  /** The step at which it ended. */
  percent: number
  calls: number
  candidateCalls: number
}

const MOST_CALLS = 20_000

/** Mulberry32. */
export function seeded(seed: number): () => number {
  return () => {
    let mixed = (seed = (seed + 0x6d2b79f5) | 0)
    mixed = Math.imul(mixed ^ (mixed >>> 15), mixed | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
}

/**
 * One rollout through its percentages, with default settings and no earlier calls, judged as often as a real one.
 * Latency and cost are log-normal, and one call in a thousand gives an invalid output, on both sides.
 */
export function simulate(random: () => number, baseline: Behaviour, candidate: Behaviour, setting: Setting = {}): Run {
  const { outage } = setting
  const steps = stepsOf(setting.steps)
    .filter((step) => step.kind === 'ramp')
    .map((step) => ({ ...step, canStepBack: step.percent === 100 }))
  const tools = { tool: { baseline: '1.0.0', candidate: '1.1.0' } }
  const rollout = { state: 'running' as const, steps, step: 0, entered: 0, settings: settingsOf(), tools }
  const tallies: Tallies[] = []
  const counts: RolloutCounts = (part) => (typeof part === 'number' ? tallies[part] : undefined)
  const spread = () => Math.exp(0.5 * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()))
  const run: Run = { ending: 'undecided', percent: 0, calls: 0, candidateCalls: 0 }

  let outageBegan = Infinity

  while (run.calls < MOST_CALLS) {
    const step = steps[rollout.step]
    if (!step) return { ...run, ending: 'released' }
    const tally = ((tallies[rollout.step] ??= {}).tool ??= emptyTally())
    run.calls++
    run.percent = step.percent
    if (step.percent === 100) outageBegan = Math.min(outageBegan, run.calls)
    const side = random() * 100 < run.percent ? 'candidate' : 'baseline'
    const { errors: usual, overloaded = usual, slowness = 1 } = side === 'candidate' ? candidate : baseline
    const isOut = outage && run.calls >= outageBegan && run.calls < outageBegan + outage.calls
    const errors = isOut ? outage.errors : step.percent === 100 ? overloaded : usual
    const code = random() < errors ? 'tool_error' : random() < 0.001 ? 'invalid_output' : undefined
    countCall(tally[side], {
      code,
      durationMs: 100 * slowness * spread(),
      cost: 0.002 * spread(),
    })
    if (side === 'baseline') continue
    if (++run.candidateCalls % CALLS_PER_LOOK !== 0 && !code) continue
    const { verdict } = judgeStep(rollout, counts, 0)
    if (verdict === 'fail') return { ...run, ending: 'rolled-back' }
    if (verdict === 'step-back')
      steps.push(...STEPS_AFTER_STEPPING_BACK.map((each) => ({ ...each, canStepBack: false })))
    if (verdict !== 'wait') rollout.step++
  }
  return run
}
