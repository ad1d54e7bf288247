import type { ReactNode } from 'react'
import type { Statement } from '../../../../src/access/statement.ts'
import { tryParseJson } from '../../../../src/base/json.ts'
import { useApi, type ApiInput, type ItemOf } from '../../api.ts'
import { parsePairs } from '../../format.ts'
import { useRights } from '../../rights.ts'
import { useFilters } from '../../router.tsx'
import { ChoiceFilter, FilterBar, TextFilter } from '../../ui/filters.tsx'
import { Loaded } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { ToolLink } from '../../ui/values.tsx'

type Spec = ItemOf<'GET /v1/consumers'>['spec']

/** What a request may say of itself, beside its consumer. */
export function CallerFilters({ consumer, spec }: { consumer?: string; spec?: Spec }): ReactNode {
  const { stage } = useFilters().values
  const issued = useApi('GET /v1/tokens', useRights().isAdmin ? { limit: 1000 } : undefined).data?.items ?? []
  const tokens = issued.filter(
    ({ grant, state }) => 'consumer' in grant && grant.consumer === consumer && state === 'active',
  )
  const stages = Object.keys(spec?.stages ?? {})
  return (
    <>
      <TextFilter name="token" label="Token id" placeholder="tok_…" suggestions={tokens.map(({ id }) => id)} />
      <TextFilter name="subject" label="Subject" />
      <TextFilter name="tags" label="Tags" placeholder="name=value" />
      {(stage || stages.length > 0) && <ChoiceFilter name="stage" label="Stage" options={stages} none="none" />}
    </>
  )
}

export function useCaller(consumer: string | undefined): Omit<Statement, 'tools'> {
  const { token, subject, stage, tags } = useFilters().values
  return {
    consumer,
    tokenId: token?.trim() || undefined,
    subject: subject?.trim() || undefined,
    stage,
    tags: parsePairs(tags),
  }
}

export function Explain({ consumer, spec }: { consumer: string; spec: Spec }): ReactNode {
  const { values } = useFilters()
  const tool = values.tool?.trim()
  const narrowedTo = tryParseJson(values.narrowedTo ?? '') as ApiInput<'POST /v1/explain'>['narrowedTo']
  const caller = { ...useCaller(consumer), narrowedTo, proven: values.from === 'token' }
  const near = useApi('GET /v1/tools', tool && !tool.includes('@') ? { pattern: `*${tool}*`, limit: 10 } : undefined, {
    keep: true,
  })
  const suggestions = near.data?.items.map(({ id }) => id) ?? []
  const isUnfinished = !tool || (suggestions.length > 0 && !suggestions.includes(tool))
  const explanation = useApi('POST /v1/explain', isUnfinished ? undefined : { tool, ...caller }, { keep: true })
  return (
    <Section title="Explain">
      <FilterBar clears>
        <TextFilter wide name="tool" label="Tool" placeholder="An id, or id@constraint" suggestions={suggestions} />
        <CallerFilters consumer={consumer} spec={spec} />
        <ChoiceFilter
          name="from"
          label="Subject and tags are"
          options={{ token: 'claims of the token' }}
          none="stated by the request"
        />
      </FilterBar>
      {values.narrowedTo && (
        <p className="muted">
          The token or the request narrowed the contract to <code>{values.narrowedTo}</code>.
        </p>
      )}
      {values.went?.startsWith(`${tool}@`) && (
        <p className="muted">The recorded call went to {values.went}. This is what a call gets now.</p>
      )}
      {isUnfinished ? (
        <p className="muted">Name a tool, or pick one below, to see each step from grant to version.</p>
      ) : (
        <Loaded query={explanation} rows={7}>
          {({ tool: id, version, code, served, reason, steps, versions }) => (
            <ol className="lines">
              <li>
                <strong className="lead-in">{version ? 'Gets' : 'Refused'}</strong>
                <span className="grow">
                  <ToolLink id={id} version={version} />{' '}
                  <span className="muted">({code ? `${code}: ${reason}` : reason})</span>
                </span>
                {served && <State is={served} />}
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
