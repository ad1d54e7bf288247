import type { Context, Span } from '@opentelemetry/api'

// Where @opentelemetry/api keeps the active context, and a context its span. Importing it would double the client's size.
const REGISTRY: unique symbol = Symbol.for('opentelemetry.js.api.1')
const SPAN = Symbol.for('OpenTelemetry Context Key SPAN')

const globals = globalThis as { [REGISTRY]?: { context?: { active(): Context } } }

/** The W3C headers that make the server's spans children of the host's active span, if it has one. */
export function traceHeaders(): Record<string, string> {
  const span = globals[REGISTRY]?.context?.active().getValue(SPAN) as Span | undefined
  if (!span) return {}
  const { traceId, spanId, traceFlags, traceState } = span.spanContext()
  const tracestate = traceState?.serialize()
  const traceparent = `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`
  return { traceparent, ...(tracestate && { tracestate }) }
}
