import { ToolcribError } from '../../base/errors.ts'
import type { Draft } from '../../registry/draft.ts'
import { release } from '../../registry/marks.ts'
import { isUnderWay, type Rollout } from '../../registry/model.ts'
import { candidatesOf, moveRollout, overtaken, rollBackRollout, stepName } from '../../registry/rollouts.ts'
import type { StepJudgement } from '../statistics/verdict.ts'

export type Command = 'pause' | 'resume' | 'promote' | 'promote-fully' | 'abort' | 'cancel'

/** An even split lets the gates tell soonest. 100% follows once more, since a fault may show only under the full load. */
export const STEPS_AFTER_STEPPING_BACK = [
  { kind: 'ramp', percent: 50 },
  { kind: 'ramp', percent: 100 },
] as const

/** The index of the first step from `from` on that can get traffic. */
export function firstLiveStep({ steps }: Pick<Rollout, 'steps'>, from = 0): number | undefined {
  const index = steps.findIndex(({ skipped }, position) => position >= from && skipped === undefined)
  return index < 0 ? undefined : index
}

/** What keeps a rollout at its step, if anything does. */
export function waitingFor(rollout: Rollout, { verdict, reason }: StepJudgement, now: number): string | undefined {
  const { state, settings, entered, steps, step } = rollout
  if (state === 'paused') return 'It is paused. Its gates still watch.'
  if (verdict !== 'pass') return reason
  if (now < entered + settings.minTimeMs)
    return `The step lasts at least ${Math.ceil((entered + settings.minTimeMs - now) / 1000)} s more.`
  if (settings.advance === 'manual') return 'The step has passed, and waits for `promote`.'
  const isTrialOnly = steps.every(({ kind }) => kind !== 'ramp') && firstLiveStep(rollout, step + 1) === undefined
  return isTrialOnly ? 'Every step has passed. With no percentage among them, only `promote` releases it.' : undefined
}

/** Acts on a verdict about `judged`, unless another node or a person has moved the rollout since. */
export function follow(draft: Draft, judged: Rollout, judgement: StepJudgement): void {
  const rollout = draft.catalog.rollouts.get(judged.id)
  if (!rollout || !isUnderWay(rollout)) return
  const end = overtaken(draft.catalog, rollout)
  const name = stepName(judged.steps[judged.step])
  if (end) moveRollout(draft, rollout, end.event, end.reason)
  else if (judgement.verdict === 'fail') rollBackRollout(draft, rollout, `At step ${name}: ${judgement.reason}`)
  else if (rollout.step !== judged.step) return
  else if (judgement.verdict === 'step-back') stepBack(draft, rollout, `At step ${name}: ${judgement.reason}`)
  else if (!waitingFor(rollout, judgement, draft.stamp.time))
    advance(draft, rollout, 'advanced', `Step ${name}: ${judgement.reason}`, firstLiveStep(rollout, rollout.step + 1))
}

/** Does what a person asks. Doing it again changes nothing, but for `promote`. */
export function obey(draft: Draft, rollout: Rollout, command: Command): Rollout {
  const { id, state, target, step } = rollout
  const reason = (done: string): string => `${done} by hand${draft.stamp.reason ? `: ${draft.stamp.reason}` : '.'}`
  if ((command === 'abort' && state === 'rolled-back') || (command === 'cancel' && state === 'cancelled'))
    return rollout
  if (!isUnderWay(rollout)) {
    const advice = state === 'released' ? ` To take it back, run: toolcrib rollback ${target}` : ''
    throw new ToolcribError('refused', 'rollout_ended', `The rollout ${id} has ended: it is ${state}.${advice}`)
  }
  switch (command) {
    case 'pause':
      return state === 'paused' ? rollout : moveRollout(draft, rollout, 'paused', reason('Paused'))
    case 'resume':
      return state === 'running' ? rollout : moveRollout(draft, rollout, 'resumed', reason('Resumed'))
    case 'promote':
      return advance(draft, rollout, 'promoted', reason('Promoted'), firstLiveStep(rollout, step + 1))
    case 'promote-fully':
      return advance(draft, rollout, 'promoted', reason('Promoted'), undefined)
    case 'abort':
      return rollBackRollout(draft, rollout, reason('Aborted'))
    case 'cancel':
      return moveRollout(draft, rollout, 'cancelled', reason('Cancelled'))
  }
}

function stepBack(draft: Draft, rollout: Rollout, reason: string): void {
  const steps = [...rollout.steps, ...STEPS_AFTER_STEPPING_BACK]
  moveRollout(draft, { ...rollout, steps }, 'stepped-back', reason, rollout.step + 1)
}

function advance(
  draft: Draft,
  rollout: Rollout,
  how: 'advanced' | 'promoted',
  reason: string,
  next: number | undefined,
): Rollout {
  if (next !== undefined) return moveRollout(draft, rollout, how, reason, next)
  const released = moveRollout(draft, rollout, 'released', reason)
  // A person started this rollout, so its release lifts the freeze that an earlier rollback left.
  for (const candidate of candidatesOf(draft.catalog, rollout)) release(draft, candidate, rollout.pool)
  return released
}
