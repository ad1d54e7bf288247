import { isUtf8 } from 'node:buffer'
import { once } from 'node:events'
import { readFile, stat } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { Worker } from 'node:worker_threads'
import type { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import { parseJson } from '../../base/json.ts'
import { basicAuthOf } from '../http/headers.ts'
import type { HttpSender } from '../http/sender.ts'
import { ACCEPT_COMPRESSED, type HttpRequest } from '../http/transfer.ts'
import { SourceError } from '../source.ts'

const MAX_BYTES = 64 * 2 ** 20
const TOO_LARGE = 'The document is larger than 64 MiB.'

export async function readDocument(file: string): Promise<Buffer> {
  if ((await stat(file)).size > MAX_BYTES) throw new Error(TOO_LARGE)
  return readFile(file)
}

/** The source's headers and credentials go to `apiOrigin` alone, wherever the document is or moves to. */
export async function fetchDocument(
  url: URL,
  apiOrigin: string,
  sender: HttpSender,
  cancellation: Cancellation,
): Promise<Buffer> {
  const accepted = { ...ACCEPT_COMPRESSED, accept: 'application/json, application/yaml, */*;q=0.8' }
  const follow = (request: Omit<HttpRequest, 'headers'>): HttpRequest => ({
    ...request,
    headers: { ...accepted, ...(request.origin === url.origin && basicAuthOf(url)) },
  })
  const first = follow({ origin: url.origin, method: 'GET', path: url.pathname + url.search })
  const options = { cancellation, maxBytes: MAX_BYTES, trustedOrigin: apiOrigin, follow }
  const { status, body } = await sender.send(first, options).catch(rethrowForOperator)
  if (status !== 200) throw new Error(`The server answered HTTP ${status}.`)
  return body
}

function rethrowForOperator(error: unknown): never {
  if (!(error instanceof SourceError)) throw error
  if (error.cause) throw new Error(`${error.message} ${messageOf(error.cause)}`, { cause: error })
  throw error.code === 'invalid_output' ? new Error(TOO_LARGE) : error
}

export async function parseDocument(bytes: Buffer, cancellation: Cancellation): Promise<unknown> {
  if (!isUtf8(bytes)) throw new Error('This is not UTF-8 text. Save it as UTF-8.')
  const text = new TextDecoder().decode(bytes)
  if (/^\s*\{\s*"/.test(text)) return parseJson(text)
  const root = dirname(createRequire(import.meta.url).resolve('toolcrib/package.json'))
  const worker = new Worker(join(root, 'dist/yaml-worker.js'), { workerData: text, execArgv: [] })
  try {
    const messages: unknown[] = await once(worker, 'message', { signal: cancellation.signal })
    return messages[0]
  } finally {
    await worker.terminate()
  }
}
