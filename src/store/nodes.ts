import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { RawBuilder } from 'kysely'
import { DAY_MS } from '../base/duration.ts'
import { messageOf } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import { waitAtMost } from '../base/wait.ts'
import type { Backend } from './backend.ts'
import { sql } from './kysely.ts'

const BEAT_MS = 2000
const LEASE_MS = 3 * BEAT_MS
const FORGET_MS = 7 * DAY_MS
const LEAVE_PATIENCE_MS = 1000
/** The holder of a lease that does not end when a node leaves. */
const NOBODY = ''

/**
 * This process among those that share the store. All of it rests on leases, timed by the database's clock,
 * so that a node which dies is forgotten within seconds.
 */
export class Nodes {
  /** How many servers share the traffic, as last read: at least 1, and always 1 in a process that is no server. */
  count = 1
  readonly #store: Backend
  readonly #logger: Logger
  readonly #id = randomUUID()
  readonly #now: RawBuilder<number>
  readonly #vouched = new Set<string>()
  #role: 'server' | 'process' = 'process'
  #timer: NodeJS.Timeout | undefined
  #beating: Promise<void> | undefined
  #missedBeat = false
  #closed = false

  constructor(store: Backend, { logger }: { logger: Logger }) {
    this.#store = store
    this.#logger = logger
    this.#now = clockOf(store)
  }

  /** Counts this process among the servers, until it closes. */
  async serve(): Promise<void> {
    this.#role = 'server'
    await this.#beating
    await this.#join()
  }

  /**
   * Takes or renews the lease on a job, and says whether this node has it for the next `forMs`. It saves double
   * work; it is no lock, since a node can stall past its lease. Check again within `ledger.commit`.
   */
  lead(job: string, forMs = LEASE_MS): Promise<boolean> {
    return this.#hold(`job ${job}`, forMs).catch(() => false)
  }

  /** True for only the first that asks for this name within `forMs`, on any node, and whether or not it lives on. */
  async claim(name: string, forMs: number): Promise<boolean> {
    const { lazyDb } = this.#store
    await lazyDb.deleteFrom('leases').where('holder', '=', NOBODY).where('expires', '<', this.#now).execute()
    const { numInsertedOrUpdatedRows } = await lazyDb
      .insertInto('leases')
      .values({ name: `claim ${name}`, holder: NOBODY, expires: sql<number>`${this.#now} + ${forMs}` })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst()
    return Boolean(numInsertedOrUpdatedRows)
  }

  /** States that this node finds something to be so, for as long as it lives or until it says otherwise. */
  async vouch(topic: string, holds: boolean): Promise<void> {
    if (!this.#store.shared || this.#closed || this.#vouched.has(topic) === holds) return
    if (!this.#timer) await this.#join()
    const { lazyDb } = this.#store
    if (holds) {
      const insert = lazyDb.insertInto('vouchers').values({ topic, node: this.#id })
      await insert.onConflict((conflict) => conflict.doNothing()).execute()
      this.#vouched.add(topic)
    } else {
      this.#vouched.delete(topic)
      await lazyDb.deleteFrom('vouchers').where('topic', '=', topic).where('node', '=', this.#id).execute()
    }
  }

  async othersVouch(topic: string): Promise<boolean> {
    return (await this.#vouchedUntil(topic)) !== undefined
  }

  /** The same, but it waits for a sign of life: the lease of a process that has just died lasts for some seconds. */
  async othersKeepVouching(topic: string): Promise<boolean> {
    const first = await this.#vouchedUntil(topic)
    for (let until = first; until !== undefined; until = await this.#vouchedUntil(topic)) {
      if (until !== first) return true
      await sleep(100)
    }
    return false
  }

  async close(): Promise<void> {
    this.#closed = true
    clearInterval(this.#timer)
    const leave = async (): Promise<void> => {
      await this.#beating
      await this.#store.lazyDb.deleteFrom('leases').where('holder', '=', this.#id).execute()
      await this.#store.lazyDb.deleteFrom('vouchers').where('node', '=', this.#id).execute()
    }
    await waitAtMost(LEAVE_PATIENCE_MS, leave())
  }

  async #vouchedUntil(topic: string): Promise<number | undefined> {
    const voucher = await this.#store.db
      .selectFrom('vouchers')
      .innerJoin('leases', 'holder', 'node')
      .select('expires')
      .where('topic', '=', topic)
      .where('node', '!=', this.#id)
      .where('name', 'not like', 'job %')
      .where('expires', '>', this.#now)
      .orderBy('expires', 'desc')
      .executeTakeFirst()
    return voucher?.expires
  }

  async #join(): Promise<void> {
    if (!this.#store.shared || this.#closed) return
    const isFirst = !this.#timer
    const beat = () => (this.#beating ??= this.#beat().finally(() => (this.#beating = undefined)))
    this.#timer ??= setInterval(() => void beat(), BEAT_MS).unref()
    await beat()
    if (!isFirst) return
    const { lazyDb } = this.#store
    await lazyDb
      .deleteFrom('leases')
      .where('expires', '<', sql<number>`${this.#now} - ${FORGET_MS}`)
      .execute()
    await lazyDb.deleteFrom('vouchers').where('node', 'not in', lazyDb.selectFrom('leases').select('holder')).execute()
  }

  async #beat(): Promise<void> {
    const role = this.#role
    try {
      await this.#hold(`${role} ${this.#id}`, LEASE_MS)
      if (role !== 'server') return
      const live = this.#store.db.selectFrom('leases').select('name').where('expires', '>', this.#now)
      const servers = await live.where('name', 'like', 'server %').execute()
      // After an outage the others need a beat to renew their leases too.
      this.count = Math.max(servers.length, this.#missedBeat ? this.count : 1)
      this.#missedBeat = false
    } catch (error) {
      this.#missedBeat = true
      this.#logger.debug({ error: messageOf(error) }, "this node's lease was not renewed")
    }
  }

  async #hold(name: string, forMs: number): Promise<boolean> {
    const lease = { holder: this.#id, expires: sql<number>`${this.#now} + ${Math.ceil(forMs)}` }
    const { numInsertedOrUpdatedRows } = await this.#store.lazyDb
      .insertInto('leases')
      .values({ name, ...lease })
      .onConflict((conflict) =>
        conflict
          .column('name')
          .doUpdateSet(lease)
          .where((row) => row('leases.holder', '=', this.#id).or('leases.expires', '<=', this.#now)),
      )
      .executeTakeFirst()
    return Boolean(numInsertedOrUpdatedRows)
  }
}

/** The database's time, in milliseconds since the epoch. */
export function clockOf({ dialect }: Backend): RawBuilder<number> {
  return dialect === 'postgres'
    ? sql`cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`
    : sql`cast(unixepoch('subsec') * 1000 as integer)`
}
