import { parseJson, stringifyJson, type JsonObject } from '../base/json.ts'
import type { Database } from './schema.ts'
import { chunksOf } from './sql.ts'

export const MOST_RECORDINGS_PER_TOOL = 1000

/** A call to a tool that the config's `recording` section names. */
export interface RecordedCall {
  readonly version: string
  readonly consumer?: string
  readonly subject?: string
  readonly stage?: string
  readonly tags?: Readonly<Record<string, string>>
  /** As the model sent them, with "[redacted]" for each value at a redacted path. */
  readonly arguments: JsonObject
  readonly redacted: boolean
  readonly failed: boolean
}

export interface Recording {
  readonly id: string
  readonly tool: string
  /** `call`, or the id of the rollout whose example of a difference this is. */
  readonly kind: string
  readonly time: number
  readonly expires: number
  /** JSON. */
  readonly body: string
}

export function recordingOf(about: Omit<Recording, 'body' | 'time' | 'expires'>, value: unknown, keepMs: number) {
  const time = Date.now()
  return { ...about, time, expires: Math.min(Math.ceil(time + keepMs), 2 ** 52), body: stringifyJson(value) }
}

/** The only table that holds arguments and results. Error texts, which are masked, have one of their own. */
export class Recordings {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** The newest first. */
  async calls(tool: string, limit = MOST_RECORDINGS_PER_TOOL, since = 0): Promise<RecordedCall[]> {
    const rows = await this.#live('call')
      .where('tool', '=', tool)
      .where('time', '>=', Math.floor(since))
      .orderBy('time', 'desc')
      .limit(limit)
      .execute()
    return rows.map(({ body }) => parseJson(body) as RecordedCall)
  }

  async recordedTools(): Promise<Set<string>> {
    const rows = await this.#live('call').clearSelect().select('tool').distinct().execute()
    return new Set(rows.map(({ tool }) => tool))
  }

  async examples(rollout: string): Promise<unknown[]> {
    return (await this.#live(rollout).execute()).map(({ body }) => parseJson(body))
  }

  /** An id that is there already keeps its first value. */
  async add(recordings: readonly Recording[]): Promise<void> {
    for (const chunk of chunksOf(recordings)) {
      await this.#db
        .insertInto('recordings')
        .values(chunk)
        .onConflict((conflict) => conflict.doNothing())
        .execute()
    }
    for (const tool of new Set(recordings.map((recording) => recording.tool))) {
      const ofTool = this.#db.selectFrom('recordings').where('kind', '=', 'call').where('tool', '=', tool)
      const surplus = ofTool.select('id').orderBy('time', 'desc').limit(1_000_000).offset(MOST_RECORDINGS_PER_TOOL)
      await this.#db.deleteFrom('recordings').where('id', 'in', surplus).execute()
    }
  }

  async prune(): Promise<void> {
    await this.#db.deleteFrom('recordings').where('expires', '<=', Date.now()).execute()
  }

  #live(kind: string) {
    return this.#db.selectFrom('recordings').select('body').where('kind', '=', kind).where('expires', '>', Date.now())
  }
}
