/** How a call travels over a connection, where large arguments and a slow reader cost the node something. */
export class Delivery {
  #loadArguments: (() => Promise<void>) | undefined
  #listeners: (() => void)[] | undefined

  constructor(loadArguments: (() => Promise<void>) | undefined) {
    this.#loadArguments = loadArguments
  }

  /** Whether large arguments are still unparsed. The pipeline parses them if the call is within its limits. */
  get hasUnparsed(): boolean {
    return this.#loadArguments !== undefined
  }

  async parseArguments(): Promise<void> {
    await this.#loadArguments?.()
    this.#loadArguments = undefined
  }

  /** A call keeps its place under its caller's limits until its answer has been written. */
  onEnd(listener: () => void): void {
    ;(this.#listeners ??= []).push(listener)
  }

  /** Without a promise, the answer has been written already. */
  endAfter(writing: Promise<void> | undefined): void {
    for (const listener of this.#listeners ?? []) void Promise.resolve(writing).then(listener)
  }
}
