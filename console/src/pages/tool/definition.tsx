import type { ReactNode } from 'react'
import type { JsonObject } from '../../../../src/base/json.ts'
import { useApi, type ApiOutput } from '../../api.ts'
import { amount } from '../../format.ts'
import { hrefOf, Link } from '../../router.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Facts, Section } from '../../ui/page.tsx'
import { Table } from '../../ui/table.tsx'
import { Json, Names, Time } from '../../ui/values.tsx'
import { LatestErrors } from './errors.tsx'
import type { Version } from './history.ts'
import { fieldsOf, MOST_FIELDS, type SchemaField } from './schema-fields.ts'

export function Definition({ id, version }: { id: string; version: string }): ReactNode {
  return (
    <Loaded query={useApi('GET /v1/tools/{id}/versions/{version}', { id, version })} rows={8}>
      {({ definition, deprecation, ...rest }) => (
        <>
          {deprecation && (
            <Notice tone="wait">
              Deprecated{deprecation.sunset && `, and ends on ${deprecation.sunset}`}.{' '}
              {deprecation.replacement && `Use ${deprecation.replacement} instead. `}
              {deprecation.message}
            </Notice>
          )}
          <p className="description">
            {definition.description || <span className="muted">It has no description.</span>}
          </p>
          <LatestErrors id={id} version={version} />
          <Section title="Arguments">
            <Schema schema={definition.inputSchema} />
          </Section>
          {definition.outputSchema && (
            <Section title="Result">
              <Schema schema={definition.outputSchema} />
            </Section>
          )}
          <Section title="Record">
            <Record {...rest} />
          </Section>
          <details>
            <summary>The definition exactly as published</summary>
            <Json value={definition} />
          </details>
        </>
      )}
    </Loaded>
  )
}

export function Schema({ schema }: { schema: JsonObject }): ReactNode {
  const fields = fieldsOf(schema)
  return (
    <>
      <Table
        rows={fields.slice(0, MOST_FIELDS)}
        keyOf={(_, index) => index}
        empty={<p className="muted">No field is declared.</p>}
        columns={[
          {
            title: 'Field',
            cell: ({ name, depth }) => (
              <code style={{ paddingLeft: Math.max(0, depth - 1) * 16 }}>
                {depth > 0 && <span className="branch" aria-hidden />}
                {name}
              </code>
            ),
          },
          { title: 'Type', cell: ({ type }) => <code className="muted">{type}</code> },
          { title: 'Required', cell: ({ required }) => (required ? 'required' : undefined) },
          { title: 'Meaning', kind: 'prose', cell: meaningOf },
        ]}
      />
      {fields.length > MOST_FIELDS && <p className="muted">Only the first {MOST_FIELDS} fields are listed.</p>}
    </>
  )
}

function meaningOf({ description, rules }: SchemaField): ReactNode {
  if (!description && rules.length === 0) return undefined
  return (
    <div className="description">
      <p>{description}</p>
      <code className="muted">{rules.join(' · ')}</code>
    </div>
  )
}

type Recorded = Omit<ApiOutput<'GET /v1/tools/{id}/versions/{version}'>, 'definition'>

function Record({ name, handle, binding, servedBy, pools, categories, examples, cost, ...marks }: Recorded): ReactNode {
  const source = typeof binding.source === 'string' ? binding.source : undefined
  return (
    <Facts
      of={{
        'Wire name': <code>{name}</code>,
        Handle: <code>{handle}</code>,
        'Runs on': source ? (
          <>
            <Link className="name" href={hrefOf('sources', undefined, { q: source })}>
              {source}
            </Link>{' '}
            {binding.kind === 'http' && (
              <code className="muted">{` ${String(binding.method)} ${String(binding.path)}`}</code>
            )}
            {servedBy && `with the code of ${servedBy}`}
          </>
        ) : (
          'a function in the host’s process'
        ),
        Pools: pools.length > 0 && <Names of={pools} />,
        Categories: categories?.join(', '),
        Examples: examples?.map((example) => `“${example}”`).join(', '),
        Cost: cost && amount(cost),
        Published: stampOf(marks.published),
        'Rolled back': stampOf(marks.rolledBack),
        Retired: stampOf(marks.retired),
      }}
    />
  )
}

function stampOf(stamp: Version['published'] | undefined): ReactNode {
  return (
    stamp && (
      <>
        <Time at={stamp.time} /> by <code>{stamp.actor}</code>
        {stamp.reason && `: ${stamp.reason}`}
      </>
    )
  )
}
