import type { Lesson } from '../../search/learning/lesson.ts'
import { key, required, type TableGroup } from './table-group.ts'

export interface LessonTables {
  /** What `search.learn` keeps: requests as users typed them, each with the tool that served it or with none. */
  search_lessons: Lesson
}

export const lessons: TableGroup = {
  statements: ({ table, index }) => [
    table('search_lessons')
      .addColumn('id', 'text', key)
      .addColumn('consumer', 'text', required)
      .addColumn('subject', 'text', required)
      .addColumn('query', 'text', required)
      .addColumn('tool', 'text', required)
      .addColumn('time', 'bigint', required),
    index('search_lessons_by_consumer').on('search_lessons').column('consumer'),
    index('search_lessons_by_time').on('search_lessons').column('time'),
  ],
}
