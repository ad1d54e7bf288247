import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Scope } from '../../access/scope.ts'
import { toMilliseconds } from '../../base/duration.ts'
import { canonicalJson } from '../../base/json.ts'
import { compilePatterns } from '../../registry/pattern.ts'
import type { LimitSpec } from '../../registry/specs/consumer.ts'
import type { Allowance } from '../../store/limit-counts.ts'
import { Bucket, type Wait } from './bucket.ts'
import { Places } from './places.ts'
import { Sharing, type SharingHost } from './sharing.ts'

const MOST_KEPT = 100_000
const KINDS = ['concurrency', 'rate', 'cost'] as const

/** One number of an entry of `limits`. */
interface Limit {
  readonly kind: (typeof KINDS)[number]
  readonly spec: LimitSpec
  /** The same across reloads, and when another number of the entry changes, so that neither refills it. */
  readonly key: string
  readonly fits: (id: string) => boolean
}

/** What a call asks of the limits. */
export interface Demand {
  readonly tool: string
  /** What the tool says beforehand that a call costs. */
  readonly cost: number | undefined
  /** A call that was counted before it was suspended only needs a place to run, and pays its cost afterwards. */
  readonly isCounted: boolean
}

/** What a call has taken of one limit. */
export interface Taken {
  /** Set for a place under a concurrency limit. */
  readonly isPlace?: boolean
  /** With what the call cost. */
  end(cost: number): Promise<void> | undefined
  /** For a call that another limit refused. */
  undo(): Promise<void> | undefined
}

/** What was taken, or why the call is refused. */
type Entry = Taken | string

const compiled = new WeakMap<readonly LimitSpec[], Limit[]>()

/** Rates, budgets and concurrency limits, which hold across nodes and restarts. */
export class Limiter {
  readonly #sharing: Sharing
  // `max` would allocate every slot at once.
  readonly #buckets = new LRUCache<string, Bucket>({ maxSize: MOST_KEPT, sizeCalculation: () => 1 })
  readonly #places = new Map<string, Places>()
  #placesToPruneAt = 1000

  constructor(host: SharingHost) {
    this.#sharing = new Sharing(host)
  }

  /** Takes from every limit that applies, or from none and says why. It gives a promise only if it asks the store. */
  enter(scope: Scope, demand: Demand): Taken[] | string | Promise<Taken[] | string> {
    const recorded = limitsOf(scope)
    const pending =
      scope.pending && limitsOf(scope.pending).filter(({ key }) => !recorded.some((each) => each.key === key))
    const limits = (pending ? [...recorded, ...pending] : recorded).filter(({ fits }) => fits(demand.tool))
    const taken: Taken[] = []
    const next = (entry?: Entry): ReturnType<Limiter['enter']> => {
      if (typeof entry === 'string') {
        const undoing = taken.flatMap((each) => each.undo() ?? [])
        return undoing.length > 0 ? Promise.all(undoing).then(() => entry) : entry
      }
      if (entry) taken.push(entry)
      const limit = limits[taken.length]
      return limit ? whenKnown(this.#enterOne(limit, scope, demand), next) : taken
    }
    return next()
  }

  /**
   * Counts a search, list or completion against each rate that is for all tools, and says why if one is used up. Each
   * kind has a count of its own, so that none uses up the consumer's calls.
   */
  async countLookUp(scope: Scope, kind: string, leastAllowed: number): Promise<string | undefined> {
    for (const limit of limitsOf(scope)) {
      if (limit.kind !== 'rate' || !limit.fits('*')) continue
      const rate = limit.spec.rate!.replace(/^\d+/, (calls) => String(Math.max(Number(calls), leastAllowed)))
      const own = { ...limit, key: `${limit.key} ${kind}`, spec: { ...limit.spec, rate } }
      const entry = await this.#enterOne(own, scope, { tool: '', cost: undefined, isCounted: false })
      if (typeof entry === 'string') return entry
    }
    return undefined
  }

  /** Gives back what this node holds, so that a restart loses nothing. */
  async close(): Promise<void> {
    const closing = [...this.#places.values()].map((places) => places.close())
    await Promise.all([...closing, ...[...this.#buckets.values()].map((bucket) => bucket.giveBack())])
  }

  #enterOne({ kind, spec, key }: Limit, { caller }: Scope, { tool, cost, isCounted }: Demand): Entry | Promise<Entry> {
    const apart = (spec.per ?? []).map((part) => (part === 'tool' ? tool : caller.subject))
    const name = JSON.stringify([caller.consumer, key, apart])
    if (kind === 'concurrency') {
      const places = this.#placesOf(name, Number(spec.concurrency))
      const refusal = `At most ${spec.concurrency} calls may run at once. Try again when one has ended.`
      return whenKnown(places.enter(), (isIn) =>
        isIn ? { isPlace: true, end: () => places.leave(), undo: () => places.leave() } : refusal,
      )
    }

    let known = this.#buckets.get(name)
    if (!known) this.#buckets.set(name, (known = new Bucket(storedName(name), allowanceOf(spec[kind]!), this.#sharing)))
    const bucket = known
    const amount = isCounted ? 0 : kind === 'rate' ? 1 : cost
    if (kind === 'cost' && amount && amount > Number.parseFloat(spec.cost!))
      return `A call of ${tool} costs ${amount}, which is more than the whole budget of ${spec.cost}.`
    const waiting: Wait = amount === undefined ? bucket.check() : amount && bucket.take(amount)
    return whenKnown(waiting, (waitMs): Entry => {
      if (waitMs > 0) {
        const what =
          kind === 'rate' ? `The limit of ${spec.rate} calls is reached` : `The budget of ${spec.cost} is spent`
        return `${what}. Try again in ${Math.ceil(waitMs / 1000)} s.`
      }
      return {
        end: (charged) => (kind === 'cost' ? bucket.settle(amount ?? 0, charged) : undefined),
        undo: () => bucket.settle(amount ?? 0, 0),
      }
    })
  }

  /** One that is in use must not be forgotten, so these cannot be in a cache. */
  #placesOf(name: string, limit: number): Places {
    let places = this.#places.get(name)
    if (places) return places
    if (this.#places.size >= this.#placesToPruneAt) {
      for (const [other, { isUnused }] of this.#places) if (isUnused) this.#places.delete(other)
      this.#placesToPruneAt = 1000 + 2 * this.#places.size
    }
    this.#places.set(name, (places = new Places(storedName(name), limit, this.#sharing)))
    return places
  }
}

function whenKnown<Value, Result>(
  value: Value | Promise<Value>,
  then: (value: Value) => Result | Promise<Result>,
): Result | Promise<Result> {
  return value instanceof Promise ? value.then(then) : then(value)
}

/** A subject may be too long for a key. */
function storedName(name: string): string {
  return hash('sha256', name, 'base64url')
}

/** Reads `600/m` or `2.5/12h`. */
function allowanceOf(text: string): Allowance {
  const [amount, period = ''] = text.split('/')
  return { amount: Number(amount), periodMs: toMilliseconds(period.replace(/^(?=\D)/, '1')) }
}

function limitsOf({ spec: { limits: specs } }: Scope): Limit[] {
  if (!specs) return []
  let limits = compiled.get(specs)
  if (!limits) {
    limits = KINDS.flatMap((kind) =>
      specs
        .filter((spec) => spec[kind] !== undefined)
        .map((spec) => {
          const key = canonicalJson([kind, spec[kind], spec.tools ?? [], spec.per ?? []])
          return { kind, spec, key, fits: compilePatterns(spec.tools ?? ['*']) }
        }),
    ).filter(({ key }, index, all) => all.findIndex((other) => other.key === key) === index)
    compiled.set(specs, limits)
  }
  return limits
}
