import type { ReactNode } from 'react'
import { useApi } from '../../api.ts'
import { useFilters } from '../../router.tsx'
import { Empty, Loaded } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { PAGE_SIZE, Pager, Table } from '../../ui/table.tsx'
import { ConsumerLink } from '../../ui/values.tsx'
import { REACH_COLUMNS } from '../reach.tsx'
import { Busiest, Traffic } from '../traffic.tsx'
import { LatestErrors } from './errors.tsx'
import type { ToolHistory } from './history.ts'

export function Use({ tool: { id, versions } }: { tool: ToolHistory }): ReactNode {
  const { cursor } = useFilters().values
  const consumers = useApi('GET /v1/tools/{id}/consumers', { id, cursor, limit: PAGE_SIZE }, { keep: true })
  return (
    <div className="stack loose">
      <Section title="Who gets which version">
        <Loaded query={consumers}>
          {(page) => (
            <>
              <Table
                linked
                rows={page.items}
                keyOf={({ consumer, pool }) => `${consumer} ${pool}`}
                empty={<Empty title="No consumer is granted this tool." />}
                columns={[
                  { title: 'Consumer', cell: ({ consumer }) => <ConsumerLink name={consumer} tool={id} /> },
                  ...REACH_COLUMNS,
                ]}
              />
              <Pager {...page} />
            </>
          )}
        </Loaded>
      </Section>
      <Traffic of={{ tool: id }} candidate={versions.find(({ standing }) => standing === 'candidate')?.version} />
      <LatestErrors id={id} />
      <Busiest
        title="By version and consumer"
        of={{ tool: id }}
        by="version,consumer"
        limit={20}
        columns={[
          { title: 'Version', cell: ({ version }) => version && <code>{version}</code> },
          { title: 'Consumer', cell: ({ consumer }) => consumer && <ConsumerLink name={consumer} tool={id} /> },
        ]}
      />
    </div>
  )
}
