import type { ReactNode } from 'react'
import { useApi, type ItemOf } from '../../api.ts'
import { pairs } from '../../format.ts'
import { hrefOf, Link } from '../../router.tsx'
import { Facts, Section } from '../../ui/page.tsx'
import { Names } from '../../ui/values.tsx'

type Consumer = ItemOf<'GET /v1/consumers'>

export function Contract({ name, spec, owner }: Consumer): ReactNode {
  const all = useApi('GET /v1/policies', { limit: 1000 }).data?.items ?? []
  const policies = all.filter(({ spec: { consumers } }) => !consumers || consumers.includes(name))
  const names = (list: readonly string[] | undefined): ReactNode => Boolean(list?.length) && <Names of={list ?? []} />
  const lines = (list: readonly string[] | undefined): ReactNode =>
    Boolean(list?.length) && list?.map((line) => <div key={line}>{line}</div>)
  const grants = [...Object.entries(spec.tools ?? {}), ...(spec.deny ?? []).map((pattern) => [pattern] as const)]
  return (
    <div className="stack loose">
      <Section title="Contract" aside={owner === 'file' ? 'from the config file' : 'from the API'}>
        <ul className="lines">
          {grants.map(([pattern, constraint], index) => (
            <li key={index}>
              <Link className="name grow" href={hrefOf('tools', undefined, { q: pattern })}>
                {pattern}
              </Link>
              {constraint ? <code>{constraint}</code> : <strong>denied</strong>}
            </li>
          ))}
        </ul>
        <Facts
          of={{
            Pool: lines([
              ...(spec.pools ?? []).map(({ match, pool }) => `${pool} for ${pairs(match)}`),
              spec.pool ?? 'stable',
            ]),
            Sees: { all: 'all its tools', search: 'tools by search', code: 'tools by scripts' }[spec.expose ?? 'all'],
            Preloads: names(spec.preload),
            Stages: lines(Object.entries(spec.stages ?? {}).map(([stage, tools]) => `${stage}: ${tools.join(', ')}`)),
            Tags: pairs(spec.tags),
            'May state': names(spec.asserts),
            Limits: lines(spec.limits?.map(limitText)),
            Claims: pairs(spec.claims),
            Token: spec.anonymous && 'none needed, on this machine',
          }}
        />
      </Section>
      {policies.length > 0 && (
        <Section title="Policies">
          <ul className="lines">
            {policies.map(({ name: key, spec: { tools, bind, require: condition } }) => (
              <li key={key}>
                <div className="grow">
                  <strong>{key}</strong> <Names of={tools} />
                  {bind && <p className="muted">binds {pairs(bind)}</p>}
                  {condition && <p className="muted">requires {condition}</p>}
                </div>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </div>
  )
}

function limitText({ rate, concurrency, per, tools }: NonNullable<Consumer['spec']['limits']>[number]): string {
  const parts = [rate, concurrency && `${concurrency} at once`, per && `per ${per.join(' and ')}`, tools?.join(', ')]
  return parts.filter(Boolean).join(', ')
}
