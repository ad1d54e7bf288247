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
/** Ranks are selected in rounds. The first has a few to spare, for other versions and hidden tools. */
const SPARE = 8
const ROUND_GROWTH = 8

const UNASKED = 0
const VISIBLE = 1
const HIDDEN = 2

/** The tools that one search may find. Every step of a search learns of tools through it alone. */
export class Scope<D extends SearchDocument> {
  readonly #index: InvertedIndex<D>
  readonly #visible: (document: D) => boolean
  /** The slots that may be visible, ascending; undefined when any may be. */
  readonly slots: readonly number[] | undefined
  readonly #verdicts: Uint8Array

  constructor(index: InvertedIndex<D>, { category, visible, among }: Audience<D>) {
    this.#index = index
    this.#visible = visible
    this.#verdicts = new Uint8Array(index.span)
    const granted = among && new Set(Array.from(among, (key) => index.slotOf(key)))
    const inCategory = category ? index.inCategory(category) : undefined
    this.slots =
      inCategory?.filter((slot) => granted?.has(slot) ?? true) ??
      (granted && [...granted].filter((slot) => slot !== undefined).sort((a, b) => a - b))
    if (this.slots) {
      this.#verdicts.fill(HIDDEN)
      for (const slot of this.slots) this.#verdicts[slot] = UNASKED
    }
  }

  /** The slots that may be visible. */
  candidates(): readonly number[] {
    return this.slots ?? Array.from({ length: this.#index.span }, (_, slot) => slot)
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
    if (this.slots && this.slots.length < list.length) {
      return this.slots.some((slot) => list.impactOn(slot) > 0 && this.allows(slot))
    }
    return list.some((slot) => this.allows(slot))
  }

  /** The `count` visible slots with the highest scores of at least `floor`, best first. Scores are below 2^29. */
  best(scores: Int32Array, floor: number, count: number): number[] {
    const found: number[] = []
    let ceiling = Infinity
    for (let size = count + SPARE; ; size *= ROUND_GROWTH) {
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
    const { slots } = this
    const considered = slots ? Int32Array.from(slots, (slot) => scores[slot]!) : scores
    const ranks = new Float64Array(Math.min(size * 2, considered.length + 1))
    let length = 0
    let least = floor
    for (let at = nextAtLeast(considered, least, 0); at >= 0; at = nextAtLeast(considered, least, at + 1)) {
      const rank = considered[at]! * SLOTS + (SLOTS - 1 - (slots ? slots[at]! : at))
      if (rank >= ceiling) continue
      ranks[length++] = rank
      if (length === ranks.length) {
        ranks.sort().copyWithin(0, size)
        length = size
        // Slots ascend, so a later tool loses a tie.
        least = (ranks[0]! / SLOTS + 1) | 0
      }
    }
    return ranks.subarray(0, length).sort().reverse().subarray(0, size)
  }
}

/** Nearly every score is too low, so four are ruled out with one branch. */
function nextAtLeast(scores: Int32Array, least: number, from: number): number {
  const end = scores.length
  const most = least - 1
  let at = from
  for (; at + 3 < end; at += 4) {
    if (((most - scores[at]!) | (most - scores[at + 1]!) | (most - scores[at + 2]!) | (most - scores[at + 3]!)) < 0)
      break
  }
  for (; at < end; at++) if (scores[at]! > most) return at
  return -1
}
