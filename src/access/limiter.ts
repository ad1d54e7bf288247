import { LRUCache } from 'lru-cache'
import { toMilliseconds } from '../base/duration.ts'
import { canonicalJson } from '../base/json.ts'
import { compilePatterns } from '../registry/pattern.ts'
import type { LimitSpec } from '../registry/specs/consumer.ts'
import type { Scope } from './scope.ts'

interface Limit {
  /** The same across reloads, so that a reload refills nothing. */
  readonly key: string
  readonly spec: LimitSpec
  readonly fits: (id: string) => boolean
  readonly rate: { readonly calls: number; readonly periodMs: number } | undefined
}

export type LimitDecision =
  | { readonly ok: true; readonly leave: () => void }
  | { readonly ok: false; readonly message: string }

const compiled = new WeakMap<readonly LimitSpec[], Limit[]>()

/** Rate and concurrency limits. Each of several nodes enforces its share, so that no call reads the database. */
export class Limiter {
  readonly #buckets = new LRUCache<string, { tokens: number; time: number }>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
  })
  readonly #running = new Map<string, number>()

  /** Takes from every limit that applies, or from none. A call that was `counted` before only needs a place to run. */
  enter({ caller, spec }: Scope, tool: string, now: number, nodes: number, counted = false): LimitDecision {
    const applying = limitsOf(spec.limits ?? []).filter(({ fits }) => fits(tool))
    const keyed = applying.map((limit) => {
      const apart = (limit.spec.per ?? []).map((part) => (part === 'tool' ? tool : caller.subject))
      const key = JSON.stringify([caller.consumer, limit.key, apart])
      return { limit, key, bucket: counted ? undefined : limit.rate && this.#refill(key, limit.rate, now, nodes) }
    })

    for (const { limit, key, bucket } of keyed) {
      const { rate, concurrency } = limit.spec
      if (limit.rate && bucket && bucket.tokens < 1) {
        const seconds = Math.ceil(((1 - bucket.tokens) * limit.rate.periodMs * nodes) / limit.rate.calls / 1000)
        return { ok: false, message: `The limit of ${rate} calls is reached. Try again in ${seconds} s.` }
      }
      if (concurrency !== undefined && (this.#running.get(key) ?? 0) >= Math.ceil(concurrency / nodes)) {
        return { ok: false, message: `At most ${concurrency} calls may run at once. Try again when one has ended.` }
      }
    }

    for (const { bucket } of keyed) if (bucket) bucket.tokens--
    const held = keyed.filter(({ limit }) => limit.spec.concurrency !== undefined).map(({ key }) => key)
    this.#count(held, 1)
    return { ok: true, leave: () => this.#count(held, -1) }
  }

  #refill(key: string, rate: NonNullable<Limit['rate']>, now: number, nodes: number): { tokens: number } {
    const share = rate.calls / nodes
    const capacity = Math.max(1, share)
    const { tokens, time } = this.#buckets.get(key) ?? { tokens: capacity, time: now }
    const bucket = { tokens: Math.min(capacity, tokens + ((now - time) * share) / rate.periodMs), time: now }
    this.#buckets.set(key, bucket)
    return bucket
  }

  #count(keys: readonly string[], step: 1 | -1): void {
    for (const key of keys) {
      const running = (this.#running.get(key) ?? 0) + step
      if (running > 0) this.#running.set(key, running)
      else this.#running.delete(key)
    }
  }
}

function limitsOf(specs: readonly LimitSpec[]): Limit[] {
  let limits = compiled.get(specs)
  if (!limits) {
    limits = specs.map((spec) => {
      const [calls, period] = spec.rate?.split('/') ?? []
      const rate =
        period === undefined
          ? undefined
          : { calls: Number(calls), periodMs: toMilliseconds(period.replace(/^(?=\D)/, '1')) }
      return { key: canonicalJson(spec), spec, fits: compilePatterns(spec.tools ?? ['*']), rate }
    })
    compiled.set(specs, limits)
  }
  return limits
}
