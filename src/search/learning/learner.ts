import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { isCopy, type CallRecord } from '../../base/call-record.ts'
import { messageOf } from '../../base/errors.ts'
import type { Logger } from '../../base/logger.ts'
import { waitAtMost } from '../../base/wait.ts'
import { fitted } from '../embedder.ts'
import { ConsumerLessons, stemsOf } from './consumer-lessons.ts'
import type { Lesson, LessonStore } from './lesson.ts'
import { RecentSearches } from './recent-searches.ts'

const MAX_QUERY_CHARACTERS = 500
const MAX_CONSUMERS_IN_MEMORY = 200
/** How soon a node sees what other nodes have learned or forgotten. */
const RELOAD_MS = 30_000
/** The longest that a search waits for the store. */
const STORE_WAIT_MS = 250
/** While the store hangs, further lessons are dropped. */
const MAX_QUEUED = 2000

export interface Searcher {
  readonly consumer?: string
  readonly subject?: string
}

/** Learns from searches that a successful call follows. No failure in here fails a search or a call. */
export class Learner {
  readonly #store: LessonStore
  readonly #logger: Logger
  readonly #recent = new RecentSearches()
  readonly #consumers = new LRUCache<string, { lessons: ConsumerLessons; loadedAt: number }>({
    max: MAX_CONSUMERS_IN_MEMORY,
  })
  /** Reads and writes take turns, so that a reload never undoes a lesson that is on its way to the store. */
  #queue: Promise<void> = Promise.resolve()
  #queued = 0

  constructor(store: LessonStore, logger: Logger) {
    this.#store = store
    this.#logger = logger
  }

  async lessonsOf({ consumer = '' }: Searcher): Promise<ConsumerLessons> {
    const lessons = this.#load(consumer)
    if (this.#queued > 0) await waitAtMost(STORE_WAIT_MS, this.#queue)
    return lessons
  }

  /** Every consumer's lessons, once all that was learned so far is stored. */
  async allLessons(): Promise<Lesson[]> {
    await this.settled()
    // A store that fails is reported by the first search.
    const consumers = await this.#store.consumers().catch(() => [])
    const loaded = consumers.slice(0, MAX_CONSUMERS_IN_MEMORY).map((consumer) => this.#load(consumer))
    await this.settled()
    return loaded.flatMap(({ all }) => all)
  }

  searched(searcher: Searcher, text: string, hits: readonly string[], missed: boolean): void {
    const query = fitted(text, MAX_QUERY_CHARACTERS)
    if (stemsOf(query).size === 0) return
    this.#recent.add(keyOf(searcher), { query, hits, missed, time: Date.now() })
    if (missed) this.#learn(searcher, query, '')
  }

  called(record: CallRecord): void {
    const { tool, code, via, time } = record
    if (tool === undefined || code !== undefined || isCopy(via)) return
    for (const query of this.#recent.answeredBy(keyOf(record), tool, time)) this.#learn(record, query, tool)
  }

  /** Makes the next search read the store again, after lessons were deleted there. */
  reload(): void {
    this.#consumers.clear()
  }

  settled(): Promise<void> {
    return this.#queue
  }

  #learn({ consumer = '', subject = '' }: Searcher, query: string, tool: string): void {
    const id = hash('sha256', JSON.stringify([consumer, subject, query.toLowerCase(), tool])).slice(0, 32)
    const lesson = { id, consumer, subject, query, tool, time: Date.now() }
    const lessons = this.#load(consumer)
    this.#enqueue(async () => {
      const dropped = lessons.add(lesson)
      await this.#store.put(lesson)
      await this.#store.delete(dropped)
    })
  }

  /** The consumer's lessons, which are up to date once the queue is empty. */
  #load(consumer: string): ConsumerLessons {
    const { lessons = new ConsumerLessons(), loadedAt = 0 } = this.#consumers.get(consumer) ?? {}
    if (Date.now() - loadedAt < RELOAD_MS) return lessons
    this.#consumers.set(consumer, { lessons, loadedAt: Date.now() })
    this.#enqueue(async () => lessons.replaceAll(await this.#store.list({ consumer })))
    return lessons
  }

  #enqueue(work: () => Promise<void>): void {
    if (this.#queued >= MAX_QUEUED) return
    this.#queued++
    this.#queue = this.#queue
      .then(work)
      .catch((error) =>
        this.#logger.warn({ error: messageOf(error) }, 'What search learns could not be read or stored.'),
      )
      .finally(() => this.#queued--)
  }
}

function keyOf({ consumer, subject }: Searcher): string {
  return JSON.stringify([consumer, subject])
}
