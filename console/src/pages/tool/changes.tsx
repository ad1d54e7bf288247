import type { ReactNode } from 'react'
import { useApi, type ApiOutput } from '../../api.ts'
import { useFilters } from '../../router.tsx'
import { ChoiceFilter } from '../../ui/filters.tsx'
import { Empty, Loaded } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { Json } from '../../ui/values.tsx'
import { baselineOf, type ToolHistory } from './history.ts'
import { SideBySide } from './side-by-side.tsx'

type Diff = ApiOutput<'GET /v1/tools/{id}/diff'>

const ORDER = ['breaking', 'unknown', 'compatible']

export function Changes({ tool, to }: { tool: ToolHistory; to: string }): ReactNode {
  const { id, versions } = tool
  const { from = baselineOf(tool, to) } = useFilters().values
  const diff = useApi('GET /v1/tools/{id}/diff', from ? { id, from, to } : undefined)
  const before = useApi('GET /v1/tools/{id}/versions/{version}', from ? { id, version: from } : undefined)
  const after = useApi('GET /v1/tools/{id}/versions/{version}', { id, version: to })
  if (!from) return <Empty title="This is the first version.">A later one is compared with it here.</Empty>
  const others = versions.map(({ version }) => version).filter((version) => version !== to)
  return (
    <>
      <div className="row">
        <ChoiceFilter name="from" label="Against" options={others} preset={from} />
        {diff.data && <p>{sentenceOf(diff.data, from, to)}</p>}
      </div>
      <Loaded query={diff}>{(data) => <Findings diff={data} from={from} to={to} />}</Loaded>
      {!diff.error && (
        <Section title="Side by side">
          <Loaded query={before.data ? after : before} rows={6}>
            {(right) => before.data && <SideBySide key={`${from} ${to}`} before={before.data} after={right} />}
          </Loaded>
        </Section>
      )}
    </>
  )
}

export function sentenceOf({ verdict }: Diff, from: string, to: string): string {
  if (verdict === 'compatible') return `Proved: every caller of ${from} keeps working with ${to}.`
  if (verdict === 'breaking') return `${to} breaks callers of ${from}.`
  return `It could not be decided whether ${to} breaks callers of ${from}, so it counts as a break.`
}

function Findings({ diff: { changes, chain, bump }, from, to }: { diff: Diff; from: string; to: string }): ReactNode {
  const sorted = changes.toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict))
  const path = [from, ...chain.map((step) => `${step.to} (${step.verdict})`)].join(' → ')
  return (
    <Section title="What changed" aside={bump !== 'none' && `needs a ${bump} version`}>
      <ul className="lines roomy">
        {sorted.map((change, index) => (
          <li key={index}>
            <span className="lead-in">
              <State is={change.verdict} />
            </span>
            <div className="grow">
              {change.message}
              {change.witness !== undefined && (
                <figure className="witness">
                  <figcaption>
                    {change.side === 'output' ? `A result of ${to} that shows it` : `A call to ${from} that shows it`}
                  </figcaption>
                  <Json brief value={change.witness} />
                </figure>
              )}
            </div>
            <span className="muted small">{change.class}</span>
          </li>
        ))}
      </ul>
      {changes.length === 0 && <p className="muted">The definitions mean the same.</p>}
      {chain.length > 1 && (
        <p className="muted">
          Upgrade chain: <code>{path}</code>
        </p>
      )}
    </Section>
  )
}
