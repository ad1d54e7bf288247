import { Cancellation } from '../../base/cancellation.ts'
import type { JsonText } from '../../base/large-json/deferred.ts'
import { addCallerHeaders, type Headers } from '../http/headers.ts'
import type { Exchange, SourceError } from '../source.ts'
import type { Endpoint, EventReader } from './endpoint.ts'
import { refusalOf } from './http-status.ts'
import {
  ConnectionFault,
  detailOf,
  type Receiver,
  receiveEvent,
  type Sender,
  type SessionUser,
  type Transport,
} from './transport.ts'

/** One session on the HTTP+SSE transport of 2024-11-05: every answer comes on one stream, which says where to post. */
export class SseTransport implements Transport {
  readonly kind = 'sse'
  readonly stateful = true
  readonly headers: Headers
  readonly #endpoint: Endpoint
  readonly #receiver: Receiver
  readonly #caller: Exchange['caller']
  readonly #closing = new Cancellation()
  readonly #postPath: Promise<string>

  constructor(endpoint: Endpoint, receiver: Receiver, user: SessionUser = {}) {
    this.headers = addCallerHeaders({}, user)
    this.#endpoint = endpoint
    this.#receiver = receiver
    this.#caller = user.caller
    this.#postPath = new Promise((onPath) => this.#listen(onPath))
  }

  request(id: number, body: JsonText, headers: Headers, { caller = this.#caller }: Sender = {}): undefined {
    this.#postPath
      .then(async (path) => {
        const response = await this.#endpoint.send({ method: 'POST', path, headers, body, caller }, this.#closing)
        if (response.status >= 300) throw refusalOf(response, id, true)
      })
      .catch((error: SourceError) => this.#receiver.fail(id, error))
  }

  async post(body: string): Promise<void> {
    const path = await this.#postPath
    await this.#endpoint.sendAndForget({ method: 'POST', path, headers: this.headers, body, caller: this.#caller })
  }

  async close(): Promise<void> {
    this.#closing.cancel()
  }

  #listen(onPath: (path: string) => void): void {
    const { url } = this.#endpoint
    const lose = (kind: ConnectionFault['kind'], detail: string): void =>
      this.#receiver.lose(new ConnectionFault(kind, detail))
    const onEvent: EventReader['onEvent'] = (event) => {
      if (event.event !== 'endpoint') return receiveEvent(this.#receiver, event)
      const target = URL.parse(event.data, url.href)
      if (target?.origin === url.origin) onPath(target.pathname + target.search)
      else lose('refused', 'The server asks for messages to be posted to another origin.')
    }
    this.#endpoint
      .listen({ headers: this.headers, caller: this.#caller }, this.#closing, {
        onEvent,
        room: () => this.#receiver.room(),
      })
      .then(
        ({ status }) => {
          const detail = status < 300 ? 'The event stream ended.' : `The server answered HTTP ${status}.`
          lose(status === 401 ? 'unauthorized' : 'unreachable', detail)
        },
        (error: unknown) => lose('unreachable', detailOf(error)),
      )
  }
}
