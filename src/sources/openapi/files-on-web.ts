import type { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import { basicAuthOf, firstValueOf } from '../http/headers.ts'
import type { HttpSender } from '../http/sender.ts'
import { ACCEPT_COMPRESSED, type HttpRequest, type HttpResponse } from '../http/transfer.ts'
import { SourceError } from '../source.ts'
import { type LoadableFiles, MAX_BYTES, TOO_LARGE } from './document-files.ts'

const ACCEPTED = { ...ACCEPT_COMPRESSED, accept: 'application/json, application/yaml, */*;q=0.8' }

/** What the readings of one document share. */
export class WebCache {
  /** By address, the last answer that had an ETag. */
  readonly answers = new Map<string, HttpResponse>()
  /** In all readings so far. */
  bytesRead = 0
}

/** The source's headers and credentials go to `apiOrigin` alone, wherever the document is or moves to. */
export function filesOnWeb(
  location: URL,
  apiOrigin: string,
  sender: HttpSender,
  cancellation: Cancellation,
  cache = new WebCache(),
): LoadableFiles {
  async function get(url: URL, mayLeaveOrigin: boolean): Promise<HttpResponse> {
    const known = cache.answers.get(url.href)
    const etag = known && firstValueOf(known.headers, 'etag')
    const withHeaders = (request: Omit<HttpRequest, 'headers'>): HttpRequest => ({
      ...request,
      headers: {
        ...ACCEPTED,
        ...(etag && { 'if-none-match': etag }),
        ...(request.origin === location.origin && basicAuthOf(location)),
      },
    })
    const first = withHeaders({ origin: url.origin, method: 'GET', path: url.pathname + url.search })
    const follow = (next: HttpRequest) => (mayLeaveOrigin || next.origin === url.origin ? withHeaders(next) : undefined)
    const options = { cancellation, maxBytes: MAX_BYTES, trustedOrigin: apiOrigin, follow }
    const response = await sender.send(first, options).catch(rethrowForOperator)
    if (known && response.status === 304) return known
    cache.bytesRead += response.body.length
    if (response.status === 200 && response.headers.etag) cache.answers.set(url.href, response)
    else cache.answers.delete(url.href)
    return response
  }
  return {
    location,
    async readFirst() {
      const { status, body } = await get(location, true)
      if (status !== 200) throw new Error(`The server answered HTTP ${status}.`)
      return body
    },
    async read(url) {
      const { status, body } = await get(url, false)
      if (status === 200) return body
      if (status < 400 || status === 404 || status === 410) return undefined
      throw new Error(`The server answered HTTP ${status} for ${url.pathname}.`)
    },
  }
}

function rethrowForOperator(error: unknown): never {
  if (!(error instanceof SourceError)) throw error
  if (error.cause) throw new Error(`${error.message} ${messageOf(error.cause)}`, { cause: error })
  throw error.code === 'invalid_output' ? new Error(TOO_LARGE) : error
}
