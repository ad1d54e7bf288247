import { randomBytes } from 'node:crypto'
import { MINUTE_MS } from '../base/duration.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import { findRevisions, type RevisionFilter, type RevisionPage } from './audit.ts'
import type { Backend } from './backend.ts'
import { Keyring } from './keyring.ts'
import { Lessons } from './lessons.ts'
import { migrate } from './migrate.ts'
import { Recordings } from './recordings.ts'
import type { Database } from './schema.ts'
import { SealedRows } from './sealed-rows.ts'
import { openSqlite } from './sqlite.ts'
import { Tickets } from './tickets.ts'
import { Vectors } from './vectors.ts'

const EXPIRING = ['sealed_rows', 'approvals', 'idempotency_keys', 'limit_buckets', 'limit_places'] as const

/** The tables, in SQLite or PostgreSQL. Close whatever uses it first. */
export interface Store extends Backend {
  readonly vectors: Vectors
  readonly lessons: Lessons
  readonly tickets: Tickets
  readonly recordings: Recordings
  readonly sealed: SealedRows
  /** 32 random bytes, made once and the same on every node. */
  secret(): Promise<Uint8Array>
  /** Deletes what has expired, and moves sealed rows to the first key, as happens every minute. */
  sweep(): Promise<void>
  /** The audit trail. */
  revisions(filter?: RevisionFilter): Promise<RevisionPage>
}

/** Opens and migrates the store at a path or a `postgres://` URL, or with no location a new one in memory. */
export async function openStore(location: string | undefined, { logger }: { logger: Logger }): Promise<Store> {
  const backend = await openBackend(location, logger)
  try {
    await migrate(backend)
  } catch (error) {
    await backend.close()
    throw error
  }
  let known: Uint8Array | undefined
  const secret = async () => (known ??= await readSecret(backend.db))
  const sealed = new SealedRows(backend, new Keyring(backend, secret), logger)
  async function sweep(): Promise<void> {
    for (const table of EXPIRING) await backend.lazyDb.deleteFrom(table).where('expires', '<=', Date.now()).execute()
    await sealed.rotate()
  }
  const report = (error: unknown): void => logger.debug({ error: messageOf(error) }, 'the store was not swept')
  const sweeping = setInterval(() => void sweep().catch(report), MINUTE_MS).unref()
  return {
    ...backend,
    recordings: new Recordings(backend.lazyDb),
    lessons: new Lessons(backend.lazyDb),
    vectors: new Vectors(backend.lazyDb),
    tickets: new Tickets(backend.db),
    sealed,
    secret,
    revisions: (filter = {}) => findRevisions(backend.db, filter),
    sweep,
    close() {
      clearInterval(sweeping)
      return backend.close()
    },
  }
}

async function openBackend(location: string | undefined, logger: Logger): Promise<Backend> {
  if (location === undefined || location === ':memory:') return openSqlite(undefined)
  if (/^postgres(ql)?:\/\//i.test(location)) return (await import('./postgres.ts')).openPostgres(location, logger)
  // Taken for a path, a URL in quotes would give each node a store of its own, in a folder named for the password.
  if (!/:\/\/|\b(?:host|dbname|password)=/i.test(location)) return openSqlite(location)
  const message =
    'The store must be the path of a SQLite file, or a URL that starts with postgres://, with no quote or space before it.'
  throw new ToolcribError('invalid', 'store_unusable', message)
}

async function readSecret(db: Database): Promise<Uint8Array> {
  const stored = db.selectFrom('toolcrib_settings').select('value').where('name', '=', 'secret')
  if (!(await stored.executeTakeFirst())) {
    await db
      .insertInto('toolcrib_settings')
      .values({ name: 'secret', value: randomBytes(32).toString('hex') })
      .onConflict((conflict) => conflict.doNothing())
      .execute()
  }
  return Uint8Array.from(Buffer.from((await stored.executeTakeFirstOrThrow()).value, 'hex'))
}
