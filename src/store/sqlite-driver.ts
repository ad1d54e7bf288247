import { setTimeout as sleep } from 'node:timers/promises'
import type { DatabaseConnection, Driver, QueryResult, TransactionSettings } from 'kysely'
import { LRUCache } from 'lru-cache'
import { Backoff } from '../base/backoff.ts'
import { messageOf } from '../base/errors.ts'
import { unreachable } from './backend.ts'
import { CompiledQuery } from './kysely.ts'

const LOCK_PATIENCE_MS = 15_000
// Told apart by SQLite's own fixed words, since the backport gives no code for an error that comes while reading rows.
const BUSY = /^database is locked/
/** The file's faults, as against a query's. */
const FILE_FAULT =
  /^(access permission denied|out of memory|attempt to write a readonly|disk I\/O error|database disk image|database or disk is full|unable to open database|locking protocol|file is not a database)/

/** The part of `node:sqlite` that the store uses. */
export interface SqliteDatabase {
  readonly isOpen: boolean
  readonly isTransaction: boolean
  prepare(sql: string): SqliteStatement
  close(): void
}

interface SqliteStatement {
  columns(): readonly unknown[]
  all(...parameters: unknown[]): unknown[]
  run(...parameters: unknown[]): { changes: number | bigint }
  /** WebAssembly's memory is not collected. */
  free?(): void
}

/** One connection to SQLite. It waits for another's lock on a timer, since `busy_timeout` would stop the process. */
export class SqliteLink {
  readonly #database: SqliteDatabase
  readonly #name: string
  readonly #statements = new LRUCache<string, { statement: SqliteStatement; reads: boolean }>({
    max: 100,
    dispose: ({ statement }) => statement.free?.(),
  })
  #turn: Promise<void> = Promise.resolve()

  constructor(database: SqliteDatabase, name: string) {
    this.#database = database
    this.#name = name
  }

  get inTransaction(): boolean {
    return this.#database.isOpen && this.#database.isTransaction
  }

  /** Waits until nobody else in this process uses the connection, and returns how to hand it on. */
  async reserve(): Promise<() => void> {
    const previous = this.#turn
    let release!: () => void
    this.#turn = new Promise((resolve) => (release = resolve))
    await previous
    return release
  }

  async run<Row>(query: CompiledQuery, deadline = performance.now() + LOCK_PATIENCE_MS): Promise<QueryResult<Row>> {
    const backoff = new Backoff(1, 16)
    for (;;) {
      if (!this.#database.isOpen) throw unreachable(this.#name, 'it has been closed')
      try {
        return this.#execute(query)
      } catch (error) {
        const message = messageOf(error)
        if (FILE_FAULT.test(message)) throw unreachable(this.#name, message, error)
        if (!BUSY.test(message)) throw error
        if (performance.now() > deadline) throw unreachable(this.#name, 'another process keeps it locked', error)
      }
      await sleep(backoff.next() * (0.5 + Math.random()))
    }
  }

  async close(): Promise<void> {
    const release = await this.reserve()
    this.#statements.clear()
    if (this.#database.isOpen) this.#database.close()
    release()
  }

  #execute<Row>({ sql, parameters }: CompiledQuery): QueryResult<Row> {
    let prepared = this.#statements.get(sql)
    if (!prepared) {
      const statement = this.#database.prepare(sql)
      this.#statements.set(sql, (prepared = { statement, reads: statement.columns().length > 0 }))
    }
    if (prepared.reads) return { rows: prepared.statement.all(...parameters) as Row[] }
    return { rows: [], numAffectedRows: BigInt(prepared.statement.run(...parameters).changes) }
  }
}

class Session implements DatabaseConnection {
  readonly #writer: SqliteLink
  readonly #reader: SqliteLink
  #transaction: { link: SqliteLink; release: () => void } | undefined

  constructor(writer: SqliteLink, reader: SqliteLink) {
    this.#writer = writer
    this.#reader = reader
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.#transaction) return this.#transaction.link.run(query)
    const link = query.query.kind === 'SelectQueryNode' ? this.#reader : this.#writer
    const deadline = performance.now() + LOCK_PATIENCE_MS
    const release = await link.reserve()
    return link.run<Row>(query, deadline).finally(release)
  }

  streamQuery(): never {
    throw new Error('The store is read in pages, not in streams.')
  }

  async begin({ accessMode }: TransactionSettings): Promise<void> {
    const reads = accessMode === 'read only'
    const link = reads ? this.#reader : this.#writer
    const deadline = performance.now() + LOCK_PATIENCE_MS
    this.#transaction = { link, release: await link.reserve() }
    // A transaction that takes the write lock only later fails if another process wrote in between.
    await link.run(CompiledQuery.raw(reads ? 'begin' : 'begin immediate'), deadline)
  }

  async rollback(): Promise<void> {
    // After some faults, such as a full disk, SQLite has rolled back by itself.
    if (this.#transaction?.link.inTransaction) await this.executeQuery(CompiledQuery.raw('rollback'))
  }

  release(): void {
    this.#transaction?.release()
  }
}

/** Reads have a connection of their own, so that they go on while a write waits for the lock. */
export function sqliteDriver(writer: SqliteLink, reader: SqliteLink): Driver {
  return {
    init: async () => {},
    acquireConnection: async () => new Session(writer, reader),
    beginTransaction: (session: Session, settings) => session.begin(settings),
    commitTransaction: async (session) => {
      await session.executeQuery(CompiledQuery.raw('commit'))
    },
    rollbackTransaction: (session: Session) => session.rollback(),
    releaseConnection: async (session: Session) => session.release(),
    destroy: async () => {},
  }
}
