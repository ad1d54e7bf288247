import type { ReactNode } from 'react'
import { groupBy } from '../../../../src/base/group-by.ts'
import { useApi, type ApiOutput } from '../../api.ts'
import { count, plural } from '../../format.ts'
import { Notice } from '../../ui/loaded.tsx'
import { Table } from '../../ui/table.tsx'
import { Move } from '../../ui/values.tsx'

interface Props {
  readonly id: string
  /** `id`, or its whole namespace. */
  readonly tools: string
  readonly outcome: ApiOutput<'POST /v1/release'>
}

/** Those who move first, then those who stay, each with its traffic. */
export function Impact({ id, tools, outcome: { versions, moves, told, notes, changed } }: Props): ReactNode {
  const granted = useApi('GET /v1/tools/{id}/consumers', { id, limit: 1000 }).data?.items ?? []
  const usage = useApi('GET /v1/usage', { tool: tools, by: 'consumer', since: '7d' }).data?.items
  const affected = told ?? moves
  const staying = granted.filter(
    (each) => !affected.some(({ consumer, pool }) => consumer === each.consumer && pool === each.pool),
  )
  const alike = groupBy(moves, ({ consumer, pool, from, to }) => `${consumer} ${pool} ${from} ${to}`)
  const rows = [
    ...[...alike.values()].flatMap(([move, ...others]) => {
      const many = versions.length > 1 && <span className="muted"> for {plural(others.length + 1, 'tool')}</span>
      const effect = (
        <>
          <Move {...move} />
          {many}
        </>
      )
      return move ? [{ ...move, effect }] : []
    }),
    ...(told ?? []).map((each) => ({ ...each, effect: 'gets it, and is told' })),
    ...staying.map((each) => ({
      ...each,
      effect: <span className="muted">{`stays on ${each.version ?? 'no version'} (${each.constraint})`}</span>,
    })),
  ]
  const many = new Set(affected.map(({ consumer }) => consumer)).size
  return (
    <>
      <p>
        {!changed && 'This is so already. '}
        {many === 0 ? 'No consumer' : plural(many, 'consumer')} would {told ? 'be told' : 'get another version'}.
      </p>
      <Table
        rows={rows}
        keyOf={(_, index) => index}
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
