import { waitAtMost } from '../../base/wait.ts'
import type { LimitCounts } from '../../store/limit-counts.ts'

/** Up to this many calls a limit is exact, and each call asks the store. */
const MOST_EXACT = 100
const STORE_PATIENCE_MS = 3000
/** How long the store is left alone after it has failed, so that calls do not each wait for it. */
const REST_MS = 2000

export interface SharingHost {
  /** Absent where no other process can open the store. */
  readonly counts: LimitCounts | undefined
  nodeCount(): number
}

/** How this node shares limits with the others: through the store, and while that fails by taking an equal part. */
export class Sharing {
  readonly #host: SharingHost
  #restUntil = 0

  constructor(host: SharingHost) {
    this.#host = host
  }

  get nodes(): number {
    return this.#host.nodeCount()
  }

  get isAlone(): boolean {
    return !this.#host.counts || performance.now() < this.#restUntil
  }

  /** How much of a limit a node takes ahead of its calls. All nodes together hold at most 4% in this way. */
  reserveOf(limit: number, perCall = 1): number {
    return limit > MOST_EXACT * perCall ? limit * Math.min(0.01, 0.04 / this.nodes) : 0
  }

  /** Gives nothing if the store failed or was too slow. */
  async ask<Answer>(question: (counts: LimitCounts) => Promise<Answer>): Promise<Answer | undefined> {
    let answer: Answer | undefined
    const { counts } = this.#host
    if (!counts || this.isAlone) return undefined
    await waitAtMost(
      STORE_PATIENCE_MS,
      question(counts).then((given) => (answer = given)),
    )
    if (answer === undefined) this.#restUntil = performance.now() + REST_MS
    return answer
  }
}
