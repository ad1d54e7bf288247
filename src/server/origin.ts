import type { IncomingHttpHeaders } from 'node:http'
import { isIP } from 'node:net'
import { ToolcribError } from '../base/errors.ts'

const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/i

export function isLoopback(host: string): boolean {
  return host === '::1' || LOOPBACK.test(host)
}

/** A scraper reaches a pod by its address, through a sidecar. DNS rebinding needs a name, so an address is safe. */
export function isScrape(url: string, { host = '', origin }: IncomingHttpHeaders): boolean {
  return (
    /^\/metrics(?:\?|$)/.test(url) &&
    origin === undefined &&
    isIP(host.replace(/:\d+$/, '').replace(/^\[|\]$/g, '')) !== 0
  )
}

/** Keeps web pages of other sites out, also those whose name was pointed at this machine (DNS rebinding). */
export function checkOrigin(
  { host = '', origin }: IncomingHttpHeaders,
  onLoopback: boolean,
  allowed: readonly string[] = [],
  origins: readonly string[] = [],
): void {
  const isTrusted = (name: string): boolean =>
    (onLoopback && isLoopback(name)) || allowed.includes(name.replace(/:\d+$/, '').toLowerCase())
  if (onLoopback && !isTrusted(host)) {
    throw new ToolcribError(
      'forbidden',
      'foreign_host',
      `This server does not answer to ${JSON.stringify(host)}. To allow that, add it to server.hosts.`,
    )
  }
  if (origin === undefined || origins.includes(origin)) return
  const from = URL.parse(origin)?.host ?? ''
  if (from !== '' && (from === host || isTrusted(from))) return
  throw new ToolcribError(
    'forbidden',
    'foreign_origin',
    `Pages from ${JSON.stringify(origin)} may not use this server. To allow that, add the origin to server.origins.`,
  )
}
