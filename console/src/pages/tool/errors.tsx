import type { ReactNode } from 'react'
import { useApi } from '../../api.ts'
import { count } from '../../format.ts'
import { useRights } from '../../rights.ts'
import { Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { Table } from '../../ui/table.tsx'
import { Time } from '../../ui/values.tsx'

const REFRESH_MS = 10_000

/** What a version said when it failed. Only those who may change its namespace may read that. */
export function LatestErrors({ id, version, code }: { id: string; version?: string; code?: string }): ReactNode {
  const mayRead = useRights().mayChange(id)
  const { data } = useApi('GET /v1/tools/{id}/errors', mayRead ? { id, version } : undefined, { every: REFRESH_MS })
  const errors = data?.items.filter((error) => error.code === (code ?? error.code)) ?? []
  if (errors.length === 0) return undefined
  return (
    <Section title="Latest errors" aside={`of ${version ?? 'all versions'}, in the last day`}>
      <Table
        rows={errors}
        keyOf={(_, index) => index}
        columns={[
          ...(version
            ? []
            : [{ title: 'Version', cell: (error: { version: string }) => <code>{error.version}</code> }]),
          { title: 'Result', cell: (error) => <State is="failed">{error.code}</State> },
          { title: 'Text', kind: 'prose', cell: ({ text }) => text },
          { title: 'Calls', kind: 'number', cell: ({ calls }) => count(calls) },
          { title: 'Last', kind: 'number', cell: ({ lastSeen }) => <Time at={lastSeen} /> },
        ]}
      />
    </Section>
  )
}
