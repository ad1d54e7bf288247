import {
  context,
  createTraceState,
  isSpanContextValid,
  metrics,
  SpanKind,
  SpanStatusCode,
  trace,
  type Attributes,
  type Histogram,
  type SpanContext,
} from '@opentelemetry/api'
import type { JsonObject } from '../base/json.ts'
import { TOOLCRIB_VERSION } from '../base/version.ts'
import {
  detailAttributes,
  MCP_DURATION,
  openingAttributes,
  outcomeAttributes,
  spanName,
  TOOL_DURATION,
  type SpanEnding,
  type McpEnvelope,
} from './conventions.ts'
import { parseTraceparent } from './traceparent.ts'

export interface Opening {
  readonly consumer: string | undefined
  /** Holds the caller's trace context, if it sent one. Otherwise the active span is the parent. */
  readonly meta: JsonObject | undefined
  readonly mcp: McpEnvelope | undefined
}

/** Runs a call in a span of its own. `run` gets the `_meta` for the upstream, which names that span as the parent. */
export async function inSpan<Outcome>(
  { consumer, meta, mcp }: Opening,
  run: (meta: JsonObject | undefined) => Promise<Outcome>,
  endingOf: (outcome: Outcome) => SpanEnding,
): Promise<Outcome> {
  const started = performance.now()
  const caller = readContext(meta?.traceparent, meta?.tracestate)
  const carrier = mcp?.traceparent === meta?.traceparent ? undefined : readContext(mcp?.traceparent)
  const parent = caller ? trace.setSpanContext(context.active(), caller) : context.active()
  const attributes = defined(openingAttributes(mcp, consumer))
  const span = trace
    .getTracer('toolcrib', TOOLCRIB_VERSION)
    .startSpan(
      spanName(mcp),
      { kind: mcp ? SpanKind.SERVER : SpanKind.INTERNAL, attributes, links: carrier && [{ context: carrier }] },
      parent,
    )
  try {
    const own = writeContext(span.spanContext())
    const outcome = await context.with(trace.setSpan(parent, span), () => run(own ? { ...meta, ...own } : meta))
    const ending = endingOf(outcome)
    const result = defined(outcomeAttributes(mcp, ending))
    span.updateName(spanName(mcp, ending.name)).setAttributes(result).setAttributes(detailAttributes(mcp, ending))
    // An error's own text may quote arguments or results.
    if ('error.type' in result) span.setStatus({ code: SpanStatusCode.ERROR, message: ending.code })
    durationHistogram(mcp).record((performance.now() - started) / 1000, Object.assign(result, attributes))
    return outcome
  } finally {
    span.end()
  }
}

function readContext(traceparent: unknown, tracestate?: unknown): SpanContext | undefined {
  const parent = parseTraceparent(traceparent)
  if (!parent) return undefined
  const traceState = typeof tracestate === 'string' ? createTraceState(tracestate) : undefined
  return { ...parent, traceState, isRemote: true }
}

function writeContext(spanContext: SpanContext): Record<string, string> | undefined {
  if (!isSpanContextValid(spanContext)) return undefined
  const { traceId, spanId, traceFlags, traceState } = spanContext
  const tracestate = traceState?.serialize()
  return {
    traceparent: `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`,
    ...(tracestate && { tracestate }),
  }
}

function defined(attributes: Attributes): Attributes {
  const kept: Attributes = {}
  for (const name in attributes) if (attributes[name] !== undefined) kept[name] = attributes[name]
  return kept
}

// An instrument stays with the provider that made it, and a host may register its own at any time.
const histograms = new WeakMap<object, { mcp: Histogram; tool: Histogram }>()

function durationHistogram(mcp: McpEnvelope | undefined): Histogram {
  const provider = metrics.getMeterProvider()
  let made = histograms.get(provider)
  if (!made) {
    const meter = provider.getMeter('toolcrib', TOOLCRIB_VERSION)
    const make = ({ name, bounds }: typeof MCP_DURATION): Histogram =>
      meter.createHistogram(name, { unit: 's', advice: { explicitBucketBoundaries: bounds } })
    histograms.set(provider, (made = { mcp: make(MCP_DURATION), tool: make(TOOL_DURATION) }))
  }
  return mcp ? made.mcp : made.tool
}
