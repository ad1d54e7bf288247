import { DAY_MS } from '../base/duration.ts'
import { sql } from './kysely.ts'
import type { Database } from './schema.ts'
import { chunksOf } from './sql.ts'

/** Long enough to go back to a model, or to use two side by side, without paying again. */
const UNUSED_KEPT_MS = 30 * DAY_MS

/** Embeddings, under a key that names the model and the text, so that each is paid for once. */
export class Vectors {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  async get(keys: Iterable<string>): Promise<Map<string, Float32Array>> {
    const found = new Map<string, Float32Array>()
    for (const chunk of chunksOf([...keys])) {
      const rows = await this.#db.selectFrom('vectors').selectAll().where('key', 'in', chunk).execute()
      // The driver's bytes need not be aligned for floats, so they are copied.
      for (const { key, vector } of rows) found.set(key, new Float32Array(new Uint8Array(vector).buffer))
    }
    return found
  }

  async put(vectors: ReadonlyMap<string, Float32Array>): Promise<void> {
    const rows = Array.from(vectors, ([key, { buffer, byteOffset, byteLength }]) => ({
      key,
      vector: new Uint8Array(buffer, byteOffset, byteLength),
    }))
    for (const chunk of chunksOf(rows)) {
      await this.#db
        .insertInto('vectors')
        .values(chunk)
        .onConflict((conflict) => conflict.column('key').doUpdateSet((row) => ({ vector: row.ref('excluded.vector') })))
        .execute()
    }
  }

  /** Notes that the model whose keys start with `prefix` is in use, and drops the vectors of those that long were not. */
  async renew(prefix: string, used = Date.now()): Promise<void> {
    await this.#db
      .insertInto('vector_models')
      .values({ prefix, used })
      .onConflict((conflict) => conflict.column('prefix').doUpdateSet({ used }))
      .execute()
    const unused = this.#db
      .selectFrom('vector_models')
      .select('prefix')
      .where('used', '<', used - UNUSED_KEPT_MS)
    for (const model of await unused.execute()) await this.#drop(model.prefix)
  }

  async #drop(prefix: string): Promise<void> {
    const isOfModel = sql<boolean>`substr(key, 1, length(${prefix})) = ${prefix}`
    const rows = await this.#db.selectFrom('vectors').select('key').where(isOfModel).execute()
    for (const chunk of chunksOf(rows.map(({ key }) => key)))
      await this.#db.deleteFrom('vectors').where('key', 'in', chunk).execute()
    await this.#db.deleteFrom('vector_models').where('prefix', '=', prefix).execute()
  }
}
