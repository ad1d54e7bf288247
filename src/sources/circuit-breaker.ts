import type { SourceError, SourceHealth } from './source.ts'

const FAILURES_TO_OPEN = 5
const OPEN_MS = 5000
const PROBE_EVERY_MS = 1000

/** What a call was for, and whose it was. */
export interface Attempt {
  readonly tool: string
  readonly consumer: string | undefined
}

/**
 * Stops calls for a while after several in a row got no answer, then lets one through as a trial. It stops no more
 * than the failures point to: one tool, one consumer's calls, or the whole source. While the source answers any
 * calls, the failures of others are not counted.
 */
export class CircuitBreaker {
  /** Set while the whole source is stopped. */
  outage: SourceHealth | undefined
  readonly #onChange: () => void
  readonly #probe: (() => Promise<boolean>) | undefined
  #failures = 0
  /** What all the failures have in common. Only the calls that have it too are stopped. */
  #suspect: Partial<Attempt> = {}
  #answeredAt = -Infinity
  #refuseUntil = 0
  #closed = false
  #timer: NodeJS.Timeout | undefined

  /** With a `probe`, an outage lasts until that finds the source back. */
  constructor(onChange: () => void, probe?: () => Promise<boolean>) {
    this.#onChange = onChange
    this.#probe = probe
  }

  admits(attempt: Attempt): boolean {
    if (this.#failures < FAILURES_TO_OPEN) return true
    const { tool = attempt.tool, consumer = attempt.consumer } = this.#suspect
    if (tool !== attempt.tool || consumer !== attempt.consumer) return true
    const now = Date.now()
    if (now < this.#refuseUntil) return false
    this.#refuseUntil = now + OPEN_MS
    return true
  }

  succeeded(): void {
    this.#answeredAt = Date.now()
    if (this.#failures === 0) return
    this.#failures = 0
    this.#endOutage()
  }

  failed(attempt: Attempt, error: SourceError, sentAt: number): void {
    // A connection that cannot be made says the same for every call. Any other failure may be the call's own doing.
    if (error.sent && this.#answeredAt >= Math.min(sentAt, Date.now() - OPEN_MS)) return
    const { tool, consumer } = this.#failures === 0 ? attempt : this.#suspect
    this.#suspect = {
      tool: error.sent && tool === attempt.tool ? tool : undefined,
      consumer: error.code === 'timeout' && consumer === attempt.consumer ? consumer : undefined,
    }
    if (++this.#failures < FAILURES_TO_OPEN) return
    this.#refuseUntil = Date.now() + OPEN_MS
    if ((this.#suspect.tool ?? this.#suspect.consumer) === undefined) return this.#beginOutage(error)
    // The failures of one tool, or of one consumer, may still be the whole source's.
    void this.#probe?.().then((answers) => answers || this.#beginOutage(error))
  }

  close(): void {
    this.#closed = true
    clearTimeout(this.#timer)
  }

  #beginOutage({ message, sent }: SourceError): void {
    if (this.outage || this.#closed || this.#failures < FAILURES_TO_OPEN) return
    this.outage = { state: 'down', detail: `${this.#failures} calls in a row failed. The last: ${message}` }
    this.#endOutageAfter(this.#probe && !sent ? PROBE_EVERY_MS : OPEN_MS)
    this.#onChange()
  }

  /** Nothing is routed to a source that is down, so the trial call can come only once the outage has ended. */
  #endOutageAfter(delayMs: number): void {
    const { outage } = this
    const look = async (): Promise<void> => {
      const isBack = (await this.#probe?.()) ?? true
      if (this.outage !== outage || this.#closed) return
      if (!isBack) return this.#endOutageAfter(PROBE_EVERY_MS)
      // A source that has shown itself to be back needs no trial, during which other calls would be refused.
      if (this.#probe) this.#failures = 0
      this.#refuseUntil = 0
      this.#endOutage()
    }
    this.#timer = setTimeout(() => void look(), delayMs).unref()
  }

  #endOutage(): void {
    if (!this.outage) return
    clearTimeout(this.#timer)
    this.outage = undefined
    this.#onChange()
  }
}
