import { LRUCache } from 'lru-cache'
import { toMilliseconds } from '../../base/duration.ts'
import { callerReferencesIn, type RemoteSpec, type StdioSpec } from '../../registry/specs/source.ts'
import { type Exchange, type SourceContext, SourceError } from '../source.ts'
import { safeNameOf } from './caller-command.ts'
import { callerKey, type Link } from './link.ts'

const MAX_SESSIONS = 512
const MAX_PROCESSES = 32
const IDLE_MS = 30 * 60_000

const AT_THE_LIMIT = `All ${MAX_PROCESSES} of the source's processes belong to callers`
const HOW_TO_SHARE =
  'If the command keeps nothing for its user, set perCaller: false on the source, and all will share one.'

/** Where an upstream keeps state, each caller has a session or a process of its own. */
export class CallerLinks {
  /** For the operator, once a caller's process had to make room for another's. */
  warning: string | undefined
  readonly #own: Link
  readonly #open: (exchange: Exchange) => Link
  readonly #context: SourceContext
  readonly #isProcessEach: boolean
  readonly #idleMs: number
  readonly #references: readonly string[]
  readonly #links: LRUCache<string, Link>
  readonly #requestsUnderWay = new WeakMap<Link, number>()
  /** The first caller keeps the source's own process, so that one caller means one process. */
  #first: { readonly key: string; readonly owner: string } | undefined

  constructor(spec: StdioSpec | RemoteSpec, context: SourceContext, own: Link, open: (exchange: Exchange) => Link) {
    this.#own = own
    this.#open = open
    this.#context = context
    this.#isProcessEach = 'command' in spec && spec.perCaller !== false
    this.#idleMs = 'command' in spec && spec.idle ? toMilliseconds(spec.idle) : IDLE_MS
    this.#references = 'command' in spec ? callerReferencesIn(spec) : []
    this.#links = new LRUCache<string, Link>({
      // `max` would allocate every slot at once, for each source.
      maxSize: MAX_SESSIONS,
      sizeCalculation: () => 1,
      ttl: this.#idleMs,
      ttlAutopurge: true,
      updateAgeOnGet: true,
      dispose: (link) => link.retire(),
    })
  }

  /** The caller to whom the source's own process belongs. */
  get firstOwner(): string | undefined {
    return this.#first?.owner
  }

  /** Does some work on the caller's link. */
  use<Result>(exchange: Exchange, stateful: boolean, work: (link: Link) => Promise<Result>): Promise<Result> {
    return stateful || this.#isProcessEach ? this.#useCallersOwn(exchange, work) : work(this.#own)
  }

  clear(): void {
    this.#links.clear()
  }

  async #useCallersOwn<Result>(exchange: Exchange, work: (link: Link) => Promise<Result>): Promise<Result> {
    const key = this.#references.reduce(
      (all, path) => `${all} ${safeNameOf(exchange.caller, path)}`,
      callerKey(exchange),
    )
    if (this.#isProcessEach && this.#references.length === 0) this.#first ??= { key, owner: exchange.owner }
    if (key === this.#first?.key) return work(this.#own)

    const link = this.#links.get(key) ?? this.#add(key, exchange)
    const count = (step: number): unknown =>
      this.#requestsUnderWay.set(link, (this.#requestsUnderWay.get(link) ?? 0) + step)
    const wasSubscriber = link.subscribers.size > 0
    const working = work(link)
    count(1)
    return working.finally(() => {
      count(-1)
      // A subscriber is never idle.
      const isSubscriber = link.subscribers.size > 0
      if (isSubscriber !== wasSubscriber && this.#links.peek(key) === link)
        this.#links.set(key, link, { ttl: isSubscriber ? 0 : this.#idleMs })
    })
  }

  #add(key: string, exchange: Exchange): Link {
    if (this.#isProcessEach && this.#links.size + (this.#first ? 1 : 0) >= MAX_PROCESSES) this.#endLongestUnused()
    const link = this.#open(exchange)
    this.#links.set(key, link)
    return link
  }

  #endLongestUnused(): void {
    const { name, logger, onHealthChanged } = this.#context
    if (!this.warning) {
      this.warning = `${AT_THE_LIMIT}, so the one unused for longest is ended for each new caller. ${HOW_TO_SHARE}`
      logger.warn({ source: name }, this.warning)
      onHealthChanged()
    }
    for (const key of this.#links.rkeys()) {
      const link = this.#links.peek(key)
      if (link && !this.#requestsUnderWay.get(link)) return void this.#links.delete(key)
    }
    const message = `${AT_THE_LIMIT} and are busy, so the call was not sent. Try again shortly. For the operator: ${HOW_TO_SHARE}`
    throw new SourceError('rate_limited', message)
  }
}
