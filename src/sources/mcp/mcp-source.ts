import { toMilliseconds } from '../../base/duration.ts'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { Suspension } from '../../base/suspension.ts'
import type { ToolDefinition, ToolResult } from '../../base/tool.ts'
import { waitAtMost } from '../../base/wait.ts'
import type { RemoteSpec, StdioSpec } from '../../registry/specs/source.ts'
import { sameJson } from '../../schema/same-json.ts'
import { withDeadline } from '../deadline.ts'
import {
  type Exchange,
  type Listing,
  type Notification,
  OutdatedCall,
  retryAfterOf,
  type Source,
  type SourceCall,
  type SourceContext,
  SourceError,
  type SourceHealth,
} from '../source.ts'
import { CallerLinks } from './caller-links.ts'
import type { Channel, OpenRequest, Question } from './channel.ts'
import { Connector } from './connector.ts'
import { askToInitialize } from './handshake.ts'
import { IdleTimer } from './idle-timer.ts'
import { Link } from './link.ts'
import { findTool, listingOf, toListing, ToolPages } from './listing.ts'
import { ParkedCalls } from './parked-calls.ts'
import { META, RPC, rpcCodeOf } from './protocol.ts'
import { requireAnswerable } from './questions.ts'
import { serverVersionIn, toToolResult, withoutEnvelope, withoutKey } from './results.ts'
import { ProcessRoots, takesRoots } from './roots.ts'
import type { Session } from './session.ts'
import { Supervisor } from './supervisor.ts'
import { detailOf } from './transport.ts'
import type { Unparsed } from './unparsed.ts'
import { taskIn, UpstreamTask } from './upstream-tasks.ts'

const MAX_ROUNDS = 10
/** A `timeout` that suits calls may be too short for a start, or for a long list. */
const MIN_LIST_TIMEOUT_MS = 15_000

/** How often an older server without sessions is asked for its version, while its tools stay the same. */
const GREET_EVERY_MS = 30_000
const GREET_TIMEOUT_MS = 2000

const TOOLS_CHANGED = 'notifications/tools/list_changed'
const LIST_CHANGES = {
  prompts: 'notifications/prompts/list_changed',
  resources: 'notifications/resources/list_changed',
}
const PASSED_ON = new Set([...Object.values(LIST_CHANGES), 'notifications/resources/updated'])

/** An upstream MCP server, of any revision and on any transport. */
export class McpSource implements Source {
  readonly #context: SourceContext
  readonly #connector: Connector
  readonly #supervisor: Supervisor
  readonly #parked: ParkedCalls
  readonly #roots: ProcessRoots | undefined
  readonly #takesRoots: boolean
  readonly #idle: IdleTimer | undefined
  readonly #callerLinks: CallerLinks
  readonly #pages = new ToolPages()
  /** Whether a listing waits for the very first connection, and so will see whatever that brings. */
  #firstListing = false
  /** Whether a start outlasted a listing, so that calls may have been checked against an old record. */
  #outlasted = false
  /** Of the last list, which calls are checked against. */
  #listed: Pick<Listing, 'digest' | 'version'> | undefined
  /** The whole of it, kept for a command that may be stopped while it is idle. */
  #kept: Listing | undefined
  /** The version that the last result named. */
  #answeringVersion: string | undefined
  #greeted: { readonly session: Session; readonly at: number; version: string | undefined } | undefined
  /** For each caller's session, the tools that are known to be as in the last list, or `all`. */
  readonly #confirmed = new WeakMap<Session, Set<string> | 'all'>()

  constructor(spec: StdioSpec | RemoteSpec, context: SourceContext) {
    const isCommand = 'command' in spec
    this.#context = context
    this.#parked = new ParkedCalls(isCommand && spec.perCaller === false)
    this.#roots = isCommand ? new ProcessRoots(spec, context) : undefined
    this.#takesRoots = isCommand && takesRoots(spec)
    this.#idle = isCommand && spec.idle ? new IdleTimer(toMilliseconds(spec.idle), () => this.#rest()) : undefined
    this.#connector = new Connector(spec, context)
    this.#supervisor = new Supervisor(this.#connector, {
      context,
      maxPauseMs: isCommand ? 30_000 : 4000,
      events: {
        onNotification: (notification) => this.#notice({ ...notification, owner: this.#callerLinks.firstOwner }),
        onQuestion: (...question) => this.#ask(...question),
        screensRoots: this.#takesRoots,
        onInterrupted: () => this.#announceChanges(),
        confirm: (session, definition, isRenewed) =>
          isRenewed ? this.#confirmRenewed(session, definition) : undefined,
      },
    })
    this.#callerLinks = new CallerLinks(spec, context, this.#supervisor.link, (exchange) => this.#openLink(exchange))
  }

  get health(): SourceHealth {
    const { health } = this.#supervisor
    const { warning } = this.#callerLinks
    return warning && health.detail === undefined ? { ...health, detail: warning } : health
  }

  get features(): Source['features'] {
    return this.#supervisor.greeting
  }

  async list(): Promise<Listing> {
    // The call that starts the command again is checked against its new list.
    if (this.#supervisor.isResting && this.#kept) return this.#kept
    const limitMs = Math.max(this.#context.timeoutMs, MIN_LIST_TIMEOUT_MS)
    try {
      const first = await this.#connectWithin(limitMs)
      const pages = await this.#readTools(first, limitMs)
      // The session may have been renewed on the way.
      const session = this.#supervisor.link.session ?? first
      const listing = toListing(pages, session, this.#pages.serverVersion ?? (await this.#versionOf(session)))
      // The processes that callers have are those of the release before.
      if (this.#listed && this.#listed.version !== listing.version && session.channel.transport.kind === 'stdio')
        this.#callerLinks.clear()
      this.#listed = { digest: listing.digest, version: listing.version }
      if (this.#idle) this.#kept = listing
      return listing
    } catch (error) {
      throw new SourceError('unavailable', detailOf(error), { retryAfterMs: retryAfterOf(error) })
    }
  }

  call(call: SourceCall): Promise<ToolResult | Suspension> {
    return this.#callAs(call, call.definition).then(
      (result) => this.#conclude(call, result),
      (error: unknown) => {
        if (rpcCodeOf(error) !== RPC.headerMismatch) throw error
        return this.#callAfresh(call, error)
      },
    )
  }

  async request(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject> {
    if (method !== 'resources/subscribe' && method !== 'resources/unsubscribe') {
      // The request's `_meta` is made from the exchange.
      const result = withoutEnvelope(await this.#send(method, { ...params, _meta: undefined }, exchange))
      if (result.resultType === 'input_required') requireAnswerable(result, exchange.relay?.clientCapabilities)
      return result
    }
    const { channel } = await this.#supervisor.connect()
    const uri = String(params.uri)
    await this.#callerLinks.use(exchange, channel.transport.stateful, (link) =>
      method === 'resources/subscribe' ? link.subscribe(uri, exchange) : link.unsubscribe(uri, exchange),
    )
    return {}
  }

  wake(): void {
    this.#supervisor.wake()
  }

  async close(): Promise<void> {
    this.#supervisor.stop()
    this.#idle?.stop()
    const closing = this.#connector.close()
    this.#parked.clear()
    this.#callerLinks.clear()
    await closing
  }

  async #connectWithin(limitMs: number): Promise<Session> {
    this.#firstListing = !this.#supervisor.greeting
    try {
      return await withDeadline(limitMs, undefined, () => this.#supervisor.connect())
    } catch (error) {
      if (!isTimeout(error)) throw error
      // The attempt goes on, and announces the tools if it ends well.
      this.#outlasted = true
      const message = `The server has not answered within ${limitMs / 1000} s of being asked to start (timeout).`
      throw new Error(message, { cause: error })
    } finally {
      this.#firstListing = false
    }
  }

  #readTools({ greeting }: Session, limitMs: number): Promise<Unparsed[]> {
    const { link } = this.#supervisor
    return withDeadline(limitMs, undefined, (cancellation) => {
      cancellation.onCancel(() => link.session?.channel.cancellerOf('tools/list')())
      return this.#pages.read(async (params) => {
        if (cancellation.reason) throw cancellation.reason
        return link.request('tools/list', params)
      })
    }).catch((error: unknown) => {
      if (isTimeout(error)) throw new Error(`The tool list was not complete after ${limitMs / 1000} s (timeout).`)
      // A server with only prompts or resources need not know the method.
      if (!greeting.capabilities.tools && rpcCodeOf(error) === RPC.methodNotFound) return []
      throw error
    })
  }

  #callAs(call: SourceCall, definition: ToolDefinition): Promise<JsonObject> {
    const resumed = UpstreamTask.resume(this.#sendAboutTask, call)
    return resumed ?? this.#send('tools/call', { name: definition.name, arguments: call.arguments }, call, definition)
  }

  readonly #sendAboutTask = (method: string, params: JsonObject, exchange: Exchange) =>
    this.#send(method, params, exchange)

  /** The upstream refused the call's headers, so its schema marks other arguments than the one that was last read. */
  async #callAfresh(call: SourceCall, refusal: unknown): Promise<ToolResult | Suspension> {
    this.#context.onToolsChanged()
    const { tools } = await this.list().catch(() => ({ tools: [] }))
    const tool = findTool(tools, call.definition.name)
    if (!isJsonObject(tool?.inputSchema)) throw refusal
    const definition = { name: call.definition.name, inputSchema: tool.inputSchema }
    return this.#conclude({ ...call, definition }, await this.#callAs(call, definition))
  }

  /** A caller without a relay cannot repeat a call, so one that asks for nothing but that is repeated here. */
  #conclude(
    call: SourceCall,
    result: JsonObject,
    round = 0,
  ): ToolResult | Suspension | Promise<ToolResult | Suspension> {
    this.#noteVersion(serverVersionIn(result))
    const created = taskIn(result)
    if (created) {
      const task = new UpstreamTask(String(created.taskId), this.#sendAboutTask, call)
      return (created === result ? task.follow() : task.followOlder()).then((next) => this.#conclude(call, next, round))
    }
    if (result.resultType !== 'input_required') return toToolResult(result)
    const { inputRequests, requestState } = result
    const isRepeat = typeof requestState === 'string' && Object.keys(inputRequests ?? {}).length === 0
    if (!call.relay && isRepeat && round < MAX_ROUNDS) {
      const again = this.#callAs({ ...call, relay: { requestState } }, call.definition)
      return again.then((next) => this.#conclude(call, next, round + 1))
    }
    if (call.relay) requireAnswerable(result, call.relay.clientCapabilities)
    return new Suspension(
      'tool_error',
      'The tool asks for input that this client cannot give.',
      withoutEnvelope(result),
    )
  }

  #send(method: string, params: JsonObject, exchange: Exchange, definition?: ToolDefinition): Promise<JsonObject> {
    const sending =
      this.#parked.resume(method, params, exchange) ?? this.#sendAnew(method, params, exchange, definition)
    return this.#idle?.during(sending) ?? sending
  }

  #sendAnew(method: string, params: JsonObject, exchange: Exchange, definition?: ToolDefinition): Promise<JsonObject> {
    const { session } = this.#supervisor.link
    if (!session) return this.#sendWhenConnected(method, params, exchange, definition)
    const roots = definition && !session.modern && this.#takesRoots ? this.#roots : undefined
    const question = roots?.questionFor(exchange)
    if (question) return Promise.resolve(question)
    return this.#callerLinks.use(exchange, session.channel.transport.stateful, (link) => {
      const request = (): Promise<JsonObject> =>
        link.request(method, params, this.#roots?.screened(exchange) ?? exchange, definition)
      if (!roots?.isAnswered(exchange)) return request()
      return link
        .connect()
        .then((own) => roots.give(own, exchange))
        .then(request)
    })
  }

  #ask(channel: Channel, asked: Question, asker: OpenRequest | undefined): void {
    const roots = asked.method === 'roots/list' && this.#takesRoots ? this.#roots : undefined
    const question = roots ? roots.answer(channel, asked, asker) : asked
    if (question) this.#parked.ask(channel, question, asker)
  }

  /** Callers' own processes end by themselves, each when its caller has been idle for as long. */
  #rest(): void {
    if (this.#kept && this.#supervisor.link.subscribers.size === 0) this.#supervisor.rest()
  }

  async #sendWhenConnected(
    method: string,
    params: JsonObject,
    exchange: Exchange,
    definition?: ToolDefinition,
  ): Promise<JsonObject> {
    const restarting = this.#supervisor.greeting !== undefined
    const session = await this.#supervisor.connect()
    if ((restarting || this.#outlasted) && definition) await this.#confirmRenewed(session, definition)
    if (this.#takesRoots) await this.#roots?.awaitQuestion(session, exchange)
    return this.#sendAnew(method, params, exchange, definition)
  }

  /** The older revisions name the server only in the handshake, which one without sessions never asks for again. */
  async #versionOf(session: Session): Promise<string | undefined> {
    const now = Date.now()
    const last = this.#greeted?.session === session ? this.#greeted : undefined
    if (last && !this.#pages.hasChanged && now - last.at < GREET_EVERY_MS) return last.version
    const greeted = (this.#greeted = { session, at: now, version: last?.version ?? session.greeting.serverVersion })
    if (last && !session.modern && session.outlivesDeployment) {
      const asking = askToInitialize(session.channel).then((result) => (greeted.version = serverVersionIn(result)))
      await waitAtMost(GREET_TIMEOUT_MS, asking)
    }
    return greeted.version
  }

  #noteVersion(version: string | undefined): void {
    if (version === undefined || version === this.#answeringVersion) return
    this.#answeringVersion = version
    if (this.#listed && version !== this.#listed.version) this.#context.onToolsChanged()
  }

  /** A call that waited for the source's new session was checked against the old one, and a release may have come since. */
  async #confirmRenewed(session: Session, { name, description, inputSchema }: ToolDefinition): Promise<void> {
    const before = this.#listed?.digest
    const listing = await listingOf(session)
    if (listing.digest === before) return
    const tool = findTool(listing.tools, name)
    if (!sameJson(tool?.inputSchema, inputSchema) || (tool?.description ?? undefined) !== description)
      throw new OutdatedCall()
  }

  /** A caller's own session or process may run a later release than the source's, from which the list was read. */
  #confirmCallers(session: Session, definition: ToolDefinition, isRenewed: boolean): Promise<void> | undefined {
    const before = this.#listed
    const confirmed = this.#confirmed.get(session) ?? new Set<string>()
    if (confirmed === 'all' || confirmed.has(definition.name) || !(before || isRenewed)) return undefined
    this.#confirmed.set(session, confirmed)
    return listingOf(session).then(async (listing) => {
      if (listing.digest === before?.digest) return void this.#confirmed.set(session, 'all')
      const isSame = sameJson(findTool(listing.tools, definition.name)?.inputSchema, definition.inputSchema)
      const isUpgraded = !isSame || (before && listing.version !== before.version)
      if (isUpgraded) await this.#supervisor.renew()
      // If the tool differs only for this caller, the list stays as it is, and the call is sent at its next attempt.
      confirmed.add(definition.name)
      if (isUpgraded) throw new OutdatedCall()
    })
  }

  #openLink({ owner, headers, caller }: Exchange): Link {
    const check = (): void => void this.#supervisor.check()
    return new Link(
      this.#connector,
      {
        onNotification: (notification) => this.#notice({ ...notification, owner }),
        onQuestion: (...question) => this.#ask(...question),
        screensRoots: this.#takesRoots,
        onInterrupted: () => {},
        onDoubt: check,
        onLost: check,
        confirm: (session, definition, isRenewed) => this.#confirmCallers(session, definition, isRenewed),
      },
      { headers, caller },
    )
  }

  #notice(notification: Notification): void {
    const { method, params } = notification
    if (method === TOOLS_CHANGED) this.#context.onToolsChanged()
    if (!PASSED_ON.has(method)) return
    const _meta = isJsonObject(params?._meta) ? withoutKey(params._meta, META.subscriptionId) : undefined
    this.#context.onNotification({ ...notification, params: params && { ...params, _meta } })
  }

  /** After a new connection or a gap in the notifications, any list may have changed. */
  #announceChanges(): void {
    if (!this.#firstListing) this.#context.onToolsChanged()
    for (const [kind, method] of Object.entries(LIST_CHANGES)) {
      if (this.features?.capabilities[kind]) this.#context.onNotification({ method })
    }
  }
}

function isTimeout(error: unknown): boolean {
  return error instanceof SourceError && error.code === 'timeout'
}
