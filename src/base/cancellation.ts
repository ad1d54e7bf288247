/** Tells running work to stop. An `AbortController` costs microseconds, so one is made only if `signal` is read. */
export class Cancellation {
  #reason: Error | undefined
  #listeners: ((reason: Error) => void)[] | undefined
  #controller: AbortController | undefined

  /** Runs work with a cancellation that follows a signal, if there is one, until the work ends. */
  static async during<Result>(
    signal: AbortSignal | undefined,
    work: (cancellation: Cancellation | undefined) => Promise<Result>,
  ): Promise<Result> {
    if (!signal) return work(undefined)
    const cancellation = new Cancellation()
    const cancel = (): void => cancellation.cancel()
    if (signal.aborted) cancel()
    signal.addEventListener('abort', cancel)
    return work(cancellation).finally(() => signal.removeEventListener('abort', cancel))
  }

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

  cancel(reason: Error = new Error('The caller cancelled.')): void {
    if (this.#reason) return
    this.#reason = reason
    for (const listener of this.#listeners ?? []) listener(reason)
  }
}
