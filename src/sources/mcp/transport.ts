import type { EventSourceMessage } from 'eventsource-parser'
import type { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import type { Headers } from '../http/headers.ts'
import { type Exchange, type FailureFacts, SourceError } from '../source.ts'

/** The one caller whom a session serves. */
export type SessionUser = Pick<Exchange, 'headers' | 'caller'>

/** Moves JSON-RPC messages to and from one upstream session. */
export interface Transport {
  readonly kind: 'stdio' | 'http' | 'sse'
  /** Whether the upstream told us that it keeps state for this session. */
  readonly stateful: boolean
  /** The session's own, which go with every message on HTTP. A request's `headers` include them. */
  readonly headers: Headers
  /** Sends a request. Cancelling what it may return hangs up on the answer. */
  request(id: number, text: string, headers: Headers, caller?: Exchange['caller']): Cancellation | undefined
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
  if (event === 'message' && data) receiver.receive(receiver.parse(data), carrier)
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
