import type { SourceContext, SourceHealth } from '../source.ts'

const POLL_MS = 1000

/** Says that a source needs a login, until a person's `source login` in another process has brought new credentials. */
export class LoginWatch {
  readonly #context: SourceContext
  #timer: NodeJS.Timeout | undefined

  constructor(context: SourceContext) {
    this.#context = context
  }

  get health(): SourceHealth | undefined {
    return this.#timer && { state: 'needs-login', detail: `Run: toolcrib source login ${this.#context.name}` }
  }

  start(rejected: string | undefined): void {
    if (this.#timer) return
    this.#timer = setInterval(() => void this.#poll(rejected), POLL_MS).unref()
    this.#context.onHealthChanged()
  }

  stop(): void {
    clearInterval(this.#timer)
    this.#timer = undefined
  }

  async #poll(rejected: string | undefined): Promise<void> {
    const current = await this.#context.credentials?.authorization().catch(() => undefined)
    if (current === undefined || current === rejected || !this.#timer) return
    this.stop()
    this.#context.onHealthChanged()
    this.#context.onToolsChanged()
  }
}
