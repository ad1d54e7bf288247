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

export function Controls({ rollout }: { rollout: RolloutDetail }): ReactNode {
  const { mayChange } = useRights()
  const [opened, setOpened] = useState<Control>()
  if (!mayChange(rollout.target)) return undefined
  const offered: Control[] = [rollout.state === 'paused' ? 'resume' : 'pause', 'cancel', 'abort', 'promote']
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
  const open = gates.filter(({ verdict }) => verdict === 'wait' || verdict === 'fail').map(({ gate }) => gate)
  return (
    <Confirm
      title={`${verb} ${target}`}
      verb={verb}
      done={`The rollout of ${target} is ${done}.`}
      danger={control === 'abort'}
      run={(reason) => request(`POST /v1/rollouts/{id}/${control}`, { id, reason, ...(full && { full }) })}
      onClose={onClose}
    >
      <p>{impactOf(control, rollout, full)}</p>
      {control === 'promote' && (
        <>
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
      return `${back}The candidate is marked as rolled back, and stays out until a person releases it.`
    case 'promote':
      if (!next) return `The candidate is released to the pool ${pool}, for every consumer whose constraint admits it.`
      return next.percent
        ? `The candidate goes from ${percent}% of callers to ${next.percent}%.`
        : `It moves on to ${next.name}.`
  }
}
