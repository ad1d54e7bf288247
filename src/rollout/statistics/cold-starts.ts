import { LRUCache } from 'lru-cache'
import type { CallRecord } from '../../base/call-record.ts'
import { upstreamOf } from '../../sources/kinds.ts'
import type { RolloutContext } from '../context.ts'
import type { CallEnding } from './tally.ts'

/** Callers already have their processes of the baseline, so the time to start one would count against the candidate alone. */
export class ColdStarts {
  readonly #context: RolloutContext
  readonly #seen = new LRUCache<string, true>({ maxSize: 10_000, sizeCalculation: () => 1 })

  constructor(context: RolloutContext) {
    this.#context = context
  }

  /** The ending, without its duration if the call may have had to wait for its caller's process. */
  discount(ending: CallEnding & Pick<CallRecord, 'source' | 'consumer' | 'subject'>): CallEnding {
    const { source = '', consumer, subject, code, cost } = ending
    const connection = this.#context.config.config.sources?.[source]
    if (!connection || !upstreamOf(connection).startsPerCaller) return ending
    const key = JSON.stringify([source, consumer, subject])
    if (this.#seen.get(key)) return ending
    this.#seen.set(key, true)
    return { code, cost }
  }
}
