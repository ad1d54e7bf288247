import { createHmac } from 'node:crypto'
import { AUTOMATIC_KEY_PREFIX } from '../base/automatic-key.ts'
import { DAY_MS, MINUTE_MS } from '../base/duration.ts'
import { digestOf } from '../registry/digest.ts'
import type { Address, Owner } from './sealed-rows.ts'
import type { Store } from './store.ts'

const KEPT_MS = DAY_MS
/** Only a proxy or a retrying `fetch` repeats a key that a client made up, and they do so soon. */
export const AUTOMATIC_KEPT_MS = 10 * MINUTE_MS
export const MOST_RESULT_CHARACTERS = 2 ** 20

/** There is no result while that call runs, nor if it could not be kept. */
export interface EarlierUse {
  readonly isSameCall: boolean
  readonly result?: string
}

/** One caller's key, with the call that it is sent with. */
export type IdempotencyKey = Pick<StoredKey, 'earlier' | 'claim' | 'release' | 'keep'>

/** A key that is kept in the store, and so holds on every node. */
export class StoredKey {
  readonly #store: Store
  readonly hash: string
  readonly fingerprint: string
  readonly #result: Address
  readonly #keptMs: number

  constructor(store: Store, owner: Owner, key: string, call: unknown) {
    this.#store = store
    this.#keptMs = key.startsWith(AUTOMATIC_KEY_PREFIX) ? AUTOMATIC_KEPT_MS : KEPT_MS
    this.hash = digestOf([owner.consumer ?? null, owner.subject ?? null, key])
    // The store holds only a hash of the key, so it cannot be used to guess the arguments.
    this.fingerprint = createHmac('sha256', key).update(digestOf(call)).digest('hex')
    this.#result = { kind: 'first-result', owner, name: this.hash }
  }

  async earlier(): Promise<EarlierUse | undefined> {
    const found = this.#store.db.selectFrom('idempotency_keys').select('fingerprint').where('hash', '=', this.hash)
    const row = await found.where('expires', '>', Date.now()).executeTakeFirst()
    if (!row) return undefined
    if (row.fingerprint !== this.fingerprint) return { isSameCall: false }
    const kept = await this.#store.sealed.get(this.#result).catch(() => undefined)
    return { isSameCall: true, result: kept?.text }
  }

  /** True for only one call, on any node. It is on disk before that call is sent. */
  async claim(): Promise<boolean> {
    const row = { fingerprint: this.fingerprint, expires: Date.now() + this.#keptMs }
    const { numInsertedOrUpdatedRows } = await this.#store.db
      .insertInto('idempotency_keys')
      .values({ hash: this.hash, ...row })
      .onConflict((conflict) =>
        conflict.column('hash').doUpdateSet(row).where('idempotency_keys.expires', '<=', Date.now()),
      )
      .executeTakeFirst()
    return Boolean(numInsertedOrUpdatedRows)
  }

  /** For a call that was not sent after all. */
  async release(): Promise<void> {
    await this.#store.db.deleteFrom('idempotency_keys').where('hash', '=', this.hash).execute()
  }

  async keep(result: string): Promise<void> {
    const { db, lazyDb, sealed } = this.#store
    if (result.length > MOST_RESULT_CHARACTERS || !sealed.keys.isReady) return
    // A result that outlived its key would be taken for that of the key's next call.
    const row = await db
      .selectFrom('idempotency_keys')
      .select('expires')
      .where('hash', '=', this.hash)
      .executeTakeFirst()
    if (row) await sealed.put(this.#result, result, row.expires, lazyDb)
  }
}
