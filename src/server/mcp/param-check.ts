import { isJsonObject } from '../../base/json.ts'
import { addParamHeaders } from '../../sources/mcp/headers.ts'
import { RPC } from '../../sources/mcp/protocol.ts'
import type { RpcError } from '../../sources/source.ts'
import { headerOf, type Post } from './post.ts'

/** Intermediaries may route by `Mcp-Param-*`, so each that the tool declares must equal its argument. */
export function paramHeaderMismatch({ message, headers, view }: Post): RpcError | undefined {
  const params = isJsonObject(message) && message.method === 'tools/call' ? message.params : undefined
  if (!isJsonObject(params) || typeof params.name !== 'string') return undefined
  const offer = view.find({ name: params.name })
  if (!offer) return undefined
  const expected: Record<string, string> = {}
  addParamHeaders(expected, offer.definition, params.arguments)
  for (const name in expected) {
    const sent = headerOf(headers, name)
    if (decoded(sent) === decoded(expected[name])) continue
    // A client learns of these headers from `tools/list`, so it cannot send them for a tool that a search found.
    if (sent === undefined && view.expose === 'search' && !view.preloaded().includes(offer)) continue
    return { code: RPC.headerMismatch, message: `The header ${name} is missing, or differs from its argument.` }
  }
  return undefined
}

function decoded(value: string | undefined): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value ?? '')?.[1]
  if (encoded === undefined) return value
  const bytes = Buffer.from(encoded, 'base64')
  // Node skips what is not base64, and an intermediary may read that otherwise.
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined
}
