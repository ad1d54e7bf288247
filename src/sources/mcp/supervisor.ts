import { Backoff } from '../../base/backoff.ts'
import { loginNeeded, retryAfterOf, type SourceContext, type SourceHealth } from '../source.ts'
import type { Connector } from './connector.ts'
import type { Greeting } from './handshake.ts'
import { checkHealth } from './health-check.ts'
import { Link, type LinkEvents } from './link.ts'
import type { Session } from './session.ts'
import { detailOf, ConnectionFault } from './transport.ts'

const CHECK_EVERY_MS = 15_000
const FIRST_PAUSE_MS = 250
/** A session that lasted this long was no part of a crash loop. */
const STABLE_MS = 10_000
/** Servers behind a load balancer may forget each session at once, and then a new one is no cure. */
const MAX_QUICK_EXPIRIES = 5
const MAX_UNAUTHORIZED_PAUSE_MS = 30_000

export interface SupervisorOptions {
  readonly context: SourceContext
  readonly events: Pick<LinkEvents, 'onNotification' | 'onQuestion' | 'screensRoots' | 'onInterrupted' | 'confirm'>
  readonly maxPauseMs: number
}

/** Keeps a source's own session open, with health checks and growing pauses between attempts, and reports its health. */
export class Supervisor {
  readonly link: Link
  health: SourceHealth = { state: 'starting' }
  greeting: Greeting | undefined
  readonly #options: SupervisorOptions
  readonly #backoff: Backoff
  /** Credentials that were refused are seldom mended soon, so these pauses grow longer. */
  readonly #loginBackoff = new Backoff(FIRST_PAUSE_MS, MAX_UNAUTHORIZED_PAUSE_MS)
  #quickExpiries = 0
  #connectedAt = 0
  /** Set during the pause before the next attempt. */
  #fault: ConnectionFault | undefined
  #attempt: Promise<Session> | undefined
  #timer: NodeJS.Timeout | undefined
  #checking = false
  #stopped = false
  #isResting = false

  constructor(connector: Connector, options: SupervisorOptions) {
    this.#options = options
    this.#backoff = new Backoff(FIRST_PAUSE_MS, options.maxPauseMs)
    this.link = new Link(connector, {
      ...options.events,
      onConnected: (session) => this.#connected(session),
      onDoubt: () => void this.check(),
      onLost: (fault) => this.#lost(fault),
    })
  }

  /** Rejects at once during a pause. */
  connect(): Promise<Session> {
    if (this.#fault) return Promise.reject(this.#fault)
    this.#isResting = false
    return (this.#attempt ??= this.link.connect().then(
      (session) => {
        this.#attempt = undefined
        return session
      },
      (error: unknown) => {
        this.#attempt = undefined
        throw this.#pause(error)
      },
    ))
  }

  /** Asks the upstream for a sign of life, and starts again without one. */
  async check(): Promise<void> {
    const { session } = this.link
    if (!session || this.#checking || this.#stopped) return
    this.#checking = true
    const fault = await checkHealth(session)
    this.#checking = false
    if (fault) this.link.drop(session, fault)
  }

  /** Replaces the session, which may still run an earlier release of the upstream. That counts as no failure. */
  async renew(): Promise<void> {
    const { session } = this.link
    this.#quickExpiries = 0
    if (session) this.link.drop(session, new ConnectionFault('expired', 'The upstream was upgraded.'))
    await this.connect()
  }

  get isResting(): boolean {
    return this.#isResting
  }

  /** Ends the session, and opens no other until one is asked for. */
  rest(): void {
    const { session } = this.link
    if (!session) return
    this.#isResting = true
    this.link.drop(session, new ConnectionFault('expired', 'The source was idle.'))
    this.#report({ state: 'idle' })
  }

  wake(): void {
    if (!this.#fault || this.#stopped) return
    clearTimeout(this.#timer)
    this.#fault = undefined
    this.connect().catch(() => {})
  }

  stop(): void {
    this.#stopped = true
    clearTimeout(this.#timer)
  }

  #connected({ channel, greeting }: Session): void {
    if (this.#stopped) return
    this.greeting = greeting
    this.#fault = undefined
    this.#connectedAt = Date.now()
    clearTimeout(this.#timer)
    let { received } = channel
    this.#timer = setInterval(() => {
      if (channel.received === received) void this.check()
      received = channel.received
    }, CHECK_EVERY_MS).unref()
    this.#report({ state: 'up' })
    this.#options.events.onInterrupted()
  }

  #lost(fault: ConnectionFault): void {
    if (this.#stopped) return
    clearTimeout(this.#timer)
    if (this.#isResting) return
    const lastedMs = Date.now() - this.#connectedAt
    if (lastedMs > STABLE_MS) for (const backoff of [this.#backoff, this.#loginBackoff]) backoff.reset()
    if (fault.kind === 'expired') {
      this.#quickExpiries = lastedMs < 1000 ? this.#quickExpiries + 1 : 0
      if (this.#quickExpiries > MAX_QUICK_EXPIRIES) return void this.#pause(fault)
    } else {
      if (this.#backoff.failures > 0) return void this.#pause(fault)
      // The first loss is counted, but not waited for.
      this.#backoff.next()
      this.#report({ state: 'starting', detail: fault.detail })
    }
    this.connect().catch(() => {})
  }

  #pause(error: unknown): ConnectionFault {
    const { context } = this.#options
    const unauthorized = error instanceof ConnectionFault && error.kind === 'unauthorized'
    const retryAfterMs = retryAfterOf(error)
    const fault = new ConnectionFault(unauthorized ? 'unauthorized' : 'unreachable', detailOf(error), { retryAfterMs })
    if (this.#stopped) return fault
    this.#fault = fault
    const pauseMs = (unauthorized ? this.#loginBackoff : this.#backoff).next(retryAfterMs)
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.wake(), pauseMs).unref()
    this.#report(unauthorized ? unauthorizedHealth(fault, context) : { state: 'down', detail: fault.detail })
    return fault
  }

  #report(health: SourceHealth): void {
    if (health.state === this.health.state && health.detail === this.health.detail) return
    this.health = health
    this.#options.context.onHealthChanged()
  }
}

function unauthorizedHealth({ detail }: ConnectionFault, { name, credentials }: SourceContext): SourceHealth {
  if (credentials?.needsLogin) return loginNeeded(name)
  const advice = credentials ? "Check the source's auth." : "Check the source's headers, or set auth: oauth."
  return { state: 'down', detail: `${advice} ${detail}` }
}
