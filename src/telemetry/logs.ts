import { LRUCache } from 'lru-cache'
import type { CallRecord } from '../base/call-record.ts'
import type { Logger } from '../base/logger.ts'
import type { Revision } from '../registry/changes.ts'

const REPEAT_MS = 60_000
const MOST_NAMED = 10

/** Logs every call at debug. A failure that is not the caller's doing is logged at info, once a minute for its kind. */
export function callLogger(logger: Logger): (call: CallRecord) => void {
  const loggedAt = new LRUCache<string, number>({ max: 1000 })
  return (call) => {
    const { code, tool, version, time } = call
    if (code === 'unavailable' || code === 'timeout' || code === 'invalid_output') {
      const kind = `${code} ${tool}@${version}`
      if (time - (loggedAt.get(kind) ?? 0) >= REPEAT_MS) {
        loggedAt.set(kind, time)
        return logger.info({ call }, 'a call failed')
      }
    }
    logger.debug({ call }, 'call')
  }
}

/** Puts each change beside the calls that it may explain. The audit trail has the whole of it. */
export function logRevision(logger: Logger, { revision, actor, reason, changes }: Revision): void {
  const named = changes.slice(0, MOST_NAMED).map((change) => {
    const { type, tool, version, name } = change as { type: string; tool?: string; version?: string; name?: string }
    return { type, tool, version, name }
  })
  logger.info({ revision, actor, reason, changes: named, changeCount: changes.length }, 'the registry changed')
}
