import { useState, type ReactNode } from 'react'
import { request } from '../../api.ts'
import { useRights } from '../../rights.ts'
import { Check, Confirm } from '../../ui/dialog.tsx'
import { Notice } from '../../ui/loaded.tsx'
import type { RolloutDetail } from './evidence.tsx'

const CONTROLS = {
  pause: { verb: 'Pause', done: 'paused' },
  resume: { verb: 'Resume', done: 'resumed' },
  cancel: { verb: 'Cancel rollout', done: 'cancelled' },
  abort: { verb: 'Abort', done: 'rolled back' },
  promote: { verb: 'Promote', done: 'promoted' },
} as const

type Control = keyof typeof CONTROLS

export function isUnderWay({ state }: Pick<RolloutDetail, 'state'>): boolean {
  return state === 'running' || state === 'paused'
}

export function Controls({ rollout }: { rollout: RolloutDetail }): ReactNode {
  const { mayChange } = useRights()
  const [opened, setOpened] = useState<Control>()
  if (!mayChange(rollout.target)) return undefined
  const first = rollout.state === 'paused' ? 'resume' : 'pause'
  // An open dialog outlasts the rollout, so that it can say what happened to it.
  const offered: Control[] = isUnderWay(rollout) ? [first, 'cancel', 'abort', 'promote'] : []
  return (
    <>
      {offered.map((control) => (
        <button
          key={control}
          className={control === 'promote' ? 'primary' : undefined}
          onClick={() => setOpened(control)}
        >
          {CONTROLS[control].verb}…
        </button>
      ))}
      {opened && <ControlDialog control={opened} rollout={rollout} onClose={() => setOpened(undefined)} />}
    </>
  )
}

function ControlDialog(props: { control: Control; rollout: RolloutDetail; onClose: () => void }): ReactNode {
  const { control, rollout, onClose } = props
  const { id, target, gates } = rollout
  const { verb, done } = CONTROLS[control]
  const [full, setFull] = useState(false)
  const [atOpening] = useState(rollout)
  // Going forward holds only for the step that the person saw. Stopping is right at any step, and must not be refused.
  const goesForward = control === 'promote' || control === 'resume'
  const seen = goesForward ? atOpening : rollout
  const expected = goesForward && { at: seen.steps[seen.step]?.name, state: seen.state }
  const hasMoved = !isUnderWay(rollout) || seen.step !== rollout.step || seen.state !== rollout.state
  const open = gates.filter(({ verdict }) => verdict === 'wait' || verdict === 'fail').map(({ gate }) => gate)
  return (
    <Confirm
      title={`${verb} ${target}`}
      verb={verb}
      done={`The rollout of ${target} is ${done}.`}
      danger={control === 'abort'}
      ready={!hasMoved}
      run={(reason) => request(`POST /v1/rollouts/{id}/${control}`, { id, reason, ...expected, ...(full && { full }) })}
      onClose={onClose}
    >
      <p>{impactOf(control, seen, full)}</p>
      {hasMoved && (
        <Notice tone="bad">
          The rollout has moved since you opened this, and is now {rollout.state.replace('-', ' ')} at{' '}
          {rollout.steps[rollout.step]?.name}. Go back, and look at it again.
        </Notice>
      )}
      {control === 'promote' && (
        <>
          {seen.state === 'paused' && <Notice tone="wait">It is paused. Promoting it also resumes it.</Notice>}
          {open.length > 0 && <Notice tone="wait">These gates have not passed yet: {open.join(', ')}.</Notice>}
          <Check checked={full} onCheck={setFull}>
            Skip the remaining steps, and release it
          </Check>
        </>
      )}
    </Confirm>
  )
}

function impactOf(control: Control, { steps, step, percent, pool }: RolloutDetail, full: boolean): string {
  const next = full ? undefined : steps.slice(step + 1).find(({ skipped }) => !skipped)
  const back = percent > 0 ? `The ${percent}% of callers on the candidate return to the baseline at once. ` : ''
  switch (control) {
    case 'pause':
      return `It stays at ${steps[step]?.name} until it is resumed.`
    case 'resume':
      return `It goes on from ${steps[step]?.name}.`
    case 'cancel':
      return `${back}The candidate is held again, with no mark against it.`
    case 'abort':
      return `${back}The candidate is marked as rolled back, and stays out of the pool ${pool} until a person releases it.`
    case 'promote':
      if (!next) return `The candidate is released to the pool ${pool}, for every consumer whose constraint admits it.`
      return next.percent
        ? `The candidate goes from ${percent}% of callers to ${next.percent}%.`
        : `It moves on to ${next.name}.`
  }
}
