import { type JsonObject, objectOf, stringifyJson } from '../../base/json.ts'
import type { Exchange } from '../source.ts'
import { APPS_EXTENSION, CLIENT_INFO, META, MODERN_VERSION, TASKS } from './protocol.ts'
import { withoutKey } from './results.ts'

/** One list of tools serves all clients, and some of them show apps. */
const OWN_CAPABILITIES = { extensions: APPS_EXTENSION }

/** Keys that only the gateway sets: a caller must not name a user, or another call's progress, through its `_meta`. */
const RESERVED = new Set<string>([...Object.values(META), 'progressToken'])

/** A request's `_meta`. `withUser` puts the forwarded identity there, for a transport without headers. */
export function requestMeta(modern: boolean, exchange?: Exchange, withUser = false, withTasks = false): JsonObject {
  const meta = Object.fromEntries(Object.entries(exchange?.meta ?? {}).filter(([key]) => !RESERVED.has(key)))
  if (modern) {
    const { clientCapabilities = exchange ? {} : OWN_CAPABILITIES, logLevel } = exchange?.relay ?? {}
    meta[META.protocolVersion] = MODERN_VERSION
    meta[META.clientInfo] = CLIENT_INFO
    meta[META.clientCapabilities] = declared(clientCapabilities, withTasks)
    if (logLevel) meta[META.logLevel] = logLevel
  }
  if (withUser && exchange?.headers) meta[META.forward] = exchange.headers
  return meta
}

/** It is the gateway that follows an upstream's task, so what the client says of tasks does not count. */
function declared(capabilities: JsonObject, withTasks: boolean): JsonObject {
  const extensions = objectOf(capabilities.extensions)
  if (withTasks) return { ...capabilities, extensions: { ...extensions, [TASKS]: {} } }
  return TASKS in extensions ? { ...capabilities, extensions: withoutKey(extensions, TASKS) } : capabilities
}

/** `meta` takes the place of any `_meta` in `params`. */
export function requestText(id: number, method: string, params: JsonObject, meta: JsonObject): string {
  const _meta = Object.keys(meta).length > 0 ? meta : undefined
  return stringifyJson({ jsonrpc: '2.0', id, method, params: { ...params, _meta } })
}
