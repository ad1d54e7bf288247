import { setTimeout as sleep } from 'node:timers/promises'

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

  /** Runs at once if already cancelled. Where the Cancellation outlives the work, `forget` the listener after it. */
  onCancel(listener: (reason: Error) => void): void {
    if (this.#reason) listener(this.#reason)
    else (this.#listeners ??= []).push(listener)
  }

  forget(listener: (reason: Error) => void): void {
    // A new list, since `cancel` may be going through the old one.
    this.#listeners = this.#listeners?.filter((other) => other !== listener)
  }

  /** Resolves after this long, or as soon as the work is cancelled. It does not keep the process running. */
  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.signal, ref: false }).catch(() => {})
  }

  cancel(reason: Error = new Error('The caller cancelled.')): void {
    if (this.#reason) return
    this.#reason = reason
    for (const listener of this.#listeners ?? []) listener(reason)
  }
}
