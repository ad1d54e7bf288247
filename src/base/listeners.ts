/** One kind of event. */
export class Listeners<Args extends unknown[] = []> {
  #listeners: readonly ((...args: Args) => void)[] = []

  /** Returns the function that removes the listener. */
  readonly add = (listener: (...args: Args) => void): (() => void) => {
    this.#listeners = [...this.#listeners, listener]
    return () => void (this.#listeners = this.#listeners.filter((other) => other !== listener))
  }

  readonly emit = (...args: Args): void => {
    for (const listener of this.#listeners) listener(...args)
  }
}
