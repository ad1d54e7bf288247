import { messageOf } from '../../base/errors.ts'
import type { ToolResult } from '../../base/tool.ts'
import { type SourceCall, SourceError } from '../source.ts'
import { addCallerHeaders, basicAuthOf, normalized } from './headers.ts'
import { buildRequest } from './request.ts'
import { resultOf } from './result.ts'
import type { ToolRoute } from './route.ts'
import { HttpSender } from './sender.ts'
import { ACCEPT_COMPRESSED, type HttpRequest } from './transfer.ts'

/** Runs tools as HTTP requests. */
export class HttpClient extends HttpSender {
  /** Redirects are followed only within the origin, so credentials and arguments never leave it. */
  async call(base: URL, route: ToolRoute, call: SourceCall): Promise<ToolResult> {
    const { name, logger, limits, credentials, redact } = this.context
    const built = buildRequest(base, route, call.arguments)
    const request = { ...built, headers: { ...ACCEPT_COMPRESSED, ...normalized(built.headers), ...basicAuthOf(base) } }
    let mayBeDone = false
    const follow = (next: HttpRequest): HttpRequest | undefined => {
      mayBeDone = next.method !== route.method
      return next.origin === base.origin ? next : undefined
    }
    const { cancellation, caller } = call
    const options = { cancellation, caller, headers: addCallerHeaders({}, call), maxBytes: limits.resultBytes, follow }
    const response = await this.send(request, options).catch((error: SourceError) => {
      const { code, message, cause } = error
      if (code === 'unavailable' && cause) logger.warn({ source: name, cause: messageOf(cause) }, message)
      throw error
    })
    if (response.status === 401 && credentials?.needsLogin) {
      throw new SourceError('unavailable', "The tool's source needs its operator to log in.", { status: 401 })
    }
    return resultOf(response, { expectsJson: call.definition.outputSchema !== undefined, mayBeDone, redact })
  }
}
