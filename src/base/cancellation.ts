/** Tells running work to stop. An `AbortController` costs microseconds, so one is made only if `signal` is read. */
export class Cancellation {
  #reason: Error | undefined
  #listeners: ((reason: Error) => void)[] | undefined
  #controller: AbortController | undefined

  get reason(): Error | undefined {
    return this.#reason
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      const controller = (this.#controller = new AbortController())
      this.onCancel((reason) => controller.abort(reason))
    }
    return this.#controller.signal
  }

  /** Runs at once if already cancelled. Listeners are never removed, so use one Cancellation per piece of work. */
  onCancel(listener: (reason: Error) => void): void {
    if (this.#reason) listener(this.#reason)
    else (this.#listeners ??= []).push(listener)
  }

  cancel(reason: Error = new Error('The caller cancelled.')): void {
    if (this.#reason) return
    this.#reason = reason
    for (const listener of this.#listeners ?? []) listener(reason)
  }
}
