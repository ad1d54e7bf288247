import { messageOf } from '../base/errors.ts'
import { FairQueue, type Party } from '../base/fair-queue.ts'
import { objectOf, type JsonObject } from '../base/json.ts'
import { Suspension } from '../base/suspension.ts'
import type { ToolResult } from '../base/tool.ts'
import { mapValues } from '../schema/keywords.ts'
import { type Attempt, CircuitBreaker } from './circuit-breaker.ts'
import { withDeadline } from './deadline.ts'
import { RPC } from './mcp/protocol.ts'
import type { Relay } from './mcp/relay.ts'
import { redactStrings } from './redaction.ts'
import {
  cancelled,
  type Exchange,
  isDown,
  PROXY_FAILURES,
  retryAfterOf,
  type RpcError,
  type Source,
  type SourceCall,
  SourceError,
  type SourceHealth,
} from './source.ts'

const DEFAULT_CONCURRENCY = 256
const MAX_QUEUED = 1024

export interface GuardOptions {
  readonly timeoutMs: number
  readonly concurrency?: number
  readonly onHealthChanged: () => void
  /** Takes the source's secrets out of what it says of a failure, and out of its log and progress messages. */
  readonly redact?: (text: string) => string
  readonly mask?: Source['mask']
}

const ignore = (): void => {}

/** What holds for every kind of source: a time-out, a circuit breaker, a fair queue, and one retry of a read. */
export class GuardedSource implements Source {
  readonly timeoutMs: number
  readonly list: Source['list']
  readonly request: Source['request']
  readonly mask: Source['mask']
  readonly #source: Source
  readonly #redact: (text: string) => string
  readonly #breaker: CircuitBreaker
  readonly #queue: FairQueue
  #onIdle = ignore
  #drained: Promise<void> | undefined

  constructor(source: Source, options: GuardOptions) {
    const { timeoutMs, concurrency = DEFAULT_CONCURRENCY, onHealthChanged, redact = (text) => text } = options
    this.#redact = redact
    this.mask = options.mask
    this.#source = source
    this.timeoutMs = timeoutMs
    this.#queue = new FairQueue(concurrency, MAX_QUEUED)
    this.#breaker = new CircuitBreaker(onHealthChanged, source.probe?.bind(source))
    const list = source.list?.bind(source)
    const refuse = (error: unknown): never => {
      throw new SourceError('unavailable', redact(messageOf(error)), { retryAfterMs: retryAfterOf(error) })
    }
    this.list = list && (() => list().catch(refuse))
    const request = source.request?.bind(source)
    this.request =
      request &&
      ((method: string, params: JsonObject, exchange: Exchange) =>
        this.#run(method, exchange, false, (guarded) => request(method, params, guarded)))
  }

  get health(): SourceHealth {
    const own = this.#source.health
    const health = this.#breaker.outage && !isDown(own) ? this.#breaker.outage : own
    return health.detail === undefined ? health : { ...health, detail: this.#redact(health.detail) }
  }

  get features(): Source['features'] {
    return this.#source.features
  }

  call(call: SourceCall): Promise<ToolResult | Suspension> {
    const repeatable = call.effect === 'read' && call.relay?.requestState === undefined
    return this.#run(call.definition.name, call, repeatable, this.#call)
  }

  wake(): void {
    this.#source.wake?.()
  }

  /** Takes no more work, and resolves once the work under way has ended. */
  drain(): Promise<void> {
    return (this.#drained ??= new Promise((resolve) => {
      if (this.#queue.running === 0) resolve()
      else this.#onIdle = resolve
    }))
  }

  close(): Promise<void> {
    void this.drain()
    this.#breaker.close()
    return this.#source.close()
  }

  readonly #call = (call: SourceCall): Promise<ToolResult | Suspension> => this.#source.call(call)

  #run<Work extends Exchange & Pick<SourceCall, 'afterQueue'>, Result>(
    subject: string,
    work: Work,
    repeatable: boolean,
    send: (work: Work) => Promise<Result>,
  ): Promise<Result> {
    const party: Party = work.caller ?? {}
    const attempt = { tool: subject, consumer: party.consumer }
    const refusal = this.#refusal(attempt, work)
    if (refusal) return Promise.reject(refusal)
    const start = (sending: typeof send): Promise<Result> => {
      const sentAt = Date.now()
      return withDeadline(this.timeoutMs, work.cancellation, (cancellation, progressed) => {
        if (work.holding) work.holding.onProgress = progressed
        // Adding a key to a spread copy is several times slower.
        const guarded = Object.assign({}, work, { cancellation, progressed, relay: this.#redacting(work.relay) })
        if (!repeatable) return sending(guarded)
        return sending(guarded).catch((error: unknown) => {
          const transient = error instanceof SourceError && error.code === 'unavailable' && !error.final
          if (!transient || error.retryAfterMs || cancellation.reason) throw error
          return send(guarded)
        })
      }).then(
        (result) => {
          const { isError } = objectOf(result)
          if (isError && PROXY_FAILURES.has(objectOf(result))) this.#breaker.failed(attempt, noService(), sentAt)
          else this.#breaker.succeeded()
          this.#leave(party)
          if (result instanceof Suspension) return this.#masked(result) as Result
          return isError ? (redactStrings(result, this.#redact) as Result) : result
        },
        (cause: unknown) => {
          const error = asSourceError(cause)
          error.message = this.#redact(error.message)
          if (error.cause) error.causeText = this.#redact(messageOf(error.cause))
          if (error.rpc) Object.assign(error.rpc, this.#redacted(error.rpc))
          if (this.#isOutage(error)) this.#breaker.failed(attempt, error, sentAt)
          else if (error.rpc) this.#breaker.succeeded()
          this.#leave(party)
          throw error
        },
      )
    }
    if (this.#queue.tryEnter(party)) return start(send)
    const { afterQueue } = work
    return this.#waitForPlace(party, work).then(() =>
      start(afterQueue ? (guarded) => afterQueue().then(() => send(guarded)) : send),
    )
  }

  #redacted({ code, message, data }: RpcError): Omit<RpcError, 'code'> {
    // That error's data is a URL for the user to open, which must stay whole.
    const isUrlToOpen = code === RPC.urlElicitationRequired
    return { message: this.#redact(message), data: isUrlToOpen ? data : redactStrings(data, this.#redact) }
  }

  /** A question is shown to a person or a model. A URL to open, and the state that comes back, must stay whole. */
  #masked(suspension: Suspension): Suspension {
    const { code, message, prompt } = suspension
    const { mask } = this
    if (!mask || !prompt.inputRequests) return suspension
    const inputRequests = mapValues(objectOf(prompt.inputRequests), (question) =>
      objectOf(objectOf(question).params).mode === 'url' ? question : mask(question),
    )
    return new Suspension(code, message, { ...prompt, inputRequests })
  }

  #redacting(relay: Relay | undefined): Relay | undefined {
    const notify = relay?.notify
    if (!notify) return relay
    return {
      ...relay,
      notify: ({ method, params }) => notify({ method, params: redactStrings(params, this.#redact) as JsonObject }),
    }
  }

  #isOutage({ code, final }: SourceError): boolean {
    // A source that knows it is not up is already recovering, and one crash fails many calls at once.
    return this.#source.health.state === 'up' && (code === 'timeout' || (code === 'unavailable' && !final))
  }

  #refusal(attempt: Attempt, { cancellation }: Exchange): SourceError | undefined {
    if (cancellation.reason) return cancelled()
    if (this.#drained) return new SourceError('unavailable', "The tool's source is shutting down. Try again.")
    if (this.#breaker.admits(attempt)) return undefined
    return new SourceError('unavailable', 'Recent calls failed, so this one was not sent. Try again in a few seconds.')
  }

  #waitForPlace(party: Party, { cancellation }: Exchange): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    return new Promise<void>((start, reject) => {
      const waiter = { start, evict: () => reject(busy()) }
      const giveUp = (error: () => SourceError): unknown => this.#queue.withdraw(party, waiter) && reject(error())
      if (!this.#queue.wait(party, waiter)) return reject(busy())
      timer = setTimeout(giveUp, this.timeoutMs, busy)
      cancellation.onCancel(() => giveUp(cancelled))
    }).finally(() => clearTimeout(timer))
  }

  #leave(party: Party): void {
    this.#queue.leave(party)
    if (this.#queue.running === 0) this.#onIdle()
  }
}

function noService(): SourceError {
  return new SourceError('unavailable', 'A proxy answered that the service is not available.', { sent: true })
}

function busy(): SourceError {
  return new SourceError('rate_limited', "The tool's source is busy, so the call was not sent. Try again shortly.")
}

function asSourceError(cause: unknown): SourceError {
  if (cause instanceof SourceError) return cause
  return new SourceError('unavailable', "The tool's source failed.", { sent: true, cause })
}
