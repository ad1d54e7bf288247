import type { Listing } from '../sources/source.ts'

const DEFAULT_CONFIRM_MS = 1000
/** Unless the config says otherwise, confirming reads at most this much of a source's list in a second. */
const BYTES_PER_SECOND = 1_000_000

/**
 * Decides whether a source's last tool list is recent enough for a write to be sent. Times are by
 * `performance.now()`, and a list is as old as the request for it.
 */
export class ListFreshness {
  readonly #confirmMs: number | undefined
  #recheck: Listing['recheck'] = 'required'
  #windowMs: number
  #listedAt = -Infinity
  #tookMs = 0
  #announcedAt = -Infinity
  #isNoisy = false

  constructor(confirmMs: number | undefined) {
    this.#confirmMs = confirmMs
    this.#windowMs = confirmMs ?? DEFAULT_CONFIRM_MS
  }

  /** Whether a write must be refused when no list can be read. */
  get isRequired(): boolean {
    return this.#recheck !== 'optional'
  }

  /** When to ask for the next list so that it arrives before this one is too old. Undefined if this one does not age. */
  get renewAt(): number | undefined {
    if (this.#recheck === 'never' && !this.#isNoisy) return undefined
    const leadMs = Math.min(Math.max(2 * this.#tookMs, this.#windowMs / 4), this.#windowMs / 2)
    return this.#listedAt + this.#windowMs - leadMs
  }

  listed({ recheck = 'required', bytesRead = 0 }: Listing, askedAt: number): void {
    this.#recheck = recheck
    this.#windowMs = this.#confirmMs ?? Math.max(DEFAULT_CONFIRM_MS, (1000 * bytesRead) / BYTES_PER_SECOND)
    this.#listedAt = askedAt
    this.#tookMs = performance.now() - askedAt
  }

  /** The source said that its tools changed. A noisy source says so all the time, and is believed once in a window. */
  announced(isNoisy: boolean): void {
    this.#announcedAt = performance.now()
    this.#isNoisy = isNoisy
  }

  /** How recent a list must be, for a write that is to be sent now. */
  neededAt(now: number): number {
    const aged = now - this.#windowMs
    const announced = this.#isNoisy ? Math.min(this.#announcedAt, aged) : this.#announcedAt
    return this.#recheck === 'never' ? announced : Math.max(announced, aged)
  }

  hasListSince(time: number): boolean {
    return this.#listedAt >= time
  }
}
