import type { Database } from './schema.ts'
import { chunksOf } from './sql.ts'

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
}
