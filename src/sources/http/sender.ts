import { type Exchange, type SourceContext, SourceError } from '../source.ts'
import { newAgent } from './agent.ts'
import { firstValueOf, type Headers, normalized, USER_AGENT } from './headers.ts'
import { type HttpRequest, type HttpResponse, type Reading, transfer } from './transfer.ts'

const MAX_REDIRECTS = 5

export interface SendOptions extends Reading, Pick<Exchange, 'caller'> {
  /** The only origin that gets the source's headers and credentials. By default, that of the request. */
  readonly trustedOrigin?: string
  /** These replace the source's headers of the same name, where the request's own do not. */
  readonly headers?: Headers
  /** The request to send in answer to a redirect. Without one, the redirect itself is the response. */
  readonly follow: (next: HttpRequest, status: number) => HttpRequest | undefined
}

/**
 * Sends the HTTP requests of one source, of any kind. It adds the source's headers and credentials, tries a 401 again
 * with renewed credentials, follows redirects and bounds the size of the answer.
 */
export class HttpSender {
  protected readonly context: SourceContext
  readonly #headers: Headers
  // Calls have deadlines of their own, and a stream of notifications may be silent for days.
  readonly #agent = newAgent({ headersTimeout: 0, bodyTimeout: 0 })

  constructor(headers: Headers | undefined, context: SourceContext) {
    this.context = context
    this.#headers = normalized(headers)
  }

  /** Rejects only with a SourceError. */
  async send(first: HttpRequest, options: SendOptions): Promise<HttpResponse> {
    const { trustedOrigin = first.origin } = options
    for (let request = first, redirects = 0; ; redirects++) {
      let response: HttpResponse
      try {
        response = await (request.origin === trustedOrigin
          ? this.#sendAuthorized(request, options)
          : transfer(this.#agent, request, { 'user-agent': USER_AGENT, ...request.headers }, options))
      } catch (cause) {
        throw failureOf(cause, redirects > 0)
      }
      const asked = redirects < MAX_REDIRECTS ? redirectOf(request, response) : undefined
      const next = asked && options.follow(asked, response.status)
      if (!next) return response
      request = next
    }
  }

  close(): Promise<void> {
    return this.#agent.destroy()
  }

  async #sendAuthorized(request: HttpRequest, options: SendOptions): Promise<HttpResponse> {
    const { credentials } = this.context
    const headers: Headers = Object.assign(
      { 'user-agent': USER_AGENT },
      request.headers,
      this.#headers,
      options.headers,
    )
    // Of two cookies with one name, servers take the first.
    if (request.headers.cookie && this.#headers.cookie) {
      headers.cookie = `${this.#headers.cookie}; ${request.headers.cookie}`
    }
    if (!credentials) return await transfer(this.#agent, request, headers, options)
    const used = await credentials.headers(options.caller)
    const response = await transfer(this.#agent, request, { ...headers, ...used }, options)
    if (response.status !== 401 || !(await credentials.renew(used, options.caller))) return response
    return transfer(this.#agent, request, { ...headers, ...(await credentials.headers(options.caller)) }, options)
  }
}

/** After a redirect, an earlier request has arrived, whatever became of the last one. */
function failureOf(cause: unknown, wasRedirected: boolean): SourceError {
  const error =
    cause instanceof SourceError
      ? cause
      : new SourceError('unavailable', 'The credentials for the service could not be had.', { cause })
  return wasRedirected ? new SourceError(error.code, error.message, { sent: true, cause: error.cause }) : error
}

/** The request that a redirect asks for, whatever its origin; undefined if the answer is no redirect. */
function redirectOf(request: HttpRequest, { status, headers }: HttpResponse): HttpRequest | undefined {
  if (![301, 302, 303, 307, 308].includes(status)) return undefined
  const location = firstValueOf(headers, 'location')
  const url = location === undefined ? null : URL.parse(location, request.origin + request.path)
  if (!url) return undefined
  const moved = { ...request, origin: url.origin, path: url.pathname + url.search }
  // A 301 means that nothing was done yet: a GET in its place would look like a write that succeeded.
  const isDone = status === 303 || (status === 302 && request.method === 'POST')
  return isDone && request.method !== 'HEAD' ? { ...moved, method: 'GET', content: undefined } : moved
}
