import { setImmediate as yieldToCalls } from 'node:timers/promises'
import { CHANGE_TYPES, type Change, type Revision } from '../registry/changes.ts'
import { isUnavailable, type Backend } from './backend.ts'
import { damaged, revisionOf, wholeChangesOf, type LogEntry, type RevisionPart } from './entry.ts'
import { sql } from './kysely.ts'
import { newerFormat } from './migrate.ts'
import type { Database } from './schema.ts'
import { chunksOf } from './sql.ts'

const REVISIONS_PER_READ = 2000
/** Some megabytes, which a slow link carries within the time that a statement has. */
const PARTS_PER_STATEMENT = 50

const KNOWN_TYPES: ReadonlySet<string> = new Set(CHANGE_TYPES)

/** Every revision after this one, oldest first. Throws at the first that is not whole, or that this release cannot read. */
export async function* readRevisions(
  { followDb: db, name }: Backend,
  after: number,
): AsyncGenerator<{ revision: Revision; nonce: string }> {
  const page = db.selectFrom('revisions').selectAll().orderBy('revision').limit(REVISIONS_PER_READ)
  for (let full = true; full;) {
    const rows = await page.where('revision', '>', after).execute()
    const parts = readParts(db, after + 1, after + rows.length)
    for (const row of rows) {
      if (row.revision !== ++after) throw damaged(`revision ${after}`)
      const changes: Change[] = []
      while (changes.length < row.size) {
        const { value: part } = await parts.next()
        if (part?.revision !== after || part.first !== changes.length) throw damaged(`a part of revision ${after}`)
        const unknown = (JSON.parse(part.types) as string[]).find((type) => !KNOWN_TYPES.has(type))
        if (unknown) throw newerFormat(`The store ${name}`, `revision ${after} holds a change "${unknown}"`)
        changes.push(...wholeChangesOf(part))
      }
      yield { revision: revisionOf(row, changes), nonce: row.nonce }
    }
    full = rows.length === REVISIONS_PER_READ
  }
}

async function* readParts(
  db: Database,
  from: number,
  to: number,
): AsyncGenerator<Omit<RevisionPart, 'names'>, undefined> {
  const page = db
    .selectFrom('revision_parts')
    .select(['revision', 'first', 'types', 'changes', 'definitions'])
    .where('revision', '<=', to)
    .orderBy('revision')
    .orderBy('first')
    .limit(PARTS_PER_STATEMENT)
  for (let last: Pick<RevisionPart, 'revision' | 'first'> | undefined = { revision: from, first: -1 }; last;) {
    const parts = await page.where(sql<boolean>`(revision, first) > (${last.revision}, ${last.first})`).execute()
    yield* parts
    last = parts.at(-1)
    if (parts.length === PARTS_PER_STATEMENT) await yieldToCalls()
  }
}

/**
 * Appends an entry, and is safe to repeat. `taken` means that another writer has the revision's number;
 * `unknown` that the store failed while committing, so that the entry may be there or not.
 */
export async function append(
  backend: Backend,
  { row, parts, alongside }: LogEntry,
): Promise<'written' | 'taken' | 'unknown'> {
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
      for (const chunk of chunksOf(parts, PARTS_PER_STATEMENT))
        await transaction.insertInto('revision_parts').values(chunk).execute()
      await alongside?.(transaction)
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
