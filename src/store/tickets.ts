import { createHmac, randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { hashToken } from '../access/tokens.ts'
import { HOUR_MS, MINUTE_MS } from '../base/duration.ts'
import { decrypt, encrypt, NONCE_BYTES } from './cipher.ts'
import type { Database } from './schema.ts'

/** A `link` is good for one request, and a `session` until it ends. */
const KINDS = {
  link: { prefix: 'tcl_', lifeMs: 10 * MINUTE_MS },
  session: { prefix: 'tcs_', lifeMs: 12 * HOUR_MS },
} as const

const MOST_PER_OPERATOR = 100
const CONFIRM_EVERY_MS = 1000
const STORE_PATIENCE_MS = 2000
/** Each key encrypts one text only, so the nonce need not vary. */
const NONCE = Buffer.alloc(NONCE_BYTES)

export type TicketKind = keyof typeof KINDS

export interface Redeemed {
  /** The token that the ticket stands in for. */
  readonly token: string
  readonly expires: number
}

export function ticketKindOf(text: string): TicketKind | undefined {
  return (['link', 'session'] as const).find((kind) => text.startsWith(KINDS[kind].prefix))
}

/**
 * Short-lived stand-ins for an operator's token, which let a browser in. The token is kept encrypted under the
 * ticket, so neither the store nor the ticket gives it away; and it is judged anew at each request, so a ticket has
 * the rights that its token has at that moment.
 */
export class Tickets {
  readonly #db: Database
  /** Also keeps the console open while the store is down, which is when an operator needs it. */
  readonly #sessions = new LRUCache<string, { found?: Redeemed }>({
    max: 1000,
    ttl: CONFIRM_EVERY_MS,
    allowStaleOnFetchRejection: true,
    allowStaleOnFetchAbort: true,
    ignoreFetchAbort: true,
    fetchMethod: async (ticket) => {
      const stored = this.#db.selectFrom('tickets').selectAll().where('hash', '=', hashToken(ticket))
      return { found: tokenIn(ticket, await stored.executeTakeFirst()) }
    },
  })

  constructor(db: Database) {
    this.#db = db
  }

  async issue(kind: TicketKind, token: string, operator: string): Promise<{ ticket: string; expires: number }> {
    const ticket = KINDS[kind].prefix + randomBytes(24).toString('base64url')
    const expires = Date.now() + KINDS[kind].lifeMs
    const owner = hashToken(`${kind} ${operator}`)
    const own = this.#db.selectFrom('tickets').select('hash').where('owner', '=', owner)
    const newest = own.orderBy('expires', 'desc').limit(MOST_PER_OPERATOR - 1)
    await this.#db
      .deleteFrom('tickets')
      .where((row) => row('expires', '<', Date.now()).or(row('owner', '=', owner).and('hash', 'not in', newest)))
      .execute()
    const sealed = encrypt(keyOf(ticket), NONCE, token).toString('base64')
    await this.#db
      .insertInto('tickets')
      .values({ hash: hashToken(ticket), owner, sealed, expires })
      .execute()
    return { ticket, expires }
  }

  /** Uses up a link. Of two nodes that try at once, one gets it. */
  async redeem(ticket: string): Promise<Redeemed | undefined> {
    const found =
      ticketKindOf(ticket) === 'link'
        ? await this.end(ticket)
        : (await this.#sessions.fetch(ticket, { signal: AbortSignal.timeout(STORE_PATIENCE_MS) }))?.found
    return found && found.expires > Date.now() ? found : undefined
  }

  async end(ticket: string): Promise<Redeemed | undefined> {
    const removal = this.#db.deleteFrom('tickets').where('hash', '=', hashToken(ticket)).returningAll()
    const removed = await removal.executeTakeFirst()
    if (this.#sessions.peek(ticket, { allowStale: true })) this.#sessions.set(ticket, {})
    return tokenIn(ticket, removed)
  }
}

function keyOf(ticket: string): Buffer {
  return createHmac('sha256', ticket).update('key').digest()
}

function tokenIn(ticket: string, row: { sealed: string; expires: number } | undefined): Redeemed | undefined {
  return row && { token: decrypt(keyOf(ticket), NONCE, Buffer.from(row.sealed, 'base64')), expires: row.expires }
}
