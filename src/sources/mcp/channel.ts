import { LRUCache } from 'lru-cache'
import { nextBatch } from '../../base/batch.ts'
import type { ByteBudget } from '../../base/byte-budget.ts'
import type { Cancellation } from '../../base/cancellation.ts'
import { isJsonObject, type JsonObject, objectOf, stringifyJson, tryParseJson } from '../../base/json.ts'
import { withDeferredBytes } from '../../base/large-json/deferred.ts'
import { readLargeJson } from '../../base/large-json/read.ts'
import { LARGE_BYTES } from '../../base/large-json/scanner.ts'
import type { Headers } from '../http/headers.ts'
import { type Exchange, type Notification, type SourceContext, SourceError } from '../source.ts'
import { isRpcError, LISTEN, LOG_LEVELS, rpcFailure } from './protocol.ts'
import { requestText } from './request-text.ts'
import { ConnectionFault, type Receiver, type Transport } from './transport.ts'
import { endsOf, idOfResult, Unparsed } from './unparsed.ts'

export interface Outgoing {
  readonly method: string
  readonly params: JsonObject
  /** From `requestMeta`. */
  readonly meta: JsonObject
  readonly headers: Headers
}

/** A request that the upstream has not answered. */
export interface OpenRequest {
  readonly id: number
  readonly method: string
  readonly params: JsonObject
  /** Absent on the gateway's own requests. */
  readonly owner: string | undefined
  /** Absent while the request is parked. */
  exchange: Exchange | undefined
  resolve: (result: JsonObject) => void
  reject: (error: SourceError) => void
  /** Cancelled to stop reading the answer. */
  reading: Cancellation | undefined
}

/** A request from the upstream to its client. */
export interface Question {
  readonly id: unknown
  readonly method: string
  readonly params: unknown
  /** Takes out of the client's answer what the upstream must not be given. */
  readonly screen?: (result: JsonObject) => JsonObject
}

export interface SessionEvents {
  onNotification(notification: Notification): void
  /** `asker` is a request of the one caller that the question can be for, if there is just one. */
  onQuestion(channel: Channel, question: Question, asker: OpenRequest | undefined): void
  /** Set where `onQuestion` itself decides which roots the upstream may have. */
  readonly screensRoots?: boolean
  onInterrupted(): void
  onDoubt(): void
  onLost(fault: ConnectionFault): void
}

/** How long an upstream is taken to be still at work on a request that was cancelled. */
const ABANDONED_MS = 5 * 60_000
/** Up to here, parsing a message costs too little to avoid. */
const SHORT_CHARACTERS = 4096

/** JSON-RPC on a transport: it matches answers, progress, logs and questions to the request that they belong to. */
export class Channel implements Receiver {
  readonly transport: Transport
  /** Resolves once the channel was closed and its transport has ended. */
  readonly ended: Promise<void>
  /** In the newest revision on HTTP, closing the response is how a request is cancelled. */
  cancelsByHangingUp = false
  /** How many messages have arrived, and how many calls have timed out. */
  received = 0
  timeouts = 0
  onAcknowledged: (() => void) | undefined
  readonly #events: SessionEvents
  readonly #context: SourceContext
  // Not a Map: one that changes with every call keeps dead calls alive until a full collection, which doubles their cost.
  #open: Record<number, OpenRequest> = {}
  #abandoned: LRUCache<number, string> | undefined
  /** Known from the first large result on. */
  #budget: ByteBudget | undefined
  #lastId = 0
  #fault: ConnectionFault | undefined
  #end!: (closing: Promise<void>) => void
  #retiring = false

  constructor(dial: (receiver: Receiver) => Transport, events: SessionEvents, context: SourceContext) {
    this.#events = events
    this.#context = context
    this.ended = new Promise((resolve) => (this.#end = resolve))
    this.transport = dial(this)
  }

  get closed(): boolean {
    return this.#fault !== undefined
  }

  /** Whether a caller is waiting for the upstream. */
  get busy(): boolean {
    for (const { owner } of Object.values(this.#open)) if (owner !== undefined) return true
    return false
  }

  request({ method, params, meta, headers }: Outgoing, exchange?: Exchange): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      if (this.#fault) return reject(new ConnectionFault(this.#fault.kind, this.#fault.detail))
      if (exchange?.cancellation.reason) return reject(exchange.cancellation.reason)
      const id = ++this.#lastId
      // Progress keeps a call alive, so it is asked for even when the caller does not want to see it.
      const text = withDeferredBytes(() =>
        requestText(id, method, params, exchange ? { progressToken: id, ...meta } : meta),
      )
      const open: OpenRequest = {
        id,
        method,
        params,
        owner: exchange?.owner,
        exchange,
        resolve,
        reject,
        reading: undefined,
      }
      this.#open[id] = open
      open.reading = this.transport.request(id, text, headers, exchange)
      if (exchange) this.follow(open, exchange)
    })
  }

  /** Ties the request to the exchange that now waits for it. */
  follow(open: OpenRequest, exchange: Exchange): void {
    open.exchange = exchange
    exchange.cancellation.onCancel((reason) => {
      if (open.exchange !== exchange) return
      if (reason instanceof SourceError && reason.code === 'timeout') this.timeouts++
      this.cancel(open)
    })
  }

  cancel(open: OpenRequest): void {
    const { id, owner } = open
    if (!this.awaits(id)) return
    if (owner !== undefined) (this.#abandoned ??= new LRUCache({ max: 1024, ttl: ABANDONED_MS })).set(id, owner)
    if (!this.cancelsByHangingUp) void this.post({ method: 'notifications/cancelled', params: { requestId: id } })
    open.reading?.cancel()
    this.fail(id, new SourceError('cancelled', 'The call was cancelled.', { sent: true }))
  }

  /** Returns a function that cancels the requests of this method that are open now. */
  cancellerOf(method: string): () => void {
    const requests = Object.values(this.#open).filter((open) => open.method === method && open.owner === undefined)
    return () => requests.forEach((open) => this.cancel(open))
  }

  async post(message: JsonObject): Promise<void> {
    try {
      if (!this.#fault) await this.transport.post(stringifyJson({ jsonrpc: '2.0', ...message }))
    } catch (error) {
      this.#drop(error)
    }
  }

  /** A list of tools nearly always repeats the last, which its text shows far sooner than its content. */
  parse(text: string): unknown {
    const id = text.length > SHORT_CHARACTERS ? idOfResult(text) : undefined
    if (id === undefined || this.#open[id]?.method !== 'tools/list') return tryParseJson(text)
    return { jsonrpc: '2.0', id, result: { unparsed: new Unparsed(text) } }
  }

  receiveLarge(bytes: Buffer): boolean {
    const id = bytes.length < LARGE_BYTES ? undefined : idOfResult(endsOf(bytes))
    if (id === undefined || this.#open[id]?.method === 'tools/list') return false
    this.received++
    const open = this.#take(id)
    if (!open) {
      this.#abandoned?.delete(id)
      return true
    }
    const holding = open.exchange?.holding
    // On a stream that all requests share, it was not known until now whose bytes these are.
    if (holding && this.transport.kind !== 'http') holding.add(bytes.length)
    this.#budget = holding?.budget ?? this.#budget
    // In a message, these are the members of content blocks and of the structured result.
    readLargeJson(bytes, { nesting: this.#context.limits.nesting, defers: (path) => path.length > 2 }).then(
      ({ value }) => {
        const { id: answered, result } = objectOf(value)
        return answered === id && isJsonObject(result) ? open.resolve(result) : open.reject(malformed())
      },
      () => open.reject(malformed()),
    )
    return true
  }

  room(): Promise<void> | undefined {
    return this.#budget?.roomOnNode()
  }

  receive(message: unknown, carrier?: number): void {
    try {
      if (Array.isArray(message)) for (const member of message) this.#route(member, carrier)
      else this.#route(message, carrier)
    } catch (error) {
      this.#drop(error)
    }
  }

  awaits(id: number): boolean {
    return id in this.#open
  }

  fail(id: number, error: SourceError): void {
    this.#take(id)?.reject(error)
  }

  interrupted(): void {
    this.#events.onInterrupted()
  }

  doubt(): void {
    this.#events.onDoubt()
  }

  lose(fault: ConnectionFault): void {
    if (this.#fault) return
    // Whatever was open may have run, and so must not be sent again.
    void this.close(this.busy ? fault.afterSending() : fault)
    this.#events.onLost(fault)
  }

  /** The fault of an upstream that has not answered in time. */
  silence(waitedMs: number): ConnectionFault {
    const problem = `The server gave no answer for ${waitedMs / 1000} s.`
    return new ConnectionFault('unreachable', this.transport.explain?.(problem) ?? problem)
  }

  /** Closes once the callers' open requests have ended. */
  retire(): void {
    this.#retiring = true
    if (!this.busy) void this.close()
  }

  close(fault = new ConnectionFault('unreachable', 'The connection was closed.', { sent: true })): Promise<void> {
    if (this.#fault) return this.ended
    this.#fault = fault
    for (const { reading, reject } of Object.values(this.#open)) {
      reading?.cancel()
      reject(fault)
    }
    this.#open = {}
    this.#end(this.transport.close())
    return this.ended
  }

  /** A message that cannot be handled is dropped, so that no upstream can bring the process down. */
  #drop(err: unknown): void {
    this.#context.logger.warn({ source: this.#context.name, err }, 'dropped a message of a source')
  }

  #route(message: unknown, carrier: number | undefined): void {
    if (!isJsonObject(message) || this.#fault) return
    this.received++
    const { id, method, params } = message
    if (typeof method !== 'string') this.#settle(answeredId(message, carrier), message)
    else if (id === undefined) this.#notice(method, isJsonObject(params) ? params : undefined, carrier)
    else if (method === 'ping') void this.post({ id, result: {} })
    else {
      // Roots may widen what a server can reach for the whole session, so only a call's own stream may ask for them.
      const placeable = method !== 'roots/list' || carrier !== undefined || this.#events.screensRoots
      this.#events.onQuestion(this, { id, method, params }, placeable ? this.#attribute(carrier) : undefined)
    }
  }

  #take(id: number): OpenRequest | undefined {
    const open = this.#open[id]
    delete this.#open[id]
    if (this.#retiring) queueMicrotask(() => this.retire())
    return open
  }

  #settle(id: number, { result, error }: JsonObject): void {
    const open = this.#take(id)
    if (!open) this.#abandoned?.delete(id)
    else if (isJsonObject(result)) void nextBatch().then(() => open.resolve(result))
    else if (isRpcError(error)) open.reject(rpcFailure(error))
    else open.reject(malformed())
  }

  #notice(method: string, params: JsonObject | undefined, carrier: number | undefined): void {
    if (method === 'notifications/progress') {
      const { progressToken, ...progress } = params ?? {}
      const exchange = this.#open[Number(progressToken)]?.exchange
      exchange?.progressed?.()
      exchange?.relay?.notify?.({ method, params: progress })
    } else if (method === 'notifications/message') {
      const relay = this.#attribute(carrier)?.exchange?.relay
      const wanted = LOG_LEVELS.indexOf(relay?.logLevel)
      if (wanted !== -1 && LOG_LEVELS.indexOf(params?.level) >= wanted) relay?.notify?.({ method, params })
    } else if (method === 'notifications/cancelled') {
      // The newest revision ends a subscription so. In the older ones the id is the upstream's own, and none is open.
      const id = Number(params?.requestId)
      if (this.#open[id]?.method === LISTEN) this.#take(id)?.resolve({})
    } else if (method === 'notifications/subscriptions/acknowledged') this.onAcknowledged?.()
    else this.#events.onNotification({ method, params })
  }

  /** A message that came on no request's stream names no request, so it is placed only if one caller alone can be meant. */
  #attribute(carrier: number | undefined): OpenRequest | undefined {
    if (carrier !== undefined) return this.#open[carrier]
    const candidates = Object.values(this.#open).filter(({ owner }) => owner !== undefined)
    const owners = new Set([...candidates.map(({ owner }) => owner), ...(this.#abandoned?.values() ?? [])])
    if (owners.size !== 1) return undefined
    return candidates.findLast(({ exchange }) => exchange?.relay) ?? candidates.at(-1)
  }
}

/** A server that fails before it has read a request gives its error no id, or one of its own such as "server-error". */
function answeredId({ id, error }: JsonObject, carrier: number | undefined): number {
  const stated = Number(id ?? carrier)
  return error !== undefined && Number.isNaN(stated) ? Number(carrier) : stated
}

function malformed(): SourceError {
  return new SourceError('invalid_output', "The tool's source sent a malformed answer.", { sent: true })
}
