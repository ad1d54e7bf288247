import type { ReactNode } from 'react'
import { useApi, type ItemOf } from '../../api.ts'
import { hrefOf, Link, useFilters } from '../../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../../ui/filters.tsx'
import { Empty, Loaded } from '../../ui/loaded.tsx'
import { Page } from '../../ui/page.tsx'
import { State, toneOf } from '../../ui/state.tsx'
import { PAGE_SIZE, Pager, Table } from '../../ui/table.tsx'
import { Time } from '../../ui/values.tsx'

type Summary = ItemOf<'GET /v1/rollouts'>

const STATES: readonly Summary['state'][] = ['running', 'paused', 'released', 'rolled-back', 'cancelled']

export function Rollouts(): ReactNode {
  const { tool, state, cursor } = useFilters().values
  const input = { tool, state: state as Summary['state'] | undefined, cursor, limit: PAGE_SIZE }
  return (
    <Page title="Rollouts" lead="A new version earns its traffic step by step, and is rolled back if it does worse.">
      <FilterBar clears>
        <TextFilter wide name="tool" label="Tool" placeholder="An id, or orders.*" />
        <ChoiceFilter name="state" label="State" options={STATES} />
      </FilterBar>
      <Loaded query={useApi('GET /v1/rollouts', input, { keep: true })} rows={6}>
        {(page) => (
          <>
            <Table
              linked
              rows={page.items}
              keyOf={({ id }) => id}
              empty={
                <Empty title={tool || state ? 'No rollout fits.' : 'Nothing has been rolled out yet.'}>
                  Open a <Link href={hrefOf('tools', undefined, { standing: 'held' })}>held version</Link> and choose
                  Roll out, or run <code>toolcrib rollout start ID@VERSION</code>.
                </Empty>
              }
              columns={[
                {
                  title: 'Candidate',
                  kind: 'id',
                  cell: ({ id, target }) => (
                    <Link className="name" href={hrefOf('rollouts', id)}>
                      {target}
                    </Link>
                  ),
                },
                { title: 'State', cell: (rollout) => <State is={rollout.state} /> },
                { title: 'Step', cell: progressOf },
                { title: 'Latest', kind: 'fill', cell: ({ reason }) => <span className="muted">{reason}</span> },
                { title: 'Started by', cell: ({ startedBy }) => <code>{startedBy}</code> },
                { title: 'Changed', kind: 'number', cell: ({ updatedAt }) => <Time at={updatedAt} /> },
              ]}
            />
            <Pager {...page} />
          </>
        )}
      </Loaded>
    </Page>
  )
}

function progressOf({ steps, step }: Summary): ReactNode {
  return (
    <>
      <span className="pips" aria-hidden>
        {steps.map(({ status }, index) => (
          <span key={index} className={toneOf(status)} />
        ))}
      </span>
      {steps[step]?.name}
    </>
  )
}
