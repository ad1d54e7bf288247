import type { ReactNode } from 'react'
import { useApi } from '../../api.ts'
import { count, pairs } from '../../format.ts'
import { hrefOf, Link } from '../../router.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Facts, Page, Section } from '../../ui/page.tsx'
import { State, toneOf } from '../../ui/state.tsx'
import { Move, Time } from '../../ui/values.tsx'
import { Controls, isUnderWay } from './controls.tsx'
import { Differences, Gates, Timelines, type RolloutDetail } from './evidence.tsx'

const LIVE_MS = 1000
/** Calls that were under way at the end, on any node, are still counted after it. */
const AFTER_END_MS = 3000
const MOST_TOOLS = 12

export function Rollout({ name: id }: { name: string }): ReactNode {
  const { data } = useApi('GET /v1/rollouts/{id}', { id })
  const isLive = data !== undefined && isUnderWay(data)
  const query = useApi('GET /v1/rollouts/{id}', { id }, { every: isLive ? LIVE_MS : AFTER_END_MS })
  return (
    <Page
      title={data?.target ?? id}
      parent={['Rollouts', 'rollouts']}
      state={<span role="status">{data && <State is={data.state} />}</span>}
      actions={
        data && (
          <>
            <Link className="button" href={hrefOf('calls', undefined, { rollout: data.id })}>
              Calls
            </Link>
            <Controls rollout={data} />
          </>
        )
      }
    >
      <Loaded query={query} rows={10}>
        {(rollout) => (
          <div className="stack loose">
            <div className="stack">
              {rollout.state !== 'running' && <Notice tone={toneOf(rollout.state)}>{rollout.reason}</Notice>}
              <Funnel {...rollout} />
              {rollout.state === 'running' &&
                rollout.waiting &&
                (rollout.stalled ? (
                  <Notice tone="wait">{rollout.waiting}</Notice>
                ) : (
                  <p className="muted">{rollout.waiting}</p>
                ))}
              {rollout.untried && !rollout.reason.includes(rollout.untried) && (
                <Notice tone="wait">{rollout.untried}</Notice>
              )}
            </div>
            <Timelines {...rollout} />
            <div className="with-aside">
              <div className="stack loose">
                <Gates {...rollout} />
                <Differences {...rollout} />
              </div>
              <div className="stack loose">
                <Plan {...rollout} />
                <History {...rollout} />
              </div>
            </div>
          </div>
        )}
      </Loaded>
    </Page>
  )
}

function Funnel({ steps, minCalls, state }: RolloutDetail): ReactNode {
  const hasEnded = !isUnderWay({ state })
  return (
    <ol className="funnel" aria-label="Steps">
      {steps.map(({ name, kind, percent = 0, status, skipped, figures }, index) => (
        <li key={index} className={toneOf(status)} aria-current={status === 'current' && 'step'}>
          <div className={kind === 'ramp' ? 'level' : 'level copies'}>
            <span style={{ height: `${percent}%` }} />
          </div>
          <strong>{name}</strong>
          <State is={hasEnded && status === 'pending' ? 'not reached' : status} />
          <span className="muted" title={skipped}>
            {figures && status !== 'pending' && status !== 'skipped' && (
              <>
                {count(figures.candidate.calls)}
                {status === 'current' && ` of ${count(minCalls)}`} calls
              </>
            )}
            {skipped}
          </span>
        </li>
      ))}
    </ol>
  )
}

function Plan({ tools, pool, match, percent, state, startedAt, startedBy }: RolloutDetail): ReactNode {
  return (
    <Section title="Scope">
      <ul className="lines">
        {tools.slice(0, MOST_TOOLS).map(({ tool, baseline, candidate }) => (
          <li key={tool}>
            <Link
              className="name grow"
              href={hrefOf('tools', tool, { version: candidate, from: baseline, tab: 'changes' })}
            >
              {tool}
            </Link>
            <Move from={baseline} to={candidate} />
          </li>
        ))}
        {tools.length > MOST_TOOLS && <li className="muted">And {count(tools.length - MOST_TOOLS)} more tools.</li>}
      </ul>
      <Facts
        of={{
          Serving: state !== 'released' && `${percent}% of callers`,
          Pool: pool,
          Only: match && <code>{pairs(match)}</code>,
          Started: (
            <>
              <Time at={startedAt} /> by <code>{startedBy}</code>
            </>
          ),
        }}
      />
    </Section>
  )
}

function History({ history }: RolloutDetail): ReactNode {
  return (
    <Section title="History">
      <ol className="lines">
        {history.toReversed().map(({ time, actor, event, reason }, index) => (
          <li key={index}>
            <span className="muted">
              <Time exact at={time} />
            </span>
            <div className="grow">
              <strong>{event.replace('-', ' ')}</strong> by <code>{actor}</code>
              <p className="muted">{reason}</p>
            </div>
          </li>
        ))}
      </ol>
    </Section>
  )
}
