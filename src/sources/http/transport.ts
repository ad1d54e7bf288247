import type { IncomingHttpHeaders } from 'node:http'
import { promisify } from 'node:util'
import { brotliDecompress, unzip } from 'node:zlib'
import type { Dispatcher } from 'undici'
import type { Cancellation } from '../../base/cancellation.ts'
import { SourceError } from '../source.ts'
import type { HttpRequest } from './request.ts'

export interface HttpResponse {
  readonly status: number
  readonly headers: IncomingHttpHeaders
  readonly body: Buffer
}

export interface Bounds {
  readonly cancellation: Cancellation
  readonly maxBytes: number
}

const DECOMPRESSORS = new Map([
  ['gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
])

/** Sends one request, once, and reads the whole answer. Rejects only with a SourceError. */
export async function transfer(dispatcher: Dispatcher, request: HttpRequest, bounds: Bounds): Promise<HttpResponse> {
  const response = await receive(dispatcher, request, bounds)
  const decompress = DECOMPRESSORS.get(response.headers['content-encoding'] ?? '')
  if (!decompress || response.body.length === 0) return response
  try {
    return { ...response, body: await decompress(response.body, { maxOutputLength: bounds.maxBytes }) }
  } catch (cause) {
    if (cause instanceof RangeError) throw tooLarge(bounds)
    throw new SourceError('invalid_output', 'The answer is compressed, and damaged.', { sent: true, cause })
  }
}

function tooLarge({ maxBytes }: Bounds): SourceError {
  const message = `The answer is larger than ${maxBytes} bytes (limits.resultBytes). Ask for less.`
  return new SourceError('invalid_output', message, { sent: true })
}

function receive(dispatcher: Dispatcher, request: HttpRequest, bounds: Bounds): Promise<HttpResponse> {
  const { origin, method, path, headers, content } = request
  return new Promise((resolve, reject) => {
    let started: Dispatcher.DispatchController | undefined
    let head: Omit<HttpResponse, 'body'>
    const chunks: Buffer[] = []
    let size = 0
    const fail = (cause: Error): void => {
      const sent = started !== undefined
      if (cause instanceof SourceError) reject(cause)
      else if (cause === bounds.cancellation.reason)
        reject(new SourceError('cancelled', 'The caller cancelled the call.', { sent }))
      else {
        const message = sent
          ? 'The connection broke before the answer was complete.'
          : 'The service could not be reached.'
        reject(new SourceError('unavailable', message, { sent, cause }))
      }
    }
    bounds.cancellation.onCancel((reason) => {
      fail(reason)
      started?.abort(reason)
    })
    dispatcher.dispatch(
      {
        origin,
        method,
        path,
        headers: content ? { 'content-type': content.type, ...headers } : headers,
        body: content?.data,
      },
      {
        onRequestStart(controller) {
          started = controller
          if (bounds.cancellation.reason) controller.abort(bounds.cancellation.reason)
        },
        onResponseStart(controller, status, headers) {
          head = { status, headers }
          if (method !== 'HEAD' && Number(headers['content-length']) > bounds.maxBytes)
            controller.abort(tooLarge(bounds))
        },
        onResponseData(controller, chunk) {
          if ((size += chunk.length) > bounds.maxBytes) controller.abort(tooLarge(bounds))
          else chunks.push(chunk)
        },
        onResponseEnd: () => resolve({ ...head, body: Buffer.concat(chunks) }),
        onResponseError: (_, error) => fail(error),
      },
    )
  })
}

/** The first value of a header that a server may have repeated. */
export function headerOf({ headers }: HttpResponse, name: string): string | undefined {
  const value = headers[name]
  return Array.isArray(value) ? value[0] : value
}

/** The request that a redirect asks for, whatever its origin; undefined if the answer is no redirect. */
export function redirectOf(request: HttpRequest, response: HttpResponse): HttpRequest | undefined {
  const { status } = response
  const location = [301, 302, 303, 307, 308].includes(status) ? headerOf(response, 'location') : undefined
  const url = location === undefined ? null : URL.parse(location, request.origin + request.path)
  if (!url) return undefined
  const moved = { ...request, origin: url.origin, path: url.pathname + url.search }
  // A 301 means that nothing was done yet: a GET in its place would look like a write that succeeded.
  const isDone = status === 303 || (status === 302 && request.method === 'POST')
  return isDone && request.method !== 'HEAD' ? { ...moved, method: 'GET', content: undefined } : moved
}
