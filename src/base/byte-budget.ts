import type { Party } from './fair-queue.ts'

/** A holding that is smaller is not counted, so that an ordinary call costs nothing here. */
const COUNTED_FROM = 64 * 1024

interface Account {
  bytes: number
  /** The oldest first. */
  readonly holdings: Set<Holding>
}

/**
 * Bounds the bytes that are on their way through this node. Each consumer that holds any has an equal share, and one
 * more share is kept for a newcomer. Whoever is over its share waits, but for its oldest holding, so that one always ends.
 */
export class ByteBudget {
  readonly #limit: number
  readonly #node: Account = { bytes: 0, holdings: new Set() }
  readonly #consumers = new Map<string | undefined, Account>()
  readonly #waiters = new Set<{
    readonly holding: Holding
    readonly mayGoOn: () => boolean
    readonly goOn: () => void
  }>()

  constructor(limit: number) {
    this.#limit = limit
  }

  /** Nothing is counted until the holding grows. */
  hold(party: Party): Holding {
    return new Holding(this, party)
  }

  /** For Holding. */
  count(holding: Holding, change: number, isCounted: boolean): void {
    const { consumer } = holding.party
    const own = this.#consumers.get(consumer) ?? { bytes: 0, holdings: new Set() }
    for (const account of [this.#node, own]) {
      account.bytes += change
      if (isCounted) account.holdings.add(holding)
      else account.holdings.delete(holding)
    }
    if (own.holdings.size > 0) this.#consumers.set(consumer, own)
    else this.#consumers.delete(consumer)
    if (change < 0) this.wake()
  }

  /** For Holding. */
  wake(): void {
    for (const waiter of this.#waiters) {
      // The line has moved, so a call that waits in it has not timed out.
      waiter.holding.onProgress?.()
      if (!waiter.holding.hasEnded && !waiter.mayGoOn()) continue
      this.#waiters.delete(waiter)
      waiter.goOn()
    }
  }

  /** What to wait for before reading more into a holding. */
  roomFor(holding: Holding): Promise<void> | undefined {
    return this.#until(holding, () => {
      const own = this.#consumers.get(holding.party.consumer)
      if (!own || isOldest(holding, this.#node)) return true
      return this.#node.bytes < this.#limit && (own.bytes < this.#share || isOldest(holding, own))
    })
  }

  /** What to wait for before reading on in a stream that several callers share, which cannot be paused for one. */
  roomOnNode(): Promise<void> | undefined {
    return this.#until(this.hold({}), () => this.#node.bytes < this.#limit)
  }

  /** What a new call waits for, where its consumer is over its share and its subject holds some of that. */
  turnOf(holding: Holding): Promise<void> | undefined {
    if (this.#node.bytes === 0) return undefined
    const { consumer, subject } = holding.party
    return this.#until(holding, () => {
      const own = this.#consumers.get(consumer)
      return !own || own.bytes < this.#share || ![...own.holdings].some(({ party }) => party.subject === subject)
    })
  }

  get #share(): number {
    return this.#limit / (this.#consumers.size + 1)
  }

  #until(holding: Holding, mayGoOn: () => boolean): Promise<void> | undefined {
    if (mayGoOn()) return undefined
    holding.hasWaited = true
    return new Promise((goOn) => this.#waiters.add({ holding, mayGoOn, goOn }))
  }
}

function isOldest(holding: Holding, { holdings }: Account): boolean {
  return holdings.values().next().value === holding
}

/** The bytes of one request, result or answer. */
export class Holding {
  readonly budget: ByteBudget
  readonly party: Party
  hasEnded = false
  hasWaited = false
  /** Told, while it waits, each time that others make room. */
  onProgress: (() => void) | undefined
  #bytes = 0

  constructor(budget: ByteBudget, party: Party) {
    this.budget = budget
    this.party = party
  }

  get isLarge(): boolean {
    return this.#bytes >= COUNTED_FROM
  }

  /** Counts bytes that have arrived. */
  add(bytes: number): void {
    if (!this.hasEnded) this.#set(this.#bytes + bytes)
  }

  /** The same, and gives what to wait for before reading more. */
  grow(bytes: number): Promise<void> | undefined {
    this.add(bytes)
    return this.isLarge ? this.budget.roomFor(this) : undefined
  }

  /** What was counted so far is no longer held. */
  clear(): void {
    this.#set(0)
  }

  /** Whatever waits for this holding goes on. */
  end(): void {
    this.hasEnded = true
    this.clear()
    if (this.hasWaited) this.budget.wake()
  }

  #set(bytes: number): void {
    const before = this.#bytes < COUNTED_FROM ? 0 : this.#bytes
    const after = bytes < COUNTED_FROM ? 0 : bytes
    this.#bytes = bytes
    if (after !== before) this.budget.count(this, after - before, after > 0)
  }
}
