import type { ReactNode } from 'react'
import type { ApiOutput } from '../../api.ts'
import { amount, count, duration, percent, plural, roughly } from '../../format.ts'
import { Chart } from '../../ui/chart.tsx'
import { Empty, Notice } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { Table } from '../../ui/table.tsx'
import { Json } from '../../ui/values.tsx'

export type RolloutDetail = ApiOutput<'GET /v1/rollouts/{id}'>
type Arm = RolloutDetail['figures']['baseline']
type Gate = RolloutDetail['gates'][number]

/** A second's few calls would make a rate jump between 0 and 100%. */
const RATE_WINDOW = 50

interface Plot {
  readonly title: string
  readonly over: string
  readonly format: (value: number) => string
  /** The value at the end of an arm's history. */
  readonly read: (history: readonly Arm[]) => number | undefined
}

const CHARTS: readonly Plot[] = [
  { title: 'Error rate', over: 'of recent calls', format: percent, read: recentErrorRate },
  { title: 'Latency', over: 'median', format: duration, read: (history) => history.at(-1)?.p50Ms },
  {
    title: 'Calls',
    over: 'so far',
    format: roughly,
    read: (history) => history.reduce((sum, { calls }) => sum + calls, 0),
  },
]

function recentErrorRate(history: readonly Arm[]): number | undefined {
  let [calls, errors] = [0, 0]
  for (const arm of history.toReversed()) {
    if (calls >= RATE_WINDOW) break
    calls += arm.calls
    errors += arm.errors
  }
  return calls > 0 ? errors / calls : undefined
}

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
  const along = (side: 'baseline' | 'candidate', read: Plot['read']): (number | undefined)[] =>
    points.map((point) => point[side]).map((_, index, arms) => read(arms.slice(0, index + 1)))
  return (
    <div className="thirds">
      {CHARTS.map(({ title, over, read, format }) => (
        <Section key={title} title={title} aside={over}>
          <Chart
            label={`${title}, baseline against candidate`}
            times={times}
            format={format}
            height={150}
            series={[
              { label: 'baseline', colour: 'faint', values: along('baseline', read) },
              { label: 'candidate', colour: 'live', values: along('candidate', read) },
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
        rows={gates.filter(({ verdict }) => verdict !== 'off')}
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
  const trials = steps.flatMap(({ kind, figures }) => (kind !== 'ramp' && figures) || [])
  const sum = (read: (figures: RolloutDetail['figures']) => number): number =>
    trials.reduce((total, figures) => total + read(figures), 0)
  const compared = sum((figures) => figures.compared)
  const failed = sum(({ candidate }) => candidate.errors + candidate.invalidOutputs)
  const uncompared = sum((figures) => figures.uncompared)
  const agreement =
    failed + uncompared > 0 ? 'No difference was found in those that were compared.' : 'The answers agree.'
  return (
    <Section title="Differences" aside={compared > 0 && `in ${plural(compared, 'compared answer')}`}>
      {failed > 0 && (
        <Notice tone="bad">
          The candidate failed in {count(failed)} of{' '}
          {plural(
            sum(({ candidate }) => candidate.calls),
            'call',
          )}{' '}
          that were put to both versions.
        </Notice>
      )}
      {uncompared > 0 && <Notice tone="wait">{plural(uncompared, 'answer')} could not be compared.</Notice>}
      {differences.length === 0 && (
        <Empty title={compared > 0 ? agreement : 'No answers have been compared.'}>
          Where the candidate answers a copied call differently, the places are grouped here.
        </Empty>
      )}
      <ul className="lines roomy">
        {differences.map(({ tool, path, count: times, noise, example }) => (
          <li key={`${tool} ${path} ${noise}`}>
            <span className="lead-in">{noise ? <State is="noise" /> : <State is="wait">differs</State>}</span>
            <div className="grow">
              <code>{tools.length > 1 ? `${tool} ${path}` : path}</code>
              {noise && <p className="muted">The baseline differs from itself here, so it does not count.</p>}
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
