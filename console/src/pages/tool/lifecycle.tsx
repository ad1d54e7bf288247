import { useState, type ReactNode } from 'react'
import { request, useApi } from '../../api.ts'
import { Check, Confirm, Field } from '../../ui/dialog.tsx'
import { useSettled } from '../../ui/filters.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import type { Version } from './history.ts'
import { Impact } from './impact.tsx'
import { useTarget } from './target.tsx'
import { Verdicts } from './verdicts.tsx'

export const LIFECYCLE = {
  release: {
    verb: 'Release',
    done: 'released',
    says: 'Adds it to a pool, for each consumer whose constraint admits it.',
  },
  unrelease: {
    verb: 'Unrelease',
    done: 'taken out of the pool',
    says: 'Takes it out of one pool, and leaves no mark against it.',
  },
  rollback: {
    verb: 'Roll back',
    done: 'rolled back',
    says: 'Takes it out of every pool, until a person releases it again.',
  },
  deprecate: {
    verb: 'Deprecate',
    done: 'deprecated',
    says: 'It keeps working. Consumers and models are told to move on.',
  },
  undeprecate: { verb: 'Undeprecate', done: 'no longer deprecated', says: 'Lifts the deprecation.' },
  retire: { verb: 'Retire', done: 'retired', says: 'Ends it: no call runs it any more.' },
  unretire: { verb: 'Unretire', done: 'no longer retired', says: 'Lifts the retirement.' },
  accept: {
    verb: 'Accept',
    done: 'accepted as compatible',
    says: 'Declares that what could not be decided breaks no caller.',
  },
} as const

export type Lifecycle = keyof typeof LIFECYCLE

type Fields = Readonly<Partial<Record<'pool' | 'replacement' | 'sunset' | 'message', string>>>

const FOR_NAMESPACES: readonly Lifecycle[] = ['release', 'unrelease', 'rollback', 'retire', 'unretire']

interface Props {
  readonly action: Lifecycle
  readonly id: string
  /** As it was when the dialog opened. */
  readonly version: Version
  readonly onClose: () => void
}

export function LifecycleDialog({ action, id, version, onClose }: Props): ReactNode {
  const { verb, done, says } = LIFECYCLE[action]
  const route = `POST /v1/${action}` as const
  const { tools, target, choice } = useTarget(id, version.version)
  const [typed, setTyped] = useState(() => firstFields(action, version))
  const fields = useSettled(typed)
  const input = { target, ...fields, pool: fields.pool?.trim() || undefined }
  const impact = useApi(route, { ...input, dryRun: true, reason: 'A dry run.' }, { keep: true })
  const outcome = impact.isSuccess && !impact.isPlaceholderData && fields === typed ? impact.data : undefined
  const { isNew, markRead } = useReadPlan(`${target} ${input.pool}`, outcome?.plan)
  const objections = impact.data?.objections ?? []
  // The tick is for the objections that were in view, and for no others.
  const [forcedPlan, setForcedPlan] = useState<string>()
  const force = forcedPlan !== undefined && forcedPlan === impact.data?.plan
  const field = (name: keyof Fields, label: string, more?: { placeholder?: string; type?: string }): ReactNode => (
    <Field label={label} value={typed[name] ?? ''} onText={(text) => setTyped({ ...typed, [name]: text })} {...more} />
  )
  return (
    <Confirm
      title={`${verb} ${target}`}
      verb={verb}
      done={`${target} is ${done}.`}
      danger={action === 'rollback' || action === 'retire'}
      ready={Boolean(outcome?.changed) && !isNew && (force || objections.length === 0)}
      reason={action === 'accept' ? 'required' : 'optional'}
      run={(reason) => request(route, { ...input, reason, plan: outcome?.plan, ...(force && { force }) })}
      onClose={onClose}
    >
      <p className="muted">{says}</p>
      {FOR_NAMESPACES.includes(action) && choice}
      {isNew && (
        <Notice
          tone="wait"
          action={
            outcome?.changed && (
              <button type="button" onClick={markRead}>
                I have read it
              </button>
            )
          }
        >
          Something changed while this dialog was open. It now shows what would happen after that change.
        </Notice>
      )}
      {impact.data && <Verdicts outcome={impact.data} />}
      <Section title="Impact">
        <Loaded query={impact}>{(data) => <Impact id={id} tools={tools} outcome={data} />}</Loaded>
      </Section>
      {objections.length > 0 && (
        <>
          <Notice tone="bad">{objections.join('\n')}</Notice>
          <Check
            checked={force}
            onCheck={(on) => {
              setForcedPlan(on ? impact.data?.plan : undefined)
              markRead()
            }}
          >
            Go ahead in spite of this
          </Check>
        </>
      )}
      {(action === 'release' || action === 'unrelease') && field('pool', 'Pool', { placeholder: 'stable' })}
      {action === 'deprecate' && (
        <>
          <div className="row">
            {field('replacement', 'Replacement', { placeholder: 'A tool id, or id@^2' })}
            {field('sunset', 'Ends on', { type: 'date' })}
          </div>
          {field('message', 'Message to consumers')}
        </>
      )}
    </Confirm>
  )
}

function firstFields(action: Lifecycle, { pools, deprecation }: Version): Fields {
  if (action === 'unrelease') return { pool: pools[0] }
  return (action === 'deprecate' && deprecation) || {}
}

/** Whether the answer to one question has changed since the person first saw it, or last said that they had read it. */
function useReadPlan(question: string, plan: string | undefined): { isNew: boolean; markRead: () => void } {
  const [read, setRead] = useState<{ question: string; plan: string }>()
  const markRead = (): void => {
    if (plan) setRead({ question, plan })
  }
  if (read?.question !== question) markRead()
  return { isNew: plan !== undefined && read?.question === question && read.plan !== plan, markRead }
}
