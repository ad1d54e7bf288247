import { setImmediate as nextTurn } from 'node:timers/promises'
import type { EventSourceMessage } from 'eventsource-parser'
import type { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import type { JsonText } from '../../base/large-json/deferred.ts'
import type { Headers } from '../http/headers.ts'
import { type Exchange, type FailureFacts, SourceError } from '../source.ts'

const FLOOD_MESSAGES = 64

/** The one caller whom a session serves. */
export type SessionUser = Pick<Exchange, 'headers' | 'caller'>

/** Whose request it is. */
export type Sender = Pick<Exchange, 'caller' | 'holding'>

/** Moves JSON-RPC messages to and from one upstream session. */
export interface Transport {
  readonly kind: 'stdio' | 'http' | 'sse'
  /** Whether the upstream told us that it keeps state for this session. */
  readonly stateful: boolean
  /** The session's own, which go with every message on HTTP. A request's `headers` include them. */
  readonly headers: Headers
  /** Sends a request. Cancelling what it may return hangs up on the answer. */
  request(id: number, text: JsonText, headers: Headers, sender?: Sender): Cancellation | undefined
  /** Sends a notification or a response. Resolves once later messages cannot overtake it, and never rejects. */
  post(text: string): Promise<void>
  /** Opens the older revisions' stream for messages that belong to no request, where that takes a step. */
  listen?(): Promise<void>
  /** Adds what the upstream itself wrote about a problem. */
  explain?(problem: string): string
  close(): Promise<void>
}

export interface Receiver {
  /** The message in a text, or undefined if that is not JSON. */
  parse(text: string): unknown
  /** Takes a large result, which it reads without holding the thread. False for any other message. */
  receiveLarge(bytes: Buffer): boolean
  /** What to wait for before reading on, where the messages of all requests come on one stream. */
  room(): Promise<void> | undefined
  /** `carrier` is the request on whose stream the message came. */
  receive(message: unknown, carrier?: number): void
  /** The request will get no answer, unless it has had one. */
  fail(id: number, error: SourceError): void
  awaits(id: number): boolean
  /** The upstream may be gone. */
  doubt(): void
  /** Notifications may have been missed. */
  interrupted(): void
  /** The session is over. */
  lose(fault: ConnectionFault): void
}

/** Events of other types than `message`, such as a server's own `ping`, hold no JSON-RPC message. */
export function receiveEvent(receiver: Receiver, { event = 'message', data }: EventSourceMessage, carrier?: number) {
  if (event === 'message' && data) receiveBytes(receiver, Buffer.from(data, 'latin1'), carrier)
}

export function receiveBytes(receiver: Receiver, bytes: Buffer, carrier?: number): void {
  if (!receiver.receiveLarge(bytes)) receiver.receive(receiver.parse(bytes.toString()), carrier)
}

/** An upstream that floods a stream gets one chunk read in each turn of the event loop, and other calls get the rest. */
export function turnAfter(messagesInChunk: number): Promise<void> | undefined {
  return messagesInChunk > FLOOD_MESSAGES ? nextTurn() : undefined
}

/** `expired`: the upstream refused a request because it no longer knows the session or its revision. */
type FaultKind = 'unreachable' | 'exited' | 'expired' | 'unauthorized' | 'refused'

const MESSAGES: Record<FaultKind, string> = {
  unreachable: "The tool's source is not reachable.",
  exited: "The tool's source stopped running.",
  expired: "The tool's source refused the request.",
  unauthorized: "The tool's source does not accept the gateway's credentials. An operator must renew them.",
  refused: "The tool's source failed to answer.",
}

/** A failure of the connection. The model gets the plain message, and the operator the `detail`. */
export class ConnectionFault extends SourceError {
  readonly kind: FaultKind
  readonly detail: string

  constructor(kind: FaultKind, detail: string, options: FailureFacts = {}) {
    super('unavailable', MESSAGES[kind], { ...options, cause: new Error(detail) })
    this.kind = kind
    this.detail = detail
  }

  /** The same failure, for a request that may have reached the upstream and so must not be sent again. */
  afterSending(): ConnectionFault {
    return new ConnectionFault('unreachable', this.detail, { sent: true })
  }
}

/** What the operator is told, which may name addresses and quote the upstream. */
export function detailOf(error: unknown): string {
  return messageOf((error instanceof SourceError && error.cause) || error)
}
