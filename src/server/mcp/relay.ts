import type { IncomingHttpHeaders } from 'node:http'
import type { JsonObject } from '../../base/json.ts'
import type { Notification } from '../../sources/source.ts'

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}/

/** The `_meta` that goes upstream. The trace context of the HTTP request counts unless the message has its own. */
export function withTraceContext(meta: JsonObject | undefined, headers: IncomingHttpHeaders): JsonObject | undefined {
  const { traceparent, tracestate, baggage } = headers
  if (typeof traceparent !== 'string' || meta?.traceparent !== undefined || !TRACEPARENT.test(traceparent)) return meta
  return { traceparent, ...(tracestate && { tracestate }), ...(baggage && { baggage }), ...meta }
}

/** Passes on the progress and the log messages that the client asked for, if it asked for any. */
export function notifier(
  progressToken: unknown,
  logLevel: string | undefined,
  send: (notification: Notification) => void,
): ((notification: Notification) => void) | undefined {
  if (progressToken === undefined && logLevel === undefined) return undefined
  return ({ method, params }) => {
    if (method === 'notifications/progress' && progressToken !== undefined) {
      send({ method, params: { ...params, progressToken } })
    } else if (method === 'notifications/message') send({ method, params })
  }
}
