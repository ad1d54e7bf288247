import { DAY_MS } from '../../base/duration.ts'

/** A request that one user made, and the tool that then served it. */
export interface Lesson {
  /** A hash of the consumer, subject, query and tool, so that a repeat replaces the lesson and adds no weight. */
  readonly id: string
  /** Empty for a caller that is no consumer. */
  readonly consumer: string
  /** Empty where the consumer names no user. All such requests count as one user's. */
  readonly subject: string
  readonly query: string
  /** Empty for a request that found nothing, or only weak matches. */
  readonly tool: string
  /** When it last happened. */
  readonly time: number
}

/** A lesson is deleted at this age. */
export const LESSON_LIFE_MS = 90 * DAY_MS

export interface LessonStore {
  /** The consumers that have lessons. */
  consumers(): Promise<string[]>
  /** Those that have not expired, the newest first. */
  list(filter: { readonly consumer: string }): Promise<Lesson[]>
  put(lesson: Lesson): Promise<void>
  delete(ids: readonly string[]): Promise<void>
}
