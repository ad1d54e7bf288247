import type { EventSourceMessage } from 'eventsource-parser'
import { Backoff } from '../../base/backoff.ts'
import { waitAtMost } from '../../base/wait.ts'
import { type Headers, type ResponseHeaders, retryAfterMs } from '../http/headers.ts'
import type { Reader } from './endpoint.ts'
import { MAX_RETRY_MS, messageIn, REOPEN_MS, type StreamOwner, streamRequest } from './event-stream.ts'
import type { HttpAnswer } from './http-status.ts'
import { ConnectionFault } from './transport.ts'

const MAX_PAUSE_MS = 30_000
/** Some servers send a stream's headers only with its first event. */
const HEADERS_MS = 250

/** The older revisions' stream for messages that belong to no request. It is opened again whenever it ends. */
export class NoticeStream implements Reader {
  readonly #owner: StreamOwner
  readonly #headers: Headers
  #stop: (() => void) | undefined
  #onAnswered: (() => void) | undefined
  #wasOpen = false
  #lastEventId: string | undefined
  /** What the server asked for. Without that, the pauses grow. */
  #retryMs: number | undefined
  readonly #backoff = new Backoff(REOPEN_MS, MAX_PAUSE_MS)
  #askedAt = 0

  constructor(owner: StreamOwner, headers: Headers) {
    this.#owner = owner
    this.#headers = headers
  }

  /** Resolves once the server listens, or has said that it offers no such stream. */
  open(): Promise<void> {
    this.#ask()
    return waitAtMost(HEADERS_MS, new Promise<void>((resolve) => (this.#onAnswered = resolve)))
  }

  hangUp(): void {
    this.#stop?.()
  }

  onStart(_status: number, _headers: ResponseHeaders, isStream: boolean): void {
    this.#onAnswered?.()
    // A server that asks to be polled sends what was missed. Any other need not.
    const isPolled = this.#lastEventId !== undefined && this.#retryMs !== undefined
    if (this.#wasOpen && !isPolled) this.#owner.receiver.interrupted()
    this.#wasOpen ||= isStream
  }

  onEvent(event: EventSourceMessage): void {
    const { receiver } = this.#owner
    this.#lastEventId = event.id ?? this.#lastEventId
    receiver.receive(messageIn(event, receiver))
  }

  onRetry(delayMs: number): void {
    this.#retryMs = Math.min(delayMs, MAX_RETRY_MS)
  }

  onEnd({ status, headers }: HttpAnswer): void {
    this.#onAnswered?.()
    const wasResuming = this.#lastEventId !== undefined
    // It may be only the event that the server has forgotten.
    if (status >= 300) this.#lastEventId = undefined
    if (this.#wasOpen && !wasResuming && (status === 400 || status === 404)) {
      this.#owner.receiver.lose(new ConnectionFault('expired', 'The server has forgotten the session.'))
    } else if (this.#wasOpen || status === 429 || status >= 500) {
      this.#reopen(status < 300 ? this.#retryMs : retryAfterMs(headers))
    }
  }

  onError(): void {
    this.#onAnswered?.()
    this.#reopen()
    this.#owner.receiver.doubt()
  }

  #ask(): void {
    this.#askedAt = Date.now()
    this.#stop = this.#owner.endpoint.send(streamRequest(this.#headers, this.#lastEventId), this)
  }

  #reopen(askedMs?: number): void {
    if (askedMs !== undefined || Date.now() - this.#askedAt > MAX_PAUSE_MS) this.#backoff.reset()
    const waitMs = askedMs === undefined ? this.#backoff.next(this.#retryMs) : Math.max(askedMs, HEADERS_MS)
    const timer = setTimeout(() => this.#ask(), waitMs).unref()
    this.#stop = () => clearTimeout(timer)
  }
}
