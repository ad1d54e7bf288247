import type { ReactNode } from 'react'
import type { ApiOutput } from '../../api.ts'
import { amount, count, duration, percent, plural, roughly } from '../../format.ts'
import { Chart } from '../../ui/chart.tsx'
import { Empty } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { Table } from '../../ui/table.tsx'
import { Json } from '../../ui/values.tsx'

export type RolloutDetail = ApiOutput<'GET /v1/rollouts/{id}'>
type Arm = RolloutDetail['figures']['baseline']
type Gate = RolloutDetail['gates'][number]

const CHARTS: readonly { title: string; read: (arm: Arm) => number | undefined; format: typeof percent }[] = [
  { title: 'Error rate', read: ({ errorRate }) => errorRate, format: percent },
  { title: 'Median latency', read: ({ p50Ms }) => p50Ms, format: duration },
  { title: 'Calls', read: ({ calls }) => calls, format: roughly },
]

const GATES: Record<Gate['gate'], { label: string; format: typeof percent }> = {
  availability: { label: 'Availability', format: percent },
  errors: { label: 'Errors', format: percent },
  invalidOutputs: { label: 'Invalid outputs', format: percent },
  latency: { label: 'Latency', format: duration },
  cost: { label: 'Cost', format: amount },
  differences: { label: 'Differences', format: percent },
}

export function Timelines({ timeline: { points } }: RolloutDetail): ReactNode {
  if (points.length === 0) {
    return (
      <Section title="Baseline against candidate">
        <Empty title="No call has been measured.">The charts fill as consumers call the tool.</Empty>
      </Section>
    )
  }
  const times = points.map(({ time }) => Date.parse(time))
  return (
    <div className="thirds">
      {CHARTS.map(({ title, read, format }) => (
        <Section key={title} title={title}>
          <Chart
            label={`${title}, baseline against candidate`}
            times={times}
            format={format}
            height={150}
            series={[
              { label: 'baseline', colour: 'faint', values: points.map(({ baseline }) => read(baseline)) },
              { label: 'candidate', colour: 'live', values: points.map(({ candidate }) => read(candidate)) },
            ]}
          />
        </Section>
      ))}
    </div>
  )
}

export function Gates({ gates, steps, step }: RolloutDetail): ReactNode {
  const figure = (name: 'baseline' | 'candidate' | 'limit') => (gate: Gate) =>
    gate[name] === undefined ? undefined : GATES[gate.gate].format(gate[name])
  return (
    <Section title="Gates" aside={`at ${steps[step]?.name}`}>
      <Table
        rows={gates}
        keyOf={({ gate }) => gate}
        empty={<Empty title="Nothing has been judged in this step." />}
        columns={[
          { title: 'Gate', cell: ({ gate }) => GATES[gate].label },
          { title: 'Verdict', cell: ({ verdict }) => <State is={verdict} /> },
          { title: 'Baseline', kind: 'number', cell: figure('baseline') },
          { title: 'Candidate', kind: 'number', cell: figure('candidate') },
          { title: 'Limit', kind: 'number', cell: figure('limit') },
          { title: 'Why', kind: 'prose', cell: ({ reason }) => <span className="muted">{reason}</span> },
        ]}
      />
    </Section>
  )
}

export function Differences({ differences, steps, tools }: RolloutDetail): ReactNode {
  const compared = steps.reduce((sum, { figures }) => sum + (figures?.compared ?? 0), 0)
  return (
    <Section title="Differences" aside={compared > 0 && `in ${plural(compared, 'compared answer')}`}>
      {differences.length === 0 && (
        <Empty title={compared > 0 ? 'The answers agree.' : 'No answers have been compared.'}>
          Where the candidate answers a copied call differently, the places are grouped here.
        </Empty>
      )}
      <ul className="lines roomy">
        {differences.map(({ tool, path, count: times, noise, example }) => (
          <li key={`${tool} ${path}`}>
            <span className="lead-in">{noise ? <State is="noise" /> : <State is="wait">differs</State>}</span>
            <div className="grow">
              <code>{tools.length > 1 ? `${tool} ${path}` : path}</code>
              {noise && <span className="muted"> The baseline differs from itself here.</span>}
              {example && (
                <details>
                  <summary>An example</summary>
                  <div className="thirds">
                    {(['arguments', 'baseline', 'candidate'] as const).map((part) => (
                      <figure key={part} className="witness">
                        <figcaption>{part}</figcaption>
                        {example[part] === undefined ? 'absent' : <Json brief value={example[part]} />}
                      </figure>
                    ))}
                  </div>
                </details>
              )}
            </div>
            <span>{count(times)}×</span>
          </li>
        ))}
      </ul>
    </Section>
  )
}
