import { existsSync, renameSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { Kysely } from 'kysely'
import { ToolcribError } from '../base/errors.ts'
import { silentLogger as logger } from '../base/logger.ts'
import { sql } from './kysely.ts'
import { Ledger } from './ledger.ts'
import { clockOf } from './nodes.ts'
import { MIGRATIONS, type Database } from './schema.ts'
import { copySqlite } from './sqlite.ts'
import { openStore, type Store } from './store.ts'

/** How many rows of each table were copied. */
export type Copied = Record<string, number>

interface Table {
  readonly name: string
  readonly key: readonly string[]
}

const TRANSIENT = new Set(MIGRATIONS.flat().flatMap(({ transient = [] }) => transient))
const ROWS_PER_PAGE = new Map(MIGRATIONS.flat().flatMap(({ rowsPerPage = {} }) => Object.entries(rowsPerPage)))

/** Writes one moment of a store, which may be in use, to a new file. That file is itself a SQLite store. */
export async function exportStore(store: Store, file: string): Promise<Copied> {
  if (existsSync(file)) throw new ToolcribError('invalid', 'file_exists', `${file} exists already. Name a new file.`)
  if (!existsSync(dirname(file)))
    throw new ToolcribError('invalid', 'no_folder', `There is no folder ${dirname(file)}.`)
  return withScratchFile(dirname(file), async (partial) => {
    const copied = await withStore(await openStore(partial, { logger }), async (copy) => {
      const tables = await tablesOf(copy.db)
      const snapshot = store.db.transaction().setIsolationLevel('repeatable read').setAccessMode('read only')
      const rows = await snapshot.execute((from) => copy.db.transaction().execute((to) => copyTables(tables, from, to)))
      // Unlike closing, this reports a full disk.
      await sql`pragma wal_checkpoint(truncate)`.execute(copy.db)
      return rows
    })
    renameSync(partial, file)
    return copied
  })
}

/** Fills an unused store from an export or another SQLite store, all or nothing. The file is only read. */
export async function importStore(file: string, store: Store): Promise<Copied> {
  return withScratchFile(tmpdir(), async (scratch) => {
    // Opening may migrate, so it is a copy that is opened.
    await copySqlite(file, scratch)
    return withStore(await openStore(scratch, { logger }), async (source) => {
      await (await Ledger.open(source, { logger })).close()
      const tables = await tablesOf(source.db)
      return store.db.transaction().execute(async (to) => {
        await requireUnused(store, to)
        return copyTables(tables, source.db, to)
      })
    })
  })
}

async function requireUnused(store: Store, transaction: Database): Promise<void> {
  if (store.dialect === 'postgres') await sql`lock table revisions, leases`.execute(transaction)
  const revision = await transaction.selectFrom('revisions').select('revision').limit(1).executeTakeFirst()
  const live = transaction.selectFrom('leases').select('name').where('expires', '>', clockOf(store))
  if (!revision && !(await live.executeTakeFirst())) return
  const message = `The store ${store.name} ${revision ? 'already holds a registry' : 'is in use'}, and nothing was changed. Import into a new database or data folder, before any node starts on it.`
  throw new ToolcribError('refused', 'store_not_empty', message)
}

// Read from SQLite's own catalogue, so that no table can be forgotten.
async function tablesOf(db: Database): Promise<Table[]> {
  const { rows } = await sql<{ name: string; key: string }>`
    select name, (select json_group_array(name) from (select name from pragma_table_info(tables.name) where pk order by pk)) as key
    from sqlite_master as tables where type = 'table' and name not like 'sqlite%' order by rowid`.execute(db)
  return rows
    .filter(({ name }) => !TRANSIENT.has(name))
    .map(({ name, key }) => ({ name, key: JSON.parse(key) as string[] }))
}

async function copyTables(tables: readonly Table[], source: Database, target: Database): Promise<Copied> {
  type Untyped = Kysely<Record<string, Record<string, unknown>>>
  const [from, to] = [source, target] as unknown as [Untyped, Untyped]
  const copied: Copied = {}
  for (const { name, key } of tables) {
    await to.deleteFrom(name).execute()
    const columns = sql.join(key.map((column) => sql.ref(column)))
    const first = from
      .selectFrom(name)
      .selectAll()
      .orderBy(columns)
      .limit(ROWS_PER_PAGE.get(name) ?? 500)
    let count = 0
    for (let rows = await first.execute(); rows.length > 0;) {
      await to.insertInto(name).values(rows).execute()
      count += rows.length
      const last = sql.join(key.map((column) => rows.at(-1)?.[column]))
      rows = await first.where(sql<boolean>`(${columns}) > (${last})`).execute()
    }
    copied[name] = count
  }
  return copied
}

/** Closes the store when the work ends. */
export async function withStore<Result>(store: Store, work: (store: Store) => Promise<Result>): Promise<Result> {
  return work(store).finally(() => store.close())
}

async function withScratchFile<Result>(parent: string, work: (file: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(parent, '.toolcrib-'))
  return work(join(folder, 'copy.db')).finally(() => rmSync(folder, { recursive: true, force: true }))
}
