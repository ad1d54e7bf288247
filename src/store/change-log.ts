import { randomUUID } from 'node:crypto'
import { ToolcribError } from '../base/errors.ts'
import { parseJson, stringifyJson } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { CHANGE_TYPES, type Change, type Revision } from '../registry/changes.ts'
import type { Stamp } from '../registry/model.ts'
import { isUnavailable, type Backend } from './backend.ts'
import { newerFormat } from './migrate.ts'
import type { Database, Schema } from './schema.ts'
import { chunksOf } from './sql.ts'

type Published = Extract<Change, { type: 'published' }>

/** A change as the log holds it: a definition is kept apart, under its digest. */
export type LoggedChange = Exclude<Change, Published> | Omit<Published, 'definition'>

/** Two definitions that differ only in the order of their keys share a digest, so the later one keeps its own text. */
type StoredChange = LoggedChange & { readonly body?: string }

type Row = Schema['revisions']

/** A revision as it is written: its row, and the text of each definition that it publishes, by digest. */
export interface Entry {
  readonly row: Row
  readonly bodies: ReadonlyMap<string, string>
}

export function stampOf({ revision, time, actor, reason }: Row): Stamp {
  return reason === null ? { revision, time, actor } : { revision, time, actor, reason }
}

export function changesOf(row: Row): StoredChange[] {
  return parseJson(row.changes) as StoredChange[]
}

/** The next revisions after this one, oldest first, up to the first that this release cannot read. */
export async function readRevisions({ followDb: db, name }: Backend, after: number, limit: number) {
  const rows = await db
    .selectFrom('revisions')
    .selectAll()
    .where('revision', '>', after)
    .orderBy('revision')
    .limit(limit)
    .execute()
  const read: { row: Row; changes: StoredChange[] }[] = []
  const digests = new Set<string>()
  for (const row of rows) {
    const changes = changesOf(row)
    const unknown = changes.find(({ type }) => !CHANGE_TYPES.includes(type))
    if (unknown && read.length > 0) break
    if (unknown) throw newerFormat(`The store ${name}`, `revision ${row.revision} holds a change "${unknown.type}"`)
    if (row.revision !== after + read.length + 1) throw damaged(`revision ${after + read.length + 1}`)
    for (const change of changes) if (change.type === 'published') digests.add(change.digest)
    read.push({ row, changes })
  }
  const bodies = await readBodies(db, [...digests])
  return {
    revisions: read.map(({ row, changes }) => ({ nonce: row.nonce, revision: revisionOf({ row, bodies }, changes) })),
    complete: read.length === rows.length && rows.length < limit,
  }
}

export function revisionOf({ row, bodies }: Entry, stored = changesOf(row)): Revision {
  const changes = stored.map((change): Change => {
    if (change.type !== 'published') return change
    const body = change.body ?? bodies.get(change.digest)
    if (body === undefined) throw damaged(`the definition of ${change.tool}@${change.version}`)
    const definition = parseJson(body) as ToolDefinition
    return Object.assign(change.body === undefined ? change : withoutBody(change), { definition }) as Published
  })
  return { ...stampOf(row), changes }
}

export function withoutBody({ body: _, ...change }: StoredChange): LoggedChange {
  return change
}

function damaged(missing: string): ToolcribError {
  return new ToolcribError('refused', 'store_damaged', `The store lacks ${missing}. Restore it from a backup.`)
}

async function readBodies(db: Database, digests: readonly string[]): Promise<Map<string, string>> {
  const bodies = new Map<string, string>()
  for (const chunk of chunksOf(digests)) {
    const rows = await db.selectFrom('definitions').selectAll().where('digest', 'in', chunk).execute()
    for (const { digest, body } of rows) bodies.set(digest, body)
  }
  return bodies
}

/** An entry that is ready to be appended, with those of its definitions that the store lacks. */
export interface NewEntry extends Entry {
  readonly added: readonly Schema['definitions'][]
}

export async function prepareEntry(db: Database, { changes, ...stamp }: Revision): Promise<NewEntry> {
  const digests = changes.flatMap((change) => (change.type === 'published' ? [change.digest] : []))
  const bodies = await readBodies(db, digests)
  const added: Schema['definitions'][] = []
  const stored = changes.map((change): StoredChange => {
    if (change.type !== 'published') return change
    const { definition, ...rest } = change
    const body = stringifyJson(definition)
    const kept = bodies.get(change.digest)
    if (kept !== undefined) return kept === body ? rest : { ...rest, body }
    bodies.set(change.digest, body)
    added.push({ digest: change.digest, body })
    return rest
  })
  const { revision, time, actor, reason = null } = stamp
  return { row: { revision, nonce: randomUUID(), time, actor, reason, changes: stringifyJson(stored) }, bodies, added }
}

/**
 * Appends an entry, and is safe to repeat. `taken` means that another writer has the revision's number;
 * `unknown` that the store failed while committing, so that the entry may be there or not.
 */
export async function append(backend: Backend, { row, added }: NewEntry): Promise<'written' | 'taken' | 'unknown'> {
  let committing = false
  try {
    return await backend.db.transaction().execute(async (transaction) => {
      const inserted = await transaction
        .insertInto('revisions')
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .executeTakeFirst()
      if (!inserted.numInsertedOrUpdatedRows) {
        const holder = transaction.selectFrom('revisions').select('nonce').where('revision', '=', row.revision)
        return (await holder.executeTakeFirstOrThrow()).nonce === row.nonce ? 'written' : 'taken'
      }
      for (const chunk of chunksOf(added)) {
        await transaction
          .insertInto('definitions')
          .values(chunk)
          .onConflict((conflict) => conflict.doNothing())
          .execute()
      }
      await backend.announce(transaction)
      committing = true
      return 'written'
    })
  } catch (error) {
    // SQLite answers within the process, so there a commit that failed did not happen.
    if (committing && backend.dialect === 'postgres' && isUnavailable(error)) return 'unknown'
    throw error
  }
}
