import { settingsOf, stepsOf } from '../../src/rollout/settings.ts'
import { countCall, emptyTally } from '../../src/rollout/tally.ts'
import { CALLS_PER_LOOK, judgeStep, type Counts } from '../../src/rollout/verdict.ts'

export interface Behaviour {
  errors: number
  /** Times the usual latency. */
  slowness?: number
}

export interface Run {
  ending: 'rolled-back' | 'released' | 'undecided'
  /** The step at which it ended. */
  percent: number
  calls: number
  candidateCalls: number
}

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
 * One rollout through the default percentages with default settings, judged as often as a real one.
 * Latency and cost are log-normal, and one call in a thousand gives an invalid output, on both sides.
 */
export function simulate(random: () => number, baseline: Behaviour, candidate: Behaviour, mostCalls = 20_000): Run {
  const steps = stepsOf().filter((step) => step.kind === 'ramp')
  const rollout = { steps, step: 0, settings: settingsOf(), tools: { tool: { baseline: '1.0.0', candidate: '1.1.0' } } }
  const tallies = steps.map(() => ({ tool: emptyTally() }))
  const counts: Counts = (part) => (typeof part === 'number' ? tallies[part] : undefined)
  const spread = () => Math.exp(0.5 * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()))
  const run: Run = { ending: 'undecided', percent: 0, calls: 0, candidateCalls: 0 }

  while (run.calls < mostCalls) {
    const [step, tally] = [steps[rollout.step], tallies[rollout.step]?.tool]
    if (!step || !tally) return { ...run, ending: 'released' }
    run.calls++
    run.percent = step.percent
    const side = random() * 100 < run.percent ? 'candidate' : 'baseline'
    const { errors, slowness = 1 } = side === 'candidate' ? candidate : baseline
    const code = random() < errors ? 'tool_error' : random() < 0.001 ? 'invalid_output' : undefined
    countCall(tally[side], {
      code,
      durationMs: 100 * slowness * spread(),
      cost: 0.002 * spread(),
    })
    if (side === 'baseline') continue
    if (++run.candidateCalls % CALLS_PER_LOOK !== 0 && !code) continue
    const { verdict } = judgeStep(rollout, counts)
    if (verdict === 'fail') return { ...run, ending: 'rolled-back' }
    if (verdict === 'pass') rollout.step++
  }
  return run
}
