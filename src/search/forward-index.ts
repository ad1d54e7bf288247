import { FULL_IMPACT } from './posting-list.ts'
import { TermTable } from './term-table.ts'

const HASH_MASK = 2 ** 24 - 1
const COUNTER_MASK = 2 ** 20 - 1

/** A request's terms, in the form that `ForwardIndex.score` reads. */
export class Probe {
  readonly table: TermTable
  readonly values: number[] = []
  readonly clauses: number[] = []

  constructor(capacity: number) {
    this.table = new TermTable(2 ** Math.ceil(Math.log2(capacity * 4 + 1)))
  }

  add(hash: number, value: number, clause: number): void {
    if (this.table.add(hash & HASH_MASK) < this.values.length) return
    this.values.push(value / FULL_IMPACT)
    this.clauses.push(clause)
  }
}

/**
 * Each tool's terms, end to end in one array: 24 bits of hash and 8 of impact for each. It scores a shortlist in full,
 * word forms and phrases included, which as posting lists would cost several times the memory.
 */
export class ForwardIndex {
  #entries = new Uint32Array(0)
  /** Where each slot's entries begin, and where the last one's end. */
  #starts = [0]
  #holders: Int32Array | undefined

  append(hashes: Int32Array, impacts: Uint8Array): void {
    const start = this.#starts.at(-1)!
    const end = start + hashes.length
    if (end > this.#entries.length) {
      const grown = new Uint32Array(Math.ceil(end * 1.25) + 1024)
      grown.set(this.#entries)
      this.#entries = grown
    }
    for (let at = 0; at < hashes.length; at++) this.#entries[start + at] = (hashes[at]! << 8) | impacts[at]!
    this.#starts.push(end)
    this.#count(start, end, 1)
  }

  remove(slot: number): void {
    this.#count(this.#starts[slot]!, this.#starts[slot + 1]!, -1)
  }

  /** How many tools hold a term, or now and then more. */
  holdersOf(hash: number): number {
    return this.#holders?.[hash & COUNTER_MASK] ?? 0
  }

  /** Adds what a tool holds of the request to its score for each clause. */
  score(slot: number, { table, values, clauses }: Probe, scores: number[]): void {
    const entries = this.#entries
    for (let at = this.#starts[slot]!, end = this.#starts[slot + 1]!; at < end; at++) {
      const term = table.find(entries[at]! >>> 8)
      if (term >= 0) scores[clauses[term]!]! += values[term]! * (entries[at]! & FULL_IMPACT)
    }
  }

  /** Drops the slots that move to -1, and closes the gaps. */
  renumber(slots: Int32Array): void {
    const starts = [0]
    slots.forEach((moved, slot) => {
      if (moved < 0) return
      const [start, end] = [this.#starts[slot]!, this.#starts[slot + 1]!]
      this.#entries.copyWithin(starts[moved]!, start, end)
      starts.push(starts[moved]! + end - start)
    })
    this.#starts = starts
    this.#entries = this.#entries.slice(0, starts.at(-1))
  }

  #count(start: number, end: number, change: number): void {
    const holders = (this.#holders ??= new Int32Array(COUNTER_MASK + 1))
    for (let at = start; at < end; at++) holders[(this.#entries[at]! >>> 8) & COUNTER_MASK]! += change
  }
}
