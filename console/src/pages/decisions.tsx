import type { ReactNode } from 'react'
import { useApi, type ItemOf } from '../api.ts'
import { count } from '../format.ts'
import { hrefOf, Link } from '../router.tsx'
import { Empty, Loaded } from '../ui/loaded.tsx'
import { Section } from '../ui/page.tsx'
import { State } from '../ui/state.tsx'
import { BreakItem } from './bridges/breaks.tsx'

const MOST_SHOWN = 5
const NEWS_MS = 86_400_000

/** Changes in place; held versions, those that break first; and rollouts that are under way or were rolled back today. */
export function Decisions(): ReactNode {
  const held = useApi('GET /v1/tools', { standing: 'held', limit: MOST_SHOWN })
  const breaking =
    useApi('GET /v1/tools', { standing: 'held', waiting: 'breaking', limit: MOST_SHOWN }).data?.items ?? []
  const { breaks = [], totalBreaks = 0 } = useApi('GET /v1/status', {}).data ?? {}
  const paused = useApi('GET /v1/rollouts', { state: 'paused', limit: MOST_SHOWN }).data?.items ?? []
  const running = useApi('GET /v1/rollouts', { state: 'running', limit: MOST_SHOWN }).data?.items ?? []
  const ended = useApi('GET /v1/rollouts', { state: 'rolled-back', limit: MOST_SHOWN })
  const failed =
    ended.data?.items.filter(({ updatedAt }) => ended.dataUpdatedAt - Date.parse(updatedAt) < NEWS_MS) ?? []
  const total = held.data?.total ?? 0
  const all = <Link href={hrefOf('tools', undefined, { standing: 'held' })}>All {count(total)} held tools</Link>
  return (
    <Section title="Waiting for a decision" aside={total > MOST_SHOWN && all}>
      <Loaded query={held} rows={2}>
        {({ items }) =>
          items.length + failed.length + breaks.length + paused.length + running.length === 0 ? (
            <Empty title="Nothing waits.">Breaks, held versions and rollouts that are under way appear here.</Empty>
          ) : (
            <ul className="lines roomy">
              {breaks.slice(0, MOST_SHOWN).map((each) => (
                <BreakItem key={`${each.tool}@${each.version}`} {...each} />
              ))}
              {totalBreaks > MOST_SHOWN && (
                <li>
                  <Link href={hrefOf('bridges')}>All {count(totalBreaks)} versions that changed in place</Link>
                </li>
              )}
              {failed.map(({ id, target, state, reason }) => (
                <Decision key={id} state={state} href={hrefOf('rollouts', id)} name={target}>
                  {reason}
                </Decision>
              ))}
              {[...breaking, ...items.filter((tool) => !breaking.some(({ id }) => id === tool.id))]
                .slice(0, MOST_SHOWN)
                .flatMap(heldVersionsOf)
                .map((each) => (
                  <Held key={`${each.id}@${each.version}`} {...each} />
                ))}
              {[...paused, ...running].map(({ id, target, state, steps, step, percent }) => (
                <Decision key={id} state={state} href={hrefOf('rollouts', id)} name={target} verb="Watch">
                  Rollout at step {step + 1} of {steps.length} ({steps[step]?.name}); the candidate answers{' '}
                  {percent > 0
                    ? `${percent}% of callers`
                    : steps[step]?.kind === 'compare'
                      ? 'consumers on canary'
                      : 'nobody yet'}
                  .
                </Decision>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  )
}

interface HeldVersion {
  readonly id: string
  readonly version: string
  readonly baseline?: string
}

function heldVersionsOf({ id, version, standing, allWaiting }: ItemOf<'GET /v1/tools'>): HeldVersion[] {
  if (standing === 'held') return [{ id, version }]
  return allWaiting.filter((each) => each.standing === 'held').map((each) => ({ id, ...each }))
}

function Held({ id, version, baseline }: HeldVersion): ReactNode {
  const diff = useApi('GET /v1/tools/{id}/diff', baseline ? { id, from: baseline, to: version } : undefined).data
  const telling = diff?.changes.find(({ verdict }) => verdict === diff.verdict)
  const others = (diff?.changes.length ?? 0) - 1
  const href = hrefOf('tools', id, baseline ? { version, tab: 'changes' } : {})
  const verdict = diff?.compatible && diff.verdict === 'unknown' ? 'accepted' : diff?.verdict
  return (
    <Decision state={verdict ?? 'held'} href={href} name={`${id}@${version}`}>
      {baseline ? `Held; it would replace ${baseline}. ` : 'Held; no version is released. '}
      {telling?.message}
      {others > 0 && ` And ${others} more.`}
    </Decision>
  )
}

function Decision(props: { state: string; name: string; href: string; verb?: string; children: ReactNode }): ReactNode {
  const { state, name, href, verb = 'Review', children } = props
  return (
    <li data-row>
      <span className="lead-in">
        <State is={state} />
      </span>
      <div className="grow">
        <div className="name">{name}</div>
        <div className="muted cut">{children}</div>
      </div>
      <Link className="button" href={href} aria-label={`${verb} ${name}`}>
        {verb}
      </Link>
    </li>
  )
}
