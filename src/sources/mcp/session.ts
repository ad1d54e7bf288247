import { Backoff } from '../../base/backoff.ts'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { waitAtMost } from '../../base/wait.ts'
import { addCallerHeaders, type Headers, headerValue } from '../http/headers.ts'
import type { Exchange } from '../source.ts'
import type { Channel } from './channel.ts'
import type { Greeting } from './handshake.ts'
import { addParamHeaders } from './headers.ts'
import { hasTasks, LISTEN, MODERN_VERSION } from './protocol.ts'
import { requestMeta } from './request-text.ts'

const NO_HEADERS = {}
const BRIEFLY_MS = 1000
const MAX_RELISTEN_MS = 30_000

/** An open connection to an upstream. It puts each request in the terms of the revision that the upstream speaks. */
export class Session {
  readonly channel: Channel
  readonly greeting: Greeting
  readonly modern: boolean
  readonly sendsParamHeaders: boolean
  /** Whether a request has succeeded since the handshake. */
  hasAnswered = false
  #logging: Promise<unknown> | undefined
  #relisten: NodeJS.Timeout | undefined
  #filter: JsonObject | undefined

  constructor(channel: Channel, greeting: Greeting) {
    this.channel = channel
    this.greeting = greeting
    this.modern = greeting.version === MODERN_VERSION
    this.sendsParamHeaders = this.modern && channel.transport.kind === 'http'
    if (!this.modern) return
    channel.transport.headers['mcp-protocol-version'] = MODERN_VERSION
    channel.cancelsByHangingUp = channel.transport.kind === 'http'
  }

  /** A process or a session ends when the upstream is replaced. Without either, nothing shows that. */
  get outlivesDeployment(): boolean {
    const { kind, stateful } = this.channel.transport
    return kind === 'http' && !stateful
  }

  /** `params` becomes the request's own. A tool's `definition` says which arguments go in headers too. */
  request(method: string, params: JsonObject, exchange?: Exchange, definition?: ToolDefinition): Promise<JsonObject> {
    const { channel } = this
    const relay = exchange?.relay
    if (relay?.logLevel && !this.modern && !this.#logging && this.greeting.capabilities.logging) {
      // The level belongs to the session, so everything is asked for, and each caller gets what it wants of that.
      this.#logging = waitAtMost(
        BRIEFLY_MS,
        this.request('logging/setLevel', { level: 'debug' }).catch(() => {}),
      )
      return this.#logging.then(() => this.request(method, params, exchange, definition))
    }
    if (this.modern && relay?.inputResponses) params.inputResponses = relay.inputResponses
    if (this.modern && relay?.requestState !== undefined) params.requestState = relay.requestState
    const stdio = channel.transport.kind === 'stdio'
    const headers = stdio ? NO_HEADERS : this.#headers(method, params, exchange, definition)
    if (!this.modern && objectOf(definition?.execution).taskSupport === 'required') params.task = {}
    const isAboutTasks = method === 'tools/call' || method.startsWith('tasks/')
    const meta = requestMeta(this.modern, exchange, stdio, isAboutTasks && hasTasks(this.greeting.capabilities))
    return channel.request({ method, params, meta, headers }, exchange)
  }

  /** In the newest revision, asks for the changes of lists and of these resources, instead of any asked for before. */
  async listen(resources: readonly string[]): Promise<void> {
    const changes = (kind: string): true | undefined => {
      const capability = this.greeting.capabilities[kind]
      return (isJsonObject(capability) && capability.listChanged === true) || undefined
    }
    const filter = {
      toolsListChanged: changes('tools'),
      promptsListChanged: changes('prompts'),
      resourcesListChanged: changes('resources'),
      resourceSubscriptions: resources.length > 0 ? resources : undefined,
    }
    this.#filter = filter
    clearTimeout(this.#relisten)
    const cancelEarlier = this.channel.cancellerOf(LISTEN)
    if (!Object.values(filter).some(Boolean)) return cancelEarlier()
    // A change made before the upstream has taken the subscription would go unnoticed.
    await new Promise<void>((resolve) => {
      this.channel.onAcknowledged = resolve
      void this.#keepListening(filter, new Backoff(BRIEFLY_MS, MAX_RELISTEN_MS)).then(resolve)
      setTimeout(resolve, BRIEFLY_MS).unref()
    })
    cancelEarlier()
  }

  async #keepListening(filter: JsonObject, backoff: Backoff): Promise<void> {
    const started = Date.now()
    await this.request(LISTEN, { notifications: filter }).catch(() => {})
    if (this.#filter !== filter || this.channel.closed) return
    this.channel.doubt()
    if (Date.now() - started > MAX_RELISTEN_MS) backoff.reset()
    this.#relisten = setTimeout(() => {
      if (this.channel.closed) return
      this.channel.onAcknowledged = () => this.channel.interrupted()
      void this.#keepListening(filter, backoff)
    }, backoff.next()).unref()
  }

  #headers(method: string, params: JsonObject, exchange?: Exchange, definition?: ToolDefinition): Headers {
    // Adding to a copy is quick after `assign`, and slow after a spread.
    const headers = Object.assign({}, this.channel.transport.headers)
    if (exchange) addCallerHeaders(headers, exchange)
    if (!this.modern) return headers
    headers['mcp-method'] = method
    const name = params.name ?? params.uri ?? params.taskId
    if (typeof name === 'string') headers['mcp-name'] = headerValue(name)
    if (definition) addParamHeaders(headers, definition, params.arguments)
    return headers
  }
}
