import type { CallRecord } from '../base/call-record.ts'
import type { Schema } from './schema.ts'

type Text = 'id' | 'subject' | 'asked' | 'traceId'
type Measure = 'time' | 'durationMs' | 'resolveMs' | 'cost'

/** What many calls have in common, and so is written once for each batch. */
export type Kind = Omit<CallRecord, Text | Measure>

/** A kind with the sums over its calls. */
export interface Tally {
  readonly kind: Kind
  readonly index: number
  calls: number
  durationMs: number
  cost: number
  lastUsed: number
}

export type PackedBatch = Omit<Schema['call_batches'], 'first' | 'last'>

export const BATCH_RECORDS = 2048
const NUMBERS = 5
const TEXTS = 4
const MAX_TEXT = 256

/**
 * Collects call records as columns. A row for each call would cost more than the rest of the gateway, and
 * holding the records themselves would make the garbage collector copy each one.
 */
export class BatchBuilder {
  count = 0
  tallies: Tally[] = []
  readonly #byTool = new Map<string | undefined, Map<string | undefined, Tally[]>>()
  readonly #numbers = new Float64Array(BATCH_RECORDS * NUMBERS)
  #texts: (string | 0)[] = []
  #earliest = Infinity
  #latest = 0

  add(record: CallRecord): void {
    const { time, durationMs, cost } = record
    const tally = this.#tallyOf(record)
    tally.calls++
    tally.durationMs += durationMs
    if (cost !== undefined && Number.isFinite(cost)) tally.cost += cost
    if (time > tally.lastUsed) tally.lastUsed = time
    if (time > this.#latest) this.#latest = time
    if (time < this.#earliest) this.#earliest = time

    const at = this.count++ * NUMBERS
    this.#numbers[at] = tally.index
    this.#numbers[at + 1] = time
    this.#numbers[at + 2] = durationMs
    this.#numbers[at + 3] = record.resolveMs
    this.#numbers[at + 4] = cost ?? Number.NaN
    this.#texts.push(clip(record.id), clip(record.subject), clip(record.asked), clip(record.traceId))
  }

  pack(): PackedBatch {
    return {
      earliest: Math.floor(this.#earliest),
      latest: Math.ceil(this.#latest),
      kinds: JSON.stringify(this.tallies.map(({ kind }) => kind)),
      texts: JSON.stringify(this.#texts),
      numbers: new Uint8Array(this.#numbers.buffer.slice(0, this.count * NUMBERS * Float64Array.BYTES_PER_ELEMENT)),
    }
  }

  clear(): void {
    this.count = 0
    this.tallies = []
    this.#byTool.clear()
    this.#texts = []
    this.#earliest = Infinity
    this.#latest = 0
  }

  #tallyOf(record: CallRecord): Tally {
    let byConsumer = this.#byTool.get(record.tool)
    if (!byConsumer) this.#byTool.set(record.tool, (byConsumer = new Map<string | undefined, Tally[]>()))
    let alike = byConsumer.get(record.consumer)
    if (!alike) byConsumer.set(record.consumer, (alike = []))
    const minute = Math.floor(record.time / 60_000)
    for (const tally of alike) {
      if (isOfKind(record, tally.kind) && Math.floor(tally.lastUsed / 60_000) === minute) return tally
    }
    const index = this.tallies.length
    const tally = { kind: kindOf(record), index, calls: 0, durationMs: 0, cost: 0, lastUsed: record.time }
    // Keeps the search above short when every call sends other keys.
    if (alike.unshift(tally) > 32) alike.pop()
    this.tallies.push(tally)
    return tally
  }
}

function clip(text: string | undefined): string | 0 {
  if (text === undefined) return 0
  return text.length > MAX_TEXT ? text.slice(0, MAX_TEXT) : text
}

// The check makes a field that is added to CallRecord fail to compile until it is handled here and in `isOfKind`.
function kindOf({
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
}: CallRecord): Kind {
  const kind = { via, consumer, tool, version, digest, servedBy, source, reason, rollout, code, keys }
  return kind satisfies Record<keyof Kind, unknown>
}

function isOfKind(record: CallRecord, kind: Kind): boolean {
  return (
    record.code === kind.code &&
    record.version === kind.version &&
    record.via === kind.via &&
    record.digest === kind.digest &&
    record.servedBy === kind.servedBy &&
    record.source === kind.source &&
    record.reason === kind.reason &&
    record.rollout === kind.rollout &&
    record.keys?.length === kind.keys?.length &&
    (record.keys?.every((key, index) => key === kind.keys?.[index]) ?? true)
  )
}

/** The batch's records in order, with a hole for each whose kind is not wanted. */
export function unpack(batch: PackedBatch, wanted: (kind: Kind) => boolean): (CallRecord | undefined)[] {
  const kinds = (JSON.parse(batch.kinds) as Kind[]).map((kind) => (wanted(kind) ? kind : undefined))
  const texts = JSON.parse(batch.texts) as (string | 0)[]
  const numbers = new Float64Array(new Uint8Array(batch.numbers).buffer)
  const number = (index: number, column: number) => numbers[index * NUMBERS + column] ?? Number.NaN
  return Array.from({ length: texts.length / TEXTS }, (_, index) => {
    const kind = kinds[number(index, 0)]
    if (!kind) return undefined
    const [id, subject, asked, traceId] = texts.slice(index * TEXTS, (index + 1) * TEXTS)
    const record: { -readonly [Key in keyof CallRecord]: CallRecord[Key] } = {
      id: id || '',
      time: number(index, 1),
      durationMs: number(index, 2),
      resolveMs: number(index, 3),
      ...kind,
    }
    if (subject !== 0) record.subject = subject
    if (asked !== 0) record.asked = asked
    if (traceId !== 0) record.traceId = traceId
    if (!Number.isNaN(number(index, 4))) record.cost = number(index, 4)
    return record
  })
}
