import type { ReactNode } from 'react'
import { useApi } from '../../api.ts'
import { hrefOf, Link, useFilters } from '../../router.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Page, Section, Tabs } from '../../ui/page.tsx'
import { Effect, State } from '../../ui/state.tsx'
import { Revisions } from '../audit.tsx'
import { Actions } from './actions.tsx'
import { BlockButton } from './block.tsx'
import { Changes } from './changes.tsx'
import { Definition } from './definition.tsx'
import { VersionGraph } from './graph.tsx'
import type { ToolHistory, Version } from './history.ts'
import { Use } from './use.tsx'

const TABS = { definition: 'Definition', changes: 'Changes', use: 'Consumers and traffic', history: 'History' }

export function Tool({ name: id }: { name: string }): ReactNode {
  const query = useApi('GET /v1/tools/{id}', { id })
  const actions = (
    <>
      {' '}
      <Link className="button" href={hrefOf('calls', undefined, { tool: id })}>
        Calls
      </Link>
      {query.data && <BlockButton tool={query.data} />}
    </>
  )
  return (
    <Page title={id} parent={['Catalog', 'tools']} actions={actions}>
      <Loaded query={query} rows={10}>
        {(tool) => <Versions tool={tool} />}
      </Loaded>
    </Page>
  )
}

function Versions({ tool }: { tool: ToolHistory }): ReactNode {
  const { version: wanted = tool.current, tab = 'definition' } = useFilters().values
  const shown = tool.versions.find(({ version }) => version === wanted)
  return (
    <>
      <Standing tool={tool} shown={wanted} />
      <div className="with-rail">
        <Section title="Versions">
          <VersionGraph tool={tool} shown={wanted} />
        </Section>
        {shown ? (
          <div className="stack">
            <div className="stack tight">
              <div className="row version-head">
                <h2>{shown.version}</h2>
                <State is={shown.standing} />
                <span className="none">·</span>
                <Effect is={shown.effect} />
                <Actions tool={tool} version={shown} />
              </div>
              <Tabs name="tab" current={tab} labels={TABS} />
            </div>
            <Tab name={tab} tool={tool} version={shown} />
          </div>
        ) : (
          <Notice tone="bad">This tool has no version {wanted}.</Notice>
        )}
      </div>
    </>
  )
}

function Tab({ name, tool, version }: { name: string; tool: ToolHistory; version: Version }): ReactNode {
  if (name === 'changes') return <Changes tool={tool} to={version.version} />
  if (name === 'use') return <Use tool={tool} />
  if (name === 'history') return <Revisions filter={{ name: tool.id }} />
  return <Definition id={tool.id} version={version.version} />
}

function Standing({ tool, shown }: { tool: ToolHistory; shown: string }): ReactNode {
  const { id, versions, waiting, rollout, frozen, blocked } = tool
  const held = versions.filter(({ version, standing }) => standing === 'held' && waiting.includes(version))
  const button = (href: string, label: string): ReactNode => (
    <Link className="button" href={href}>
      {label}
    </Link>
  )
  return (
    <>
      {blocked && (
        <Notice tone="bad">
          No version is served: {blocked.actor} blocked {blocked.pattern}
          {blocked.reason && ` (${blocked.reason})`}.
        </Notice>
      )}
      {rollout && (
        <Notice tone="live" action={button(hrefOf('rollouts', rollout), 'Watch')}>
          A rollout of {versions.find(({ standing }) => standing === 'candidate')?.version} is under way.
        </Notice>
      )}
      {held.map(
        ({ version }) =>
          version !== shown && (
            <Notice
              key={version}
              tone="wait"
              action={button(hrefOf('tools', id, { version, tab: 'changes' }), 'Review')}
            >
              {version} is held: nobody gets it until it is released or rolled out.
            </Notice>
          ),
      )}
      {frozen && <Notice tone="idle">After a rollback, nothing releases this tool until a person does.</Notice>}
    </>
  )
}
