import type { ReactNode } from 'react'
import { useApi } from '../../api.ts'
import { count, percent } from '../../format.ts'
import { useFilters } from '../../router.tsx'
import { Empty, Loaded } from '../../ui/loaded.tsx'
import { Page } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { PAGE_SIZE, Pager, Table } from '../../ui/table.tsx'
import { ConsumerLink, Names, Time } from '../../ui/values.tsx'

export function Consumers(): ReactNode {
  const { cursor } = useFilters().values
  const consumers = useApi('GET /v1/consumers', { cursor, limit: PAGE_SIZE }, { keep: true })
  const sums = useApi('GET /v1/usage', { by: 'consumer', since: '24h', limit: 10_000 }).data?.items ?? []
  const usage = new Map(sums.map((sum) => [sum.consumer, sum]))
  return (
    <Page title="Consumers" lead="Each agent has a contract: which tools it may use, and in which versions.">
      <Loaded query={consumers} rows={6}>
        {(page) => (
          <>
            <Table
              linked
              rows={page.items.map((consumer) => ({ ...consumer, sum: usage.get(consumer.name) }))}
              keyOf={({ name }) => name}
              empty={
                <Empty title="There is no consumer yet.">
                  Add one under <code>consumers</code> in <code>toolcrib.yaml</code>.
                </Empty>
              }
              columns={[
                { title: 'Consumer', cell: ({ name }) => <ConsumerLink name={name} /> },
                { title: 'State', cell: ({ revoked }) => <State is={revoked ? 'revoked' : 'active'} /> },
                {
                  title: 'Contract',
                  kind: 'fill',
                  cell: ({ spec: { tools = {} } }) => (
                    <span className="muted">
                      <Names of={Object.entries(tools).map((grant) => grant.join(' '))} />
                    </span>
                  ),
                },
                { title: 'Pool', cell: ({ spec }) => spec.pool ?? 'stable' },
                {
                  title: 'Sees',
                  cell: ({ spec }) =>
                    ({ all: 'all tools', search: 'by search', code: 'by scripts' })[spec.expose ?? 'all'],
                },
                { title: 'Calls in 24h', kind: 'number', cell: ({ sum }) => sum && count(sum.calls) },
                { title: 'Failed', kind: 'number', cell: ({ sum }) => sum && percent(sum.failed / sum.calls) },
                { title: 'Last call', kind: 'number', cell: ({ sum }) => sum && <Time at={sum.lastUsed} /> },
              ]}
            />
            <Pager {...page} />
          </>
        )}
      </Loaded>
    </Page>
  )
}
