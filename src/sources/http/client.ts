import { unescape } from 'node:querystring'
import { Agent } from 'undici'
import { messageOf } from '../../base/errors.ts'
import type { ToolResult } from '../../base/tool.ts'
import { TOOLCRIB_VERSION } from '../../base/version.ts'
import { addCallerHeaders } from '../mcp/headers.ts'
import { type SourceCall, type SourceContext, SourceError } from '../source.ts'
import { LoginWatch } from './login-watch.ts'
import { proxyAgent } from './proxy.ts'
import { buildRequest, type HttpRequest } from './request.ts'
import { resultOf } from './result.ts'
import type { Route } from './route.ts'
import { type Bounds, headerOf, type HttpResponse, redirectOf, transfer } from './transport.ts'

type Headers = Readonly<Record<string, string>>

export const MAX_REDIRECTS = 5

/** Calls have deadlines of their own, and a stream of notifications may be silent for days. */
export const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 }

/** The connections and credentials of one source. */
export class HttpClient {
  readonly login: LoginWatch
  readonly #context: SourceContext
  readonly #headers: Headers
  readonly #agent = proxyAgent(NO_TIMEOUTS) ?? new Agent(NO_TIMEOUTS)

  constructor(headers: Headers | undefined, context: SourceContext) {
    this.login = new LoginWatch(context)
    this.#context = context
    this.#headers = normalized(headers)
  }

  /** Runs a tool. Redirects are followed only within the origin, so credentials and arguments never leave it. */
  async call(base: URL, route: Route, call: SourceCall): Promise<ToolResult> {
    const bounds = { cancellation: call.cancellation, maxBytes: this.#context.limits.resultBytes }
    const built = buildRequest(base, route, call.arguments)
    let request: HttpRequest = { ...built, headers: { ...normalized(built.headers), ...basicAuthOf(base) } }
    const ofCaller = {}
    addCallerHeaders(ofCaller, call)
    for (let redirects = 0; ; redirects++) {
      const response = await this.sendAuthorized(request, bounds, ofCaller).catch((error: unknown) => {
        throw this.#failure(error, redirects > 0)
      })
      const next = redirectOf(request, response)
      if (next?.origin !== base.origin || redirects === MAX_REDIRECTS)
        return resultOf(response, call.definition.outputSchema !== undefined)
      request = next
    }
  }

  /** Adds the source's headers and credentials, over the request's own. A 401 is tried again with renewed ones. */
  async sendAuthorized(request: HttpRequest, bounds: Bounds, ofCaller: Headers = {}): Promise<HttpResponse> {
    const { credentials } = this.#context
    const headers = { ...request.headers, ...this.#headers, ...ofCaller }
    // Of two cookies with one name, servers take the first.
    if (request.headers.cookie && this.#headers.cookie)
      headers.cookie = `${this.#headers.cookie}; ${request.headers.cookie}`
    const sendWith = (authorization: string | undefined): Promise<HttpResponse> =>
      this.send({ ...request, headers: authorization ? { ...headers, authorization } : headers }, bounds)
    const authorization = await credentials?.authorization()
    const response = await sendWith(authorization)
    if (response.status !== 401 || !credentials) return response
    const renewed = await credentials.renew(authorization, headerOf(response, 'www-authenticate'))
    if (renewed) return sendWith(await credentials.authorization())
    if (!credentials.needsLogin) return response
    this.login.start(authorization)
    throw new SourceError('unavailable', "The tool's source needs its operator to log in.")
  }

  send(request: HttpRequest, bounds: Bounds): Promise<HttpResponse> {
    const headers = { 'user-agent': `toolcrib/${TOOLCRIB_VERSION}`, ...request.headers }
    return transfer(this.#agent, { ...request, headers }, bounds)
  }

  close(): Promise<void> {
    this.login.stop()
    return this.#agent.destroy()
  }

  #failure(error: unknown, redirected: boolean): SourceError {
    const { code, message, sent, cause } =
      error instanceof SourceError
        ? error
        : new SourceError('unavailable', 'The credentials for the service could not be had.', { cause: error })
    const { name, logger } = this.#context
    if (code === 'unavailable' && cause) logger.warn({ source: name, cause: messageOf(cause) }, message)
    return new SourceError(code, message, { sent: sent || redirected, cause })
  }
}

/** Names in lower case, so that one header replaces another, and values as their UTF-8 bytes. */
function normalized(headers: Headers = {}): Headers {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), Buffer.from(value.trim()).toString('latin1')]),
  )
}

export function basicAuthOf({ username, password }: URL): Headers {
  if (!username && !password) return {}
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` }
}
