import { hash } from 'node:crypto'
import type { CallRecord, ToolError } from '../base/call-record.ts'
import { DAY_MS } from '../base/duration.ts'
import { maskedErrorText } from './error-text.ts'
import type { Database, StoreSchema } from './schema.ts'
import { chunksOf, storable } from './sql.ts'

export const MOST_ERRORS_PER_VERSION = 5
const MOST_WAITING_VERSIONS = 1000

type Row = StoreSchema['tool_errors']

/** Each version's latest few distinct error texts, masked, for a day. Adding never waits for the store. */
export class ToolErrors {
  readonly #db: Database
  /** What is not written yet, by version and then by key, the oldest first. */
  #waiting = new Map<string, Map<string, Row>>()

  constructor(db: Database) {
    this.#db = db
  }

  add({ tool, version, code, status, subject, tags }: CallRecord, error: ToolError): void {
    if (!tool || !version || !code) return
    const reference = `${tool}@${version}`
    const rows = this.#waiting.get(reference) ?? new Map<string, Row>()
    if (rows.size === 0 && this.#waiting.size >= MOST_WAITING_VERSIONS) return
    const text = storable(maskedErrorText(error.text, [subject, tags, error.arguments]))
    const key = hash('sha256', `${code} ${status} ${text.replace(/\w*\d\w*/g, '0')}`).slice(0, 16)
    const calls = (rows.get(key)?.calls ?? 0) + 1
    rows.delete(key)
    rows.set(key, { tool, version, key, code, status: status ?? null, text, calls, last_seen: Date.now() })
    for (const oldest of rows.keys()) if (rows.size > MOST_ERRORS_PER_VERSION) rows.delete(oldest)
    this.#waiting.set(reference, rows)
  }

  /** What the store does not take is lost, which the next failure of its kind makes up for. */
  async write(): Promise<void> {
    const versions = [...this.#waiting.values()].map((rows) => [...rows.values()])
    this.#waiting = new Map()
    for (const chunk of chunksOf(versions.flat())) {
      await this.#db
        .insertInto('tool_errors')
        .values(chunk)
        .onConflict((conflict) =>
          conflict.columns(['tool', 'version', 'key']).doUpdateSet((row) => ({
            text: row.ref('excluded.text'),
            last_seen: row.ref('excluded.last_seen'),
            calls: row('tool_errors.calls', '+', row.ref('excluded.calls')),
          })),
        )
        .execute()
    }
    for (const [first] of versions) if (first) await this.#dropSurplus(first)
  }

  /** The latest first. */
  of(tool: string): Promise<Row[]> {
    return this.#db
      .selectFrom('tool_errors')
      .selectAll()
      .where('tool', '=', tool)
      .where('last_seen', '>', Date.now() - DAY_MS)
      .orderBy('last_seen', 'desc')
      .execute()
  }

  async prune(): Promise<void> {
    await this.#db
      .deleteFrom('tool_errors')
      .where('last_seen', '<=', Date.now() - DAY_MS)
      .execute()
  }

  async #dropSurplus({ tool, version }: Row): Promise<void> {
    const own = this.#db.selectFrom('tool_errors').where('tool', '=', tool).where('version', '=', version)
    await this.#db
      .deleteFrom('tool_errors')
      .where('tool', '=', tool)
      .where('version', '=', version)
      .where('key', 'not in', own.select('key').orderBy('last_seen', 'desc').limit(MOST_ERRORS_PER_VERSION))
      .execute()
  }
}
