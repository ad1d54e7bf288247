import { setImmediate as yieldToCalls } from 'node:timers/promises'
import type { CallRecord } from '../base/call-record.ts'
import { BATCH_RECORDS, unpack } from './call-batch.ts'
import type { CallKind } from './call-kinds.ts'
import type { Database } from './schema.ts'
import { isInNamespaces, jsonOfName, matchesName, mayContain } from './sql.ts'

const OF_KIND = ['consumer', 'version', 'code', 'via', 'source', 'rollout'] as const
const OF_CALL = ['id', 'subject', 'script', 'traceId'] as const

export interface CallFilter extends Partial<Pick<CallRecord, (typeof OF_KIND | typeof OF_CALL)[number]>> {
  /** The tool, or the name that was asked for. With a final `*`, a prefix. */
  readonly tool?: string
  /** Only calls to the tools of these namespaces. */
  readonly namespaces?: readonly string[]
  /** Only calls with a code, or only calls without. */
  readonly failed?: boolean
  /** From this time on, and before that one, in milliseconds since the epoch. */
  readonly since?: number
  readonly until?: number
  /** Pages backwards: the previous page's `next`. */
  readonly before?: number
  /** Follows: only what arrived after this `cursor`, oldest first. */
  readonly after?: number
  /** 100 by default. */
  readonly limit?: number
}

export interface CallPage {
  /** Newest first, but oldest first with `after`. */
  readonly records: CallRecord[]
  /** Pass it as `before` for older records. Absent on the last page, and when following. */
  readonly next?: number
  /** Pass it as `after` for the records that come next, from every node, none missed and none twice. */
  readonly cursor: number
}

/** How many records one statement looks through. SQLite runs on the thread that serves calls. */
const WINDOW = 8 * BATCH_RECORDS

export async function findCalls(db: Database, filter: CallFilter): Promise<CallPage> {
  const { after, before = Infinity, limit = 100 } = filter
  const { total, oldest } = await db
    .selectFrom('call_counter')
    .select(['total', db.selectFrom('call_batches').select('first').orderBy('last').limit(1).as('oldest')])
    .executeTakeFirstOrThrow()
  const following = after !== undefined
  const range = { low: Math.max(oldest ?? Infinity, (after ?? 0) + 1), high: Math.min(total, before - 1) }
  const records: CallRecord[] = []
  let reached = after ?? 0
  for await (const matches of scan(db, filter, range, following)) {
    for (const { position, record } of matches) {
      if (records.length === limit)
        return following ? { records, cursor: reached } : { records, next: reached, cursor: total }
      records.push(record)
      reached = position
    }
  }
  return { records, cursor: following ? range.high : total }
}

/** Yields the matches of one batch at a time. */
async function* scan(
  db: Database,
  filter: CallFilter,
  { low, high }: { low: number; high: number },
  forwards: boolean,
) {
  const query = candidates(db, filter).orderBy('last', forwards ? 'asc' : 'desc')
  // A batch is keyed by its last record, which may lie beyond the range.
  const end = high + BATCH_RECORDS
  for (let done = 0, size = BATCH_RECORDS * 2; low <= high && done < end - low; done += size, size = WINDOW) {
    const [from, to] = forwards ? [low + done, low + done + size] : [end - done - size, end - done]
    const batches = await query
      .where('last', '>=', Math.max(from, low))
      .where('last', '<', to)
      .where('first', '<=', high)
      .execute()
    for (const batch of batches) {
      const matches = unpack(batch, (kind) => matchesKind(filter, kind)).flatMap((record, index) => {
        const position = batch.first + index
        return record && position >= low && position <= high && matchesCall(filter, record)
          ? [{ position, record }]
          : []
      })
      yield forwards ? matches : matches.reverse()
    }
    await yieldToCalls()
  }
}

function candidates(db: Database, filter: CallFilter) {
  let query = db.selectFrom('call_batches').selectAll()
  if (filter.since !== undefined) query = query.where('latest', '>=', Math.floor(filter.since))
  if (filter.until !== undefined) query = query.where('earliest', '<', Math.ceil(filter.until))
  if (filter.tool !== undefined) {
    const name = jsonOfName(filter.tool)
    query = query.where((row) => row.or([mayContain('kinds', `"tool":${name}`), mayContain('texts', name)]))
  }
  if (filter.failed) query = query.where(mayContain('kinds', '"code":'))
  for (const field of OF_KIND) {
    if (filter[field]) query = query.where(mayContain('kinds', `"${field}":${JSON.stringify(filter[field])}`))
  }
  for (const field of OF_CALL)
    if (filter[field]) query = query.where(mayContain('texts', JSON.stringify(filter[field])))
  return query
}

function matchesKind(filter: CallFilter, kind: CallKind): boolean {
  return (
    OF_KIND.every((field) => filter[field] === undefined || filter[field] === kind[field]) &&
    isInNamespaces(filter.namespaces, kind.tool) &&
    (filter.tool === undefined || kind.tool === undefined || matchesName(filter.tool, kind.tool)) &&
    (filter.failed === undefined || filter.failed === (kind.code !== undefined))
  )
}

function matchesCall(filter: CallFilter, record: CallRecord): boolean {
  return (
    OF_CALL.every((field) => filter[field] === undefined || filter[field] === record[field]) &&
    (filter.tool === undefined || matchesName(filter.tool, record.tool ?? record.asked)) &&
    record.time >= (filter.since ?? -Infinity) &&
    record.time < (filter.until ?? Infinity)
  )
}
