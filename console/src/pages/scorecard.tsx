import type { UseQueryResult } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { useApi, type ApiOutput } from '../api.ts'
import { count } from '../format.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { Loaded } from '../ui/loaded.tsx'
import { Figures, Page } from '../ui/page.tsx'
import { State } from '../ui/state.tsx'
import { Table } from '../ui/table.tsx'

type Scores = ApiOutput<'GET /v1/scorecard'>
type Rule = Scores['rules'][number]

const FIRST_OFFENDERS = 3

export function useScorecard(): UseQueryResult<Scores> {
  return useApi('GET /v1/scorecard', {}, { every: 60_000 })
}

export function Scorecard(): ReactNode {
  const { values, hrefWith } = useFilters()
  return (
    <Page title="Scorecard" lead="Rules of good practice, measured from the registry’s own data. No data is no pass.">
      <Loaded query={useScorecard()} rows={12}>
        {({ rules, passed, failed, noData }) => (
          <>
            <Figures of={{ Pass: passed, Fail: failed, 'No data': noData }} />
            <Table
              rows={rules}
              keyOf={({ id }) => id}
              columns={[
                { title: '#', kind: 'number', cell: ({ number }) => <span className="muted">{number}</span> },
                { title: 'Status', cell: ({ status }) => <State is={status} /> },
                {
                  title: 'Rule',
                  kind: 'prose',
                  cell: (rule) => (
                    <>
                      <Link href={hrefWith({ rule: rule.id })}>
                        <strong>{rule.title}</strong>
                      </Link>
                      <p className="muted">{rule.figure}</p>
                      {(rule.status === 'fail' || rule.id === values.rule) && (
                        <Remedy rule={rule} whole={rule.id === values.rule} />
                      )}
                    </>
                  ),
                },
                { title: 'Target', kind: 'number', cell: ({ target }) => target },
              ]}
            />
          </>
        )}
      </Loaded>
    </Page>
  )
}

function Remedy({ rule, whole }: { rule: Rule; whole: boolean }): ReactNode {
  const { hrefWith } = useFilters()
  const offenders = whole ? rule.offenders : rule.offenders.slice(0, FIRST_OFFENDERS)
  const rest = rule.offenderCount - offenders.length
  const more = `And ${count(rest)} more.`
  return (
    <div className="remedy">
      <ul>
        {offenders.map((offender, index) => (
          <li key={index}>
            <Link className="name" href={placeOf(offender)}>
              {offender.name}
            </Link>{' '}
            <span className="muted">{offender.problem}</span>
          </li>
        ))}
        {rest > 0 && <li className="muted">{whole ? more : <Link href={hrefWith({ rule: rule.id })}>{more}</Link>}</li>}
      </ul>
      <p>
        <strong>Fix:</strong>{' '}
        {rule.fix.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
      </p>
    </div>
  )
}

function placeOf({ tool, version, consumer, source }: Rule['offenders'][number]): string {
  if (consumer) return hrefOf('consumers', consumer, { tool })
  if (tool) return hrefOf('tools', tool, { version })
  return source ? hrefOf('sources', undefined, { q: source }) : hrefOf('audit')
}
