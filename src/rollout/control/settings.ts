import { toMilliseconds } from '../../base/duration.ts'
import { ToolcribError } from '../../base/errors.ts'
import type { RolloutStep } from '../../registry/model.ts'
import type { RolloutSettings, RolloutSpec } from '../../registry/specs/rollout.ts'

const TRIALS = ['replay', 'shadow', 'compare'] as const
const DEFAULT_STEPS = [...TRIALS, 5, 25, 50, 100]

/** What was asked for, over the config's defaults, over ours. Lists of paths add up. */
export function settingsOf(asked: RolloutSpec = {}, configured: RolloutSpec = {}): RolloutSettings {
  const gate = (name: keyof RolloutSettings['gates']) => asked.gates?.[name] ?? configured.gates?.[name]
  const paths = (name: 'ignore' | 'unordered') => [configured, asked].flatMap(({ equality }) => equality?.[name] ?? [])
  return {
    advance: asked.advance ?? configured.advance ?? 'auto',
    minCalls: asked.minCalls ?? configured.minCalls ?? 200,
    minTimeMs: toMilliseconds(asked.minTime ?? configured.minTime ?? '0s'),
    confidence: asked.confidence ?? configured.confidence ?? 0.995,
    gates: {
      errors: gate('errors') ?? 0.01,
      invalidOutputs: gate('invalidOutputs') ?? 0.005,
      latency: gate('latency') ?? 1.5,
      cost: gate('cost') ?? 1.25,
      differences: gate('differences') ?? 0.02,
    },
    equality: {
      ignore: paths('ignore'),
      unordered: paths('unordered'),
      tolerance: asked.equality?.tolerance ?? configured.equality?.tolerance ?? 0,
    },
  }
}

export function stepsOf(written: NonNullable<RolloutSpec['steps']> = DEFAULT_STEPS): RolloutStep[] {
  const ranks = written.map((step) => (typeof step === 'number' ? step : TRIALS.indexOf(step) - TRIALS.length))
  const fallen = ranks.findIndex((rank, index) => rank <= (ranks[index - 1] ?? -Infinity))
  if (fallen >= 0) {
    const message = `Steps must rise, and ${written[fallen]} follows ${written[fallen - 1]}. The order is replay, shadow, compare, then ever higher percentages.`
    throw new ToolcribError('invalid', 'steps_do_not_rise', message)
  }
  return written.map((step) => (typeof step === 'number' ? { kind: 'ramp', percent: step } : { kind: step }))
}
