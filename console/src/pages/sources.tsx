import type { ReactNode } from 'react'
import { request, useApi, useChange, type ItemOf } from '../api.ts'
import { count } from '../format.ts'
import { announcement } from '../messages.ts'
import { useRights } from '../rights.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../ui/filters.tsx'
import { Empty, Loaded, Notice, Problem } from '../ui/loaded.tsx'
import { Page } from '../ui/page.tsx'
import { State, toneOf } from '../ui/state.tsx'
import { Table } from '../ui/table.tsx'
import { Time } from '../ui/values.tsx'

type Source = ItemOf<'GET /v1/sources'>

const STATES: readonly Source['state'][] = ['up', 'down', 'needs-login', 'starting', 'idle', 'not-configured']

export function Sources(): ReactNode {
  const { q = '', state } = useFilters().values
  const { isAdmin } = useRights()
  const sync = useChange(async (name: string) => {
    const source = await request('POST /v1/sources/{name}/sync', { name })
    announcement.set(source.detail ? `${name} is ${source.state}.` : `${name} is synced.`)
  })
  const fits = (source: Source): boolean =>
    `${source.name} ${source.namespace}`.toLowerCase().includes(q.trim().toLowerCase()) &&
    (!state || source.state === state)
  const actions = ({ name, listsTools }: Source): ReactNode => (
    <span className="links">
      {isAdmin && listsTools && (
        <button
          className="plain"
          disabled={sync.isPending}
          aria-label={`Sync ${name}`}
          onClick={() => sync.mutate(name)}
        >
          Sync
        </button>
      )}
      <Link href={hrefOf('calls', undefined, { source: name })}>Calls</Link>
    </span>
  )
  return (
    <Page title="Sources" lead="Where tools run, and their health as this node sees it.">
      <RefusedConfig />
      <FilterBar clears>
        <TextFilter wide name="q" label="Search" placeholder="A name or a namespace" />
        <ChoiceFilter name="state" label="State" options={STATES} />
      </FilterBar>
      {sync.error && <Problem error={sync.error} />}
      <Loaded query={useApi('GET /v1/status', {})}>
        {({ sources }) => (
          <Table
            rows={sources
              .filter(fits)
              .sort((a, b) => Number(isUnwell(b)) - Number(isUnwell(a)) || a.name.localeCompare(b.name))}
            keyOf={({ name }) => name}
            empty={
              <Empty title={sources.length > 0 ? 'No source fits.' : 'There is no source yet.'}>
                A source is an MCP server, an OpenAPI document or an HTTP service, named in <code>toolcrib.yaml</code>.
              </Empty>
            }
            columns={[
              { title: 'Source', cell: ({ name }) => <code>{name}</code> },
              { title: 'State', cell: (source) => <State is={source.state} /> },
              { title: 'Kind', cell: ({ kind }) => kind },
              {
                title: 'Namespace',
                cell: ({ namespace }) => (
                  <Link className="name" href={hrefOf('tools', undefined, { q: `${namespace}.*` })}>
                    {namespace}
                  </Link>
                ),
              },
              { title: 'Version', cell: ({ version }) => version && <code>{version}</code> },
              { title: 'Tools', kind: 'number', cell: ({ tools }) => count(tools) },
              { title: 'Release', cell: ({ release }) => release },
              { title: 'Owner', cell: ({ owner }) => owner },
              { title: 'Synced', cell: ({ syncedAt }) => syncedAt && <Time at={syncedAt} /> },
              { title: 'Problems', kind: 'prose', cell: problemsOf },
              { title: 'Actions', kind: 'number', cell: actions },
            ]}
          />
        )}
      </Loaded>
    </Page>
  )
}

export function RefusedConfig(): ReactNode {
  const error = useApi('GET /v1/status', {}).data?.config.error
  return error && <Notice tone="bad">The config file was not taken, so the last good one still holds: {error}</Notice>
}

export function isUnwell({ state, problems }: Source): boolean {
  return problems.length > 0 || ['bad', 'wait'].includes(toneOf(state))
}

function problemsOf({ detail, problems }: Source): ReactNode {
  if (!detail && problems.length === 0) return undefined
  return (
    <div className="description">
      {detail}
      {problems.map(({ name, kind, message }, index) => (
        <p key={index}>
          <code>{name}</code> ({kind}): {message}
        </p>
      ))}
    </div>
  )
}
