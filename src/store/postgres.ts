import type { PostgresPoolClient } from 'kysely'
import pg from 'pg'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import { unreachable, type Backend } from './backend.ts'
import { Kysely, PostgresDialect, sql } from './kysely.ts'
import { CHANNEL, listen } from './postgres-listener.ts'
import type { StoreSchema } from './schema.ts'

const CONNECT_TIMEOUT_MS = 5000
/** A connection can hang without closing, and only a deadline finds that out. */
const QUERY_TIMEOUT_MS = 10_000
const READ_ONLY_LIFE_MS = 1000

/** SQLSTATEs that tell of the connection, the server, its resources or its locks, and not of the query. */
const SERVER_FAULT = /^(08|25006|25P03|28|3D|40|53|55P03|57|58|XX)/

// A node that freezes within a transaction must not keep its locks. `set local` also passes through poolers.
// Whatever the database's default, a writer that waited for another must see what that one wrote.
const BEGIN = `begin isolation level read committed; set local idle_in_transaction_session_timeout = ${QUERY_TIMEOUT_MS}; set local lock_timeout = ${QUERY_TIMEOUT_MS}`

export function openPostgres(url: string, logger: Logger): Backend {
  const types = new pg.TypeOverrides()
  types.setTypeParser(pg.types.builtins.INT8, Number)
  types.setTypeParser(pg.types.builtins.NUMERIC, Number)
  const config: pg.ClientConfig = {
    connectionString: url,
    fallback_application_name: 'toolcrib',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
    types,
  }
  const { host, name } = addressOf(config)
  // The driver lets the URL's own TLS settings replace this one.
  if (!isOnThisMachine(host) && !process.env.PGSSLMODE) config.ssl = true
  const [main, follower] = [openPool({ ...config, max: 4 }, name), openPool({ ...config, max: 1 }, name)]
  return {
    dialect: 'postgres',
    name,
    shared: true,
    db: main.db,
    lazyDb: main.db,
    followDb: follower.db,
    announce: async (transaction) => {
      await sql`notify ${sql.id(CHANNEL)}`.execute(transaction)
    },
    listen: (onHint) => listen(config, onHint, logger),
    close: async () => {
      await Promise.all([main.end(), follower.end()])
    },
  }
}

/**
 * After a failover the old server may live on, read-only, and answer every poll that nothing has changed. A connection
 * to such a server is soon made anew, which finds the new one once the address leads there.
 */
class WatchfulClient extends pg.Client {
  readonly #made = performance.now()
  readonly #status = new Map<string, string>()

  constructor(config?: pg.ClientConfig) {
    super(config)
    this.connection.on('parameterStatus', (told: { parameterName: string; parameterValue: string }) =>
      this.#status.set(told.parameterName, told.parameterValue),
    )
  }

  get isLeftBehind(): boolean {
    const isReadOnly = ['default_transaction_read_only', 'in_hot_standby'].some(
      (name) => this.#status.get(name) === 'on',
    )
    return isReadOnly && performance.now() - this.#made > READ_ONLY_LIFE_MS
  }
}

function openPool(config: pg.PoolConfig, name: string): { db: Kysely<StoreSchema>; end: () => Promise<void> } {
  const pool = new pg.Pool({ ...config, Client: WatchfulClient, allowExitOnIdle: true })
  // A broken connection is reported by the next query that needs one.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
  const end = async (): Promise<void> => (pool.ending ? undefined : pool.end())
  return {
    db: new Kysely<StoreSchema>({ dialect: new PostgresDialect({ pool: { connect: () => borrow(pool, name), end } }) }),
    end,
  }
}

function addressOf(config: pg.ClientConfig): { host: string; name: string } {
  try {
    // What follows such a character is read as the database's name, which every message would then show.
    if (/^\w+:\/\/[^/?#]*(?:\/[^?]*|#.*)@/.test(config.connectionString ?? ''))
      throw new Error('it has a "/" or "#" before an "@"')
    const { host, port, database } = new pg.Client(config)
    return { host, name: `postgres://${host}:${port}/${database ?? ''}` }
  } catch (error) {
    const message = `The store's URL cannot be used: ${messageOf(error)}. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.`
    throw new ToolcribError('invalid', 'store_unusable', message)
  }
}

/** Whether a host is a loopback address or the folder of a Unix socket. */
function isOnThisMachine(host: string): boolean {
  return /^(?:\/|(?:localhost|::1|127(?:\.\d+){3})$)/i.test(host)
}

/** A connection that is given up at its first fault, after which the server rolls its transaction back. */
async function borrow(pool: pg.Pool, name: string): Promise<PostgresPoolClient> {
  const client = await pool.connect().catch((error: unknown) => {
    throw unreachable(name, describe(error), error)
  })
  let fault: ToolcribError | undefined
  async function query(text: string, parameters: unknown[]): Promise<unknown> {
    if (fault) throw fault
    try {
      return await client.query(text === 'begin' ? BEGIN : text, parameters)
    } catch (error) {
      if (error instanceof pg.DatabaseError && !SERVER_FAULT.test(error.code ?? '')) throw error
      throw (fault = unreachable(name, describe(error), error))
    }
  }
  const release = () => client.release(fault !== undefined || (client instanceof WatchfulClient && client.isLeftBehind))
  return { query: query as PostgresPoolClient['query'], release }
}

// A host with several addresses fails with one error for each, and no message of its own.
function describe(error: unknown): string {
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error)
  if (message.includes('does not support SSL'))
    return 'it offers no TLS. Switch TLS on in PostgreSQL, or add ?sslmode=disable to the URL to connect in plain text'
  return /certificate/i.test(message)
    ? `${message}. If a private authority signed its certificate, add ?sslrootcert=FILE to the URL; ?sslmode=no-verify encrypts without checking it`
    : message
}
