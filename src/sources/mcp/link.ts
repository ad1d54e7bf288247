import { setTimeout as sleep } from 'node:timers/promises'
import { Backoff } from '../../base/backoff.ts'
import { canonicalJson, isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { type Exchange, SourceError } from '../source.ts'
import type { SessionEvents } from './channel.ts'
import type { Connector } from './connector.ts'
import { confirmForgotten, mayBeForgotten } from './forgotten-session.ts'
import { RPC } from './protocol.ts'
import type { Session } from './session.ts'
import { ConnectionFault, type SessionUser } from './transport.ts'

const MAX_SUBSCRIPTIONS = 10_000
const MAX_PAUSE_MS = 30_000

export interface LinkEvents extends SessionEvents {
  onConnected?(session: Session): void
  /** What a call waits for before it is sent. `isRenewed`: it waited for this session, which replaces an earlier one. */
  confirm(session: Session, definition: ToolDefinition, isRenewed: boolean): Promise<void> | undefined
}

/** Equal for callers whom an upstream cannot tell apart. A session opened with one user's headers serves no other. */
export function callerKey({ owner, headers }: Exchange): string {
  return headers ? canonicalJson([owner, headers]) : JSON.stringify(owner)
}

/** A session that is opened again when it is lost or forgotten, with the resource subscriptions that it had. */
export class Link {
  session: Session | undefined
  /** Who wants each resource's updates, by `callerKey`. */
  readonly subscribers = new Map<string, Set<string>>()
  readonly #connector: Connector
  readonly #events: LinkEvents
  readonly #caller: SessionUser | undefined
  #connecting: Promise<Session> | undefined
  #listening: Promise<void> = Promise.resolve()
  #nextListening: Promise<void> | undefined
  #wasConnected = false
  #retired = false

  constructor(connector: Connector, events: LinkEvents, caller?: SessionUser) {
    this.#connector = connector
    this.#events = events
    this.#caller = caller
  }

  connect(): Promise<Session> {
    if (this.session) return Promise.resolve(this.session)
    return (this.#connecting ??= this.#open())
  }

  /** A request that the upstream refused because it forgot the session has not run, so it is sent once more. */
  request(method: string, params: JsonObject, exchange?: Exchange, definition?: ToolDefinition): Promise<JsonObject> {
    const { session } = this
    const send = (to: Session, isRenewed: boolean): Promise<JsonObject> => {
      const confirming = definition && this.#events.confirm(to, definition, isRenewed)
      const request = (): Promise<JsonObject> =>
        to.request(method, params, exchange, definition).then(
          (result) => {
            to.hasAnswered = true
            return result
          },
          async (error: unknown) => {
            throw mayBeForgotten(to, method, error) ? await confirmForgotten(to, method, error) : error
          },
        )
      return confirming ? confirming.then(request) : request()
    }
    const isRenewed = this.#wasConnected
    if (!session) return this.connect().then((opened) => send(opened, isRenewed))
    return send(session, false).catch(async (error: unknown) => {
      if (error instanceof ConnectionFault && error.kind === 'expired') {
        this.drop(session, error)
        return send(await this.connect(), true)
      }
      if (error instanceof ConnectionFault) this.#events.onDoubt()
      throw error
    })
  }

  /** Gives the session up. Its open calls may still end well. */
  drop(session: Session, fault: ConnectionFault): void {
    if (this.session !== session) return
    this.session = undefined
    session.channel.retire()
    this.#events.onLost(fault)
    if (this.#caller) void this.#restore()
  }

  retire(): void {
    this.#retired = true
    this.session?.channel.retire()
  }

  async subscribe(uri: string, exchange: Exchange): Promise<void> {
    const session = await this.connect()
    const { resources } = session.greeting.capabilities
    if (!isJsonObject(resources) || !resources.subscribe) {
      const rpc = { code: RPC.methodNotFound, message: 'This source offers no resource subscriptions.' }
      throw new SourceError('tool_error', rpc.message, { rpc })
    }
    if (this.subscribers.size >= MAX_SUBSCRIPTIONS && !this.subscribers.has(uri)) {
      throw new SourceError('rate_limited', `This source has ${MAX_SUBSCRIPTIONS} subscriptions, which is the limit.`)
    }
    if (!session.modern) await this.request('resources/subscribe', { uri }, exchange)
    const owners = this.subscribers.get(uri)
    this.subscribers.set(uri, (owners ?? new Set<string>()).add(callerKey(exchange)))
    if (session.modern && !owners) await this.#listenAfresh()
  }

  async unsubscribe(uri: string, exchange: Exchange): Promise<void> {
    const owners = this.subscribers.get(uri)
    if (!owners?.delete(callerKey(exchange)) || owners.size > 0) return
    this.subscribers.delete(uri)
    if (this.session?.modern) await this.#listenAfresh()
    else await this.session?.request('resources/unsubscribe', { uri }, exchange)
  }

  /** One stream carries every subscription, so the changes that come while it is being replaced share the next one. */
  #listenAfresh(): Promise<void> {
    return (this.#nextListening ??= this.#listening =
      this.#listening.then(() => {
        this.#nextListening = undefined
        return this.session?.modern ? this.session.listen([...this.subscribers.keys()]) : undefined
      }))
  }

  /** A caller who only waits for updates sends nothing that would open its session again. */
  async #restore(): Promise<void> {
    const backoff = new Backoff(500, MAX_PAUSE_MS)
    while (this.subscribers.size > 0) {
      await sleep(backoff.next(), undefined, { ref: false })
      if (this.#retired || (await this.connect().catch(() => false))) return
    }
  }

  async #open(): Promise<Session> {
    let session: Session | undefined
    let lost: ConnectionFault | undefined
    const onLost = (fault: ConnectionFault): void => {
      lost = fault
      if (session) this.drop(session, fault)
    }
    try {
      session = await this.#connector.connect({ ...this.#events, onLost }, this.#caller)
      const uris = [...this.subscribers.keys()]
      if (session.modern) await session.listen(uris)
      else for (const uri of uris) session.request('resources/subscribe', { uri }).catch(() => {})
      if (lost) throw lost
    } finally {
      this.#connecting = undefined
    }
    this.session = session
    this.#wasConnected = true
    // The requests that waited for the session are sent first.
    if (this.#retired) setImmediate(() => this.retire())
    this.#events.onConnected?.(session)
    return session
  }
}
