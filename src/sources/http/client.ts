import { messageOf } from '../../base/errors.ts'
import type { ToolResult } from '../../base/tool.ts'
import { withDeadline } from '../deadline.ts'
import { PROXY_FAILURES, type SourceCall, SourceError } from '../source.ts'
import { addCallerHeaders, basicAuthOf, normalized } from './headers.ts'
import { buildRequest } from './request.ts'
import { resultOf } from './result.ts'
import type { ToolRoute } from './route.ts'
import { HttpSender } from './sender.ts'
import { ACCEPT_COMPRESSED, type HttpRequest } from './transfer.ts'

/** What a proxy answers when the service behind it is gone. */
const NO_SERVICE = new Set([502, 503, 504])
const PROBE_TIMEOUT_MS = 5000

/** Runs tools as HTTP requests. */
export class HttpClient extends HttpSender {
  #lastBase: URL | undefined

  /** Redirects are followed only within the origin, so credentials and arguments never leave it. */
  async call(base: URL, route: ToolRoute, call: SourceCall): Promise<ToolResult> {
    const { name, logger, limits, credentials, redact } = this.context
    this.#lastBase = base
    const built = buildRequest(base, route, call.arguments)
    const request = { ...built, headers: { ...ACCEPT_COMPRESSED, ...normalized(built.headers), ...basicAuthOf(base) } }
    let mayBeDone = false
    const follow = (next: HttpRequest): HttpRequest | undefined => {
      mayBeDone = next.method !== route.method
      return next.origin === base.origin ? next : undefined
    }
    const { cancellation, caller, holding } = call
    const options = {
      cancellation,
      caller,
      holding,
      headers: addCallerHeaders({}, call),
      maxBytes: limits.resultBytes,
      follow,
    }
    const response = await this.send(request, options).catch((error: SourceError) => {
      const { code, message, cause } = error
      if (code === 'unavailable' && cause) logger.warn({ source: name, cause: messageOf(cause) }, message)
      throw error
    })
    if (response.status === 401 && credentials?.needsLogin) {
      throw new SourceError('unavailable', "The tool's source needs its operator to log in.", { status: 401 })
    }
    const result = resultOf(response, { expectsJson: call.definition.outputSchema !== undefined, mayBeDone, redact })
    if (NO_SERVICE.has(response.status)) PROXY_FAILURES.add(result)
    return result
  }

  /** Any answer of the service's own to a HEAD request is a sign of life, even a 404. */
  async probe(): Promise<boolean> {
    const base = this.#lastBase
    if (!base) return true
    const request = { origin: base.origin, method: 'HEAD', path: base.pathname, headers: {} }
    const maxBytes = this.context.limits.resultBytes
    const response = await withDeadline(PROBE_TIMEOUT_MS, undefined, (cancellation) =>
      this.send(request, { cancellation, maxBytes, trustedOrigin: '', follow: () => undefined }),
    ).catch(() => undefined)
    return response !== undefined && !NO_SERVICE.has(response.status)
  }
}
