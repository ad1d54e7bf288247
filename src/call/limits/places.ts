import { PLACES_KEPT_MS } from '../../store/limit-counts.ts'
import type { Sharing } from './sharing.ts'

/** How long a node keeps its spare places after its last call. */
const IDLE_MS = 60_000

/** One concurrency limit. This node has a place in the store for each of its running calls, and of a large limit a few more. */
export class Places {
  readonly #name: string
  readonly #limit: number
  readonly #sharing: Sharing
  #running = 0
  #owned = 0
  #usedAt = 0
  #resizing: Promise<number | undefined> | undefined
  #renewal: NodeJS.Timeout | undefined

  constructor(name: string, limit: number, sharing: Sharing) {
    this.#name = name
    this.#limit = limit
    this.#sharing = sharing
  }

  get isUnused(): boolean {
    return this.#running === 0 && this.#owned === 0 && !this.#resizing
  }

  enter(): boolean | Promise<boolean> {
    const { isAlone, nodes } = this.#sharing
    this.#usedAt = performance.now()
    if (this.#running < Math.max(this.#owned, isAlone ? Math.ceil(this.#limit / nodes) : 0)) {
      this.#running++
      return true
    }
    if (isAlone || this.#running >= this.#limit) return false
    if (this.#resizing) return this.#resizing.then(() => this.enter())
    const needed = this.#running + 1
    return this.#resize(needed + this.#spare).then((owned) => (owned ?? needed) >= needed && this.enter())
  }

  /** The promise is of a small limit's write, after which the place is free on every node. */
  leave(): Promise<void> | undefined {
    this.#running--
    if (this.#owned <= this.#running + 2 * this.#spare && !this.#resizing) return undefined
    const shrinking = this.#shrink()
    return this.#spare === 0 ? shrinking : undefined
  }

  async close(): Promise<void> {
    this.#usedAt = -Infinity
    await this.#shrink()
    clearTimeout(this.#renewal)
  }

  get #spare(): number {
    return performance.now() - this.#usedAt < IDLE_MS ? Math.floor(this.#sharing.reserveOf(this.#limit)) : 0
  }

  async #shrink(): Promise<void> {
    while (this.#resizing) await this.#resizing
    if (this.#owned > this.#running + 2 * this.#spare) await this.#resize(this.#running + this.#spare)
  }

  #resize(wanted: number): Promise<number | undefined> {
    this.#owned = Math.min(this.#owned, wanted)
    clearTimeout(this.#renewal)
    const asking = this.#sharing.ask((counts) => counts.resize(this.#name, this.#limit, wanted))
    return (this.#resizing = asking.then((owned) => {
      this.#resizing = undefined
      this.#owned = owned ?? this.#owned
      const renew = (): void => void this.#resize(this.#running + this.#spare)
      if (this.#owned > 0 || this.#running > 0) this.#renewal = setTimeout(renew, PLACES_KEPT_MS / 4).unref()
      return owned
    }))
  }
}
