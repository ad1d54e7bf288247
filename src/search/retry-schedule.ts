import { Backoff } from '../base/backoff.ts'
import { messageOf } from '../base/errors.ts'

const FIRST_PAUSE_MS = 2000
const LONGEST_PAUSE_MS = 60_000

/** A failure that says when to try again. */
export class RetryLater extends Error {
  readonly waitMs: number

  constructor(message: string, waitMs: number) {
    super(message)
    this.waitMs = waitMs
  }
}

/** Remembers that something fails, so that searches go on without it and only now and then try it again. */
export class RetrySchedule {
  readonly #backoff = new Backoff(FIRST_PAUSE_MS, LONGEST_PAUSE_MS)
  #error: string | undefined
  #retryAt = 0

  /** The last failure, until a success. */
  get error(): string | undefined {
    return this.#error
  }

  /** Undefined if the work failed, or was not tried because of an earlier failure. */
  async attempt<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    if (Date.now() < this.#retryAt) return undefined
    // One caller finds out whether it works again; the others do not wait with it.
    if (this.#error !== undefined) this.#retryAt = Date.now() + FIRST_PAUSE_MS
    const { failures } = this.#backoff
    try {
      const result = await work()
      this.#error = undefined
      this.#retryAt = 0
      this.#backoff.reset()
      return result
    } catch (error) {
      this.#error = messageOf(error)
      // Attempts that fail together count as one failure.
      if (this.#backoff.failures === failures)
        this.#retryAt = Date.now() + this.#backoff.next(error instanceof RetryLater ? error.waitMs : 0)
      return undefined
    }
  }
}
