import { isJsonObject, parseJson } from '../../base/json.ts'
import { type RpcError, SourceError } from '../source.ts'
import { isRpcError, RPC } from './protocol.ts'
import { Fault } from './transport.ts'

export function parseBody(text: string): unknown {
  try {
    return parseJson(text)
  } catch {
    return undefined
  }
}

/** What an HTTP error means for the request with this id: the upstream's own JSON-RPC error, or a failure. */
export function readRefusal(status: number, body: string, id: number, hasSession: boolean): RpcError | SourceError {
  const message = parseBody(body)
  const rpc = isJsonObject(message) && isRpcError(message.error) ? message.error : undefined
  const answered = isJsonObject(message) && message.id === id
  const said = (rpc?.message ?? body).slice(0, 200).replace(/[\s\p{Cc}]+/gu, ' ')
  const detail = `The server answered HTTP ${status}${said.trim() && !said.startsWith('<') ? `: ${said}` : '.'}`
  if (status === 401) return new Fault('unauthorized', detail, { status })
  if (status === 403 && !(rpc && answered)) {
    return new SourceError('tool_error', "The tool's source forbids this request.", { cause: new Error(detail) })
  }
  if (status === 413) return new SourceError('invalid_arguments', "The request is too large for the tool's source.")
  if (status === 429) return new SourceError('rate_limited', "The tool's source limits requests. Try again later.")
  // The protocol says 404 for a session that is gone, but servers built on the SDK's examples say 400.
  const sessionGone = hasSession && (status === 404 || (status === 400 && !answered))
  const revisionChanged =
    status === 400 && (rpc?.code === RPC.unsupportedVersion || (rpc?.code === RPC.serverError && !answered))
  if (sessionGone || revisionChanged) return new Fault('expired', detail, { status, rpc })
  if (rpc && answered) return rpc
  return new Fault('refused', detail, { status, sent: status >= 500 })
}
