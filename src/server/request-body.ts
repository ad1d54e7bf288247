import { isUtf8 } from 'node:buffer'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { nextBatch } from '../base/batch.ts'
import type { Holding } from '../base/byte-budget.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { parseJson } from '../base/json.ts'
import { loadAll } from '../base/large-json/deferred.ts'
import { readLargeJson } from '../base/large-json/read.ts'
import { LARGE_BYTES } from '../base/large-json/scanner.ts'
import type { Limits } from '../base/limits.ts'

const JSON_TYPE = /^application\/json\s*(?:;|$)/i
const utf8 = new TextDecoder('utf-8', { fatal: true })
const BYTE_ORDER_MARK = Buffer.from('\uFEFF')
/** About what a parsed value takes of the heap, which for `[{},{},…]` is many times its text. */
const BYTES_PER_VALUE = 48

export interface RequestBody {
  readonly value: unknown
  /** Of a large body, how many values it holds. */
  readonly values?: number
  /** Set where large arguments are still unparsed, so that a call can be refused before that is paid for. */
  readonly loadArguments?: () => Promise<void>
}

/** Rejects with `not_json`, `invalid_json`, or `too_large` as soon as that is known. */
export async function readJson(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  return parse(await readBytes(request, maxBytes))
}

/**
 * The same for a body that may be large. That counts against its caller's bytes in flight until the response has
 * ended, and is parsed without holding the thread.
 */
export async function readBody(
  response: ServerResponse,
  { requestBytes, nesting }: Limits,
  hold: () => Holding,
  hasArguments: boolean,
): Promise<RequestBody> {
  let holding: Holding | undefined
  const grow = (bytes: number): Promise<void> | undefined => {
    if (!holding) {
      holding = hold()
      if (response.destroyed) holding.end()
      else response.once('close', () => holding?.end())
    }
    return holding.grow(bytes)
  }
  const bytes = await readBytes(response.req, requestBytes, grow)
  if (bytes.length < LARGE_BYTES || !isUtf8(bytes)) return { value: parse(bytes) }
  const text = bytes.subarray(0, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK)
    ? bytes.subarray(BYTE_ORDER_MARK.length)
    : bytes
  const defers = (path: readonly string[]): boolean =>
    hasArguments && path.at(-2) === 'arguments' && path.at(-1) !== 'arguments'
  const { value, values, deferred } = await readLargeJson(text, { nesting, defers }).catch(throwInvalid)
  const loadArguments = async (): Promise<void> => {
    await grow(values * BYTES_PER_VALUE)
    await loadAll(deferred)
  }
  return { value, values, loadArguments: deferred.length > 0 ? loadArguments : undefined }
}

type Grow = (bytes: number) => Promise<void> | undefined

async function readBytes(request: IncomingMessage, maxBytes: number, grow?: Grow): Promise<Buffer> {
  const { 'content-type': type = '', 'content-length': length } = request.headers
  if (!JSON_TYPE.test(type))
    throw new ToolcribError('invalid', 'not_json', 'Send the body as JSON, with "Content-Type: application/json".')
  if (Number(length) > maxBytes) throw tooLarge(maxBytes)
  await nextBatch()
  // A small body has arrived by now, and is taken without the cost of a flowing stream.
  const body = request.complete ? (request.read() as Buffer | null) : await collect(request, maxBytes, grow)
  if (body && body.length > maxBytes) throw tooLarge(maxBytes)
  return body ?? Buffer.alloc(0)
}

function parse(bytes: Buffer): unknown {
  try {
    return parseJson(utf8.decode(bytes))
  } catch (error) {
    return throwInvalid(error)
  }
}

function throwInvalid(error: unknown): never {
  throw new ToolcribError('invalid', 'invalid_json', `The body is not valid JSON: ${messageOf(error)}`)
}

function collect(request: IncomingMessage, maxBytes: number, grow?: Grow): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (request.destroyed) return reject(cutShort())
    const chunks: Buffer[] = []
    let bytes = 0
    request.on('error', () => reject(cutShort()))
    request.on('data', (chunk: Buffer) => {
      if (bytes > maxBytes) return
      if ((bytes += chunk.length) > maxBytes) return reject(tooLarge(maxBytes))
      chunks.push(chunk)
      const room = grow?.(chunk.length)
      if (!room) return
      request.pause()
      void room.then(() => request.resume())
    })
    request.on('end', () => resolve(Buffer.concat(chunks.splice(0))))
  })
}

function tooLarge(maxBytes: number): ToolcribError {
  const message = `The request is larger than ${maxBytes} bytes (limits.requestBytes).`
  return new ToolcribError('invalid', 'too_large', message)
}

function cutShort(): ToolcribError {
  return new ToolcribError('invalid', 'invalid_json', 'The connection closed before the body was complete.')
}
