import type { Holding } from '../base/byte-budget.ts'
import type { Cancellation } from '../base/cancellation.ts'
import type { JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { Logger } from '../base/logger.ts'
import type { Suspension } from '../base/suspension.ts'
import type { Effect, ToolDefinition, ToolResult } from '../base/tool.ts'
import type { ListingProblem } from '../registry/listing.ts'
import type { HttpBinding, ListedBinding, Tags } from '../registry/model.ts'
import type { Notification, Relay } from './mcp/relay.ts'

export type { Notification }

/** `idle` is a source that starts at its next call. Tools are offered unless it is `down` or `needs-login`. */
export interface SourceHealth {
  readonly state: 'idle' | 'starting' | 'up' | 'down' | 'needs-login'
  /** For the operator only: what went wrong, with the source's own error output. */
  readonly detail?: string
}

export function isDown({ state }: SourceHealth): boolean {
  return state === 'down' || state === 'needs-login'
}

export function loginNeeded(source: string): SourceHealth {
  return { state: 'needs-login', detail: `It needs a login. Run: toolcrib source login ${source}` }
}

/** Who a call is made for. */
export interface Identity {
  readonly consumer?: string
  readonly subject?: string
  readonly stage?: string
  readonly tags: Tags
}

export interface Exchange {
  /** Names the caller, so that an upstream's session state is never shared between two. */
  readonly owner: string
  /** Whom the request is made for, which may decide its credentials. */
  readonly caller?: Identity
  /** Who the user is, by the source's `forward`. */
  readonly headers?: Readonly<Record<string, string>>
  /** The caller's own `_meta`, trace context included, without the protocol's envelope. */
  readonly meta?: JsonObject
  readonly relay?: Relay
  readonly cancellation: Cancellation
  /** Counts the result's bytes as they arrive, and says when to stop reading until there is room. */
  readonly holding?: Holding
  /** Set by the guard. A source calls it when the upstream shows progress, which starts the time-out again. */
  readonly progressed?: () => void
}

export interface SourceCall extends Exchange {
  readonly binding: ListedBinding | HttpBinding
  /** Of the version that the source runs now; its `name` is the upstream's. */
  readonly definition: ToolDefinition
  readonly arguments: JsonObject
  readonly effect: Effect
  /** Asked before a call that had to queue is sent. It rejects if the call must not be. */
  readonly afterQueue?: () => Promise<void>
}

/** Every page of a source's tools, unchecked, so that one bad tool can be set aside alone. */
export interface Listing {
  /** Equal only for equal lists. It is at hand, where the other fields may first have to be parsed. */
  readonly digest?: string
  readonly tools: readonly unknown[]
  /** For the few tools that toolcrib 0.1 derived differently from the same document: the definitions that it gave. */
  readonly formerTools?: readonly ToolDefinition[]
  /** By tool name, what each operation of an OpenAPI document answers. */
  readonly responseSchemas?: ReadonlyMap<string, JsonObject>
  /** Tools that the source has but could not describe, or that toolcrib cannot run. */
  readonly problems: readonly ListingProblem[]
  /** The version that the upstream gives itself: a document's `info.version`, or a server's `serverInfo.version`. */
  readonly version?: string
  /**
   * Whether an old list is read again before a write. `required`, the default: yes, and without it nothing is sent.
   * `optional`: yes, but the list is not the service's own word, so a failure stops nothing. `never`: a change would
   * be announced, or the list says nothing of what runs.
   */
  readonly recheck?: 'required' | 'optional' | 'never'
  /** What it cost to read. */
  readonly bytesRead?: number
}

export interface Source {
  readonly health: SourceHealth
  /** What an MCP upstream said of itself when it was last reached. */
  readonly features?: { readonly capabilities: JsonObject; readonly instructions?: string }
  /** Absent where tools come from manifests. Rejects rather than give part of a list. */
  list?(): Promise<Listing>
  /** Rejects only with a SourceError. */
  call(call: SourceCall): Promise<ToolResult | Suspension>
  /** Any other MCP request: prompts, resources, completions. */
  request?(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject>
  /** Takes the source's credentials out of what it answered. */
  readonly mask?: <Result>(result: Result) => Result
  /** Whether a service that gave no answers gives them again. It runs no tool, and never rejects. */
  probe?(): Promise<boolean>
  /** Tries again at once whatever has failed, because there are new credentials or a person has asked for it. */
  wake?(): void
  close(): Promise<void>
}

/** Upstream authentication that expires. */
export interface Credentials {
  /** Set after a 401 that only a person's `source login` can mend. */
  readonly needsLogin?: boolean
  /** The headers that authorize a request, by lower-case name. Without a caller, the request is toolcrib's own. */
  headers(caller: Identity | undefined): Promise<Readonly<Record<string, string>>>
  /** After a 401 to these headers: whether there are now others to try. One refresh serves all who wait. */
  renew(rejected: Readonly<Record<string, string>>, caller: Identity | undefined): Promise<boolean>
  close?(): void
}

export interface SourceContext {
  readonly name: string
  /** Relative paths start here. */
  readonly baseDir: string
  readonly limits: Limits
  /** The source's `timeout`. */
  readonly timeoutMs: number
  readonly logger: Logger
  readonly credentials?: Credentials
  /** Takes the source's secrets out of a text. */
  readonly redact: (text: string) => string
  /** The upstream said that its tools changed, or it came back and may have changed. */
  readonly onToolsChanged: () => void
  readonly onHealthChanged: () => void
  /** Notifications that belong to no request: changed prompts and resources. */
  readonly onNotification: (notification: Notification) => void
}

export interface RpcError {
  readonly code: number
  readonly message: string
  readonly data?: unknown
}

/** A call that gave no result. The message goes to the model, so it holds no address, secret or error output. */
export class SourceError extends Error {
  override readonly name = 'SourceError'
  readonly code:
    | 'unavailable'
    | 'timeout'
    | 'cancelled'
    | 'rate_limited'
    | 'forbidden'
    | 'login_required'
    | 'invalid_arguments'
    | 'invalid_output'
    | 'tool_error'
  /** The upstream may have received the call, so a write may have taken effect. */
  readonly sent: boolean
  /** The upstream's own JSON-RPC error. */
  readonly rpc: RpcError | undefined
  /** Not even a read is sent again as it is, and the circuit breaker does not count it. */
  readonly final: boolean
  /** How long the upstream asked to be left alone. */
  readonly retryAfterMs: number | undefined
  /** The HTTP status that the upstream answered with. */
  status: number | undefined
  /** For operators: what its cause says, without the source's secrets. The guard sets it. */
  causeText: string | undefined

  constructor(code: SourceError['code'], message: string, options: FailureFacts = {}) {
    super(message, options)
    this.code = code
    this.sent = options.sent ?? false
    this.rpc = options.rpc
    this.final = options.final ?? false
    this.retryAfterMs = options.retryAfterMs
    this.status = options.status
  }
}

export type FailureFacts = Partial<Pick<SourceError, 'sent' | 'rpc' | 'final' | 'retryAfterMs' | 'status' | 'cause'>>

export function retryAfterOf(error: unknown): number | undefined {
  return error instanceof SourceError ? error.retryAfterMs : undefined
}

export function cancelled(sent = false): SourceError {
  return new SourceError('cancelled', 'The caller cancelled the call.', { sent })
}

/** The call was not sent, since its tool changed after it was checked. The pipeline then decides it again. */
export class OutdatedCall extends SourceError {
  constructor() {
    super('unavailable', "The tool's source restarted and this tool changed, so the call was not sent. Try again.", {
      final: true,
    })
  }
}

/** Error results that a proxy gave in place of the service, which for the circuit breaker are no answers. */
export const PROXY_FAILURES = new WeakSet<object>()

export function tooLarge(limitBytes: number): SourceError {
  const message = `The result is larger than ${limitBytes} bytes (limits.resultBytes). Ask for less.`
  return new SourceError('invalid_output', message, { sent: true })
}
