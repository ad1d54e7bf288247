import { isCopy } from '../base/call-record.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../base/duration.ts'
import type { CallCode } from '../base/tool.ts'
import type { KindSum } from './call-kinds.ts'
import { sql } from './kysely.ts'
import type { Database, StoreSchema } from './schema.ts'
import { startsWith, chunksOf, storable } from './sql.ts'

/** Sums are kept by the minute at first, then by the hour, then by the (UTC) day. */
const SPANS = [
  { span: MINUTE_MS, keptFor: 3 * HOUR_MS, into: HOUR_MS },
  { span: HOUR_MS, keptFor: 8 * DAY_MS, into: DAY_MS },
  { span: DAY_MS, keptFor: Infinity, into: DAY_MS },
]

const DIMENSIONS = ['tool', 'version', 'consumer'] as const
const KEY = ['span', 'bucket', ...DIMENSIONS, 'facet'] as const

// A row's facet is the calls' code, empty for success, or this prefix and an argument key that they sent.
const SENT = '+'

export type UsageRow = StoreSchema['usage']

// One row, which has no span and so is neither summed nor aged, tells how many calls the sums lack and since when none.
const LOSS = { span: 0, bucket: 0, tool: '', version: '', consumer: '', facet: 'lost', duration_ms: 0, cost: 0 }

export function lossRow(calls: number, time: number): UsageRow {
  return { ...LOSS, calls, last_used: time }
}

export async function findLastLoss(db: Database): Promise<number> {
  const row = await db.selectFrom('usage').select('last_used').where('span', '=', LOSS.span).executeTakeFirst()
  return row?.last_used ?? -Infinity
}

export interface UsageFilter {
  /** Only the tools of these namespaces. */
  readonly namespaces?: readonly string[]
  readonly consumer?: string
  /** With a final `*`, a prefix. */
  readonly tool?: string
  readonly version?: string
  /** In milliseconds since the epoch. A stored bucket counts whole if any of its calls may lie within. */
  readonly since?: number
  readonly until?: number
  /** The width of a time bucket, in milliseconds. Without it the whole period is summed. */
  readonly bucketMs?: number
  /** What to keep apart; by default all three. */
  readonly by?: readonly (typeof DIMENSIONS)[number][]
}

export interface Usage {
  /** The start of the time bucket, where `bucketMs` was given. */
  bucket?: number
  /** Each is absent where it was summed over, or the calls had none. */
  consumer?: string
  tool?: string
  version?: string
  /** Failed ones included. */
  calls: number
  errors: Partial<Record<CallCode, number>>
  /** Sums over the calls. */
  durationMs: number
  cost: number
  lastUsed: number
  /** How many of the calls sent each top-level argument key. */
  keys: Record<string, number>
}

/** An argument's name as `Usage.keys` has it. */
export function keyAsCounted(key: string): string {
  return storable(key.slice(0, 256))
}

/** Sums that are yet to be added to the table. */
export class UsageSums {
  readonly #rows = new Map<string, UsageRow>()

  get size(): number {
    return this.#rows.size
  }

  rows(): UsageRow[] {
    return [...this.#rows.values()]
  }

  count({ kind, calls, durationMs, cost, lastUsed }: KindSum): void {
    if (isCopy(kind.via)) return
    const { tool = '', version = '', consumer = '', code = '', keys = [] } = kind
    const last_used = Math.floor(lastUsed)
    const bucket = last_used - (last_used % MINUTE_MS)
    const row = (facet: string, duration_ms: number, cost: number) => ({
      span: MINUTE_MS,
      bucket,
      tool,
      version,
      consumer,
      facet,
      calls,
      duration_ms,
      cost,
      last_used,
    })
    this.add(row(code, durationMs, cost))
    for (const key of keys) this.add(row(SENT + keyAsCounted(key), 0, 0))
  }

  add(row: UsageRow): void {
    const key = `${row.bucket}\0${row.tool}\0${row.version}\0${row.consumer}\0${row.facet}`
    const sum = this.#rows.get(key)
    if (!sum) return void this.#rows.set(key, row)
    sum.calls += row.calls
    sum.duration_ms += row.duration_ms
    sum.cost += row.cost
    sum.last_used = Math.max(sum.last_used, row.last_used)
  }
}

export async function addUsage(db: Database, rows: readonly UsageRow[]): Promise<void> {
  for (const chunk of chunksOf(rows, 100)) {
    await db
      .insertInto('usage')
      .values(chunk)
      .onConflict((conflict) =>
        conflict.columns(KEY).doUpdateSet({
          calls: sql`usage.calls + excluded.calls`,
          duration_ms: sql`usage.duration_ms + excluded.duration_ms`,
          cost: sql`usage.cost + excluded.cost`,
          last_used: sql`case when usage.last_used > excluded.last_used then usage.last_used else excluded.last_used end`,
        }),
      )
      .execute()
  }
}

/** Moves some old sums into wider buckets, or forgets some that are past `keptFor`. False when nothing is left to do. */
export async function ageUsage(transaction: Database, now: number, keptFor: number): Promise<boolean> {
  const key = sql.join(KEY.map((column) => sql.ref(column)))
  for (const step of SPANS) {
    const expired = now - keptFor - step.span
    const before = Math.floor(Math.max(0, expired, now - step.keptFor))
    const { rows } = await sql<UsageRow>`
      delete from usage where (${key}) in (
        select ${key} from usage where span = ${step.span} and bucket < ${before} limit 500
      ) returning *`.execute(transaction)
    if (rows.length === 0) continue
    const [span, sums] = [step.into, new UsageSums()]
    for (const row of rows)
      if (row.bucket >= expired) sums.add({ ...row, span, bucket: row.bucket - (row.bucket % span) })
    await addUsage(transaction, sums.rows())
    return true
  }
  return false
}

export async function findUsage(db: Database, filter: UsageFilter): Promise<Usage[]> {
  const { since = 0, until, bucketMs } = filter
  const by = DIMENSIONS.filter((dimension) => filter.by?.includes(dimension) ?? true)
  const start = bucketMs ? sql<number>`bucket - bucket % ${Math.ceil(bucketMs)}` : sql<number>`0`
  let query = db
    .selectFrom('usage')
    .select([...by, 'facet', start.as('start')])
    .select(({ fn }) => [
      fn.sum<number>('calls').as('calls'),
      fn.sum<number>('duration_ms').as('durationMs'),
      fn.sum<number>('cost').as('cost'),
      fn.max('last_used').as('lastUsed'),
    ])
    .where(
      'span',
      'in',
      SPANS.map(({ span }) => span),
    )
    .where('bucket', '>', Math.floor(since) - DAY_MS)
    .where('last_used', '>=', Math.floor(since))
    .groupBy(['start', ...by, 'facet'])
    .orderBy('start')
  if (until !== undefined) query = query.where('bucket', '<', Math.ceil(until))
  const { namespaces } = filter
  if (namespaces) query = query.where((row) => row.or(namespaces.map((name) => startsWith('tool', `${name}.`))))
  for (const dimension of DIMENSIONS) {
    const wanted = filter[dimension]
    if (wanted === undefined) continue
    query = wanted.endsWith('*')
      ? query.where(startsWith(dimension, wanted.slice(0, -1)))
      : query.where(dimension, '=', storable(wanted))
  }

  const found = new Map<string, Usage>()
  for (const row of await query.execute()) {
    const key = [row.start, ...by.map((dimension) => row[dimension])].join('\0')
    let usage = found.get(key)
    if (!usage) {
      const keys = Object.create(null) as Usage['keys']
      found.set(key, (usage = { calls: 0, errors: {}, durationMs: 0, cost: 0, lastUsed: 0, keys }))
      if (bucketMs) usage.bucket = row.start
      for (const dimension of by) if (row[dimension]) usage[dimension] = row[dimension]
    }
    if (row.facet.startsWith(SENT)) {
      usage.keys[row.facet.slice(SENT.length)] = row.calls
      continue
    }
    if (row.facet) usage.errors[row.facet as CallCode] = row.calls
    usage.calls += row.calls
    usage.durationMs += row.durationMs
    usage.cost += row.cost
    usage.lastUsed = Math.max(usage.lastUsed, row.lastUsed)
  }
  return [...found.values()]
}
