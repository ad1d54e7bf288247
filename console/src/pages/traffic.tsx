import type { ReactNode } from 'react'
import { toMilliseconds } from '../../../src/base/duration.ts'
import { useApi, type ApiOutput, type ItemOf } from '../api.ts'
import { amount, count, duration, percent, plural, roughly } from '../format.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { Chart, type Series } from '../ui/chart.tsx'
import { Empty, Loaded } from '../ui/loaded.tsx'
import { Figures, Section, Tabs } from '../ui/page.tsx'
import { Table, type Column } from '../ui/table.tsx'
import { Meter } from '../ui/values.tsx'

type Usage = ApiOutput<'GET /v1/usage'>
type Sum = ItemOf<'GET /v1/usage'>
type Subject = { readonly tool?: string; readonly consumer?: string }

const REFRESH_MS = 10_000
const BUCKETS = new Map(Object.entries({ '1h': '1m', '24h': '1h', '7d': '6h', '30d': '1d' }))
const VERSION_LINES = [{ colour: 'ink' }, { colour: 'faint' }, { colour: 'muted', dash: [5, 4] }]

function useRange(): { since: string; bucket: string } {
  const { range = '' } = useFilters().values
  const bucket = BUCKETS.get(range)
  return bucket ? { since: range, bucket } : { since: '1h', bucket: '1m' }
}

/** Calls over time: with their failures, or for a tool by version. */
export function Traffic({ of = {}, candidate }: { of?: Subject; candidate?: string }): ReactNode {
  const range = useRange()
  const by = of.tool ? 'version' : undefined
  const usage = useApi('GET /v1/usage', { ...of, ...range, by }, { every: REFRESH_MS })
  const labels = Object.fromEntries([...BUCKETS.keys()].map((since) => [since, since]))
  const width = toMilliseconds(range.bucket)
  const last = Math.floor(usage.dataUpdatedAt / width)
  const length = toMilliseconds(range.since) / width + 1
  const times = Array.from({ length }, (_, index) => (last - length + 1 + index) * width)

  function chartOf({ items }: Usage): ReactNode {
    const along = (sums: readonly Sum[], field: 'calls' | 'failed'): number[] => {
      const byTime = new Map(sums.map((sum) => [Date.parse(sum.time ?? ''), sum[field]]))
      return times.map((time) => byTime.get(time) ?? 0)
    }
    const versions = [...new Set(items.toSorted((a, b) => b.calls - a.calls).map(({ version }) => version))]
    const series: Series[] = by
      ? versions.map((version, index) => ({
          label: version || 'no version',
          ...(version === candidate ? { colour: 'live' } : (VERSION_LINES[index] ?? { colour: 'edge' })),
          values: along(
            items.filter((sum) => sum.version === version),
            'calls',
          ),
        }))
      : [
          { label: 'calls', colour: 'edge', values: along(items, 'calls') },
          { label: 'failed', colour: 'bad', values: along(items, 'failed') },
        ]
    return <Chart label={`Calls per ${range.bucket}`} times={times} series={series} format={roughly} bars={!by} />
  }

  return (
    <Section title="Traffic" aside={<Tabs small name="range" current={range.since} labels={labels} />}>
      <Loaded query={usage} rows={8}>
        {(data) =>
          data.total.calls === 0 ? (
            <Empty title={`No calls in the last ${range.since}.`}>
              Choose a longer range, or make one in the <Link href={hrefOf('playground')}>playground</Link>.
            </Empty>
          ) : (
            <>
              <Totals {...data.total} />
              {chartOf(data)}
            </>
          )
        }
      </Loaded>
    </Section>
  )
}

function Totals({ calls, failed, meanMs, cost }: Usage['total']): ReactNode {
  const failures = (
    <>
      {percent(failed / calls)}
      <small className="muted">{plural(failed, 'call')}</small>
    </>
  )
  return (
    <Figures
      of={{
        Calls: count(calls),
        Failed: failures,
        'Mean latency': duration(meanMs),
        ...(cost > 0 && { Cost: amount(cost) }),
      }}
    />
  )
}

interface BusiestProps {
  readonly title: string
  readonly of?: Subject
  readonly by: string
  readonly columns: readonly Column<Sum>[]
  readonly limit: number
}

/** Who makes the calls of `Traffic`. A count of failures leads to those calls. */
export function Busiest({ title, of, by, columns, limit }: BusiestProps): ReactNode {
  const { since } = useRange()
  const { data } = useApi('GET /v1/usage', { ...of, since, by, limit }, { every: REFRESH_MS, keep: true })
  if (!data?.total.calls) return undefined
  const failures = ({ failed, calls, ...sum }: Sum): ReactNode => {
    if (failed === 0) return undefined
    const { tool = of?.tool, consumer = of?.consumer, version } = sum
    return (
      <Link className="bad toned" href={hrefOf('calls', undefined, { tool, version, consumer, result: 'failed' })}>
        {percent(failed / calls)}
      </Link>
    )
  }
  return (
    <Section title={title} aside={data.omitted > 0 && `and ${count(data.omitted)} more`}>
      <Table
        rows={data.items}
        keyOf={(_, index) => index}
        columns={[
          ...columns,
          { title: 'Share', kind: 'fill', cell: ({ calls }) => <Meter share={calls / data.total.calls} /> },
          { title: 'Calls', kind: 'number', cell: ({ calls }) => count(calls) },
          { title: 'Failed', kind: 'number', cell: failures },
          { title: 'Mean', kind: 'number', cell: ({ meanMs }) => duration(meanMs) },
        ]}
      />
    </Section>
  )
}
