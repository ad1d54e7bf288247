import { useState, type ReactNode } from 'react'
import { request, useApi, type ItemOf } from '../api.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { Confirm } from '../ui/dialog.tsx'
import { Empty, Loaded, Notice } from '../ui/loaded.tsx'
import { Facts, Page, Section } from '../ui/page.tsx'
import { Effect, State } from '../ui/state.tsx'
import { PAGE_SIZE, Pager, Table } from '../ui/table.tsx'
import { ConsumerLink, Time, ToolLink } from '../ui/values.tsx'

type Request = ItemOf<'GET /v1/approvals'>

const EVERY_MS = 3000
const TONES = { waiting: 'wait', approved: 'good', running: 'live', rejected: 'bad' } as const

/** How many calls wait for whoever is signed in. */
export function useWaitingCount(): number | undefined {
  return useApi('GET /v1/approvals', { limit: 1 }, { every: EVERY_MS }).data?.total
}

export function Approvals(): ReactNode {
  const { cursor } = useFilters().values
  return (
    <Page title="Approvals" lead="Calls that wait for a person. Nothing runs until it is approved.">
      <Loaded query={useApi('GET /v1/approvals', { limit: PAGE_SIZE, cursor }, { every: EVERY_MS })}>
        {(page) => (
          <>
            <Table
              linked
              rows={page.items}
              keyOf={({ id }) => id}
              empty={
                <Empty title="No call waits for you.">
                  A policy with <code>approve</code> makes a call wait here.
                </Empty>
              }
              columns={[
                {
                  title: 'Tool',
                  cell: ({ id, tool }) => (
                    <Link className="name" href={hrefOf('approvals', id)}>
                      {tool}
                    </Link>
                  ),
                },
                { title: 'Effect', cell: ({ effect }) => <Effect is={effect} /> },
                { title: 'Consumer', cell: ({ consumer }) => consumer },
                { title: 'For', kind: 'id', cell: ({ subject }) => subject },
                { title: 'Arguments', kind: 'fill', cell: (each) => <code>{each.arguments}</code> },
                { title: 'Waits for', cell: ({ by }) => by },
                { title: 'Asked', cell: ({ createdAt }) => <Time at={createdAt} /> },
              ]}
            />
            <Pager {...page} />
          </>
        )}
      </Loaded>
    </Page>
  )
}

export function Approval({ name: id }: { name: string }): ReactNode {
  const query = useApi('GET /v1/approvals/{id}', { id }, { every: EVERY_MS })
  // An approved request is gone once its call has run, which is no fault to show.
  const isOver = query.error !== null && query.data !== undefined && query.data.state !== 'waiting'
  const shown = query.data
  return (
    <Page
      title={id}
      parent={['Approvals', 'approvals']}
      state={shown && <State is={shown.state} tone={TONES[shown.state]} />}
      actions={shown && <Decisions key={id} of={shown} isCurrent={!query.error} />}
    >
      {isOver ? <Details of={query.data} /> : <Loaded query={query}>{(each) => <Details of={each} />}</Loaded>}
    </Page>
  )
}

function Details({ of }: { of: Request }): ReactNode {
  return (
    <>
      <Facts
        of={{
          Tool: <ToolLink id={of.tool} version={of.version} />,
          Effect: <Effect is={of.effect} />,
          Consumer: of.consumer && <ConsumerLink name={of.consumer} />,
          For: of.subject,
          Why: of.message,
          'Waits for': of.state === 'waiting' && (of.by === 'user' ? 'the user' : 'an operator other than the user'),
          Asked: <Time at={of.createdAt} />,
          Expires: new Date(of.expiresAt).toLocaleString(),
          'Decided by': of.decidedBy,
          Reason: of.reason,
        }}
      />
      {of.arguments !== undefined && (
        <Section title="Arguments">
          {/* Never cut short: what a person approves is all that is sent. */}
          <pre tabIndex={0}>{of.arguments}</pre>
        </Section>
      )}
    </>
  )
}

/** An open dialog outlasts an outage and a colleague's decision, so that it keeps its reason and can say what happened. */
function Decisions({ of, isCurrent }: { of: Request; isCurrent: boolean }): ReactNode {
  const { id, tool, may, state, decidedBy } = of
  const isOffered = isCurrent && state === 'waiting'
  const [verb, setVerb] = useState<'approve' | 'reject'>()
  const isApproving = verb === 'approve'
  return (
    <>
      {isOffered && may !== 'read' && <button onClick={() => setVerb('reject')}>Reject…</button>}
      {isOffered && may === 'approve' && (
        <button className="primary" onClick={() => setVerb('approve')}>
          Approve…
        </button>
      )}
      {verb && (
        <Confirm
          title={`${isApproving ? 'Approve' : 'Reject'} this call of ${tool}`}
          verb={isApproving ? 'Approve' : 'Reject'}
          done={`The call is ${isApproving ? 'approved' : 'rejected'}.`}
          danger={!isApproving}
          ready={state === 'waiting'}
          run={(reason) => request(`POST /v1/approvals/{id}/${verb}`, { id, reason })}
          onClose={() => setVerb(undefined)}
        >
          <p>
            {isApproving
              ? 'It runs once, with exactly these arguments, when its caller makes it again.'
              : 'Nothing runs, and its caller is told your reason.'}
          </p>
          {state !== 'waiting' && (
            <Notice tone="bad">
              {decidedBy ?? 'Someone'} has {state === 'rejected' ? 'rejected' : 'approved'} this call since you opened
              this.
            </Notice>
          )}
        </Confirm>
      )}
    </>
  )
}
