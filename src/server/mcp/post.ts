import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http'
import type { Caller } from '../../access/caller.ts'
import type { Cancellation } from '../../base/cancellation.ts'
import type { CallOutcome } from '../../call/request.ts'
import type { View } from '../../call/view.ts'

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
  /** Set by the thin path when it has run the call, and leaves the answering to the SDK. */
  readonly ran?: FirstRound
}

export interface FirstRound {
  readonly outcome: CallOutcome
  /** The `ended` of its relay. */
  readonly ended: Cancellation
}

/** Gives `undefined` as soon as the body is known to be too large, and nothing at all if the client goes. */
export function readBody(request: IncomingMessage, maxBytes: number, done: (text: string | undefined) => void): void {
  if (Number(request.headers['content-length']) > maxBytes) return done(undefined)
  let chunks: Buffer[] | undefined = []
  let bytes = 0
  request.on('data', (chunk: Buffer) => {
    if (!chunks) return
    chunks.push(chunk)
    if ((bytes += chunk.length) <= maxBytes) return
    chunks = undefined
    done(undefined)
  })
  request.on('end', () => {
    if (chunks) done((chunks.length > 1 ? Buffer.concat(chunks) : (chunks[0] ?? '')).toString())
  })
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
