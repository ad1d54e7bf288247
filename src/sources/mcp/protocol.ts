import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { TOOLCRIB_VERSION } from '../../base/version.ts'
import { type RpcError, SourceError } from '../source.ts'

export const MODERN_VERSION = '2026-07-28'
export const LEGACY_VERSIONS: readonly string[] = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05', '2024-10-07']

export const LISTEN = 'subscriptions/listen'

export const CLIENT_INFO = { name: 'toolcrib', version: TOOLCRIB_VERSION }

/** Servers offer the tools and pages of an MCP App only to a client that declares this. */
export const APPS_EXTENSION = { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } }

export const META = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
  forward: 'dev.toolcrib/forward',
} as const

export const RPC = {
  serverError: -32000,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
  urlElicitationRequired: -32042,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
} as const

export const LOG_LEVELS: readonly unknown[] = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
]

export function isRpcError(value: unknown): value is RpcError {
  return isJsonObject(value) && typeof value.code === 'number' && typeof value.message === 'string'
}

export function rpcCodeOf(error: unknown): number | undefined {
  return error instanceof SourceError ? error.rpc?.code : undefined
}

/** The upstream's own JSON-RPC error, as the failure of a request. */
export function rpcFailure(rpc: RpcError): SourceError {
  const code = rpc.code === RPC.invalidParams ? 'invalid_arguments' : 'tool_error'
  return new SourceError(code, rpc.message, { sent: true, rpc })
}

export const TASKS = 'io.modelcontextprotocol/tasks'

/** Whether a client's or a server's capabilities name the tasks extension. */
export function hasTasks(capabilities: JsonObject | undefined): boolean {
  return isJsonObject(capabilities?.extensions) && TASKS in capabilities.extensions
}
