import { isCopy, type CallRecord } from '../../base/call-record.ts'
import { DAY_MS, HOUR_MS } from '../../base/duration.ts'
import type { CallLog } from '../../store/call-log.ts'

/** The calls to a rollout's tools in the time before it. */
export interface PastTraffic {
  /** From the first of those calls until now. */
  readonly spanMs: number
  readonly calls: number
  /** The latest of them, which show how they are spread over consumers and subjects. */
  readonly sample: readonly CallRecord[]
}

const LOOK_BACK_MS = 14 * DAY_MS
const SAMPLE_SIZE = 2000

/** The call log's filter for a rollout's target. It knows ids and prefixes, but no other patterns. */
export function toolFilterOf(target: string): string {
  return target.replace(/(?<=\*).*|@.*/, '')
}

export async function readPastTraffic(log: CallLog, target: string, now: number): Promise<PastTraffic> {
  const filter = { tool: toolFilterOf(target), since: now - LOOK_BACK_MS }
  const [{ records }, hours] = await Promise.all([
    log.query({ ...filter, limit: SAMPLE_SIZE }),
    log.usage({ ...filter, bucketMs: HOUR_MS, by: [] }),
  ])
  return {
    spanMs: Math.max(HOUR_MS, now - (hours[0]?.bucket ?? now)),
    calls: hours.reduce((sum, { calls }) => sum + calls, 0),
    sample: records.filter(({ via }) => !isCopy(via)),
  }
}
