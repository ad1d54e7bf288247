import { randomBytes } from 'node:crypto'
import type { Expression, SqlBool } from 'kysely'
import { ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import type { Backend } from './backend.ts'
import { decrypt, encrypt, NONCE_BYTES } from './cipher.ts'
import type { Keyring } from './keyring.ts'
import { sql } from './kysely.ts'
import type { StoreSchema } from './schema.ts'

/** Whom a row belongs to. A `Caller` is one. With neither field it belongs to the registry itself. */
export interface Owner {
  readonly consumer?: string
  readonly subject?: string
}

export interface Address {
  /** The feature that keeps the row, such as `login`. */
  readonly kind: string
  readonly owner: Owner
  /** It is not encrypted, and must be `storable`. */
  readonly name: string
}

export interface Opened {
  readonly text: string
  readonly expires: number
  /** Changes with each write. `replace` takes it. */
  readonly version: string
}

type Row = StoreSchema['sealed_rows']
type RowKey = Pick<Row, 'kind' | 'consumer' | 'subject' | 'name'>

const KEY_COLUMNS = ['kind', 'consumer', 'subject', 'name'] as const
const SMALLEST_ROW_BYTES = 2 ** 18
const ROWS_PER_STEP = 10

/**
 * Texts that belong to one caller: they work on every node, expire, and are of no use to someone who has only the
 * database. A row that is moved to another owner, name or expiry no longer decrypts.
 */
export class SealedRows {
  readonly keys: Keyring
  readonly #store: Backend
  readonly #logger: Logger

  constructor(store: Backend, keys: Keyring, logger: Logger) {
    this.#store = store
    this.keys = keys
    this.#logger = logger
  }

  /** Writes over any row at this address. `expires` may be `Infinity`. */
  async put(address: Address, text: string, expires: number, db = this.#store.db): Promise<void> {
    const key = keyOf(address)
    const content = await this.#seal(key, text, expires)
    await db
      .insertInto('sealed_rows')
      .values({ ...key, ...content })
      .onConflict((conflict) => conflict.columns(KEY_COLUMNS).doUpdateSet(content))
      .execute()
  }

  /** Writes only if the row still has this version. Of two nodes that try at once, one succeeds. */
  async replace(address: Address, version: string, text: string, expires: number): Promise<boolean> {
    const key = keyOf(address)
    const update = this.#store.db.updateTable('sealed_rows').set(await this.#seal(key, text, expires))
    const { numUpdatedRows } = await update.where(at(key)).where('version', '=', version).executeTakeFirst()
    return numUpdatedRows > 0
  }

  /** Throws `unknown_encryption_key` if this node lacks the row's key. */
  async get(address: Address): Promise<Opened | undefined> {
    const found = this.#store.db.selectFrom('sealed_rows').selectAll()
    const row = await found.where(at(keyOf(address))).executeTakeFirst()
    return row && row.expires > Date.now() ? this.#open(row) : undefined
  }

  /** Reads a row and deletes it. Of two nodes that try at once, one gets it. */
  async take(address: Address): Promise<Opened | undefined> {
    // A node that lacks the key must fail before it has deleted anything.
    if (!(await this.get(address))) return undefined
    const removal = this.#store.db.deleteFrom('sealed_rows').where(at(keyOf(address)))
    const row = await removal.returningAll().executeTakeFirst()
    return row && this.#open(row)
  }

  /** What one owner has of a kind, the first to expire first. Nothing is decrypted. */
  list(kind: string, { consumer, subject }: Owner): Promise<{ name: string; expires: number; bytes: number }[]> {
    return this.#store.db
      .selectFrom('sealed_rows')
      .select(['name', 'expires', sql<number>`length(sealed)`.as('bytes')])
      .where(at({ kind, consumer: columnOf(consumer), subject: columnOf(subject) }))
      .where('expires', '>', Date.now())
      .orderBy('expires')
      .execute()
  }

  /** Deletes the rows of a kind that expire first, until this owner's and everyone's are within their bounds in bytes. */
  async trim(
    kind: string,
    owner: Owner,
    bounds: { readonly ofOneOwner: number; readonly inAll: number },
  ): Promise<void> {
    const rows = await this.#store.db
      .selectFrom('sealed_rows')
      .select([...KEY_COLUMNS, sql<number>`length(sealed)`.as('bytes')])
      .where('kind', '=', kind)
      .orderBy('expires', 'desc')
      .execute()
    const own = keyOf({ kind, owner, name: '' })
    let [ofOwner, inAll] = [0, 0]
    for (const { bytes, ...key } of rows) {
      const isOwn = key.consumer === own.consumer && key.subject === own.subject
      // A row costs something beside its text, so that very many small ones are bounded too.
      const size = Math.max(bytes, SMALLEST_ROW_BYTES)
      if ((isOwn && (ofOwner += size) > bounds.ofOneOwner) || (inAll += size) > bounds.inAll)
        await this.#store.db.deleteFrom('sealed_rows').where(at(key)).execute()
    }
  }

  async delete(address: Address, db = this.#store.db): Promise<void> {
    await db
      .deleteFrom('sealed_rows')
      .where(at(keyOf(address)))
      .execute()
  }

  /** Encrypts under the first key what is still under another. */
  async rotate(): Promise<void> {
    const { db } = this.#store
    if (!(await db.selectFrom('sealed_rows').select('kind').limit(1).executeTakeFirst())) return
    const [first, ...earlier] = await this.keys.all()
    const ids = earlier.map(({ id }) => id).filter((id) => id !== first?.id)
    if (ids.length === 0) return
    const step = db.selectFrom('sealed_rows').selectAll().where('key_id', 'in', ids).limit(ROWS_PER_STEP)
    let count = 0
    for (let rows = await step.execute(); rows.length > 0; rows = await step.execute()) {
      for (const row of rows) await this.#reseal(row)
      count += rows.length
    }
    if (count > 0) this.#logger.info({ rows: count }, 'every sealed row is now under the first encryption key')
  }

  /** The version stays, since the text does. A row that does not decrypt is of no use to anyone. */
  async #reseal(row: Row): Promise<void> {
    const { kind, consumer, subject, name, version } = row
    const isSame = at({ kind, consumer, subject, name, version })
    const opened = await this.#open(row).catch(() => undefined)
    if (!opened) {
      await this.#store.db.deleteFrom('sealed_rows').where(isSame).execute()
      return
    }
    const content = await this.#seal(row, opened.text, row.expires)
    await this.#store.db
      .updateTable('sealed_rows')
      .set({ ...content, version })
      .where(isSame)
      .execute()
  }

  async #seal(key: RowKey, text: string, until: number): Promise<Omit<Row, keyof RowKey>> {
    const { id, bytes } = await this.keys.first()
    const expires = Math.min(Math.ceil(until), Number.MAX_SAFE_INTEGER)
    const nonce = randomBytes(NONCE_BYTES)
    const sealed = Buffer.concat([nonce, encrypt(bytes, nonce, text, bindingOf(key, expires))])
    return { key_id: id, version: nonce.toString('hex'), expires, sealed }
  }

  async #open(row: Row): Promise<Opened> {
    const { sealed, expires, version } = row
    const { bytes } = await this.keys.find(row.key_id)
    try {
      const text = decrypt(
        bytes,
        sealed.subarray(0, NONCE_BYTES),
        sealed.subarray(NONCE_BYTES),
        bindingOf(row, expires),
      )
      return { text, expires, version }
    } catch (cause) {
      const message = `A sealed row of the kind ${row.kind} in ${this.#store.name} was changed from outside.`
      throw new ToolcribError('refused', 'store_damaged', message, { cause })
    }
  }
}

/** As JSON, so that a text column can hold any text, and an absent one differs from an empty one. */
function columnOf(text: string | undefined): string {
  return JSON.stringify(text ?? null)
}

function keyOf({ kind, owner, name }: Address): RowKey {
  return { kind, consumer: columnOf(owner.consumer), subject: columnOf(owner.subject), name }
}

function bindingOf({ kind, consumer, subject, name }: RowKey, expires: number): string {
  return JSON.stringify([kind, consumer, subject, name, expires])
}

function at(columns: Partial<Record<keyof Row, string>>): Expression<SqlBool> {
  const tests = Object.entries(columns).map(([column, value]) => sql`${sql.ref(column)} = ${value}`)
  return sql`${sql.join(tests, sql` and `)}`
}
