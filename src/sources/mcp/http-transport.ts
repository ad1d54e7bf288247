import { Backoff } from '../../base/backoff.ts'
import { Cancellation } from '../../base/cancellation.ts'
import type { JsonText } from '../../base/large-json/deferred.ts'
import { pause, waitAtMost } from '../../base/wait.ts'
import { addCallerHeaders, type Headers, retryAfterMs } from '../http/headers.ts'
import type { Exchange, SourceError } from '../source.ts'
import { COURTESY_MS, type Endpoint, type EndpointRequest, type EventReader } from './endpoint.ts'
import { refusalOf } from './http-status.ts'
import { MODERN_VERSION } from './protocol.ts'
import {
  ConnectionFault,
  type Receiver,
  receiveBytes,
  receiveEvent,
  type Sender,
  type SessionUser,
  type Transport,
} from './transport.ts'

/** How long to wait before a stream is opened again, unless its `retry` field says otherwise. */
const REOPEN_MS = 1000
const MAX_REOPEN_MS = 30_000
/** Keeps `retry: 0` from becoming a busy loop. */
const MIN_RETRY_MS = 10
/** How often in a row a connection may fail before an answer is given up. */
const MAX_FAILURES = 2
/** Some servers send a stream's headers only with its first event. */
const HEADERS_MS = 250

/** One session on Streamable HTTP. */
export class HttpTransport implements Transport {
  readonly kind = 'http'
  readonly headers: Headers
  readonly #endpoint: Endpoint
  readonly #receiver: Receiver
  readonly #caller: Exchange['caller']
  readonly #closing = new Cancellation()

  constructor(endpoint: Endpoint, receiver: Receiver, user: SessionUser = {}) {
    this.headers = addCallerHeaders({ accept: 'application/json, text/event-stream' }, user)
    this.#endpoint = endpoint
    this.#receiver = receiver
    this.#caller = user.caller
  }

  get stateful(): boolean {
    return this.headers['mcp-session-id'] !== undefined
  }

  request(id: number, body: JsonText, headers: Headers, { caller = this.#caller, holding }: Sender = {}): Cancellation {
    const hangUp = new Cancellation()
    this.#readAnswer(id, { method: 'POST', headers, body, caller, holding }, hangUp).catch((error: SourceError) =>
      this.#receiver.fail(id, error),
    )
    return hangUp
  }

  post(body: string): Promise<void> {
    return this.#endpoint.sendAndForget({ method: 'POST', headers: this.headers, body, caller: this.#caller })
  }

  /** Resolves once the server listens, or has said that it offers no such stream. */
  listen(): Promise<void> {
    return waitAtMost(HEADERS_MS, new Promise<void>((onAnswered) => void this.#readNotices(onAnswered)))
  }

  async close(): Promise<void> {
    this.#closing.cancel()
    if (!this.stateful) return
    await this.#endpoint.sendAndForget({ method: 'DELETE', headers: this.headers, caller: this.#caller })
  }

  /**
   * An answer is JSON, or a stream. In the older revisions a server may close that stream again and again, to be
   * polled; the call's own time-out ends that.
   */
  async #readAnswer(id: number, request: EndpointRequest, hangUp: Cancellation): Promise<void> {
    const [endpoint, receiver] = [this.#endpoint, this.#receiver]
    const version = request.headers['mcp-protocol-version']
    let [isStream, failures] = [false, 0]
    let lingering: NodeJS.Timeout | undefined
    const reader: EventReader = {
      onStart: ({ 'mcp-session-id': sessionId }, streams) => {
        isStream = streams
        failures = 0
        // Only `initialize` is sent without a version.
        if (!version && typeof sessionId === 'string') this.headers['mcp-session-id'] = sessionId
      },
      onEvent(event) {
        receiveEvent(receiver, event, id)
        // Only the answer is held. The notifications before it have been passed on.
        if (receiver.awaits(id)) request.holding?.clear()
        // A server that leaves the stream open after its answer would otherwise keep a socket for each call.
        else lingering ??= setTimeout(() => hangUp.cancel(), COURTESY_MS).unref()
      },
    }
    for (let isPoll = false; !hangUp.reason; isPoll = true) {
      isStream = false
      let failure: SourceError
      let mayResume: boolean
      try {
        const response = await (isPoll
          ? endpoint.listen({ ...request, headers: { ...request.headers, ...this.headers } }, hangUp, reader)
          : endpoint.send(request, hangUp, reader))
        const { status, body } = response
        if (status >= 300 && !isPoll) return receiver.fail(id, refusalOf(response, id, this.stateful))
        if (status < 300 && body.length > 0) receiveBytes(receiver, body, id)
        if (!receiver.awaits(id)) return
        const detail = `The server's answer (HTTP ${status}) holds no MCP response. Check the URL.`
        failure = new ConnectionFault('refused', detail, { sent: true, status })
        mayResume = isStream
      } catch (error) {
        if (!(error instanceof ConnectionFault) || !receiver.awaits(id)) throw error
        failure = isPoll ? error.afterSending() : error
        mayResume = failures++ < MAX_FAILURES
      } finally {
        clearTimeout(lingering)
      }
      if (!mayResume || !reader.lastEventId || version === MODERN_VERSION) throw failure
      await pause(hangUp, Math.max(reader.retryMs ?? REOPEN_MS, MIN_RETRY_MS))
    }
  }

  /** The older revisions' stream for messages that belong to no request. It is opened again whenever it ends. */
  async #readNotices(onAnswered: () => void): Promise<void> {
    const receiver = this.#receiver
    const backoff = new Backoff(REOPEN_MS, MAX_REOPEN_MS)
    let wasOpen = false
    const reader: EventReader = {
      onStart(_, isStream) {
        onAnswered()
        // A server that asks to be polled sends what was missed. Any other need not.
        const isPolled = reader.lastEventId !== undefined && reader.retryMs !== undefined
        if (wasOpen && !isPolled) receiver.interrupted()
        wasOpen ||= isStream
      },
      onEvent: (event) => receiveEvent(receiver, event),
    }
    while (!this.#closing.reason) {
      const askedAt = Date.now()
      const session = { headers: this.headers, caller: this.#caller }
      const response = await this.#endpoint.listen(session, this.#closing, reader).catch(() => undefined)
      onAnswered()
      if (this.#closing.reason) return
      let askedMs: number | undefined
      if (response) {
        const { status, headers } = response
        if (wasOpen && reader.lastEventId === undefined && (status === 400 || status === 404)) {
          return receiver.lose(new ConnectionFault('expired', 'The server has forgotten the session.'))
        }
        if (!wasOpen && status !== 429 && status < 500) return
        // It may be only the event that the server has forgotten.
        if (status >= 300) reader.lastEventId = undefined
        askedMs = status < 300 ? reader.retryMs : retryAfterMs(headers)
      } else receiver.doubt()
      if (askedMs !== undefined || Date.now() - askedAt > MAX_REOPEN_MS) backoff.reset()
      await pause(this.#closing, askedMs === undefined ? backoff.next(reader.retryMs) : Math.max(askedMs, HEADERS_MS))
    }
  }
}
