import type { Expression, ExpressionBuilder, SqlBool } from 'kysely'
import { LESSON_LIFE_MS, type Lesson, type LessonStore } from '../search/learning/lesson.ts'
import type { Database, StoreSchema } from './schema.ts'
import { chunksOf, storable } from './sql.ts'

const FILTER_COLUMNS = ['consumer', 'subject', 'tool', 'query'] as const

export type LessonFilter = Partial<Pick<Lesson, (typeof FILTER_COLUMNS)[number]>>

/** What search has learned from use. */
export class Lessons implements LessonStore {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  async consumers(): Promise<string[]> {
    const rows = await this.#db.selectFrom('search_lessons').select('consumer').distinct().execute()
    return rows.map(({ consumer }) => consumer)
  }

  async list(filter: LessonFilter): Promise<Lesson[]> {
    await this.#db
      .deleteFrom('search_lessons')
      .where('time', '<', Date.now() - LESSON_LIFE_MS)
      .execute()
    return this.#db.selectFrom('search_lessons').selectAll().where(matching(filter)).orderBy('time', 'desc').execute()
  }

  async put(lesson: Lesson): Promise<void> {
    await this.#db
      .insertInto('search_lessons')
      .values({ ...lesson, subject: storable(lesson.subject), query: storable(lesson.query) })
      .onConflict((conflict) => conflict.column('id').doUpdateSet({ time: lesson.time }))
      .execute()
  }

  async delete(ids: readonly string[]): Promise<void> {
    for (const chunk of chunksOf(ids)) await this.#db.deleteFrom('search_lessons').where('id', 'in', chunk).execute()
  }

  /** Returns how many were deleted. */
  async forget(filter: LessonFilter): Promise<number> {
    const { numDeletedRows } = await this.#db.deleteFrom('search_lessons').where(matching(filter)).executeTakeFirst()
    return Number(numDeletedRows)
  }
}

function matching(filter: LessonFilter) {
  return (row: ExpressionBuilder<StoreSchema, 'search_lessons'>): Expression<SqlBool> =>
    row.and(
      FILTER_COLUMNS.flatMap((column) =>
        filter[column] === undefined ? [] : row(column, '=', storable(filter[column])),
      ),
    )
}
