import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import type { Caller } from '../../access/caller.ts'
import type { Holding } from '../../base/byte-budget.ts'
import type { View } from '../../call/view/view.ts'
import type { RequestBody } from '../request-body.ts'

export interface Authenticated {
  readonly caller: Caller
  /** False once the token has expired or been revoked. */
  stillValid(): boolean
}

/** A POST whose body has been parsed. */
export interface Post {
  readonly message: unknown
  readonly headers: IncomingHttpHeaders
  readonly response: ServerResponse
  readonly auth: Authenticated
  readonly view: View
  /** For a long answer, which counts against the caller's bytes in flight. */
  readonly hold: () => Holding
  readonly loadArguments: RequestBody['loadArguments']
}

export function headerOf(headers: IncomingHttpHeaders, name: string): string | undefined {
  const value = headers[name]
  return typeof value === 'string' ? value : undefined
}

/** The request as the SDK wants it. The body travels beside it, already parsed. */
export function toSdkRequest({ headers, response }: Pick<Post, 'headers' | 'response'>): Request {
  const gone = new AbortController()
  if (response.destroyed) gone.abort()
  else response.on('close', () => gone.abort())
  const sent = Object.entries(headers).filter(([name]) => /^(?:mcp-|accept$|content-type$)/.test(name))
  return new Request('http://localhost/mcp', {
    method: 'POST',
    headers: sent.map(([name, value]) => [name, String(value)]),
    signal: gone.signal,
  })
}
