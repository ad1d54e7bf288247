import { promisify } from 'node:util'
import { brotliDecompress, unzip } from 'node:zlib'
import type { Dispatcher } from 'undici'
import type { Holding } from '../../base/byte-budget.ts'
import type { Cancellation } from '../../base/cancellation.ts'
import { cancelled, SourceError, tooLarge } from '../source.ts'
import type { Headers, ResponseHeaders } from './headers.ts'

/** The origin is apart from the path, and no argument ever reaches it. */
export interface HttpRequest {
  readonly origin: string
  readonly method: string
  /** With the query. */
  readonly path: string
  readonly headers: Readonly<Headers>
  readonly content?: { readonly type: string; readonly data: string | Buffer }
}

export interface HttpResponse {
  readonly status: number
  readonly headers: ResponseHeaders
  readonly body: Buffer
}

/** How an answer is read. */
export interface Reading {
  readonly cancellation: Cancellation
  readonly maxBytes: number
  readonly holding?: Holding
  /** Told that a 2xx answer has begun. What it may return takes the chunks, in place of the response's body. */
  readonly onSuccess?: (headers: ResponseHeaders) => ChunkReader | undefined
}

/** It throws to end the answer, and returns a promise to have reading paused until then. */
export type ChunkReader = (chunk: Buffer) => Promise<unknown> | undefined

export const ACCEPT_COMPRESSED = { 'accept-encoding': 'gzip, br' }

const DECOMPRESSORS = new Map([
  ['gzip', promisify(unzip)],
  ['x-gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
])
const UNREAD_CODINGS = /^(?:zstd|(?:x-)?compress)$/
const MAX_CODINGS = 5
const NO_BYTES = Buffer.alloc(0)

/** Sends one request, once and with exactly these headers, and reads the answer. Rejects only with a SourceError. */
export function transfer(
  dispatcher: Dispatcher,
  { origin, method, path, content }: HttpRequest,
  headers: Headers,
  { cancellation, maxBytes, holding, onSuccess }: Reading,
): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    let started: Dispatcher.DispatchController | undefined
    let response: { status: number; headers: ResponseHeaders; body: Buffer }
    let stream: ChunkReader | undefined
    const chunks: Buffer[] = []
    let size = 0
    const stop = (reason: Error): void => {
      reject(cancelled(started !== undefined))
      started?.abort(reason)
    }
    cancellation.onCancel(stop)
    if (cancellation.reason) return
    if (content) headers['content-type'] ??= content.type
    // undici's lowest interface spares a call the stream and the promises that `request()` makes.
    const handler: Dispatcher.DispatchHandler = {
      onRequestStart(controller) {
        started = controller
        if (cancellation.reason) controller.abort(cancellation.reason)
      },
      onResponseStart(controller, status, headers) {
        response = { status, headers, body: NO_BYTES }
        if (status >= 200 && status < 300) stream = onSuccess?.(headers)
        const stated = stream || method === 'HEAD' ? 0 : Number(headers['content-length'])
        if (stated > maxBytes) controller.abort(tooLarge(maxBytes))
      },
      onResponseData(controller, chunk) {
        try {
          if (!stream && (size += chunk.length) > maxBytes) throw tooLarge(maxBytes)
          const room = holding?.grow(chunk.length)
          const turn = stream ? stream(chunk) : void chunks.push(chunk)
          if (!room && !turn) return
          controller.pause()
          void Promise.all([room, turn]).then(() => controller.resume())
        } catch (error) {
          controller.abort(error as Error)
        }
      },
      onResponseEnd() {
        cancellation.forget(stop)
        if (size > 0) response.body = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)
        resolve(size > 0 && response.headers['content-encoding'] ? decompressed(response, maxBytes) : response)
      },
      onResponseError(_, cause) {
        cancellation.forget(stop)
        reject(cause instanceof SourceError ? cause : brokenConnection(cause, started !== undefined))
      },
    }
    dispatcher.dispatch({ origin, method, path, headers, body: content?.data }, handler)
  })
}

function brokenConnection(cause: NodeJS.ErrnoException, sent: boolean): SourceError {
  // When every address of a host refuses, Node gives an error that has only a code.
  cause.message ||= cause.code ?? ''
  const message = sent ? 'The connection broke before the answer was complete.' : 'The service could not be reached.'
  return new SourceError('unavailable', message, { sent, cause })
}

async function decompressed(response: HttpResponse, maxBytes: number): Promise<HttpResponse> {
  const codings = String(response.headers['content-encoding']).toLowerCase().split(',')
  let { body } = response
  for (const coding of codings.reverse().slice(0, MAX_CODINGS)) body = await decoded(body, coding.trim(), maxBytes)
  return { ...response, body }
}

async function decoded(body: Buffer, coding: string, maxBytes: number): Promise<Buffer> {
  const unreadable = (how: string, cause?: unknown): SourceError =>
    new SourceError('invalid_output', `The answer is compressed with ${coding}, ${how}.`, { sent: true, cause })
  if (UNREAD_CODINGS.test(coding)) throw unreadable('which toolcrib did not ask for')
  try {
    // Some servers name a character set here, or `identity`.
    return (await DECOMPRESSORS.get(coding)?.(body, { maxOutputLength: maxBytes })) ?? body
  } catch (cause) {
    throw cause instanceof RangeError ? tooLarge(maxBytes) : unreadable('and damaged', cause)
  }
}
