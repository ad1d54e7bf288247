import type { SearchDocument } from './document.ts'
import type { InvertedIndex } from './inverted-index.ts'

export interface Audience<D> {
  /** Only tools of this category are found. With an empty query, they are listed. */
  readonly category?: string
  /** Asked at most once about a tool, best match first, until enough are found. */
  readonly visible: (document: D) => boolean
  /**
   * The keys of all documents that `visible` might accept. Give them for a caller who is granted a few tools of very
   * many, and the others are never asked about.
   */
  readonly among?: Iterable<string>
}

const SLOTS = 2 ** 24
const ROUND_GROWTH = 8

const UNASKED = 0
const VISIBLE = 1
const HIDDEN = 2

/** The tools that one search may find. Every step of a search learns of tools through it alone. */
export class Scope<D extends SearchDocument> {
  readonly #index: InvertedIndex<D>
  readonly #visible: (document: D) => boolean
  /** Undefined when any slot may be visible. */
  readonly #slots: readonly number[] | undefined
  readonly #verdicts: Uint8Array

  constructor(index: InvertedIndex<D>, { category, visible, among }: Audience<D>) {
    this.#index = index
    this.#visible = visible
    this.#verdicts = new Uint8Array(index.span)
    const granted = among && new Set(Array.from(among, (key) => index.slotOf(key)))
    const inCategory = category ? index.inCategory(category) : undefined
    this.#slots =
      inCategory?.filter((slot) => granted?.has(slot) ?? true) ??
      (granted && [...granted].filter((slot) => slot !== undefined))
    if (this.#slots) {
      this.#verdicts.fill(HIDDEN)
      for (const slot of this.#slots) this.#verdicts[slot] = UNASKED
    }
  }

  /** The slots that may be visible. */
  candidates(): readonly number[] {
    return this.#slots ?? Array.from({ length: this.#index.span }, (_, slot) => slot)
  }

  allows(slot: number): boolean {
    if (this.#verdicts[slot] === UNASKED) {
      const document = this.#index.documentAt(slot)
      this.#verdicts[slot] = document && this.#visible(document) ? VISIBLE : HIDDEN
    }
    return this.#verdicts[slot] === VISIBLE
  }

  hasTerm(term: string): boolean {
    const list = this.#index.postingsOf(term)
    if (!list) return false
    if (this.#slots && this.#slots.length < list.length) {
      return this.#slots.some((slot) => list.impactOn(slot) > 0 && this.allows(slot))
    }
    return list.some((slot) => this.allows(slot))
  }

  /** The `count` visible slots with the highest scores of at least `floor`, best first. Scores are below 2^29. */
  best(scores: Int32Array, floor: number, count: number): number[] {
    const found: number[] = []
    let ceiling = Infinity
    for (let size = count * 2; ; size *= ROUND_GROWTH) {
      const ranks = this.#highest(scores, floor, ceiling, size)
      for (const rank of ranks) {
        const slot = SLOTS - 1 - (rank % SLOTS)
        if (this.allows(slot) && found.push(slot) === count) return found
      }
      if (ranks.length < size) return found
      ceiling = ranks.at(-1)!
    }
  }

  /** The highest ranks under `ceiling`, descending. A rank packs score and slot into a double, to sort natively. */
  #highest(scores: Int32Array, floor: number, ceiling: number, size: number): Float64Array {
    const slots = this.#slots
    const end = slots ? slots.length : scores.length
    const ranks = new Float64Array(Math.min(size * 2, end + 1))
    let length = 0
    let least = floor
    for (let at = 0; at < end; at++) {
      const slot = slots ? slots[at]! : at
      const score = scores[slot]!
      if (score < least) continue
      const rank = score * SLOTS + (SLOTS - 1 - slot)
      if (rank >= ceiling) continue
      ranks[length++] = rank
      if (length === ranks.length) {
        ranks.sort().copyWithin(0, size)
        length = size
        least = Math.floor(ranks[0]! / SLOTS)
      }
    }
    return ranks.subarray(0, length).sort().reverse().subarray(0, size)
  }
}
