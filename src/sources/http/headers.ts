import { unescape } from 'node:querystring'
import { HOUR_MS } from '../../base/duration.ts'
import { TOOLCRIB_VERSION } from '../../base/version.ts'
import type { Exchange } from '../source.ts'

/** By lower-case name. */
export type Headers = Record<string, string>

export type ResponseHeaders = Readonly<Record<string, string | string[] | undefined>>

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/
export const USER_AGENT = `toolcrib/${TOOLCRIB_VERSION}`

const PLAIN_VALUE = /^(?!=\?base64\?.*\?=$)[!-~](?:[ -~]*[!-~])?$/
const MAX_RETRY_AFTER_MS = HOUR_MS

/** Text that a header cannot carry as it is travels in MCP's base64 form. */
export function headerValue(text: string): string {
  return PLAIN_VALUE.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`
}

/** Names in lower case, so that one header replaces another, and values as their UTF-8 bytes. */
export function normalized(headers: Readonly<Headers> = {}): Headers {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), Buffer.from(value.trim()).toString('latin1')]),
  )
}

export function basicAuthOf({ username, password }: URL): Headers {
  if (!username && !password) return {}
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` }
}

/** Adds who the user is, and the trace context for upstreams that read it from HTTP. */
export function addCallerHeaders(
  headers: Headers,
  { headers: forward, meta }: Pick<Exchange, 'headers' | 'meta'>,
): Headers {
  if (forward) for (const [name, value] of Object.entries(forward)) headers[name.toLowerCase()] = headerValue(value)
  for (const name of meta ? ['traceparent', 'tracestate', 'baggage'] : []) {
    const value = meta?.[name]
    if (typeof value === 'string' && value.length <= 4096 && PLAIN_VALUE.test(value)) headers[name] ??= value
  }
  return headers
}

/** The first value of a header that a server may have repeated. */
export function firstValueOf(headers: ResponseHeaders, name: string): string | undefined {
  const value = headers[name]
  return Array.isArray(value) ? value[0] : value
}

/** How long `Retry-After` asks to wait, in seconds or until a date. A wrong clock cannot make it more than an hour. */
export function retryAfterMs(headers: ResponseHeaders): number | undefined {
  const value = firstValueOf(headers, 'retry-after') ?? ''
  const waitMs = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : undefined
}
