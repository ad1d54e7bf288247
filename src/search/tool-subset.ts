import type { SearchDocument } from './document.ts'
import { idOf, type InvertedIndex } from './inverted-index.ts'

/** The tools within a caller's reach. A search goes as if the index held no others. */
export interface Reach<D> {
  /** Those with one key cover the same tools, so each tool is asked about once, and again when it is reconsidered. */
  readonly key: string
  /** At least the namespaces of the tools that it covers. */
  namespaces(): Iterable<string>
  covers(document: D): boolean
}

/** Some of an index's tools. Words are counted among these alone, so no other tool has a part in a ranking. */
export class ToolSubset<D extends SearchDocument> {
  readonly index: InvertedIndex<D>
  /** One bit for each slot. */
  readonly #bits: number[] = []
  #size = 0
  /** How many of the index's `changedSlots` have been looked at. */
  #changesSeen: number

  /** `candidates` are at least the slots of the members. */
  constructor(index: InvertedIndex<D>, candidates: Iterable<number>, isMember: (document: D) => boolean) {
    this.index = index
    this.#changesSeen = index.changedSlots.length
    this.#classify(candidates, isMember)
  }

  catchUp(isMember: (document: D) => boolean): this {
    this.#classify(this.index.changedSlots.slice(this.#changesSeen), isMember)
    this.#changesSeen = this.index.changedSlots.length
    return this
  }

  has(slot: number): boolean {
    return (this.#bits[slot >>> 5]! & (1 << slot)) !== 0
  }

  slots(): number[] {
    const slots: number[] = []
    for (let slot = 0; slot < this.index.documents.length; slot++) if (this.has(slot)) slots.push(slot)
    return slots
  }

  /** How many of these tools hold a term. */
  countHolders(postings: readonly number[]): number {
    if (this.#size === this.index.documents.length) return postings.length
    let holders = 0
    for (const posting of postings) if (this.has(idOf(posting))) holders++
    return holders
  }

  /** BM25's inverse document frequency of a term that so many tools hold. */
  rarity(holders: number): number {
    return Math.log(1 + (this.#size - holders + 0.5) / (holders + 0.5))
  }

  #classify(slots: Iterable<number>, isMember: (document: D) => boolean): void {
    const { documents } = this.index
    while (this.#bits.length * 32 < documents.length) this.#bits.push(0)
    for (const slot of slots) {
      const document = documents[slot]
      const belongs = document !== undefined && isMember(document)
      if (belongs === this.has(slot)) continue
      this.#bits[slot >>> 5]! ^= 1 << slot
      this.#size += belongs ? 1 : -1
    }
  }
}
