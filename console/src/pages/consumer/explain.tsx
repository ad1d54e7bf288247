import type { ReactNode } from 'react'
import type { Statement } from '../../../../src/access/statement.ts'
import { useApi, type ItemOf } from '../../api.ts'
import { parsePairs } from '../../format.ts'
import { useFilters } from '../../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../../ui/filters.tsx'
import { Loaded } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { ToolLink } from '../../ui/values.tsx'

type Spec = ItemOf<'GET /v1/consumers'>['spec']

/** What a request may say of itself, beside its consumer. */
export function CallerFilters({ spec }: { spec?: Spec }): ReactNode {
  const { stage } = useFilters().values
  const stages = Object.keys(spec?.stages ?? {})
  return (
    <>
      <TextFilter name="subject" label="Subject" />
      <TextFilter name="tags" label="Tags" placeholder="name=value" />
      {(stage || stages.length > 0) && <ChoiceFilter name="stage" label="Stage" options={stages} none="none" />}
    </>
  )
}

export function useCaller(consumer: string | undefined): Omit<Statement, 'tools'> {
  const { subject, stage, tags } = useFilters().values
  return { consumer, subject, stage, tags: parsePairs(tags) }
}

export function Explain({ consumer, spec }: { consumer: string; spec: Spec }): ReactNode {
  const tool = useFilters().values.tool?.trim()
  const caller = useCaller(consumer)
  const near = useApi('GET /v1/tools', tool ? { pattern: `*${tool}*`, limit: 10 } : undefined, { keep: true })
  const suggestions = near.data?.items.map(({ id }) => id) ?? []
  const isUnfinished = !tool || (suggestions.length > 0 && !suggestions.includes(tool))
  const explanation = useApi('POST /v1/explain', isUnfinished ? undefined : { tool, ...caller }, { keep: true })
  return (
    <Section title="Explain">
      <FilterBar>
        <TextFilter wide name="tool" label="Tool" placeholder="An id, or id@constraint" suggestions={suggestions} />
        <CallerFilters spec={spec} />
      </FilterBar>
      {isUnfinished ? (
        <p className="muted">Name a tool, or pick one below, to see each step from grant to version.</p>
      ) : (
        <Loaded query={explanation} rows={7}>
          {({ tool: id, version, reason, steps, versions }) => (
            <ol className="lines">
              <li>
                <strong className="lead-in">{version ? 'Gets' : 'Refused'}</strong>
                <span className="grow">
                  <ToolLink id={id} version={version} /> <span className="muted">({reason})</span>
                </span>
              </li>
              {steps.map(({ step, ok, message }) => (
                <li key={step}>
                  <span className="lead-in">
                    <State is={ok ? 'pass' : 'fail'}>{step}</State>
                  </span>
                  <span className="grow">{message}</span>
                </li>
              ))}
              {versions
                .filter(({ outcome }) => outcome !== 'chosen')
                .map((other) => (
                  <li key={other.version} className="muted">
                    <span className="lead-in">
                      not <code>{other.version}</code>
                    </span>
                    <span className="grow">{other.message}</span>
                  </li>
                ))}
            </ol>
          )}
        </Loaded>
      )}
    </Section>
  )
}
