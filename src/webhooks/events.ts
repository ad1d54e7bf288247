import { firstFew } from '../base/first-few.ts'
import type { JsonObject } from '../base/json.ts'
import { isCompatible } from '../registry/acceptance.ts'
import type { Catalog } from '../registry/catalog.ts'
import { referenceOf, type Rollout, type Stamp } from '../registry/model.ts'
import { stepName } from '../registry/rollouts.ts'
import type { EVENT_TYPES } from '../registry/specs/rollout.ts'
import type { LoggedChange } from '../store/entry.ts'
import { breakNews } from './break-news.ts'

type EventType = (typeof EVENT_TYPES)[number]

/** Something that a person should hear of. Every node derives the same events, with the same ids, from a revision. */
export interface Event {
  readonly id: string
  readonly type: EventType
  readonly timestamp: string
  readonly text: string
  readonly data: JsonObject
}

const MOST_NAMED = 10
const MOST_LISTED = 200
const MOVES = new Set(['advanced', 'stepped-back'])

/** Events about any number of names, of which a revision raises one each. */
const HEADLINES = {
  'version.rolled-back': 'Rolled back',
  'source.breaking-change': 'A source made a change that may break callers',
  'source.drift': 'Released, but its source no longer runs it',
  'tool.blocked': 'Blocked',
  'tool.unblocked': 'Unblocked',
  'consumer.revoked': 'Consumer revoked',
  'token.revoked': 'Token revoked',
  'drill.failed': 'A rollback drill failed',
} satisfies Partial<Record<EventType, string>>

type Headline = keyof typeof HEADLINES

type Logged = Stamp & { readonly changes: readonly LoggedChange[] }

/** Drift is read from `catalog`, which should be as this revision left it. */
export function eventsOf({ revision, time, actor, reason, changes }: Logged, catalog: Catalog): Event[] {
  const rollouts = changes.flatMap((change) => (change.type === 'rollout-set' ? [change.rollout] : []))
  const named = new Map<Headline, Set<string>>()
  for (const change of changes) {
    // The rollout's own event says so.
    if (change.type === 'rolled-back' && rollouts.some(({ tools }) => tools[change.tool]?.candidate === change.version))
      continue
    const [type, names = []] = newsOf(change) ?? []
    for (const name of names) if (type) named.set(type, (named.get(type) ?? new Set<string>()).add(name))
  }
  const broken = breakNews(changes, catalog)
  if (broken) named.set('source.drift', new Set(broken.names))
  const lists = Array.from(named, ([type, all]) => {
    const names = [...all]
    const text = `${HEADLINES[type]}: ${firstFew(names, MOST_NAMED)} (${actor}${reason ? `: ${reason}` : ''}).`
    const more = type === 'source.drift' ? broken : undefined
    const data = { names: names.slice(0, MOST_LISTED), total: names.length, reason, ...more?.data }
    return { type, text: more ? `${text} ${more.advice}` : text, data }
  })
  return [...rollouts.flatMap(rolloutNews), ...lists].map(({ type, text, data }, index) => ({
    id: `evt_${time}_${revision}_${index}`,
    type,
    timestamp: new Date(time).toISOString(),
    text,
    data: { revision, actor, ...data },
  }))
}

function newsOf(change: LoggedChange): [Headline, string[]] | undefined {
  switch (change.type) {
    case 'rolled-back':
      return ['version.rolled-back', [referenceOf(change)]]
    case 'published': {
      const breaks = change.edges.some((edge) => edge.to === change.version && !isCompatible(edge))
      return breaks && change.binding.kind === 'listed' ? ['source.breaking-change', [referenceOf(change)]] : undefined
    }
    case 'blocked':
    case 'unblocked':
      return [`tool.${change.type}`, [change.name]]
    case 'consumer-revoked':
      return ['consumer.revoked', [change.name]]
    case 'token-set':
      return change.revoked ? ['token.revoked', [`${change.id} of ${change.name}`]] : undefined
    case 'drilled':
      return change.ok ? undefined : ['drill.failed', [referenceOf(change)]]
    default:
      return undefined
  }
}

function rolloutNews({ id, target, state, steps, history }: Rollout): Pick<Event, 'type' | 'text' | 'data'>[] {
  return history.slice(-1).map(({ event, step: index, reason }) => {
    const happened = event === 'promoted' ? 'advanced' : event
    const step = stepName(steps[index])
    const where = happened === 'started' ? ` at ${step}` : MOVES.has(happened) ? ` to ${step}` : ''
    const text = `Rollout of ${target}: ${happened.replace('-', ' ')}${where}. ${reason}`
    return { type: `rollout.${happened}`, text, data: { rollout: id, target, state, step, reason } }
  })
}
