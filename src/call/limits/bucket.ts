import { ROUNDING, type Allowance } from '../../store/limit-counts.ts'
import type { Sharing } from './sharing.ts'

/** How long a reading of the store is trusted. Other nodes seldom put tokens back, so it is mostly an upper bound. */
const FRESH_MS = 1000

interface Level {
  readonly tokens: number
  readonly time: number
}

/** Zero if the call may go on, or else how long until it could, in milliseconds. */
export type Wait = number | Promise<number>

/**
 * One rate or budget, as a token bucket in the store. Of a large one this node holds a few tokens, and gets more in
 * the background, so that calls do not wait for the store. Of a small one it holds none.
 */
export class Bucket {
  readonly #name: string
  readonly #allowance: Allowance
  readonly #sharing: Sharing
  /** Taken from the store and not used yet. Below zero, used and not taken yet. */
  #held = 0
  /** The most that one call has cost. */
  #largest = 0
  /** What was left in the store when it was last read. */
  #read: Level
  /** The same, less what this node has used without the store, which it supposes that each other node has too. */
  #supposed: Level | undefined
  #exchanging: Promise<void> | undefined

  constructor(name: string, allowance: Allowance, sharing: Sharing) {
    this.#name = name
    this.#allowance = allowance
    this.#sharing = sharing
    this.#read = { tokens: allowance.amount, time: -Infinity }
  }

  take(amount: number): Wait {
    this.#largest = Math.max(this.#largest, amount)
    if (this.#held >= amount - ROUNDING) {
      this.#held -= amount
      const lack = this.#reserve - this.#held
      if (lack > this.#held && !(this.#isFresh && this.#waitFor(lack) > 0)) void this.#exchange(0, lack)
      return 0
    }
    if (this.#sharing.isAlone) {
      const wait = this.#waitFor(amount * this.#sharing.nodes, this.#supposed)
      if (wait === 0) this.#useAlone(amount)
      return wait
    }
    const need = amount - Math.max(0, this.#held)
    const wait = this.#isFresh && !this.#exchanging ? this.#waitFor(need) : 0
    return wait || this.#exchange(need, need + this.#reserve).then(() => this.take(amount))
  }

  /** For a call whose cost is known only afterwards. It may run while more than a trace of the budget is left. */
  check(isRead = false): Wait {
    const need = Math.min(this.#largest || Infinity, this.#allowance.amount / 100) - this.#held
    if (this.#sharing.isAlone) return this.#waitFor(need, this.#supposed)
    const isSmall = this.#largest > 0 && this.#reserve === 0
    if (need <= 0 || isRead || (this.#isFresh && !isSmall)) return this.#waitFor(need)
    return this.#exchange(0, 0).then(() => this.check(true))
  }

  /** Charges more, or gives back, once it is known what a call cost. The promise is of a small limit's write. */
  settle(taken: number, cost: number): Promise<void> | undefined {
    this.#largest = Math.max(this.#largest, cost)
    if (cost === taken) return undefined
    if (this.#sharing.isAlone) {
      this.#useAlone(cost - taken)
      return undefined
    }
    this.#held -= cost - taken
    if (Math.abs(this.#held) <= this.#reserve) return undefined
    const settling = this.giveBack(this.#reserve)
    return this.#reserve === 0 ? settling : undefined
  }

  /** Tells the store of what this node owes, or holds beyond `kept`. */
  async giveBack(kept = 0): Promise<void> {
    while (this.#exchanging) await this.#exchanging
    if (this.#held < 0 || this.#held > kept) await this.#exchange(0, 0, Math.max(0, this.#held - kept))
  }

  get #reserve(): number {
    return this.#sharing.reserveOf(this.#allowance.amount, this.#largest)
  }

  get #isFresh(): boolean {
    return performance.now() - this.#read.time < FRESH_MS
  }

  #tokensAt({ tokens, time }: Level): number {
    const { amount, periodMs } = this.#allowance
    return Math.min(amount, tokens + ((performance.now() - time) * amount) / periodMs)
  }

  #waitFor(need: number, level = this.#read): number {
    const lack = need - this.#tokensAt(level)
    return lack > ROUNDING ? (lack * this.#allowance.periodMs) / this.#allowance.amount : 0
  }

  #useAlone(amount: number): void {
    const tokens = this.#tokensAt(this.#supposed ?? this.#read) - amount * this.#sharing.nodes
    this.#supposed = { tokens, time: performance.now() }
  }

  /** One at a time. Whoever finds one under way waits for it, and then looks again. */
  #exchange(need: number, want: number, surplus = 0): Promise<void> {
    if (this.#exchanging || this.#sharing.isAlone) return this.#exchanging ?? Promise.resolve()
    const usedAlone = (this.#tokensAt(this.#read) - this.#tokensAt(this.#supposed ?? this.#read)) / this.#sharing.nodes
    const back = Math.min(this.#held, surplus)
    this.#held -= back
    const request = { need, want, back: back - (this.#supposed ? usedAlone : 0) }
    const asking = this.#sharing.ask((counts) => counts.exchange(this.#name, this.#allowance, request))
    return (this.#exchanging = asking.then((answer) => {
      this.#exchanging = undefined
      // Tokens that may have been given back must not be used, and a debt that may be unpaid stays.
      this.#held += answer ? answer.taken : Math.min(0, back)
      if (!answer) return
      this.#read = { tokens: answer.tokens, time: performance.now() }
      this.#supposed = undefined
    }))
  }
}
