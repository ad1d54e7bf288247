import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import satisfies from 'semver/functions/satisfies.js'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Backend } from './backend.ts'
import { CompiledQuery, Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from './kysely.ts'
import type { Database } from './schema.ts'
import { sqliteDriver, SqliteLink, type SqliteDatabase } from './sqlite-driver.ts'

type Sqlite = typeof import('@photostructure/sqlite')

/** An earlier one can corrupt a file when one process commits while another checkpoints: sqlite.org/wal.html#walresetbug */
const SOUND_SQLITE = '>=3.51.3'

/** Each page is written by system calls of its own, so SQLite's 4 KiB take twice as long over a large listing. */
const PAGE_BYTES = 2 ** 14
/** A checkpoint holds the thread that serves calls. */
const CHECKPOINT_BYTES = 2 ** 22

/** Opens a file that several processes may share, or with no path a database in memory. */
export async function openSqlite(path: string | undefined): Promise<Backend> {
  const name = path === undefined ? 'in memory' : resolve(path)
  const links: SqliteLink[] = []
  const close = async () => {
    for (const link of links) await link.close()
  }
  const backend = { dialect: 'sqlite', name, announce: async () => {}, listen: () => () => {}, close } as const

  async function connect(database: SqliteDatabase, ...pragmas: string[]): Promise<SqliteLink> {
    const link = new SqliteLink(database, name)
    links.push(link)
    for (const pragma of pragmas) await link.run(CompiledQuery.raw(`pragma ${pragma}`))
    return link
  }

  if (path === undefined) {
    const link = await connect(await openInMemory())
    const db = kysely(link, link)
    return { ...backend, shared: false, db, lazyDb: db, followDb: db }
  }
  const { DatabaseSync } = await loadSqlite()
  try {
    createPrivately(name)
    const trimLog = [`journal_size_limit = ${2 ** 24}`, `wal_autocheckpoint = ${CHECKPOINT_BYTES / PAGE_BYTES}`]
    const format = [`page_size = ${PAGE_BYTES}`, 'journal_mode = wal']
    const durable = await connect(new DatabaseSync(name), ...format, 'synchronous = full', 'fullfsync = on', ...trimLog)
    const lazy = await connect(new DatabaseSync(name), 'synchronous = normal', ...trimLog)
    const reader = await connect(new DatabaseSync(name))
    const db = kysely(durable, reader)
    return { ...backend, shared: true, db, lazyDb: kysely(lazy, reader), followDb: db }
  } catch (cause) {
    await close()
    const why = messageOf(cause instanceof ToolcribError ? (cause.cause ?? cause) : cause)
    throw new ToolcribError('invalid', 'store_unusable', `The store ${name} cannot be opened: ${why}.`, { cause })
  }
}

/** Copies one moment of a store's file, which is only read. */
export async function copySqlite(file: string, copy: string): Promise<void> {
  const { DatabaseSync } = await loadSqlite()
  let database: InstanceType<Sqlite['DatabaseSync']> | undefined
  try {
    database = new DatabaseSync(resolve(file), { readOnly: true, timeout: 5000 })
    database.prepare('select 1 from toolcrib_settings').all()
    database.prepare('vacuum into ?').run(copy)
  } catch (cause) {
    const message = `${file} cannot be read as a toolcrib export or store: ${messageOf(cause)}.`
    throw new ToolcribError('invalid', 'store_unusable', message, { cause })
  } finally {
    database?.close()
  }
}

function kysely(writer: SqliteLink, reader: SqliteLink): Database {
  return new Kysely({
    dialect: {
      createDriver: () => sqliteDriver(writer, reader),
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (db) => new SqliteIntrospector(db),
    },
  })
}

// SQLite gives its side files the mode of the database. An existing one is left shut, since
// closing any descriptor of a file drops every lock that this process holds on it.
function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  if (!existsSync(path)) writeFileSync(path, '', { flag: 'a', mode: 0o600 })
}

async function openInMemory(): Promise<SqliteDatabase> {
  const builtIn = builtInSqlite()
  return builtIn ? new builtIn.DatabaseSync(':memory:') : (await import('./sqlite-wasm.ts')).openWasmDatabase()
}

async function loadSqlite(): Promise<Sqlite> {
  try {
    return builtInSqlite() ?? (await import('@photostructure/sqlite'))
  } catch (cause) {
    const message =
      `On Node ${process.versions.node}, a store file needs the addon @photostructure/sqlite, which did not load. Install it, and keep it ` +
      "out of a bundle: --external:@photostructure/sqlite for esbuild, or serverExternalPackages: ['@photostructure/sqlite'] " +
      "for Next.js, with the addon's prebuilds folder in outputFileTracingIncludes. " +
      'The latest Node 24, and a PostgreSQL store, need no addon.'
    throw new ToolcribError('invalid', 'store_unusable', message, { cause })
  }
}

function builtInSqlite(): Sqlite | undefined {
  if (!satisfies(process.versions.sqlite ?? '', SOUND_SQLITE)) return undefined
  // Loading it warns that it is experimental, about which a user of toolcrib can do nothing.
  const emitWarning: unknown = Reflect.get(process, 'emitWarning')
  process.emitWarning = () => {}
  try {
    return process.getBuiltinModule('node:sqlite') as Sqlite | undefined
  } finally {
    Reflect.set(process, 'emitWarning', emitWarning)
  }
}
