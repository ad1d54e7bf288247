import { randomUUID } from 'node:crypto'
import type { Backend } from './backend.ts'
import { sql } from './kysely.ts'
import { clockOf } from './nodes.ts'
import { takeTurn } from './sql.ts'

/** An amount that refills evenly over a period, up to its full size. */
export interface Allowance {
  readonly amount: number
  readonly periodMs: number
}

export interface TokenRequest {
  /** Added first. Below zero, it pays for what was used already. */
  readonly back: number
  /** All of `want` is given if it is there, or else all of `need`, or else nothing. */
  readonly want: number
  readonly need: number
}

/** Three costs of 0.1 must fit a budget of 0.3, although their sum in binary is a little more. */
export const ROUNDING = 1e-9
/** How long a process keeps its places without renewing them, and so how long those of a dead one stay taken. */
export const PLACES_KEPT_MS = 10_000

/** What all nodes have used of each limit, timed by the database's clock. */
export class LimitCounts {
  readonly #store: Backend
  readonly #holder = randomUUID()

  constructor(store: Backend) {
    this.#store = store
  }

  /** One statement, so that a node which stalls holds no lock that the others' calls would wait for. */
  exchange(
    name: string,
    { amount, periodMs }: Allowance,
    request: TokenRequest,
  ): Promise<{ taken: number; tokens: number }> {
    const now = clockOf(this.#store)
    const least = sql.raw(this.#store.dialect === 'postgres' ? 'least' : 'min')
    const real = (value: number) => sql<number>`cast(${value} as double precision)`
    const after = (before: unknown) => {
      const there = sql<number>`${least}(${real(amount)}, ${least}(${real(amount)}, ${before}) + ${real(request.back)})`
      const fits = (asked: number) => sql`when ${there} >= ${real(asked - ROUNDING)} then ${real(asked)}`
      const taken = sql<number>`case ${fits(request.want)} ${fits(request.need)} else 0 end`
      const tokens = sql<number>`${there} - ${taken}`
      return {
        taken,
        tokens,
        expires: sql<number>`${now} + (${real(amount)} - (${tokens})) * ${real(periodMs / amount)}`,
      }
    }
    const refilled = sql`limit_buckets.tokens + (excluded.time - limit_buckets.time) * ${real(amount / periodMs)}`
    return this.#store.lazyDb
      .insertInto('limit_buckets')
      .values({ name, time: now, ...after(real(amount)) })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ time: sql`excluded.time`, ...after(refilled) }))
      .returning(['taken', 'tokens'])
      .executeTakeFirstOrThrow()
  }

  /** Makes this process's places as many as it wants, as far as the other processes leave room. Gives how many it has. */
  async resize(name: string, limit: number, wanted: number): Promise<number> {
    const { lazyDb, dialect } = this.#store
    const [now, holder] = [clockOf(this.#store), this.#holder]
    if (wanted === 0) {
      await lazyDb.deleteFrom('limit_places').where('name', '=', name).where('holder', '=', holder).execute()
      return 0
    }
    return lazyDb.transaction().execute(async (transaction) => {
      await takeTurn(transaction, dialect, name)
      const others = await transaction
        .selectFrom('limit_places')
        .select('places')
        .where('name', '=', name)
        .where('holder', '!=', holder)
        .where('expires', '>', now)
        .execute()
      const free = others.reduce((left, { places }) => left - places, limit)
      const own = { places: Math.max(0, Math.min(wanted, free)), expires: sql<number>`${now} + ${PLACES_KEPT_MS}` }
      await transaction
        .insertInto('limit_places')
        .values({ name, holder, ...own })
        .onConflict((conflict) => conflict.columns(['name', 'holder']).doUpdateSet(own))
        .execute()
      return own.places
    })
  }
}
