import type { SourceHealth } from './source.ts'

const FAILURES_TO_OPEN = 5
const OPEN_MS = 5000

/**
 * Stops calls for a while after several in a row got no answer, then lets one through as a trial.
 * Failures of a single tool stop that tool alone, so that one slow tool cannot take its source down.
 */
export class CircuitBreaker {
  /** Set while the whole source is stopped. */
  outage: SourceHealth | undefined
  readonly #onChange: () => void
  #failures = 0
  /** The tool that all the failures belong to, if there is just one. */
  #culprit: string | undefined
  #refuseUntil = 0
  #timer: NodeJS.Timeout | undefined

  constructor(onChange: () => void) {
    this.#onChange = onChange
  }

  admits(tool: string): boolean {
    if (this.#failures < FAILURES_TO_OPEN || (this.#culprit !== undefined && this.#culprit !== tool)) return true
    const now = Date.now()
    if (now < this.#refuseUntil) return false
    this.#refuseUntil = now + OPEN_MS
    return true
  }

  succeeded(): void {
    if (this.#failures === 0) return
    this.#failures = 0
    this.#endOutage()
  }

  failed(tool: string, error: Error): void {
    this.#culprit = this.#failures === 0 || this.#culprit === tool ? tool : undefined
    if (++this.#failures < FAILURES_TO_OPEN) return
    this.#refuseUntil = Date.now() + OPEN_MS
    if (this.#culprit !== undefined || this.outage) return
    this.outage = { state: 'down', detail: `${this.#failures} calls in a row failed. The last: ${error.message}` }
    // Nothing is routed to a source that is down, so the trial call can come only once the outage has ended.
    this.#timer = setTimeout(() => {
      this.#refuseUntil = 0
      this.#endOutage()
    }, OPEN_MS).unref()
    this.#onChange()
  }

  close(): void {
    clearTimeout(this.#timer)
  }

  #endOutage(): void {
    if (!this.outage) return
    clearTimeout(this.#timer)
    this.outage = undefined
    this.#onChange()
  }
}
