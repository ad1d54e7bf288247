import { hash, randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Caller } from '../access/caller.ts'
import { HOUR_MS } from '../base/duration.ts'
import { messageOf } from '../base/errors.ts'
import { canonicalJson, parseJson, stringifyJson } from '../base/json.ts'
import type { Logger } from '../base/logger.ts'
import { waitAtMost } from '../base/wait.ts'
import type { Address, SealedRows } from '../store/sealed-rows.ts'

const KIND = 'result'
const LIFE_MS = HOUR_MS
const MEGABYTE = 2 ** 20
/** Past a bound, the oldest results go first. */
const BOUNDS = { ofOneOwner: 128 * MEGABYTE, inAll: 1024 * MEGABYTE }
/** In characters of JSON. A parsed value takes several times that. */
const MOST_IN_MEMORY = 48 * MEGABYTE
const STORE_PATIENCE_MS = 5000

/** Results that were too large for a model. Each belongs to its caller, and is kept encrypted for an hour. */
export class KeptResults {
  readonly #rows: SealedRows
  readonly #logger: Logger
  /** Spares parsing a result again for each page, and serves this node while the store does not. */
  readonly #recent = new LRUCache<string, { readonly data: unknown }>({ maxSize: MOST_IN_MEMORY })

  constructor(rows: SealedRows, logger: Logger) {
    this.#rows = rows
    this.#logger = logger
  }

  /** Gives its handle. The call has run, so a store that fails costs only that other nodes cannot read it. */
  async keep(caller: Caller, data: unknown): Promise<string> {
    const handle = `res_${randomBytes(9).toString('base64url')}`
    const address = addressOf(caller, handle)
    const json = stringifyJson(data)
    this.#remember(address, data, json, Date.now() + LIFE_MS)
    const storing = this.#rows
      .put(address, json, Date.now() + LIFE_MS)
      .then(() => this.#rows.trim(KIND, caller, BOUNDS))
      .catch((error: unknown) =>
        this.#logger.warn({ error: messageOf(error) }, 'a large result is kept only on this node'),
      )
    await waitAtMost(STORE_PATIENCE_MS, storing)
    return handle
  }

  /** Nothing for a handle that is unknown, has expired or is another caller's. */
  async get(caller: Caller, handle: string): Promise<{ readonly data: unknown } | undefined> {
    const address = addressOf(caller, handle)
    const recent = this.#recent.get(address.name)
    if (recent) return recent
    const row = await this.#rows.get(address)
    return row && this.#remember(address, parseJson(row.text), row.text, row.expires)
  }

  #remember({ name }: Address, data: unknown, json: string, expires: number): { readonly data: unknown } {
    const kept = { data }
    this.#recent.set(name, kept, { size: json.length, ttl: Math.max(1, expires - Date.now()) })
    return kept
  }
}

/** The tags count too, since they may say which tenant a subject acts for. */
function addressOf({ consumer, subject, tags }: Caller, handle: string): Address {
  const name = hash('sha256', canonicalJson([consumer, subject, tags ?? {}, handle]), 'base64url')
  return { kind: KIND, owner: { consumer, subject }, name }
}
