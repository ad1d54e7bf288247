import { Fragment, type ReactNode } from 'react'
import { verdictSentence } from '../../../../src/base/verdict-sentence.ts'
import { useApi, type ApiOutput } from '../../api.ts'
import { useFilters } from '../../router.tsx'
import { ChoiceFilter } from '../../ui/filters.tsx'
import { Empty, Loaded } from '../../ui/loaded.tsx'
import { Facts, Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { ConsumerLink, Json } from '../../ui/values.tsx'
import type { ToolHistory } from './history.ts'
import { SideBySide } from './side-by-side.tsx'

type Diff = ApiOutput<'GET /v1/tools/{id}/diff'>

const ORDER = ['breaking', 'unknown', 'compatible']

export function Changes({ tool, to }: { tool: ToolHistory; to: string }): ReactNode {
  const { id, versions } = tool
  const { from = versions.find(({ version }) => version === to)?.baseline } = useFilters().values
  const diff = useApi('GET /v1/tools/{id}/diff', from ? { id, from, to } : undefined)
  const before = useApi('GET /v1/tools/{id}/versions/{version}', from ? { id, version: from } : undefined)
  const after = useApi('GET /v1/tools/{id}/versions/{version}', { id, version: to })
  if (!from) return <Empty title="This is the first version.">A later one is compared with it here.</Empty>
  const others = versions.map(({ version }) => version).filter((version) => version !== to)
  return (
    <>
      <div className="row">
        <ChoiceFilter name="from" label="Against" options={others} preset={from} />
        {diff.data && <p>{verdictSentence({ ...diff.data, from, to })}</p>}
      </div>
      <Loaded query={diff}>{(data) => <Findings diff={data} from={from} to={to} />}</Loaded>
      {diff.data && <Consumers diff={diff.data} from={from} to={to} />}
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

function Consumers({ diff: { consumers }, from, to }: { diff: Diff; from: string; to: string }): ReactNode {
  const on = (version: string): ReactNode => {
    const found = consumers.filter((each) => each.version === version)
    if (found.length === 0) return <span className="muted">no consumer</span>
    return found.map(({ consumer, pool }, index) => (
      <Fragment key={index}>
        {index > 0 && ', '}
        <ConsumerLink name={consumer} />
        {pool !== 'stable' && <span className="muted"> in {pool}</span>}
      </Fragment>
    ))
  }
  return (
    <Section title="Consumers">
      <Facts of={{ [`On ${from} now`]: on(from), [`On ${to} now`]: on(to) }} />
    </Section>
  )
}

function Findings({ diff, from, to }: { diff: Diff; from: string; to: string }): ReactNode {
  const { changes, chain, bump, compatible } = diff
  const isAccepted = compatible && diff.verdict === 'unknown'
  const sorted = changes.toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict))
  const path = [from, ...chain.map((step) => `${step.to} (${step.verdict})`)].join(' → ')
  return (
    <Section title="What changed" aside={bump !== 'none' && !isAccepted && `needs a ${bump} version`}>
      <ul className="lines roomy">
        {sorted.map((change, index) => (
          <li key={index}>
            <span className="lead-in">
              <State is={isAccepted && change.verdict === 'unknown' ? 'accepted' : change.verdict} />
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
