/** The impact of a term that could not suit a tool better. */
export const FULL_IMPACT = 255

/** The tools that hold one term, in ascending order. A posting is four bytes: 24 bits of slot, 8 of impact. */
export class PostingList {
  #postings = new Uint32Array(2)
  #length = 0
  /** How many of the postings belong to tools that are not deleted. */
  live = 0

  get length(): number {
    return this.#length
  }

  append(slot: number, impact: number): void {
    if (this.#length === this.#postings.length) {
      const grown = new Uint32Array(Math.ceil(this.#length * 1.5) + 2)
      grown.set(this.#postings)
      this.#postings = grown
    }
    this.#postings[this.#length++] = (slot << 8) | impact
    this.live++
  }

  /** Adds `weight` times its impact to each tool's score, and sets `flags` in it. The hot loop of a search. */
  addTo(scores: Int32Array, weight: number, flags: number): void {
    const postings = this.#postings
    for (let at = 0, end = this.#length; at < end; at++) {
      const posting = postings[at]!
      const slot = posting >>> 8
      scores[slot] = (scores[slot]! + Math.imul(posting & FULL_IMPACT, weight)) | flags
    }
  }

  /** The same for a few tools, without reading the whole list. */
  addToSome(scores: Int32Array, weight: number, flags: number, slots: readonly number[]): void {
    for (const slot of slots) {
      const impact = this.impactOn(slot)
      if (impact > 0) scores[slot] = (scores[slot]! + impact * weight) | flags
    }
  }

  /** Zero if the tool lacks the term. */
  impactOn(slot: number): number {
    const postings = this.#postings
    let low = 0
    let high = this.#length
    while (low < high) {
      const middle = (low + high) >>> 1
      const found = postings[middle]! >>> 8
      if (found === slot) return postings[middle]! & FULL_IMPACT
      if (found < slot) low = middle + 1
      else high = middle
    }
    return 0
  }

  some(test: (slot: number) => boolean): boolean {
    for (let at = 0; at < this.#length; at++) if (test(this.#postings[at]! >>> 8)) return true
    return false
  }

  /** Moves each posting to its tool's new slot, and drops it where that is -1. */
  renumber(slots: Int32Array): void {
    let kept = 0
    for (let at = 0; at < this.#length; at++) {
      const posting = this.#postings[at]!
      const slot = slots[posting >>> 8]!
      if (slot >= 0) this.#postings[kept++] = (slot << 8) | (posting & FULL_IMPACT)
    }
    if (kept < this.#postings.length / 2) this.#postings = this.#postings.slice(0, kept)
    this.#length = this.live = kept
  }
}
