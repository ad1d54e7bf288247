import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { CallRecord, ToolError } from '../base/call-record.ts'
import { MINUTE_MS } from '../base/duration.ts'
import type { Suspension } from '../base/suspension.ts'
import { waitAtMost } from '../base/wait.ts'

/** How long a person has to answer. */
export const SUSPENSION_MS = 10 * MINUTE_MS
const MOST_HELD = 10_000
const STORE_PATIENCE_MS = 2000

/** All that any node needs to go on with a call. It is plain JSON, which whoever hands it to a client must sign. */
export interface Resumption extends Pick<CallRecord, 'id' | 'time' | 'durationMs'> {
  /** Names this one suspension. */
  readonly key: string
  /** No other version may run the call. */
  readonly version: string
  /** As in `CallProgress`. */
  readonly counted: boolean
  readonly ran?: boolean
  readonly spentOn?: string
  /** It comes from a row of the store, which only one node goes on with, and not from a client. */
  readonly isStored?: boolean
}

export interface SuspendedCall {
  readonly suspension: Suspension
  readonly resumption: Resumption
  /** Ends the call as `cancelled`, where it is known that nobody will resume it. */
  abandon(): void
}

export interface SuspensionHost {
  /** True for only the first, of all nodes, that asks for this name within that time. It rejects if the store is lost. */
  claim(name: string, forMs: number): Promise<boolean>
  record(record: CallRecord, error?: ToolError): void
}

/**
 * Gives a suspended call exactly one record. The node that resumes it writes the record, and the node that suspended
 * it does so if nobody has in time. A claim in the store decides between the two.
 */
export class SuspendedCalls {
  readonly #host: SuspensionHost
  readonly #held = new LRUCache<string, CallRecord>({
    // `max` would allocate every slot at once.
    maxSize: MOST_HELD,
    sizeCalculation: () => 1,
    ttl: SUSPENSION_MS,
    ttlAutopurge: true,
    dispose: (record, key, reason) => void (reason !== 'delete' && this.#recordAbandoned(key, record)),
  })

  constructor(host: SuspensionHost) {
    this.#host = host
  }

  /** `record` is written if the call is abandoned. */
  hold(
    suspension: Suspension,
    record: CallRecord,
    passed: Omit<Resumption, 'key' | keyof CallRecord> & { version: string },
  ): SuspendedCall {
    const key = randomUUID()
    const { id, time, durationMs } = record
    this.#held.set(key, record)
    const abandon = (): void => void (this.#held.delete(key) && this.#recordAbandoned(key, record))
    return { suspension, resumption: { ...passed, key, id, time, durationMs }, abandon }
  }

  /** Whether this is the first time that the call is resumed from there. */
  async resume({ key, isStored }: Resumption): Promise<boolean> {
    // Without the store, a node knows only of its own calls.
    const isHeldHere = this.#held.delete(key)
    return ((await this.#claim(key)) ?? isHeldHere) || isStored === true
  }

  /** Another node may still resume the calls, so they are not recorded. */
  close(): void {
    this.#held.clear()
  }

  async #recordAbandoned(key: string, record: CallRecord): Promise<void> {
    if ((await this.#claim(key)) !== false) this.#host.record(record)
  }

  /** Undefined where the store gave no answer. */
  async #claim(key: string): Promise<boolean | undefined> {
    let isFirst: boolean | undefined
    const claiming = this.#host.claim(key, 2 * SUSPENSION_MS).then((claimed) => void (isFirst = claimed))
    await waitAtMost(STORE_PATIENCE_MS, claiming)
    return isFirst
  }
}
