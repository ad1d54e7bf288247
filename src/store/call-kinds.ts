import type { CallRecord } from '../base/call-record.ts'

/** What many calls have in common, and so is written once for each batch. */
export type CallKind = Omit<
  CallRecord,
  | 'id'
  | 'subject'
  | 'tags'
  | 'stage'
  | 'narrowedTo'
  | 'asked'
  | 'script'
  | 'traceId'
  | 'time'
  | 'durationMs'
  | 'resolveMs'
  | 'cost'
>

/** The calls of one kind in one minute. */
export interface KindSum {
  readonly kind: CallKind
  readonly json: string
  readonly minute: number
  calls: number
  durationMs: number
  cost: number
  lastUsed: number
  /** The batch that last held one of them, and the kind's index there. */
  batch: number
  index: number
}

/** Keeps the search for a kind short when every call sends other keys. */
const MOST_ALIKE = 32

/** Sums calls by kind. It outlives many batches, so that a call of a known kind makes no object and no text. */
export class KindSums {
  readonly all: KindSum[] = []
  /** How many rows of usage these make, at most. */
  rows = 0
  readonly #byTool = new Map<string | undefined, Map<string | undefined, KindSum[]>>()

  count(record: CallRecord): KindSum {
    const { time, cost } = record
    const sum = this.#sumOf(record)
    sum.calls++
    sum.durationMs += record.durationMs
    // A tool states its own cost, and PostgreSQL refuses a sum that overflows.
    if (cost !== undefined && cost <= Number.MAX_SAFE_INTEGER) sum.cost += cost
    if (time > sum.lastUsed) sum.lastUsed = time
    return sum
  }

  #sumOf(record: CallRecord): KindSum {
    let byConsumer = this.#byTool.get(record.tool)
    if (!byConsumer) this.#byTool.set(record.tool, (byConsumer = new Map<string | undefined, KindSum[]>()))
    let alike = byConsumer.get(record.consumer)
    if (!alike) byConsumer.set(record.consumer, (alike = []))
    const minute = Math.floor(record.time / 60_000)
    for (const sum of alike) if (sum.minute === minute && isOfKind(record, sum.kind)) return sum

    const kind = kindOf(record)
    const json = JSON.stringify(kind)
    const sum = { kind, json, minute, calls: 0, durationMs: 0, cost: 0, lastUsed: record.time, batch: -1, index: 0 }
    if (alike.unshift(sum) > MOST_ALIKE) alike.pop()
    this.all.push(sum)
    this.rows += 1 + (kind.keys?.length ?? 0)
    return sum
  }
}

// The check makes a field that is added to CallRecord fail to compile until it is handled here and in `isOfKind`.
function kindOf(record: CallRecord): CallKind {
  const { pool, status, policy, via, consumer, tool, version, digest, servedBy, source, reason, rollout, code, keys } =
    record
  const kind = {
    pool,
    status,
    policy,
    via,
    consumer,
    tool,
    version,
    digest,
    servedBy,
    source,
    reason,
    rollout,
    code,
    keys,
  }
  return kind satisfies Record<keyof CallKind, unknown>
}

function isOfKind(record: CallRecord, kind: CallKind): boolean {
  return (
    record.code === kind.code &&
    record.version === kind.version &&
    record.via === kind.via &&
    record.pool === kind.pool &&
    record.status === kind.status &&
    record.policy === kind.policy &&
    record.digest === kind.digest &&
    record.servedBy === kind.servedBy &&
    record.source === kind.source &&
    record.reason === kind.reason &&
    record.rollout === kind.rollout &&
    record.keys?.length === kind.keys?.length &&
    (record.keys?.every((key, index) => key === kind.keys?.[index]) ?? true)
  )
}
