import { isJsonObject } from '../../base/json.ts'
import { argumentFor, paramHeadersOf } from '../../sources/mcp/headers.ts'
import { RPC } from '../../sources/mcp/protocol.ts'
import type { RpcError } from '../../sources/source.ts'
import { headerOf, type Post } from './post.ts'

const DECIMAL = /^-?\d+(?:\.\d+)?$/

/** Intermediaries may route by `Mcp-Param-*`, so each that the tool declares must equal its argument. */
export function paramHeaderMismatch({ message, headers, view }: Post): RpcError | undefined {
  const params = isJsonObject(message) && message.method === 'tools/call' ? message.params : undefined
  if (!isJsonObject(params) || typeof params.name !== 'string') return undefined
  const offer = view.find({ name: params.name })
  if (!offer) return undefined
  for (const param of paramHeadersOf(offer.definition)) {
    const sent = headerOf(headers, param.name)
    const value = argumentFor(param, params.arguments)
    if (sent === undefined ? value === undefined : carries(sent, value)) continue
    // A client learns of these headers from `tools/list`, so it cannot send them for a tool that a search found.
    if (sent === undefined && view.expose !== 'all' && !view.preloaded().includes(offer)) continue
    return { code: RPC.headerMismatch, message: `The header ${param.name} is missing, or differs from its argument.` }
  }
  return undefined
}

function carries(header: string, value: ReturnType<typeof argumentFor>): boolean {
  const text = decoded(header)
  if (text === undefined || value === undefined) return false
  return text === String(value) || (typeof value === 'number' && DECIMAL.test(text) && Number(text) === value)
}

/** Undefined for a malformed value. */
function decoded(header: string): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(header)?.[1]
  if (encoded === undefined) return /^[\t -~]*$/.test(header) ? header : undefined
  const bytes = Buffer.from(encoded, 'base64')
  // Node skips what is not base64, and an intermediary may read that otherwise.
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined
}
