import { type JsonObject, objectOf, stringifyJson } from '../../base/json.ts'
import type { Exchange } from '../source.ts'
import { APPS_EXTENSION, CLIENT_INFO, META, MODERN_VERSION, TASKS } from './protocol.ts'
import { withoutKey } from './results.ts'

// Most of a request is the same every time, and is written as text once.
const IDENTITY = membersOf({ [META.protocolVersion]: MODERN_VERSION, [META.clientInfo]: CLIENT_INFO })
const NO_CAPABILITIES = membersOf({ [META.clientCapabilities]: {} })
/** One list of tools serves all clients, and some of them show apps. */
const OWN_CAPABILITIES = membersOf({ [META.clientCapabilities]: { extensions: APPS_EXTENSION } })

/** Keys that only the gateway sets: a caller must not name a user, or another call's progress, through its `_meta`. */
const RESERVED = new Set<string>([...Object.values(META), 'progressToken'])

/** An object's JSON without its braces, and with a comma in front of each member. */
function membersOf(object: JsonObject): string {
  const text = stringifyJson(object)
  return text === '{}' ? '' : `,${text.slice(1, -1)}`
}

/** The members of a request's `_meta`. `withUser` puts the forwarded identity there, for a transport without headers. */
export function metaMembers(modern: boolean, exchange?: Exchange, withUser = false, withTasks = false): string {
  let members = ''
  if (modern) {
    const { clientCapabilities, logLevel } = exchange?.relay ?? {}
    members = IDENTITY
    members +=
      clientCapabilities || withTasks
        ? `,"${META.clientCapabilities}":${stringifyJson(declared(clientCapabilities ?? {}, withTasks))}`
        : exchange
          ? NO_CAPABILITIES
          : OWN_CAPABILITIES
    if (logLevel) members += membersOf({ [META.logLevel]: logLevel })
  }
  if (withUser && exchange?.headers) members += membersOf({ [META.forward]: exchange.headers })
  if (exchange?.meta) {
    members += membersOf(Object.fromEntries(Object.entries(exchange.meta).filter(([key]) => !RESERVED.has(key))))
  }
  return members
}

/** It is the gateway that follows an upstream's task, so what the client says of tasks does not count. */
function declared(capabilities: JsonObject, withTasks: boolean): JsonObject {
  const extensions = objectOf(capabilities.extensions)
  if (withTasks) return { ...capabilities, extensions: { ...extensions, [TASKS]: {} } }
  return TASKS in extensions ? { ...capabilities, extensions: withoutKey(extensions, TASKS) } : capabilities
}

/** `params` has no `_meta` of its own: `meta` holds its members. */
export function requestText(id: number, method: string, params: JsonObject, meta: string): string {
  const members = membersOf(params)
  const all = meta ? `"_meta":{${meta.slice(1)}}${members}` : members.slice(1)
  return `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":{${all}}}`
}
