import type { CallRecord } from '../base/call-record.ts'
import { objectOf, tryParseJson } from '../base/json.ts'
import type { CallKind, KindSum } from './call-kinds.ts'
import type { StoreSchema } from './schema.ts'

export interface Batch {
  readonly count: number
  readonly packed: Omit<StoreSchema['call_batches'], 'first' | 'last'>
}

export const BATCH_RECORDS = 2048
const NUMBERS = 5
const MAX_TEXT = 256
const MAX_CALLER_JSON = 2048

/**
 * Collects call records as columns. A row for each call would cost more than the rest of the gateway, and
 * holding the records themselves would make the garbage collector copy each one.
 */
export class BatchBuilder {
  count = 0
  #batch = 0
  readonly #numbers = new Float64Array(BATCH_RECORDS * NUMBERS)
  #kinds: string[] = []
  #texts: (string | 0)[] = []
  #earliest = Infinity
  #latest = 0

  add(record: CallRecord, sum: KindSum): void {
    const { time } = record
    if (time > this.#latest) this.#latest = time
    if (time < this.#earliest) this.#earliest = time
    if (sum.batch !== this.#batch) {
      sum.batch = this.#batch
      sum.index = this.#kinds.push(sum.json) - 1
    }
    const at = this.count++ * NUMBERS
    this.#numbers[at] = sum.index
    this.#numbers[at + 1] = time
    this.#numbers[at + 2] = record.durationMs
    this.#numbers[at + 3] = record.resolveMs
    this.#numbers[at + 4] = record.cost ?? Number.NaN
    this.#texts.push(
      clip(record.id),
      clip(record.subject),
      clip(record.asked),
      clip(record.traceId),
      callerJsonOf(record),
      clip(record.script),
    )
  }

  /** Gives what was added, and begins the next batch. */
  take(): Batch {
    const { count } = this
    const packed = {
      earliest: Math.floor(this.#earliest),
      latest: Math.ceil(this.#latest),
      kinds: `[${this.#kinds.join()}]`,
      texts: JSON.stringify(this.#texts),
      numbers: new Uint8Array(this.#numbers.slice(0, count * NUMBERS).buffer),
    }
    this.count = 0
    this.#batch++
    this.#kinds = []
    this.#texts = []
    this.#earliest = Infinity
    this.#latest = 0
    return { count, packed }
  }
}

/** Tags can differ from call to call, so they are kept with each call and not with its kind. */
function callerJsonOf({ tags, stage, narrowedTo }: CallRecord): string | 0 {
  if ((tags ?? stage ?? narrowedTo) === undefined) return 0
  const callerJson = JSON.stringify({ tags, stage, narrowedTo })
  return callerJson.length > MAX_CALLER_JSON ? 0 : callerJson
}

function clip(text: string | undefined): string | 0 {
  if (text === undefined) return 0
  return text.length > MAX_TEXT ? text.slice(0, MAX_TEXT) : text
}

/** The batch's records in order, with a hole for each whose kind is not wanted. */
export function unpack(
  batch: StoreSchema['call_batches'],
  wanted: (kind: CallKind) => boolean,
): (CallRecord | undefined)[] {
  const kinds = (JSON.parse(batch.kinds) as CallKind[]).map((kind) => (wanted(kind) ? kind : undefined))
  const texts = JSON.parse(batch.texts) as (string | 0)[]
  const numbers = new Float64Array(new Uint8Array(batch.numbers).buffer)
  const count = batch.last - batch.first + 1
  // The widths are the batch's own, so that a later release can add a column at the end.
  const [textsEach, numbersEach] = [texts.length / count, numbers.length / count]
  const number = (index: number, column: number) => numbers[index * numbersEach + column] ?? Number.NaN
  return Array.from({ length: count }, (_, index) => {
    const kind = kinds[number(index, 0)]
    if (!kind) return undefined
    const [id, subject, asked, traceId, callerJson, script] = texts.slice(index * textsEach, (index + 1) * textsEach)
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
    if (script) record.script = script
    if (callerJson) Object.assign(record, objectOf(tryParseJson(callerJson)))
    if (!Number.isNaN(number(index, 4))) record.cost = number(index, 4)
    return record
  })
}
