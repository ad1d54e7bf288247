import type { EventSourceMessage } from 'eventsource-parser'
import { SourceError } from '../source.ts'
import type { Endpoint, HttpRequest, Reader, ResponseHeaders } from './endpoint.ts'
import { parseBody, readRefusal } from './http-status.ts'
import { Fault, type Headers, type Receiver, type Transport } from './transport.ts'

const REOPEN_MS = 1000
const MAX_REOPEN_MS = 30_000
/** How long a message that needs no answer is waited for. */
const COURTESY_MS = 2000

/** One session on Streamable HTTP. */
export class HttpTransport implements Transport {
  readonly kind = 'http'
  readonly endpoint: Endpoint
  readonly receiver: Receiver
  sessionId: string | undefined
  #closed = false
  #stopListening: (() => void) | undefined

  constructor(endpoint: Endpoint, receiver: Receiver) {
    this.endpoint = endpoint
    this.receiver = receiver
  }

  get stateful(): boolean {
    return this.sessionId !== undefined
  }

  request(id: number, body: string, headers: Headers): () => void {
    const answer = new Answer(this, id, headers)
    answer.read({ method: 'POST', headers: this.#complete(headers), body })
    return () => answer.hangUp()
  }

  post(body: string, headers: Headers): Promise<void> {
    return sendAndForget(this.endpoint, { method: 'POST', headers: this.#complete(headers), body })
  }

  listen(headers: Headers): Promise<void> {
    return new Promise((resolve) => {
      let opened = false
      let triedAt = 0
      let delayMs = REOPEN_MS
      const reopen = (): void => {
        resolve()
        if (Date.now() - triedAt > MAX_REOPEN_MS) delayMs = REOPEN_MS
        setTimeout(open, delayMs).unref()
        delayMs = Math.min(delayMs * 2, MAX_REOPEN_MS)
      }
      const reader: Reader = {
        onStart: (_status, _headers, isStream) => {
          resolve()
          if (opened) this.receiver.interrupted()
          opened ||= isStream
        },
        onEvent: ({ data }) => this.receiver.receive(parseBody(data)),
        onEnd: (status) => {
          if (opened && (status === 400 || status === 404)) {
            this.receiver.lose(new Fault('expired', 'The server has forgotten the session.'))
          } else if (opened || status >= 500) reopen()
          else resolve()
        },
        onError: () => {
          reopen()
          this.receiver.doubt()
        },
      }
      const open = (): void => {
        if (this.#closed) return
        triedAt = Date.now()
        const all = { ...this.#complete(headers), accept: 'text/event-stream' }
        this.#stopListening = this.endpoint.send({ method: 'GET', headers: all }, reader)
      }
      open()
      // Some servers send the stream's headers only with its first event.
      setTimeout(resolve, 250).unref()
    })
  }

  async close(headers: Headers): Promise<void> {
    this.#closed = true
    this.#stopListening?.()
    if (this.stateful) await sendAndForget(this.endpoint, { method: 'DELETE', headers: this.#complete(headers) })
  }

  #complete(headers: Headers): Headers {
    headers['content-type'] = 'application/json'
    headers.accept = 'application/json, text/event-stream'
    if (this.sessionId !== undefined) headers['mcp-session-id'] = this.sessionId
    return headers
  }
}

export function sendAndForget(endpoint: Endpoint, request: HttpRequest): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer)
      hangUp()
      resolve()
    }
    const timer = setTimeout(() => end(), COURTESY_MS)
    const later = (): void => queueMicrotask(end)
    const hangUp = endpoint.send(request, { onEnd: later, onError: later })
  })
}

/** Reads the answer to one request: JSON, or a stream that the older revisions may break off and resume. */
class Answer implements Reader {
  readonly #transport: HttpTransport
  readonly #id: number
  readonly #headers: Headers
  #stop: (() => void) | undefined
  #lastEventId: string | undefined
  #lingering: NodeJS.Timeout | undefined
  #resuming = false
  #retryMs = REOPEN_MS

  constructor(transport: HttpTransport, id: number, headers: Headers) {
    this.#transport = transport
    this.#id = id
    this.#headers = headers
  }

  read(request: HttpRequest): void {
    this.#stop = this.#transport.endpoint.send(request, this)
  }

  hangUp(): void {
    this.#stop?.()
  }

  onStart(_status: number, { 'mcp-session-id': sessionId }: ResponseHeaders): void {
    // Only `initialize` is sent without a version.
    if (typeof sessionId === 'string' && !this.#headers['mcp-protocol-version']) this.#transport.sessionId = sessionId
  }

  onEvent({ id, data }: EventSourceMessage): void {
    const { receiver } = this.#transport
    this.#lastEventId = id ?? this.#lastEventId
    if (data) receiver.receive(parseBody(data), this.#id)
    // A server that leaves the stream open after its answer would otherwise keep a socket for each call.
    if (!receiver.awaits(this.#id)) this.#lingering ??= setTimeout(() => this.hangUp(), COURTESY_MS).unref()
  }

  onRetry(delayMs: number): void {
    this.#retryMs = Math.min(delayMs, MAX_REOPEN_MS)
  }

  onEnd(status: number, body: string): void {
    if (this.#lingering) return clearTimeout(this.#lingering)
    const { receiver, stateful } = this.#transport
    const id = this.#id
    if (status < 300) {
      if (body) receiver.receive(parseBody(body), id)
    } else if (!this.#resuming) {
      const error = readRefusal(status, body, id, stateful)
      return error instanceof SourceError ? receiver.fail(id, error) : receiver.receive({ id, error })
    }
    if (!receiver.awaits(id) || (status < 300 && this.#resume())) return
    const detail = `The server's answer (HTTP ${status}) holds no MCP response. Check the URL.`
    receiver.fail(id, new Fault('refused', detail, { sent: true, status }))
  }

  onError(error: SourceError): void {
    if (this.#lingering) return clearTimeout(this.#lingering)
    const { receiver } = this.#transport
    if (error instanceof Fault && this.#resume()) return
    receiver.fail(this.#id, this.#resuming && error instanceof Fault ? error.afterSending() : error)
  }

  #resume(): boolean {
    if (!this.#lastEventId || !this.#transport.stateful) return false
    const headers = { ...this.#headers, accept: 'text/event-stream', 'last-event-id': this.#lastEventId }
    this.#lastEventId = undefined
    this.#resuming = true
    const timer = setTimeout(() => this.read({ method: 'GET', headers }), this.#retryMs)
    this.#stop = () => clearTimeout(timer)
    return true
  }
}
