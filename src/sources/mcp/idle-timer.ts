/** Tells when no work has been under way for some time. */
export class IdleTimer {
  readonly #timer: NodeJS.Timeout
  #underWay = 0

  /** `onIdle` is called again after each further period without work. */
  constructor(idleMs: number, onIdle: () => void) {
    this.#timer = setInterval(() => this.#underWay === 0 && onIdle(), idleMs).unref()
  }

  during<Result>(work: Promise<Result>): Promise<Result> {
    this.#underWay++
    return work.finally(() => {
      this.#underWay--
      this.#timer.refresh()
    })
  }

  stop(): void {
    clearInterval(this.#timer)
  }
}
