import { setImmediate as yieldToCalls } from 'node:timers/promises'
import { toolsChangedBy, type Change } from '../registry/changes.ts'
import type { Stamp } from '../registry/model.ts'
import { changesOf, namesIn, stampOf, type LoggedChange } from './entry.ts'
import type { Database, StoreSchema } from './schema.ts'
import { isInNamespaces, jsonOfName, matchesName, mayContain, storable } from './sql.ts'

export interface RevisionFilter {
  /** With a final `*`, a prefix. */
  readonly actor?: string
  /** A tool id, or the name of a consumer, policy, source or rollout. With a final `*`, a prefix. */
  readonly name?: string
  /** Only changes to the tools of these namespaces. */
  readonly namespaces?: readonly string[]
  /** Only changes to this version of a tool. */
  readonly version?: string
  readonly types?: readonly Change['type'][]
  /** From this time on, and before that one, in milliseconds since the epoch. */
  readonly since?: number
  readonly until?: number
  /** Only revisions below this one: the previous page's `next`. */
  readonly before?: number
  /** 50 by default. */
  readonly limit?: number
  /** How many changes of one revision are read. By default all that match. */
  readonly mostChanges?: number
}

interface Found extends Stamp {
  readonly changes: readonly LoggedChange[]
  /** Where more match than `mostChanges`: how many changes follow the last of these, matching or not. */
  readonly more?: number
}

export interface RevisionPage {
  /** Newest first, each with only the changes that match. */
  readonly revisions: Found[]
  /** Absent on the last page. */
  readonly next?: number
}

/** How many revisions one statement looks through. SQLite runs on the thread that serves calls. */
const WINDOW = 5000
const PARTS_PER_READ = 10

type LoggedPart = Pick<StoreSchema['revision_parts'], 'first' | 'changes'>

export async function findRevisions(db: Database, filter: RevisionFilter): Promise<RevisionPage> {
  const { limit = 50 } = filter
  const newest = await db.selectFrom('revisions').select('revision').orderBy('revision', 'desc').limit(1).execute()
  const query = candidates(db, filter).limit(limit + 1)
  const revisions: Found[] = []
  for (let before = Math.min(filter.before ?? Infinity, (newest[0]?.revision ?? 0) + 1); before > 1;) {
    const from = before - WINDOW
    const rows = await query.where('head.revision', '>=', from).where('head.revision', '<', before).execute()
    for (const row of rows) {
      if (filter.actor?.endsWith('*') && !matchesName(filter.actor, row.actor)) continue
      const found = await readMatches(db, row, filter)
      if (found.changes.length === 0) continue
      if (revisions.length === limit) return { revisions, next: revisions.at(-1)?.revision }
      revisions.push(found)
    }
    before = rows[limit]?.revision ?? from
    await yieldToCalls()
  }
  return { revisions }
}

/** The revisions that may match, newest first, each with the first of its parts that may. */
function candidates(db: Database, filter: RevisionFilter) {
  const { actor, since, until } = filter
  let query = db
    .selectFrom('revisions as head')
    .innerJoin('revision_parts as part', (join) =>
      join.onRef('part.revision', '=', 'head.revision').on((row) => {
        const own = partsThatMayMatch(db, filter).where('revision', '=', row.ref('head.revision'))
        return row('part.first', '=', own.select('first').limit(1))
      }),
    )
    .selectAll('head')
    .select(['part.first', 'part.changes'])
    .orderBy('head.revision', 'desc')
  if (actor?.endsWith('*')) query = query.where(mayContain('actor', actor.slice(0, -1)))
  else if (actor !== undefined) query = query.where('actor', '=', storable(actor))
  if (since !== undefined) query = query.where('time', '>=', Math.ceil(since))
  if (until !== undefined) query = query.where('time', '<', Math.ceil(until))
  return query
}

function partsThatMayMatch(db: Database, { name, types }: RevisionFilter) {
  let query = db.selectFrom('revision_parts').orderBy('first')
  if (types) query = query.where((row) => row.or(types.map((type) => mayContain('types', `"${type}"`))))
  if (name !== undefined) query = query.where(mayContain('names', jsonOfName(name)))
  return query
}

/** Reads on from a revision's first part, only as far as is needed. */
async function readMatches(
  db: Database,
  row: StoreSchema['revisions'] & LoggedPart,
  filter: RevisionFilter,
): Promise<Found> {
  const { name, namespaces, version, types, mostChanges } = filter
  const found = { ...stampOf(row), changes: [] as LoggedChange[] }
  let [read, shown] = [0, 0]
  for (let parts: LoggedPart[] = [row]; parts.length > 0;) {
    for (const part of parts) {
      read = part.first
      for (const change of changesOf(part)) {
        read++
        if (types && !types.includes(change.type)) continue
        if (name !== undefined && !namesIn(change).some((touched) => matchesName(name, touched))) continue
        if (namespaces && !toolsChangedBy(change as Change).some((id) => isInNamespaces(namespaces, id))) continue
        if (version !== undefined && !versionsIn(change).includes(version)) continue
        if (found.changes.length === mostChanges) return { ...found, more: row.size - shown }
        found.changes.push(change)
        shown = read
      }
    }
    if (read === row.size) break
    await yieldToCalls()
    const rest = partsThatMayMatch(db, filter).where('revision', '=', row.revision).where('first', '>=', read)
    parts = await rest.select(['first', 'changes']).limit(PARTS_PER_READ).execute()
  }
  return found
}

function versionsIn(change: LoggedChange): unknown[] {
  if (change.type === 'rollout-set') return Object.values(change.rollout.tools).map(({ candidate }) => candidate)
  return 'version' in change ? [change.version] : []
}
