import type * as Spans from './spans.ts'

// Where every copy of @opentelemetry/api keeps the providers that the process has registered.
const REGISTRY: unique symbol = Symbol.for('opentelemetry.js.api.1')

const globals = globalThis as { [REGISTRY]?: { trace?: unknown; metrics?: unknown } }

let spans: Promise<typeof Spans> | undefined

/** The code that makes spans, if the process has a provider. Until it has, OpenTelemetry is not even loaded. */
export function tracing(): Promise<typeof Spans> | undefined {
  const registered = globals[REGISTRY]
  return registered?.trace || registered?.metrics ? (spans ??= import('./spans.ts')) : undefined
}
