import { LRUCache } from 'lru-cache'
import { MINUTE_MS } from '../../base/duration.ts'

const MAX_CALLERS = 10_000
const MAX_SEARCHES_PER_CALLER = 8
/** A call that comes later has nothing to do with the search. */
const CALL_WITHIN_MS = 10 * MINUTE_MS
/** A model that searches again so soon after a miss is putting the same request in other words. */
const REWORDED_WITHIN_MS = 20_000

export interface RecentSearch {
  readonly query: string
  readonly hits: readonly string[]
  /** Whether it found nothing, or only weak matches. */
  readonly missed: boolean
  readonly time: number
}

interface Entry extends RecentSearch {
  /** Set once a call has answered it: the caller's latest search at that moment. */
  answeredAfter?: Entry
}

/** Works out which of a caller's searches a call answers. Each search is answered once. */
export class RecentSearches {
  /** By caller, the oldest first. */
  readonly #searches = new LRUCache<string, Entry[]>({ max: MAX_CALLERS })

  add(caller: string, search: RecentSearch): void {
    this.#searches.set(caller, [...(this.#searches.get(caller) ?? []), search].slice(-MAX_SEARCHES_PER_CALLER))
  }

  /**
   * The queries that a successful call of this tool answers: that of the latest search which found the tool, or else of
   * the latest search of all, and those of the misses just before it.
   */
  answeredBy(caller: string, tool: string, time: number): string[] {
    const searches = this.#searches.get(caller)?.filter((search) => time - search.time < CALL_WITHIN_MS) ?? []
    const latest = searches.at(-1)
    // A search that was answered before the latest one began belongs to an earlier request.
    const finder = searches.findLastIndex(
      ({ hits, answeredAfter = latest }) => answeredAfter === latest && hits.includes(tool),
    )
    const queries: string[] = []
    let next: RecentSearch | undefined
    for (const search of searches.slice(0, finder < 0 ? undefined : finder + 1).reverse()) {
      if (search.answeredAfter || (next && !(search.missed && next.time - search.time < REWORDED_WITHIN_MS))) break
      search.answeredAfter = latest
      queries.push(search.query)
      next = search
    }
    return queries
  }
}
