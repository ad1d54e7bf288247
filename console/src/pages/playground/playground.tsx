import { useState, type ReactNode } from 'react'
import { useApi, type ApiOutput } from '../../api.ts'
import { count, percent, plural } from '../../format.ts'
import { Link, useFilters } from '../../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../../ui/filters.tsx'
import { Empty, Loaded, Notice } from '../../ui/loaded.tsx'
import { Figures, Page, Section } from '../../ui/page.tsx'
import { Effect } from '../../ui/state.tsx'
import { CallerFilters, useCaller } from '../consumer/explain.tsx'
import { CallForm, type Shown } from './call-form.tsx'

export function Playground(): ReactNode {
  const { values, hrefWith } = useFilters()
  const { consumer, tool, q = '' } = values
  const consumers = useApi('GET /v1/consumers', { limit: 1000 }).data?.items ?? []
  const as = useCaller(consumer)
  const input = q.trim() ? { query: q } : undefined
  const search = useApi('POST /v1/search', input, { as, keep: true })
  const savings = useApi('POST /v1/savings', input, { as, keep: true })
  const preloaded = useApi('POST /v1/load', { targets: [], patterns: [] }, { as }).data?.preloaded ?? []
  const spec = consumers.find(({ name }) => name === consumer)?.spec
  // By tool id, so that what was typed outlasts a new version, another caller and another search.
  const [typed, setTyped] = useState<Readonly<Record<string, string>>>({})
  return (
    <Page title="Playground" lead="Search and call as a consumer does, under its contract and policies.">
      <FilterBar>
        <ChoiceFilter name="consumer" label="As" options={consumers.map(({ name }) => name)} none="no consumer" />
        <TextFilter wide name="q" label="Request" placeholder="What a user might ask, such as “where is my parcel”" />
        <CallerFilters consumer={consumer} spec={spec} />
      </FilterBar>
      {input ? (
        <Loaded query={search} rows={6}>
          {({ tools: hits, gap }) => {
            const tools = withPreloaded(hits, preloaded)
            const chosen = tools.find(({ id }) => id === tool) ?? tools[0]
            return (
              <div className="halves">
                <div className="stack loose">
                  <Section title="What the model is shown">
                    {gap && <Notice tone="wait">{gap}</Notice>}
                    {spec && (spec.expose ?? 'all') === 'all' && (
                      <p className="muted">Over MCP, {consumer} is shown all its tools. A search finds these.</p>
                    )}
                    <ol className="hits">
                      {tools.map(({ id, version, effect, description }) => (
                        <li key={id} data-row>
                          <Link href={hrefWith({ tool: id })} aria-current={id === chosen?.id}>
                            <span className="row">
                              <code>
                                {id}
                                <span className="muted">@{version}</span>
                              </code>
                              <span className="end">
                                {preloaded.some((each) => each.id === id) && (
                                  <span className="muted">preloaded · </span>
                                )}
                                <Effect is={effect} />
                              </span>
                            </span>
                            <p className="muted cut">{description}</p>
                          </Link>
                        </li>
                      ))}
                    </ol>
                  </Section>
                  <Section title="Definition tokens in each turn">
                    <Loaded query={savings} rows={2}>
                      {(data) => <Savings {...data} />}
                    </Loaded>
                  </Section>
                </div>
                {chosen && (
                  <CallForm
                    key={chosen.id}
                    hit={chosen}
                    as={as}
                    isCurrent={!search.isPlaceholderData}
                    typed={typed[chosen.id]}
                    onType={(text) => setTyped({ ...typed, [chosen.id]: text })}
                  />
                )}
              </div>
            )
          }}
        </Loaded>
      ) : (
        <Empty title="Type a request.">
          You see the few tools that a model would be given for it, and the tokens that this saves.
        </Empty>
      )}
    </Page>
  )
}

/** A model has its preloaded tools in every turn, whatever it searches for. */
function withPreloaded(hits: readonly Shown[], preloaded: ApiOutput<'POST /v1/load'>['preloaded']): Shown[] {
  const others = preloaded.filter(({ id }) => !hits.some((hit) => hit.id === id))
  return [
    ...hits,
    ...others.map(({ definition: { description = '', inputSchema }, ...offer }) => ({
      ...offer,
      description,
      inputSchema,
    })),
  ]
}

function Savings({ all, loaded, saved }: ApiOutput<'POST /v1/savings'>): ReactNode {
  const about = all.estimated ? '≈ ' : ''
  const share = (
    <>
      {about + count(Math.max(saved, 0))}
      {saved > 0 && <small className="muted">{percent(saved / all.tokens)}</small>}
    </>
  )
  return (
    <>
      <Figures
        of={{
          [`All ${plural(all.tools, 'tool')}`]: about + count(all.tokens),
          [`Search and ${plural(loaded.tools, 'tool')}`]: count(loaded.tokens),
          Saved: share,
        }}
      />
      {saved <= 0 && <p className="muted">With so few tools, listing them all is cheaper than searching.</p>}
    </>
  )
}
