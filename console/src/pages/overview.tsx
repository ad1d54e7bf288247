import type { ReactNode } from 'react'
import { useApi, type ApiOutput } from '../api.ts'
import { count, plural } from '../format.ts'
import { hrefOf, Link } from '../router.tsx'
import { Loaded, Notice } from '../ui/loaded.tsx'
import { Facts, Page, Section } from '../ui/page.tsx'
import { State } from '../ui/state.tsx'
import { ToolLink } from '../ui/values.tsx'
import { Decisions } from './decisions.tsx'
import { useScorecard } from './scorecard.tsx'
import { isUnwell, RefusedConfig } from './sources.tsx'
import { Busiest, Traffic } from './traffic.tsx'

type Status = ApiOutput<'GET /v1/status'>

const MOST_SHOWN = 5

export function Overview(): ReactNode {
  const status = useApi('GET /v1/status', {})
  const { store, tools } = status.data ?? {}
  return (
    <Page title="Overview">
      <RefusedConfig />
      {store?.reachable === false && <Notice tone="bad">The store does not answer. {store.error}</Notice>}
      {tools === 0 && (
        <Notice tone="idle">
          The catalog is empty. Add a source to <code>toolcrib.yaml</code>, or run <code>toolcrib publish FILE</code>.
        </Notice>
      )}
      <div className="with-aside">
        <div className="stack loose">
          <Decisions />
          <Traffic />
          <Busiest
            title="Busiest tools"
            by="tool,version"
            limit={8}
            columns={[
              {
                title: 'Tool',
                kind: 'id',
                cell: ({ tool, version }) => tool && <ToolLink id={tool} version={version} />,
              },
            ]}
          />
        </div>
        <div className="stack loose">
          <Section title="Health" aside={status.data && <State is={status.data.state} />}>
            <Loaded query={status}>{(data) => <Health {...data} />}</Loaded>
          </Section>
          <Scores />
        </div>
      </div>
    </Page>
  )
}

function Health({ sources, store, nodes, revision, version, search, config }: Status): ReactNode {
  const unwell = sources.filter(isUnwell)
  const failing = [search.semantic, search.dictionary].find(({ error }) => error)
  return (
    <>
      <Facts
        of={{
          Sources: (
            <>
              <Link href={hrefOf('sources')}>{`${sources.length - unwell.length} of ${sources.length} healthy`}</Link>
              {unwell.slice(0, MOST_SHOWN).map(({ name, state, problems }) => (
                <div key={name}>
                  <State is={state} tone={state === 'up' ? 'wait' : undefined}>
                    {name}: {state === 'up' ? plural(problems.length, 'problem') : state}
                  </State>
                </div>
              ))}
            </>
          ),
          Store: store.reachable ? `revision ${count(revision)}` : <State is="down" />,
          Dropped: store.droppedRecords > 0 && <State is="fail">{plural(store.droppedRecords, 'call record')}</State>,
          Search: failing ? failing.error : search.semantic.state === 'off' ? 'by keywords' : 'by keywords and meaning',
          Running: `${plural(nodes, 'node')}, toolcrib ${version}`,
        }}
      />
      {config.warnings.length > 0 && (
        <details>
          <summary>{plural(config.warnings.length, 'warning')} in the config</summary>
          <ul className="lines">
            {config.warnings.slice(0, 100).map((warning) => (
              <li key={warning}>
                <span className="grow">{warning}</span>
              </li>
            ))}
          </ul>
        </details>
      )}
    </>
  )
}

function Scores(): ReactNode {
  const scorecard = useScorecard()
  const { data } = scorecard
  return (
    <Section title="Scorecard" aside={data && `${data.passed} of ${data.rules.length} pass`}>
      <Loaded query={scorecard} rows={12}>
        {({ rules }) => (
          <ul className="lines">
            {rules.map(({ id, title, status, figure }) => (
              <li key={id} title={`${title}: ${figure}`}>
                <Link className="grow" href={hrefOf('scorecard', undefined, { rule: id })}>
                  {title}
                </Link>
                <State is={status} />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Section>
  )
}
