import type { SearchDocument } from './document.ts'
import { idOf } from './inverted-index.ts'
import type { ToolSubset } from './tool-subset.ts'

const MAX_SLOTS = 2 ** 24

/** The tools of a subset that one search may find. The `visible` function is asked about each at most once. */
export class VisibleTools<D extends SearchDocument> {
  readonly subset: ToolSubset<D>
  readonly #visible: (document: D) => boolean
  readonly #answers = new Map<number, boolean>()

  constructor(subset: ToolSubset<D>, visible: (document: D) => boolean) {
    this.subset = subset
    this.#visible = visible
  }

  has(slot: number): boolean {
    if (!this.subset.has(slot)) return false
    let answer = this.#answers.get(slot)
    if (answer === undefined) this.#answers.set(slot, (answer = this.#visible(this.subset.index.documents[slot]!)))
    return answer
  }

  hasTerm(term: string): boolean {
    return this.subset.index.postingsOf(term).some((posting) => this.has(idOf(posting)))
  }

  /** The `count` visible slots with the highest scores of at least `floor`, best first. Scores are below 2^29. */
  best(scores: Int32Array, floor: number, count: number): number[] {
    // Score and slot are packed into one number, because a typed array sorts many times faster without a comparator.
    const ranks: number[] = []
    for (let slot = 0; slot < scores.length; slot++) {
      if (scores[slot]! >= floor && this.subset.has(slot)) ranks.push(slot - scores[slot]! * MAX_SLOTS)
    }
    const found: number[] = []
    for (const rank of new Float64Array(ranks).sort()) {
      const slot = rank & (MAX_SLOTS - 1)
      if (this.has(slot) && found.push(slot) === count) break
    }
    return found
  }
}
