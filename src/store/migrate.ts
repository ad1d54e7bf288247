import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Backend } from './backend.ts'
import { sql } from './kysely.ts'
import { MIGRATIONS, type Database, type SqlDialect } from './schema.ts'
import { createTables } from './tables/table-group.ts'

export const FORMAT = MIGRATIONS.length

/** Any number does, so long as every node takes the same advisory lock. */
const MIGRATION_LOCK = 0x746f6f6c

/** Brings the store to today's format, all or nothing, and once however many nodes start together. */
export async function migrate({ db, dialect, name }: Backend): Promise<void> {
  try {
    if ((await formatOf(db, dialect, name)) === FORMAT) return
    await db.transaction().execute(async (transaction) => {
      if (dialect === 'postgres') {
        await requireUnicode(transaction, name)
        await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(transaction)
      }
      const format = await formatOf(transaction, dialect, name)
      for (const group of MIGRATIONS.slice(format).flat()) await createTables(transaction, dialect, group)
      await transaction
        .insertInto('toolcrib_settings')
        .values({ name: 'format', value: String(FORMAT) })
        .onConflict((conflict) => conflict.column('name').doUpdateSet({ value: String(FORMAT) }))
        .execute()
    })
  } catch (cause) {
    if (cause instanceof ToolcribError) throw cause
    const message = `The tables of ${name} cannot be set up: ${messageOf(cause)}. Give toolcrib a database or a schema of its own, which its role owns.`
    throw new ToolcribError('invalid', 'store_unusable', message, { cause })
  }
}

/** Another encoding would work until a description has a character that it lacks. SQL_ASCII keeps any bytes. */
async function requireUnicode(db: Database, name: string): Promise<void> {
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db)
  const encoding = rows[0]?.server_encoding
  if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return
  const message = `The store ${name} has the encoding ${encoding}. Create a database with ENCODING 'UTF8'.`
  throw new ToolcribError('invalid', 'store_unusable', message)
}

export function newerFormat(what: string, found: string): ToolcribError {
  const message = `${what} was written by a newer toolcrib: ${found}. Nothing was changed. Upgrade toolcrib.`
  return new ToolcribError('refused', 'store_too_new', message)
}

async function formatOf(db: Database, dialect: SqlDialect, name: string): Promise<number> {
  const listing =
    dialect === 'postgres'
      ? sql`select 1 from pg_class where relname = 'toolcrib_settings' and pg_table_is_visible(oid)`
      : sql`select 1 from sqlite_master where name = 'toolcrib_settings'`
  if ((await listing.execute(db)).rows.length === 0) return 0
  const { value } = await db
    .selectFrom('toolcrib_settings')
    .select('value')
    .where('name', '=', 'format')
    .executeTakeFirstOrThrow()
  if (Number(value) <= FORMAT) return Number(value)
  throw newerFormat(`The store ${name}`, `its format is ${value}, and this release reads up to ${FORMAT}`)
}
