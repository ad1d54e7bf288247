import { useState, type ReactNode } from 'react'
import { request, useApi, type ApiOutput } from '../../api.ts'
import { count, plural } from '../../format.ts'
import { Check, Confirm, Field } from '../../ui/dialog.tsx'
import { useSettled } from '../../ui/filters.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { toneOf } from '../../ui/state.tsx'
import { Table } from '../../ui/table.tsx'
import { Move } from '../../ui/values.tsx'
import { sentenceOf } from './changes.tsx'
import { baselineOf, type ToolHistory } from './history.ts'

export const LIFECYCLE = {
  release: {
    verb: 'Release',
    done: 'released',
    says: 'Adds it to a pool, for each consumer whose constraint admits it.',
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

interface Props {
  readonly action: Lifecycle
  readonly tool: ToolHistory
  readonly version: string
  readonly onClose: () => void
}

export function LifecycleDialog({ action, tool, version, onClose }: Props): ReactNode {
  const { verb, done, says } = LIFECYCLE[action]
  const route = `POST /v1/${action}` as const
  const target = `${tool.id}@${version}`
  const [fields, setFields] = useState<Record<string, string | undefined>>({})
  const [force, setForce] = useState(false)
  const pool = useSettled(fields.pool ?? '')
  const impact = useApi(route, { target, dryRun: true, reason: 'A dry run.', ...(pool && { pool }) }, { keep: true })
  const isKnown = impact.isSuccess && !impact.isFetching && pool === (fields.pool ?? '')
  const objections = impact.data?.objections ?? []
  const field = (name: string, label: string, more?: { placeholder?: string; type?: string }): ReactNode => (
    <Field
      label={label}
      value={fields[name] ?? ''}
      onText={(text) => setFields({ ...fields, [name]: text || undefined })}
      {...more}
    />
  )
  return (
    <Confirm
      title={`${verb} ${target}`}
      verb={verb}
      done={`${target} is ${done}.`}
      danger={action === 'rollback' || action === 'retire'}
      ready={isKnown && impact.data.changed && (force || objections.length === 0)}
      reason={action === 'accept' ? 'required' : 'optional'}
      run={(reason) => request(route, { target, reason, ...fields, ...(force && { force }) })}
      onClose={onClose}
    >
      <p className="muted">{says}</p>
      {action === 'release' && <Verdict tool={tool} to={version} />}
      <Section title="Impact">
        <Loaded query={impact}>
          {(outcome) => <Impact id={tool.id} told={action === 'deprecate' ? version : undefined} outcome={outcome} />}
        </Loaded>
      </Section>
      {objections.length > 0 && (
        <>
          <Notice tone="bad">{objections.join('\n')}</Notice>
          <Check checked={force} onCheck={setForce}>
            Go ahead in spite of this
          </Check>
        </>
      )}
      {action === 'release' && field('pool', 'Pool', { placeholder: 'stable' })}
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

function Verdict({ tool, to }: { tool: ToolHistory; to: string }): ReactNode {
  const from = baselineOf(tool, to)
  const { data } = useApi('GET /v1/tools/{id}/diff', from ? { id: tool.id, from, to } : undefined)
  return data && from && <Notice tone={toneOf(data.verdict)}>{sentenceOf(data, from, to)}</Notice>
}

interface ImpactProps {
  readonly id: string
  /** The version whose consumers get a notice, and no other version. */
  readonly told?: string
  readonly outcome: ApiOutput<'POST /v1/release'>
}

/** Those who move first, then those who stay, each with its traffic. */
function Impact({ id, told, outcome: { moves, notes, changed } }: ImpactProps): ReactNode {
  const granted = useApi('GET /v1/tools/{id}/consumers', { id, limit: 1000 }).data?.items ?? []
  const usage = useApi('GET /v1/usage', { tool: id, by: 'consumer', since: '7d' }).data?.items
  const staying = granted.filter(
    (each) => !moves.some((move) => move.consumer === each.consumer && move.pool === each.pool),
  )
  const rows = [
    ...moves.map((move) => ({ ...move, effect: <Move {...move} /> })),
    ...staying.map((each) => ({
      ...each,
      effect: <span className="muted">{`stays on ${each.version ?? 'no version'} (${each.constraint})`}</span>,
    })),
  ]
  const affected = told ? granted.filter(({ version }) => version === told) : moves
  const many = new Set(affected.map(({ consumer }) => consumer)).size
  return (
    <>
      <p>
        {!changed && 'This is so already. '}
        {many === 0 ? 'No consumer' : plural(many, 'consumer')} would {told ? 'be told' : 'get another version'}.
      </p>
      <Table
        rows={rows}
        keyOf={({ consumer, pool }) => `${consumer} ${pool}`}
        columns={[
          { title: 'Consumer', cell: ({ consumer }) => <code>{consumer}</code> },
          { title: 'Pool', cell: ({ pool }) => pool },
          { title: 'Version', kind: 'fill', cell: ({ effect }) => effect },
          {
            title: 'Calls in 7 days',
            kind: 'number',
            cell: ({ consumer }) => usage && count(usage.find((sum) => sum.consumer === consumer)?.calls ?? 0),
          },
        ]}
      />
      {notes.length > 0 && <Notice tone="wait">{notes.join('\n')}</Notice>}
    </>
  )
}
