import { useState, type ReactNode } from 'react'
import { groupBy } from '../../../src/base/group-by.ts'
import { isJsonObject } from '../../../src/base/json.ts'
import { CHANGE_TYPES } from '../../../src/registry/changes.ts'
import type { Rollout } from '../../../src/registry/model.ts'
import { useApi, type ApiInput, type ItemOf } from '../api.ts'
import { count } from '../format.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { ChoiceFilter, FilterBar, SINCE, TextFilter } from '../ui/filters.tsx'
import { Empty, Loaded } from '../ui/loaded.tsx'
import { Facts, Page } from '../ui/page.tsx'
import { Pager, Table } from '../ui/table.tsx'
import { ConsumerLink, Json, Time, ToolLink } from '../ui/values.tsx'

type Revision = ItemOf<'GET /v1/audit'>
type Change = Revision['changes'][number]

/** One revision may hold thousands of changes. */
const PAGE_SIZE = 20

export function Audit(): ReactNode {
  const { name, actor, type, since } = useFilters().values
  return (
    <Page title="Audit" lead="Who changed what, when and why. The registry’s state is the sum of these revisions.">
      <FilterBar clears>
        <TextFilter
          wide
          name="name"
          label="About"
          placeholder="A tool, consumer, policy, source or rollout; or orders.*"
        />
        <TextFilter name="actor" label="Actor" placeholder="or sync:*" />
        <ChoiceFilter name="type" label="Change" options={CHANGE_TYPES} />
        <ChoiceFilter name="since" label="Time" options={SINCE} />
      </FilterBar>
      <Revisions filter={{ name, actor, type, since } as ApiInput<'GET /v1/audit'>} />
    </Page>
  )
}

export function Revisions({ filter }: { filter: ApiInput<'GET /v1/audit'> }): ReactNode {
  const { cursor } = useFilters().values
  const [opened, setOpened] = useState<Revision>()
  const revisions = useApi('GET /v1/audit', { ...filter, cursor, limit: PAGE_SIZE }, { keep: true })
  return (
    <Loaded query={revisions} rows={12}>
      {(page) => (
        <>
          <Table
            linked
            rows={page.items}
            keyOf={({ revision }) => revision}
            empty={<Empty title="No change fits.">Filters match whole names; a name may end in *.</Empty>}
            columns={[
              {
                title: 'Revision',
                cell: (each) => (
                  <button
                    className="plain muted"
                    aria-label={`Revision ${each.revision}`}
                    onClick={() => setOpened(each)}
                  >
                    {each.revision}
                  </button>
                ),
              },
              { title: 'Time', cell: ({ time }) => <Time exact at={time} /> },
              { title: 'Actor', cell: ({ actor }) => <code>{actor}</code> },
              { title: 'Changes', kind: 'wide', cell: changesOf },
              {
                title: 'Reason',
                kind: 'prose',
                cell: ({ reason, changes }) => reason ?? changes.map(lastEventOf).find(Boolean)?.reason,
              },
            ]}
          />
          <Pager {...page} />
          {opened && (
            <Dialog title={`Revision ${opened.revision}`} onClose={() => setOpened(undefined)}>
              <Facts of={{ Time: opened.time, Actor: <code>{opened.actor}</code>, Reason: opened.reason }} />
              <Json value={opened.changes} />
              {opened.more && <p className="muted">And {count(opened.more)} more. Filter by name to see them.</p>}
            </Dialog>
          )}
        </>
      )}
    </Loaded>
  )
}

/** One line for each kind of change. */
function changesOf({ changes, more }: Revision): ReactNode {
  return (
    <ul>
      {[...groupBy(changes, ({ action, pool }) => `${action} ${String(pool)}`)].map(
        ([kind, [first, ...rest]]) =>
          first && (
            <li key={kind}>
              <span className="verb">{first.action.replaceAll('-', ' ')}</span> {subjectOf(first)}
              {first.detail && <span className="muted"> {first.detail}</span>}
              {rest.length > 0 && <span className="muted"> and {count(rest.length)} more</span>}
            </li>
          ),
      )}
      {more && <li className="muted">and {count(more)} further changes</li>}
    </ul>
  )
}

/** A change to a rollout holds all of it; the end of its history says what happened. */
function lastEventOf({ rollout }: Change): Rollout['history'][number] | undefined {
  return (rollout as Rollout | undefined)?.history.at(-1)
}

function subjectOf({ type, tool, version, name, rollout }: Change): ReactNode {
  if (typeof tool === 'string')
    return <ToolLink id={tool} version={typeof version === 'string' ? version : undefined} />
  if (isJsonObject(rollout)) {
    return (
      <Link className="name" href={hrefOf('rollouts', String(rollout.id))}>
        {String(rollout.target)}
      </Link>
    )
  }
  if (typeof name !== 'string') return undefined
  return type.startsWith('consumer-') ? <ConsumerLink name={name} /> : <code>{name}</code>
}
