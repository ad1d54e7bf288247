import { splitId, type SearchDocument } from './document.ts'
import { analyse } from './fields.ts'
import { ForwardIndex } from './forward-index.ts'
import { PostingList } from './posting-list.ts'
import { hashOf } from './term-table.ts'

/** Deleted tools are swept out once they hold this share of the slots, so a deletion costs a constant on average. */
const SWEEP_SHARE = 0.25

/** Tools by term, name and category. Each tool has a slot, a small number that is valid until the next change. */
export class InvertedIndex<D extends SearchDocument> {
  readonly forward = new ForwardIndex()
  #documents: (D | undefined)[] = []
  #scores = new Int32Array(0)
  readonly #slots = new Map<string, number>()
  readonly #postings = new Map<string, PostingList>()
  readonly #names = new Map<string, number[]>()
  readonly #categories = new Map<string, number[]>()

  /** The number of slots, those of deleted tools included. */
  get span(): number {
    return this.#documents.length
  }

  add(document: D): void {
    this.remove(document.key)
    const slot = this.span
    this.#documents.push(document)
    this.#slots.set(document.key, slot)
    const { hashes, impacts, terms } = analyse(document)
    this.forward.append(hashes, impacts)
    for (let at = 0; at < hashes.length; at++) {
      const term = terms[at]
      if (term === undefined) continue
      let list = this.#postings.get(term)
      if (!list) this.#postings.set(term, (list = new PostingList()))
      list.append(slot, impacts[at]!)
    }
    file(this.#names, splitId(document.id)[1], slot)
    file(this.#names, document.wireName, slot)
    for (const category of document.categories) file(this.#categories, category, slot)
  }

  remove(key: string): void {
    const slot = this.#slots.get(key)
    if (slot === undefined) return
    const { hashes, terms } = analyse(this.#documents[slot]!)
    for (const term of terms.slice(0, hashes.length)) {
      const list = term === undefined ? undefined : this.#postings.get(term)
      if (list) list.live--
    }
    this.forward.remove(slot)
    this.#documents[slot] = undefined
    this.#slots.delete(key)
    if (this.#slots.size < this.span * (1 - SWEEP_SHARE)) this.#sweep()
  }

  documentAt(slot: number): D | undefined {
    return this.#documents[slot]
  }

  slotOf(key: string): number | undefined {
    return this.#slots.get(key)
  }

  postingsOf(term: string): PostingList | undefined {
    // Typo correction asks for hundreds of terms that do not exist, and the counter rules most out sooner.
    return this.forward.holdersOf(hashOf(term)) > 0 ? this.#postings.get(term) : undefined
  }

  /** BM25's inverse document frequency of a term that so many tools hold. */
  rarity(holders: number): number {
    return Math.log(1 + (Math.max(this.#slots.size - holders, 0) + 0.5) / (holders + 0.5))
  }

  /** The tools that have this id, name or wire name, in any case. */
  named(name: string): number[] {
    const wanted = name.toLowerCase()
    const byName = this.#names.get(wanted) ?? []
    const sameName = this.#names.get(splitId(wanted)[1]) ?? []
    return byName.concat(sameName.filter((slot) => this.#documents[slot]?.id.toLowerCase() === wanted))
  }

  inCategory(category: string): readonly number[] {
    return this.#categories.get(category.toLowerCase()) ?? []
  }

  /** A zero for each slot. The array is reused by the next call. */
  blankScores(): Int32Array {
    if (this.#scores.length < this.span) this.#scores = new Int32Array(Math.ceil(this.span * 1.25))
    return this.#scores.subarray(0, this.span).fill(0)
  }

  #sweep(): void {
    let next = 0
    const moved = Int32Array.from(this.#documents, (document) => (document ? next++ : -1))
    this.#documents = this.#documents.filter(Boolean)
    this.forward.renumber(moved)
    for (const [key, slot] of this.#slots) this.#slots.set(key, moved[slot]!)
    for (const [term, list] of this.#postings) {
      list.renumber(moved)
      if (list.length === 0) this.#postings.delete(term)
    }
    for (const labels of [this.#names, this.#categories]) {
      for (const [label, slots] of labels) {
        const kept = slots.map((slot) => moved[slot]!).filter((slot) => slot >= 0)
        if (kept.length > 0) labels.set(label, kept)
        else labels.delete(label)
      }
    }
  }
}

function file(labels: Map<string, number[]>, label: string, slot: number): void {
  const key = label.toLowerCase()
  const slots = labels.get(key)
  if (!slots) labels.set(key, [slot])
  else if (slots.at(-1) !== slot) slots.push(slot)
}
