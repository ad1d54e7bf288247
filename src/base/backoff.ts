/** The pauses between attempts at something that keeps failing. Each is twice as long as the last, up to a limit. */
export class Backoff {
  readonly #firstMs: number
  readonly #longestMs: number
  #failures = 0

  constructor(firstMs: number, longestMs: number) {
    this.#firstMs = firstMs
    this.#longestMs = longestMs
  }

  /** How many pauses have been given since the last reset. */
  get failures(): number {
    return this.#failures
  }

  /** Counts a failure, and returns how long to wait. The other side may ask for longer, as with `Retry-After`. */
  next(askedMs = 0): number {
    return Math.max(Math.min(this.#firstMs * 2 ** this.#failures++, this.#longestMs), askedMs)
  }

  /** After a success, the pauses start again from the first. */
  reset(): void {
    this.#failures = 0
  }
}
