import { randomUUID } from 'node:crypto'
import { setImmediate as yieldToCalls } from 'node:timers/promises'
import type { CallRecord, ToolError } from '../base/call-record.ts'
import { DAY_MS } from '../base/duration.ts'
import { messageOf } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import { isUnavailable, type Backend } from './backend.ts'
import { BATCH_RECORDS, BatchBuilder, type Batch } from './call-batch.ts'
import { KindSums } from './call-kinds.ts'
import { findCalls, type CallFilter, type CallPage } from './call-query.ts'
import { deliver, pruneCalls, recordsIn, type CallDelivery, type Retention } from './call-tables.ts'
import { ToolErrors } from './tool-errors.ts'
import { findLastLoss, findUsage, lossRow, UsageSums, type Usage, type UsageFilter, type UsageRow } from './usage.ts'

export interface CallLogOptions extends Partial<Retention> {
  readonly logger: Logger
  /** How many records may wait for the store. Later ones are counted as dropped. */
  readonly maxQueued?: number
}

const WRITE_MS = 500
const PRUNE_MS = 60_000
const BATCHES_PER_DELIVERY = 4
const SUMS_PER_DELIVERY = 1000
const MOST_KINDS = 20_000
/** Each waiting sum puts off the writing of all by this much, up to a limit, which bounds the time spent on them. */
const SUM_DELAY_MS = 10
const MAX_SUM_DELAY_MS = 30_000

/** Call records, usage sums and error texts. Adding never waits for the store, and never fails. */
export class CallLog {
  /** How many records were lost, since the store was away for longer than the queue lasts. */
  dropped = 0
  readonly #store: Backend
  readonly #logger: Logger
  #retention: Retention
  readonly #maxQueued: number
  readonly #writer = randomUUID()
  readonly #timers: NodeJS.Timeout[]
  readonly #errors: ToolErrors
  readonly #builder = new BatchBuilder()
  readonly #batches: Batch[] = []
  readonly #deliveries: CallDelivery[] = []
  #kinds = new KindSums()
  #sums = new UsageSums()
  #sumsWrittenAt = performance.now()
  #delivered = 0
  /** How many of the dropped records the store has been told of. */
  #admitted = 0
  #queued = 0
  #writing: Promise<void> | undefined
  #pruning: Promise<void> | undefined
  #failing = false
  #closed = false

  constructor(store: Backend, { logger, maxQueued = 500_000, ...retention }: CallLogOptions) {
    this.#store = store
    this.#logger = logger
    this.#errors = new ToolErrors(store.lazyDb)
    this.#maxQueued = maxQueued
    this.#retention = withDefaults(retention, store)
    this.#timers = [
      setInterval(() => void this.#write(), WRITE_MS).unref(),
      setInterval(() => void this.prune(), PRUNE_MS).unref(),
    ]
  }

  /** How many records wait to be written. */
  get queued(): number {
    return this.#queued
  }

  /** Holds from the next write and the next pruning on. */
  retain(retention: Partial<Retention>): void {
    this.#retention = withDefaults(retention, this.#store)
  }

  add(record: CallRecord, error?: ToolError): void {
    if (error) this.#errors.add(record, error)
    if (this.#queued >= this.#maxQueued || this.#closed) {
      this.dropped++
      return
    }
    this.#queued++
    this.#builder.add(record, this.#kinds.count(record))
    if (this.#builder.count < BATCH_RECORDS) return
    this.#seal()
    // Calls that never leave the microtask queue, such as those to local functions, let no timer fire.
    if (this.#batches.length >= BATCHES_PER_DELIVERY && !this.#failing) void this.#write()
  }

  /** Writes all that was added so far. If the store is away, it stays queued. */
  async flush(): Promise<void> {
    // A write that is under way has already chosen what it takes.
    await this.#writing
    this.#sumsWrittenAt = -Infinity
    await this.#writing
    await this.#write()
  }

  /** The records of every node. This node's own are written first. */
  async query(filter: CallFilter = {}): Promise<CallPage> {
    if (!this.#failing) await (this.#writing ?? Promise.resolve()).then(() => this.#write())
    return findCalls(this.#store.db, filter)
  }

  /** Sums over every node's calls, oldest bucket first. They outlive the records, and leave out copies. */
  async usage(filter: UsageFilter = {}): Promise<Usage[]> {
    if (!this.#failing) await this.flush()
    return findUsage(this.#store.db, filter)
  }

  /** The error texts that every node has seen of a tool in the last day. */
  async errorsOf(tool: string): ReturnType<ToolErrors['of']> {
    if (!this.#failing) await this.flush()
    return this.#errors.of(tool)
  }

  /** When any node last lost records, so that the sums are too low; -Infinity for never. */
  async lastLoss(): Promise<number> {
    if (!this.#failing) await this.flush()
    return this.dropped > this.#admitted || this.#failing ? Date.now() : findLastLoss(this.#store.db)
  }

  /** Applies the retention by age now, as happens every minute. */
  prune(): Promise<void> {
    return (this.#pruning ??= pruneCalls(this.#store.lazyDb, this.#retention, () => this.#closed)
      .then(() => this.#errors.prune())
      .catch((error: unknown) => this.#logger.debug({ error: messageOf(error) }, 'old call records were not pruned'))
      .finally(() => (this.#pruning = undefined)))
  }

  async close(): Promise<void> {
    if (this.#closed) return
    this.#closed = true
    this.#timers.forEach(clearInterval)
    await Promise.all([this.flush(), this.#pruning])
    if (this.#queued > 0) this.#logger.warn({ records: this.#queued }, 'call records were lost at shutdown')
    this.dropped += this.#queued
    this.#queued = 0
  }

  #seal(): void {
    if (this.#builder.count > 0) this.#batches.push(this.#builder.take())
    if (this.#kinds.all.length > MOST_KINDS) this.#sumUp()
  }

  #sumUp(): void {
    for (const sum of this.#kinds.all) this.#sums.count(sum)
    this.#kinds = new KindSums()
  }

  #takeSumsIfDue(): UsageRow[] {
    const delay = Math.min((this.#sums.size + this.#kinds.rows) * SUM_DELAY_MS, MAX_SUM_DELAY_MS)
    if (performance.now() - this.#sumsWrittenAt < delay) return []
    this.#sumUp()
    const rows = this.#sums.rows()
    this.#sums = new UsageSums()
    this.#sumsWrittenAt = performance.now()
    return rows
  }

  #write(): Promise<void> {
    return (this.#writing ??= this.#writeAll().finally(() => (this.#writing = undefined)))
  }

  async #writeAll(): Promise<void> {
    // What an outage left over goes first, so that new records meanwhile gather in full batches.
    if (this.#deliveries.length > 0 && !(await this.#send())) return
    this.#seal()
    if (this.dropped > this.#admitted) this.#sums.add(lossRow(this.dropped - this.#admitted, Date.now()))
    this.#admitted = this.dropped
    const sums = this.#takeSumsIfDue()
    while (this.#batches.length > 0 || sums.length > 0) {
      const [batches, usage] = [this.#batches.splice(0, BATCHES_PER_DELIVERY), sums.splice(-SUMS_PER_DELIVERY)]
      this.#deliveries.push({ writer: this.#writer, number: ++this.#delivered, batches, usage })
    }
    if (!(await this.#send())) return
    await this.#errors
      .write()
      .catch((error: unknown) => this.#logger.debug({ error: messageOf(error) }, 'error texts were not written'))
  }

  /** False if the store is away. */
  async #send(): Promise<boolean> {
    for (let delivery; (delivery = this.#deliveries[0]);) {
      try {
        await deliver(this.#store.lazyDb, delivery, this.#retention.maxRecords)
        if (this.#failing) this.#logger.info({ dropped: this.dropped }, 'call records are written again')
        this.#failing = false
      } catch (error) {
        if (isUnavailable(error)) {
          if (!this.#failing)
            this.#logger.warn({ error: error.message }, 'call records are queued until the store is back')
          this.#failing = true
          return false
        }
        this.#logger.error({ error: messageOf(error) }, 'the store refused a batch of call records')
        this.dropped += recordsIn(delivery)
      }
      this.#queued -= recordsIn(delivery)
      this.#deliveries.shift()
      if (this.#deliveries.length > 0) await yieldToCalls()
    }
    return true
  }
}

function withDefaults({ maxAgeMs, maxRecords, usageAgeMs }: Partial<Retention>, { shared }: Backend): Retention {
  return {
    maxAgeMs: maxAgeMs ?? 7 * DAY_MS,
    maxRecords: maxRecords ?? (shared ? 1_000_000 : 20_000),
    usageAgeMs: usageAgeMs ?? 400 * DAY_MS,
  }
}
