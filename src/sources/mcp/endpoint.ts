import { createParser, type EventSourceMessage } from 'eventsource-parser'
import { Cancellation } from '../../base/cancellation.ts'
import type { JsonText } from '../../base/large-json/deferred.ts'
import type { RemoteSpec } from '../../registry/specs/source.ts'
import { TokenRefused } from '../auth/token.ts'
import { basicAuthOf, firstValueOf, type Headers, type ResponseHeaders } from '../http/headers.ts'
import { HttpSender } from '../http/sender.ts'
import type { ChunkReader, HttpRequest, HttpResponse, Reading } from '../http/transfer.ts'
import { type SourceContext, type SourceError, tooLarge } from '../source.ts'
import { ConnectionFault, detailOf, type Sender, turnAfter } from './transport.ts'

/** How long a message that needs no answer, or the end of a stream that has given its answer, is waited for. */
export const COURTESY_MS = 2000
/** A timer cannot wait longer. */
const MAX_RETRY_MS = 2 ** 31 - 1

/** Reads a stream of events, and remembers how far it got, so that the stream can be asked for again from there. */
export interface EventReader {
  lastEventId?: string
  /** How long the server asked to be left before the stream is opened again. */
  retryMs?: number
  /** A 2xx answer has begun, which may also be plain JSON. */
  onStart?(headers: ResponseHeaders, isStream: boolean): void
  /** The event's `data` has one character for each byte. */
  onEvent(event: EventSourceMessage): void
  /** What to wait for before reading on. */
  room?(): Promise<void> | undefined
}

export interface EndpointRequest extends Sender {
  readonly method: 'GET' | 'POST' | 'DELETE'
  readonly path?: string
  readonly headers: Headers
  /** JSON text. */
  readonly body?: JsonText
}

/** The address of an MCP server. No request leaves its origin. */
export class Endpoint {
  readonly url: URL
  readonly #sender: HttpSender
  readonly #basicAuth: Headers
  readonly #maxBytes: number
  #path: string

  constructor({ url, headers }: RemoteSpec, context: SourceContext) {
    this.url = new URL(url)
    this.#path = this.url.pathname + this.url.search
    this.#sender = new HttpSender(headers, context)
    this.#basicAuth = basicAuthOf(this.url)
    this.#maxBytes = context.limits.resultBytes
  }

  /** Resolves when the answer has ended. If that was a stream, its events went to the reader and its body is empty. */
  send(message: EndpointRequest, cancellation: Cancellation, reader?: EventReader): Promise<HttpResponse> {
    const { method, path = this.#path, headers, body, caller, holding } = message
    const { origin } = this.url
    const content =
      body === undefined
        ? undefined
        : { type: 'application/json', data: typeof body === 'string' ? body : Buffer.concat(body) }
    const request = { origin, method, path, headers: this.#basicAuth, content }
    const follow = (next: HttpRequest, status: number): HttpRequest | undefined => {
      if (next.origin !== origin || next.method !== method) return undefined
      // Some frameworks answer every request with a temporary redirect that only adds a closing slash.
      const isLasting = status === 308 || next.path === `${this.url.pathname}/${this.url.search}`
      if (isLasting && path === this.#path) this.#path = next.path
      return next
    }
    const maxBytes = this.#maxBytes
    const onSuccess: Reading['onSuccess'] = reader && ((answered) => readEvents(answered, reader, maxBytes))
    const options = { cancellation, caller, holding, headers, maxBytes, follow, onSuccess }
    return this.#sender.send(request, options).catch(this.#throwAsFault)
  }

  /** Asks for a stream of events, or for the rest of the one that the reader has begun. */
  listen(session: Omit<EndpointRequest, 'method'>, cancellation: Cancellation, reader: EventReader) {
    const headers: Headers = { ...session.headers, accept: 'text/event-stream' }
    if (reader.lastEventId) headers['last-event-id'] = reader.lastEventId
    return this.send({ method: 'GET', headers, caller: session.caller, holding: session.holding }, cancellation, reader)
  }

  /** For a message that needs no answer. It is waited for briefly, and never rejects. */
  async sendAndForget(message: EndpointRequest): Promise<void> {
    const cancellation = new Cancellation()
    const timer = setTimeout(() => cancellation.cancel(), COURTESY_MS)
    await this.send(message, cancellation).catch(() => {})
    clearTimeout(timer)
  }

  close(): Promise<void> {
    return this.#sender.close()
  }

  readonly #throwAsFault = (error: SourceError): never => {
    if (error.code !== 'unavailable') throw error
    const { sent, cause } = error
    if (cause instanceof TokenRefused) throw new ConnectionFault('unauthorized', cause.message)
    throw new ConnectionFault('unreachable', `${this.url.origin} is not reachable: ${detailOf(error)}`, { sent })
  }
}

/** Returns the function that takes the answer's chunks, if the answer is a stream. Each event may be `maxBytes` long. */
function readEvents(headers: ResponseHeaders, reader: EventReader, maxBytes: number): ChunkReader | undefined {
  const isStream = firstValueOf(headers, 'content-type')?.toLowerCase().startsWith('text/event-stream') === true
  reader.onStart?.(headers, isStream)
  if (!isStream) return undefined
  let [size, events] = [0, 0]
  const parser = createParser({
    onEvent(event) {
      size = 0
      events++
      reader.lastEventId = event.id ?? reader.lastEventId
      reader.onEvent(event)
    },
    // Keep-alive comments must not add up to the limit.
    onComment: (comment) => (size = Math.max(0, size - comment.length - 4)),
    onRetry: (delayMs) => (reader.retryMs = Math.min(delayMs, MAX_RETRY_MS)),
  })
  return (chunk) => {
    if ((size += chunk.length) > maxBytes) throw tooLarge(maxBytes)
    events = 0
    // As Latin-1 the bytes are only copied, there and back. The JSON in them is decoded later, if at all.
    parser.feed(chunk.toString('latin1'))
    return reader.room?.() ?? turnAfter(events)
  }
}
