import { ToolcribError } from '../../base/errors.ts'
import { firstFew } from '../../base/first-few.ts'
import type { Draft } from '../../registry/draft.ts'
import { release } from '../../registry/marks.ts'
import { isUnderWay, type Rollout, type RolloutStep } from '../../registry/model.ts'
import { candidatesOf, moveRollout, overtaken, rollBackRollout, stepName } from '../../registry/rollouts.ts'
import type { StepJudgement, StepProgress } from '../statistics/verdict.ts'
import { whyStalled } from './pace.ts'

type Judgement = StepJudgement & StepProgress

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
export function waitingFor(rollout: Rollout, judgement: Judgement, now: number): string | undefined {
  const { state, settings, entered } = rollout
  const { verdict, reason } = judgement
  if (state === 'paused') return 'It is paused. Its gates still watch.'
  if (verdict !== 'pass') return whyStalled(rollout, judgement, now) ?? reason
  if (rollout.steps[rollout.step]?.kind !== 'hold' && now < entered + settings.minTimeMs)
    return `The step lasts at least ${Math.ceil((entered + settings.minTimeMs - now) / 1000)} s more.`
  return (
    whyPromoteIsNeeded(rollout, judgement) ??
    (settings.advance === 'manual' ? 'The step has passed, and waits for `promote`.' : undefined)
  )
}

/** Whether the candidate answers callers in this step. */
export function answersCallers({ kind, skipped }: RolloutStep): boolean {
  return skipped === undefined && (kind === 'compare' || kind === 'ramp')
}

/** What no gate can vouch for, so that a person must take the next step. */
function whyPromoteIsNeeded(rollout: Rollout, { uncheckedWrites }: StepProgress): string | undefined {
  const { steps, step, match, pool } = rollout
  const next = firstLiveStep(rollout, step + 1)
  const first = steps.findIndex(answersCallers)
  if (uncheckedWrites.length > 0 && (next === first || step === first)) {
    const writes = `${firstFew(uncheckedWrites, 5)} can write, and no gate has compared its values with the baseline's.`
    return step === first
      ? `${writes} Check what the candidate did in this step, then \`promote\`.`
      : `${writes} The first live caller waits for \`promote\`.`
  }
  if (next !== undefined) return undefined
  if (steps.every(({ kind }) => kind !== 'ramp'))
    return 'Every step has passed. With no percentage among them, only `promote` releases it.'
  return (
    match && `Every step has passed for the matched callers. Only \`promote\` releases it to all of the pool ${pool}.`
  )
}

/** Acts on a verdict about `judged`, unless another node or a person has moved the rollout since. */
export function follow(draft: Draft, judged: Rollout, judgement: Judgement): void {
  const rollout = draft.catalog.rollouts.get(judged.id)
  if (!rollout || !isUnderWay(rollout)) return
  const end = overtaken(draft.catalog, rollout)
  const name = stepName(judged.steps[judged.step])
  const gatesAtEnd = judgement.gates.map(({ gate, verdict, reason }) => ({ gate, verdict, reason }))
  const next = firstLiveStep(rollout, rollout.step + 1)
  if (end) moveRollout(draft, rollout, end.event, end.reason)
  else if (judgement.verdict === 'fail')
    rollBackRollout(draft, { ...rollout, gatesAtEnd }, `At step ${name}: ${judgement.reason}`)
  else if (rollout.step !== judged.step) return
  else if (judgement.verdict === 'step-back') stepBack(draft, rollout, `At step ${name}: ${judgement.reason}`)
  else if (!waitingFor(rollout, judgement, draft.stamp.time))
    advance(
      draft,
      next === undefined ? { ...rollout, gatesAtEnd } : rollout,
      'advanced',
      `Step ${name}: ${judgement.reason}`,
      next,
    )
  else {
    const stall = newStall(rollout, judgement, draft.stamp.time)
    if (stall) moveRollout(draft, rollout, 'stalled', stall)
  }
}

/** Why the current step has stalled, unless that was said already. */
export function newStall(rollout: Rollout, judgement: Judgement, now: number): string | undefined {
  const isKnown = rollout.history.some(({ event, step }) => event === 'stalled' && step === rollout.step)
  return isKnown ? undefined : whyStalled(rollout, judgement, now)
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
      return advance(
        draft,
        rollout,
        'promoted',
        reason(state === 'paused' ? 'Promoted and resumed' : 'Promoted'),
        firstLiveStep(rollout, step + 1),
      )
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
