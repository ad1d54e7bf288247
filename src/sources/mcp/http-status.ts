import { isJsonObject, tryParseJson } from '../../base/json.ts'
import { firstValueOf, type ResponseHeaders, retryAfterMs } from '../http/headers.ts'
import type { HttpResponse } from '../http/transfer.ts'
import { headOf } from '../redaction.ts'
import { SourceError } from '../source.ts'
import { isRpcError, RPC, rpcFailure } from './protocol.ts'
import { ConnectionFault } from './transport.ts'

/** What an HTTP error means for the request with this id. */
export function refusalOf(response: HttpResponse, id: number, hasSession: boolean): SourceError {
  return Object.assign(errorFor(response, id, hasSession), { status: response.status })
}

function errorFor(response: HttpResponse, id: number, hasSession: boolean): SourceError {
  const { status, headers } = response
  const body = response.body.toString()
  const message = tryParseJson(body)
  const rpc = isJsonObject(message) && isRpcError(message.error) ? message.error : undefined
  const answered = isJsonObject(message) && message.id === id
  const said = headOf(rpc?.message ?? body, 200).replace(/[\s\p{Cc}]+/gu, ' ')
  const detail = `The server answered HTTP ${status}${said.trim() && !said.startsWith('<') ? `: ${said}` : '.'}`
  if (status === 401) return new ConnectionFault('unauthorized', detail)
  // The protocol says 404 for a session that is gone. Servers built on the SDK's examples say 400, and others name it.
  const namesSession = !answered && status >= 400 && status < 429 && /session/i.test(said)
  if (hasSession && (status === 404 || status === 410 || (status === 400 && !answered) || namesSession))
    return new ConnectionFault('expired', detail, { rpc })
  const scope = status === 403 ? missingScope(headers) : undefined
  if (scope !== undefined) {
    const text = `The gateway's credentials for the tool's source lack a scope${scope && ` (${scope})`}. An operator must add it to auth.`
    return new SourceError('tool_error', text)
  }
  if (status === 403 && !(rpc && answered)) {
    return new SourceError('tool_error', "The tool's source forbids this request.", { cause: new Error(detail) })
  }
  if (status === 413) return new SourceError('invalid_arguments', "The request is too large for the tool's source.")
  const waitMs = retryAfterMs(headers)
  if (status === 429) {
    const when = waitMs ? `in ${Math.ceil(waitMs / 1000)} s` : 'later'
    return new SourceError('rate_limited', `The tool's source limits requests. Try again ${when}.`, {
      retryAfterMs: waitMs,
    })
  }
  const revisionChanged =
    status === 400 && (rpc?.code === RPC.unsupportedVersion || (rpc?.code === RPC.serverError && !answered))
  if (revisionChanged) return new ConnectionFault('expired', detail, { rpc })
  if (rpc && answered) return rpcFailure(rpc)
  return new ConnectionFault('refused', detail + adviceOnRedirect(headers), {
    sent: status >= 500,
    retryAfterMs: waitMs,
  })
}

/** Undefined unless the token lacks a scope, and empty if the server does not say which. */
function missingScope(headers: ResponseHeaders): string | undefined {
  const challenge = String(headers['www-authenticate'])
  if (!/\berror="?insufficient_scope/.test(challenge)) return undefined
  return /[\s,]scope="([ !#-~]{1,200})"/.exec(challenge)?.[1] ?? ''
}

function adviceOnRedirect(headers: ResponseHeaders): string {
  const [target] = firstValueOf(headers, 'location')?.split('?') ?? []
  return target ? ` It points to ${target.slice(0, 200)}; if that is right, set it as the url.` : ''
}
