import type { ServerResponse } from 'node:http'
import {
  type RequestId,
  type ServerContext,
  WebStandardStreamableHTTPServerTransport as SdkTransport,
} from '@modelcontextprotocol/server'
import type { Cancellation } from '../../base/cancellation.ts'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { Fingerprint } from './changes.ts'
import { mask } from './masked-bigints.ts'
import { OpenQuestions } from './open-questions.ts'
import { type Authenticated, type Post, toSdkRequest } from './post.ts'
import { SERVER_INFO } from './protocol.ts'
import { openStream, sendMessage, sendSdkAnswer } from './reply.ts'
import { type Arrival, createSdkServer, type Peer } from './sdk-server.ts'
import type { Services } from './services.ts'
import type { Subscribed } from './subscriptions.ts'

/** What a client said in `initialize`. */
export interface Handshake {
  readonly protocolVersion: string
  readonly capabilities: JsonObject
}

/** This node's part of one client's session, under the older revision. */
export class ClientSession implements Peer {
  readonly id: string
  readonly identity: string
  readonly subscribed: Subscribed = new Map()
  /** What the thin path is running. Not a Map, whose old tables keep ended calls alive until a full collection. */
  readonly calls: { readonly id: RequestId; readonly cancellation: Cancellation }[] = []
  readonly questions = new OpenQuestions()
  logLevel: string | undefined
  readonly #services: Services
  readonly #handshake: Handshake
  readonly #seen: Fingerprint
  #transport: Promise<SdkTransport> | undefined
  #sdkRequests = 0
  #closed = false
  #stream: ServerResponse | undefined

  constructor(services: Services, id: string, identity: string, handshake: Handshake, seen: Fingerprint) {
    this.#services = services
    this.id = id
    this.identity = identity
    this.#handshake = handshake
    this.#seen = seen
  }

  get clientCapabilities(): JsonObject {
    return this.#handshake.capabilities
  }

  get isBusy(): boolean {
    return this.calls.length > 0 || this.#sdkRequests > 0 || this.#stream !== undefined
  }

  async answer(post: Post): Promise<void> {
    this.#sdkRequests++
    try {
      const transport = await (this.#transport ??= this.#connect())
      const arrival: Arrival = { caller: post.auth.caller, headers: post.headers }
      const parsedBody = mask(post.message)
      const authInfo = { token: '', clientId: '', scopes: [], extra: { arrival } }
      const answer = await transport.handleRequest(toSdkRequest(post), { parsedBody, authInfo })
      for (const message of answer.ok ? [post.message].flat().filter(isJsonObject) : []) {
        if (message.method === undefined) this.questions.answer(message)
        else this.#noteCancellation(transport, mask(message))
      }
      await sendSdkAnswer(post, answer)
    } finally {
      this.#sdkRequests--
      if (this.#closed) this.#services.subscriptions.removeAll(this.subscribed)
    }
  }

  /** The stream of changes. A client that reconnects may not have been seen to leave, so the newer one wins. */
  listen(response: ServerResponse, auth: Authenticated): void {
    this.#stream?.end()
    this.#stream = response
    openStream(response)
    const stop = this.#services.changes.watch({
      caller: auth.caller,
      subscribed: this.subscribed,
      seen: this.#seen,
      notify: (notification) => sendMessage(response, notification),
      stream: { stillValid: () => auth.stillValid(), end: () => response.end() },
    })
    response.on('close', () => {
      stop()
      if (this.#stream === response) this.#stream = undefined
    })
  }

  close(): void {
    this.#closed = true
    this.#stream?.end()
    for (const call of this.calls) call.cancellation.cancel()
    this.#services.subscriptions.removeAll(this.subscribed)
    this.#transport?.then((transport) => transport.close()).catch(() => {})
  }

  #noteCancellation(transport: SdkTransport, message: JsonObject): void {
    if (message.method !== 'notifications/cancelled' || !isJsonObject(message.params)) return
    const id = message.params.requestId as RequestId
    this.calls.find((call) => call.id === id)?.cancellation.cancel()
    // The SDK keeps a request's stream until it has an answer. With the stream closed first, this one is not sent.
    transport.closeSSEStream(id)
    transport.send({ jsonrpc: '2.0', id, result: {} }).catch(() => {})
  }

  /** The SDK learns of a client only from `initialize`, which may have gone to another node, so it is replayed. */
  async #connect(): Promise<SdkTransport> {
    const arrivalOf = (context: ServerContext): Arrival => context.http?.authInfo?.extra?.arrival as Arrival
    const transport = new SdkTransport({ sessionIdGenerator: () => this.id, keepAliveMs: 0 })
    await createSdkServer(this.#services, { era: 'legacy', peer: this, arrivalOf }).connect(transport)
    const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' }
    const params = { ...this.#handshake, clientInfo: SERVER_INFO }
    const answer = await transport.handleRequest(new Request('http://localhost/mcp', { method: 'POST', headers }), {
      parsedBody: { jsonrpc: '2.0', id: 0, method: 'initialize', params },
    })
    await answer.text()
    return transport
  }
}
