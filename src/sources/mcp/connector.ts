import type { RemoteSpec, StdioSpec } from '../../registry/specs/source.ts'
import { retryAfterOf, type SourceContext } from '../source.ts'
import { commandFor } from './caller-command.ts'
import { Channel, type SessionEvents } from './channel.ts'
import type { Endpoint } from './endpoint.ts'
import { discover, initialize, type RootsOffer } from './handshake.ts'
import { takesRoots } from './roots.ts'
import { Session } from './session.ts'
import { ConnectionFault, detailOf, type Receiver, type SessionUser, type Transport } from './transport.ts'

/** Long enough for `npx` or `uvx` to fetch a server. */
const START_TIMEOUT_MS = 120_000
const CONNECT_TIMEOUT_MS = 30_000

type Dial = (receiver: Receiver) => Transport

/** Opens sessions to one upstream, finding its transport and revision, and closes them all in the end. */
export class Connector {
  readonly #spec: StdioSpec | RemoteSpec
  readonly #context: SourceContext
  readonly #channels = new Set<Channel>()
  #endpoint: Endpoint | undefined
  #closed = false
  #last: { readonly modern: boolean; readonly kind: Transport['kind'] } | undefined

  constructor(spec: StdioSpec | RemoteSpec, context: SourceContext) {
    this.#spec = spec
    this.#context = context
  }

  /** Without a user, the session is the source's own. */
  async connect(events: SessionEvents, user?: SessionUser): Promise<Session> {
    const spec = this.#spec
    const session = await ('command' in spec
      ? this.#start(commandFor(spec, user?.caller), events)
      : this.#reach(spec, events, user))
    this.#last = { modern: session.modern, kind: session.channel.transport.kind }
    return session
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.all(Array.from(this.#channels, (channel) => channel.close()))
    await this.#endpoint?.close()
  }

  async #start(spec: StdioSpec, events: SessionEvents): Promise<Session> {
    const { StdioTransport } = await import('./stdio-transport.ts')
    const dial: Dial = (receiver) => new StdioTransport(spec, this.#context, receiver)
    const isLegacy = this.#last?.modern === false
    if (isLegacy) this.#last = undefined
    const roots = takesRoots(spec) ? ({ listChanged: true } as const) : undefined
    return this.#open(dial, events, isLegacy, roots).catch((error: unknown) => {
      // Some older servers exit when their first message is not `initialize`, so one that exits gets a second start.
      if (isLegacy || !(error instanceof ConnectionFault && error.kind === 'exited')) throw error
      return this.#open(dial, events, true, roots)
    })
  }

  async #reach(spec: RemoteSpec, events: SessionEvents, user: SessionUser | undefined): Promise<Session> {
    const [{ Endpoint }, { HttpTransport }, { SseTransport }] = await Promise.all([
      import('./endpoint.ts'),
      import('./http-transport.ts'),
      import('./sse-transport.ts'),
    ])
    const endpoint = (this.#endpoint ??= new Endpoint(spec, this.#context))
    const overSse = (): Promise<Session> =>
      this.#open((receiver) => new SseTransport(endpoint, receiver, user), events, true)
    if (spec.transport === 'sse' || (user && this.#last?.kind === 'sse')) return overSse()
    // Only the older revisions have sessions, so only they give a user one of its own, in which it may have roots.
    const isOwn = user !== undefined
    return this.#open(
      (receiver) => new HttpTransport(endpoint, receiver, user),
      events,
      isOwn,
      isOwn ? {} : undefined,
    ).catch((error: unknown) => {
      const mayBeSse = error instanceof ConnectionFault && [400, 404, 405].includes(error.status ?? 0)
      if (!mayBeSse || spec.transport === 'http') throw error
      return overSse().catch((second: unknown) => {
        throw second instanceof ConnectionFault && second.kind === 'unauthorized' ? second : error
      })
    })
  }

  /** Unless the upstream is known to speak an older revision, it is first asked in the newest. */
  async #open(dial: Dial, events: SessionEvents, isLegacy: boolean, roots?: RootsOffer): Promise<Session> {
    if (this.#closed) throw new ConnectionFault('unreachable', 'The source was closed.')
    let greeted = false
    const channel = new Channel(dial, { ...events, onLost: (fault) => greeted && events.onLost(fault) }, this.#context)
    this.#channels.add(channel)
    void channel.ended.then(() => this.#channels.delete(channel))
    const limitMs = channel.transport.kind === 'stdio' ? START_TIMEOUT_MS : CONNECT_TIMEOUT_MS
    const timer = setTimeout(() => channel.lose(channel.silence(limitMs)), limitMs)
    try {
      const greeting = (isLegacy ? undefined : await discover(channel)) ?? (await initialize(channel, roots))
      if (channel.closed)
        throw new ConnectionFault('unreachable', 'The server closed the connection as soon as it was made.')
      greeted = true
      return new Session(channel, greeting)
    } catch (error) {
      void channel.close()
      if (error instanceof ConnectionFault) throw error
      const problem = `The server refused the connection: ${detailOf(error)}`
      throw new ConnectionFault('refused', channel.transport.explain?.(problem) ?? problem, {
        retryAfterMs: retryAfterOf(error),
      })
    } finally {
      clearTimeout(timer)
    }
  }
}
