/** FNV-1a. A term is known by its hash wherever a rare collision can only nudge an order. */
export function hashOf(term: string): number {
  let hash = 0x811c9dc5
  for (let at = 0; at < term.length; at++) hash = Math.imul(hash ^ term.charCodeAt(at), 0x01000193)
  return mix(hash, 0)
}

/** A hash of 30 bits, which the engine holds without boxing, from two others in order. */
export function mix(first: number, second: number): number {
  const hash = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b)
  return Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35) >>> 2
}

/** Numbers hashes from 0 in the order that they come. Several times faster than a `Map`, and reusable. */
export class TermTable {
  readonly hashes: Int32Array
  /** One more than the number of the hash that is kept here, or 0. */
  readonly #cells: Int32Array
  #size = 0

  /** `capacity` is a power of two. */
  constructor(capacity: number) {
    this.hashes = new Int32Array(capacity)
    this.#cells = new Int32Array(capacity * 2)
  }

  get size(): number {
    return this.#size
  }

  /** -1 if absent. */
  find(hash: number): number {
    return this.#cells[this.#cellOf(hash)]! - 1
  }

  /** The hash's number, or -1 if it is new and the table is full. */
  add(hash: number): number {
    const cell = this.#cellOf(hash)
    if (this.#cells[cell] === 0 && this.#size < this.hashes.length) {
      this.hashes[this.#size] = hash
      this.#cells[cell] = ++this.#size
    }
    return this.#cells[cell]! - 1
  }

  clear(): void {
    // Newest first, so that the search for each one still passes over those that it collided with.
    while (this.#size > 0) this.#cells[this.#cellOf(this.hashes[--this.#size]!)] = 0
  }

  #cellOf(hash: number): number {
    const cells = this.#cells
    const mask = cells.length - 1
    let cell = hash & mask
    while (cells[cell] !== 0 && this.hashes[cells[cell]! - 1] !== hash) cell = (cell + 1) & mask
    return cell
  }
}
