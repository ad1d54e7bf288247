import type { ReactNode } from 'react'
import { useApi, type ApiInput, type ItemOf } from '../api.ts'
import { plural } from '../format.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../ui/filters.tsx'
import { Empty, Loaded } from '../ui/loaded.tsx'
import { Page } from '../ui/page.tsx'
import { Effect, State } from '../ui/state.tsx'
import { PAGE_SIZE, Pager, Table } from '../ui/table.tsx'
import { ToolLink } from '../ui/values.tsx'

type Standing = NonNullable<ApiInput<'GET /v1/tools'>['standing']>

const STANDINGS: Record<Standing, string> = {
  released: 'released',
  deprecated: 'deprecated',
  candidate: 'in a rollout',
  held: 'held',
  bridged: 'bridged',
  'partly-served': 'partly served',
  drifted: 'drifted',
  absent: 'absent',
  'rolled-back': 'rolled back',
  retired: 'retired',
  blocked: 'blocked',
}

export function Catalog(): ReactNode {
  const { q = '', standing, cursor } = useFilters().values
  const search = q.includes('*') ? { pattern: q.trim() } : { query: q || undefined }
  const input = { ...search, standing: standing as Standing | undefined, cursor, limit: PAGE_SIZE }
  const tools = useApi('GET /v1/tools', input, { keep: true })
  const found = tools.isPlaceholderData ? 'Searching…' : tools.data && plural(tools.data.total, 'tool')
  const empty =
    q || standing ? (
      <Empty title="No tool fits.">Try part of an id, a pattern such as orders.*, or what the tool does.</Empty>
    ) : (
      <Empty title="The catalog is empty.">
        Add a source to <code>toolcrib.yaml</code>, or run <code>toolcrib publish FILE</code>.
      </Empty>
    )
  return (
    <Page title="Catalog" state={<span className="muted">{found}</span>}>
      <FilterBar clears>
        <TextFilter wide name="q" label="Search" placeholder="Part of an id, orders.*, or “where is my parcel”" />
        <ChoiceFilter name="standing" label="Standing" options={STANDINGS} />
      </FilterBar>
      <Loaded query={tools} rows={12}>
        {(page) => (
          <>
            <Table
              linked
              rows={page.items}
              keyOf={({ id }) => id}
              empty={empty}
              columns={[
                { title: 'Tool', kind: 'id', cell: ({ id }) => <ToolLink id={id} /> },
                { title: 'Version', cell: ({ version }) => <code>{version}</code> },
                { title: 'Standing', cell: (tool) => <State is={tool.standing} /> },
                {
                  title: 'Waiting',
                  cell: waitingOf,
                },
                { title: 'Effect', cell: ({ effect }) => <Effect is={effect} /> },
                {
                  title: 'Description',
                  kind: 'fill',
                  cell: (tool) => <span className="muted">{tool.description}</span>,
                },
              ]}
            />
            <Pager {...page} />
          </>
        )}
      </Loaded>
    </Page>
  )
}

function waitingOf({ id, allWaiting }: ItemOf<'GET /v1/tools'>): ReactNode {
  if (allWaiting.length === 0) return undefined
  return allWaiting.map(({ version, standing }) => (
    <div key={version}>
      <Link className="name" href={hrefOf('tools', id, { version, tab: 'changes' })}>
        <State is={standing}>{version}</State>
      </Link>
    </div>
  ))
}
