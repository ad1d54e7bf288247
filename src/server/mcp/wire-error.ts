import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import { ToolcribError } from '../../base/errors.ts'
import type { Logger } from '../../base/logger.ts'
import { type RpcError, SourceError } from '../../sources/source.ts'
import type { Era } from './protocol.ts'

/** JSON-RPC reserves -32768 to -32000 for itself and MCP. */
export const FORBIDDEN = -31_403
export const RATE_LIMITED = -31_429

/** The one error of each revision that a client can do something about. */
export const ASKS_THE_CLIENT: Record<Era, number> = {
  modern: ProtocolErrorCode.MissingRequiredClientCapability,
  legacy: ProtocolErrorCode.UrlElicitationRequired,
}

/** What a client may be told of an exception. A bug of ours goes to the log, and says nothing to the client. */
export function toWireError(error: unknown, logger: Logger, era?: Era): ProtocolError {
  if (error instanceof ProtocolError) return error
  if (error instanceof SourceError) {
    if (error.rpc) return new ProtocolError(relayedCode(error.rpc, era), error.rpc.message, error.rpc.data)
    return new ProtocolError(ProtocolErrorCode.InternalError, `${error.code}: ${error.message}`)
  }
  if (error instanceof ToolcribError) {
    const code = error.kind === 'forbidden' ? FORBIDDEN : ProtocolErrorCode.InternalError
    return new ProtocolError(code, `${error.kind}: ${error.message}`)
  }
  logger.error({ err: error }, 'An MCP request failed')
  return new ProtocolError(ProtocolErrorCode.InternalError, 'Internal error')
}

/** MCP's own codes are about one connection and one revision: from an upstream, they would mislead the client. */
function relayedCode({ code }: RpcError, era: Era | undefined): number {
  const notFound: number = ProtocolErrorCode.ResourceNotFound
  if (code > -32_000 || code < -32_099 || code === notFound || (era && code === ASKS_THE_CLIENT[era])) return code
  return ProtocolErrorCode.InternalError
}
