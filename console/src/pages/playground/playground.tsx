import type { ReactNode } from 'react'
import { useApi, type ApiOutput } from '../../api.ts'
import { count, percent, plural } from '../../format.ts'
import { Link, useFilters } from '../../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../../ui/filters.tsx'
import { Empty, Loaded, Notice } from '../../ui/loaded.tsx'
import { Figures, Page, Section } from '../../ui/page.tsx'
import { Effect } from '../../ui/state.tsx'
import { CallerFilters, useCaller } from '../consumer/explain.tsx'
import { CallForm } from './call-form.tsx'

export function Playground(): ReactNode {
  const { values, hrefWith } = useFilters()
  const { consumer, tool, q = '' } = values
  const consumers = useApi('GET /v1/consumers', { limit: 1000 }).data?.items ?? []
  const as = useCaller(consumer)
  const input = q.trim() ? { query: q } : undefined
  const search = useApi('POST /v1/search', input, { as, keep: true })
  const savings = useApi('POST /v1/savings', input, { as, keep: true })
  return (
    <Page title="Playground" lead="Search and call as a consumer does, under its contract and policies.">
      <FilterBar>
        <ChoiceFilter name="consumer" label="As" options={consumers.map(({ name }) => name)} none="no consumer" />
        <TextFilter wide name="q" label="Request" placeholder="What a user might ask, such as “where is my parcel”" />
        <CallerFilters spec={consumers.find(({ name }) => name === consumer)?.spec} />
      </FilterBar>
      {input ? (
        <Loaded query={search} rows={6}>
          {({ tools, gap }) => {
            const chosen = tools.find(({ id }) => id === tool) ?? tools[0]
            return (
              <div className="halves">
                <div className="stack loose">
                  <Section title="What the model is shown">
                    {gap && <Notice tone="wait">{gap}</Notice>}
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
                {chosen && <CallForm key={`${chosen.handle} ${consumer}`} hit={chosen} as={as} />}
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
          [`Search and ${plural(loaded.tools, 'hit')}`]: count(loaded.tokens),
          Saved: share,
        }}
      />
      {saved <= 0 && <p className="muted">With so few tools, listing them all is cheaper than searching.</p>}
    </>
  )
}
