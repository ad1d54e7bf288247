import { isJsonObject } from '../../base/json.ts'
import { addParamHeaders } from '../../sources/mcp/headers.ts'
import type { RpcError } from '../../sources/source.ts'
import { headerOf, type Post } from './post.ts'

/** Intermediaries may route by `Mcp-Param-*`, so each that the tool declares must equal its argument. */
export function paramHeaderMismatch({ message, headers, view }: Post): RpcError | undefined {
  const params = isJsonObject(message) && message.method === 'tools/call' ? message.params : undefined
  if (!isJsonObject(params) || typeof params.name !== 'string') return undefined
  const offer = view.find({ name: params.name })
  const expected: Record<string, string> = {}
  if (offer) addParamHeaders(expected, offer.definition, params.arguments)
  const [name] =
    Object.entries(expected).find(([header, value]) => decoded(headerOf(headers, header)) !== decoded(value)) ?? []
  return name === undefined
    ? undefined
    : { code: -32_020, message: `The header ${name} is missing, or differs from its argument.` }
}

function decoded(value: string | undefined): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value ?? '')?.[1]
  return encoded === undefined ? value : Buffer.from(encoded, 'base64').toString()
}
