import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import { ToolcribError } from '../../base/errors.ts'
import type { Logger } from '../../base/logger.ts'
import { SourceError } from '../../sources/source.ts'

/** JSON-RPC reserves -32768 to -32000 for itself and MCP. */
export const FORBIDDEN = -31_403

/** What a client may be told of an exception. A bug of ours goes to the log, and says nothing to the client. */
export function toWireError(error: unknown, logger: Logger): ProtocolError {
  if (error instanceof ProtocolError) return error
  if (error instanceof SourceError) {
    if (error.rpc) return new ProtocolError(error.rpc.code, error.rpc.message, error.rpc.data)
    return new ProtocolError(ProtocolErrorCode.InternalError, `${error.code}: ${error.message}`)
  }
  if (error instanceof ToolcribError) {
    const code = error.kind === 'forbidden' ? FORBIDDEN : ProtocolErrorCode.InternalError
    return new ProtocolError(code, `${error.kind}: ${error.message}`)
  }
  logger.error({ err: error }, 'An MCP request failed')
  return new ProtocolError(ProtocolErrorCode.InternalError, 'Internal error')
}
