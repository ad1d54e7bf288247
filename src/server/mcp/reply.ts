import type { ServerResponse } from 'node:http'
import type { Holding } from '../../base/byte-budget.ts'
import { stringifyJson } from '../../base/json.ts'
import type { JsonText } from '../../base/large-json/deferred.ts'
import type { Notification } from '../../sources/source.ts'
import { byteLengthOf, endWith } from '../answer-writer.ts'
import { unmaskText } from './masked-bigints.ts'
import type { Post } from './post.ts'
import { RESOURCE_UPDATED } from './protocol.ts'

const KEEP_ALIVE_MS = 15_000

/** Past this much unread output, a client gets only the latest notification of each kind. */
const MAX_BACKLOG_BYTES = 256 * 1024
/** More resources than this that have changed, and a client is too slow for its stream. */
const MAX_MERGED = 10_000

const [EVENT_START, EVENT_END] = [Buffer.from('event: message\ndata: '), Buffer.from('\n\n')]
const SDK_METHOD = /^event: message\n(?:id: .*\n)?data: \{(?:"jsonrpc":"2\.0",)?(?:"id":[^,]*,)?"method":"([^"]*)"/
const SDK_RESULT = /^event: message\n(?:id: .*\n)?data: \{(?:"jsonrpc":"2\.0",)?(?:"id":[^,]*,)?"result":/

const EVENT_STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}

/**
 * Answers with plain JSON, or with the last event if a notification has already made the answer a stream. For a long
 * answer, the promise says when it has been written.
 */
export function sendJson(
  response: ServerResponse,
  json: JsonText,
  status = 200,
  hold?: () => Holding,
): Promise<void> | undefined {
  if (response.headersSent) {
    return endStream(response, typeof json === 'string' ? toEvent(json) : [EVENT_START, ...json, EVENT_END], hold)
  }
  response.writeHead(status, ['content-type', 'application/json', 'content-length', byteLengthOf(json)])
  return endWith(response, json, hold)
}

export function sendError(
  response: ServerResponse,
  status: number,
  { code, message, data }: { readonly code: number; readonly message: string; readonly data?: unknown },
  id?: unknown,
): void {
  void sendJson(response, stringifyJson({ jsonrpc: '2.0', id, error: { code, message, data } }), status)
}

/** Sends a notification or, with an id, a request, on the stream that the response then is. */
export function sendMessage(response: ServerResponse, { method, params }: Notification, id?: string): void {
  openStream(response)
  const event = toEvent(stringifyJson({ jsonrpc: '2.0', id, method, params }))
  if (id === undefined) notify(response, `${method} ${String(params?.uri)}`, event)
  else write(response, event)
}

export function openStream(response: ServerResponse): void {
  if (response.headersSent || response.destroyed) return
  response.writeHead(200, EVENT_STREAM_HEADERS).flushHeaders()
  const timer = setInterval(() => write(response, ': keepalive\n\n'), KEEP_ALIVE_MS).unref()
  response.on('close', () => clearInterval(timer))
}

/** Writes out what the SDK answered. Each chunk of its streams is one whole event. */
export async function sendSdkAnswer({ response, hold, message }: Post, answer: Response): Promise<void> {
  if (!answer.body) return void (response.headersSent ? response : response.writeHead(answer.status)).end()
  if (answer.headers.get('content-type') !== EVENT_STREAM_HEADERS['content-type']) {
    return void sendJson(response, unmaskText(await answer.text()), answer.status, hold)
  }
  const reader = (answer.body as ReadableStream<Uint8Array>).getReader()
  const cancel = (): void => void reader.cancel().catch(() => {})
  if (response.destroyed) return cancel()
  response.on('close', cancel)
  openStream(response)
  const decoder = new TextDecoder()
  /** A result is the stream's last event, and may be long. */
  let result = ''
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const event = unmaskText(decoder.decode(chunk.value))
    const method = SDK_METHOD.exec(event)?.[1]
    if (method?.startsWith('notifications/')) notify(response, method === RESOURCE_UPDATED ? event : method, event)
    else if (SDK_RESULT.test(event) && !Array.isArray(message)) result += event
    else write(response, event)
  }
  void endStream(response, result, hold)
}

/** The streams whose last event is being written. */
const answered = new WeakSet<ServerResponse>()

function endStream(response: ServerResponse, last: JsonText, hold?: () => Holding): Promise<void> | undefined {
  sendMerged(response)
  answered.add(response)
  return endWith(response, last, hold)
}

/** By response, the notifications that wait for its client to catch up. */
const merged = new WeakMap<ServerResponse, Map<string, string>>()

/** Of the notifications with one key that a slow client has not been sent, only the latest is kept. */
function notify(response: ServerResponse, key: string, event: string): void {
  let waiting = merged.get(response)
  if (!waiting) {
    if (response.writableLength <= MAX_BACKLOG_BYTES) return write(response, event)
    merged.set(response, (waiting = new Map<string, string>()))
    response.once('drain', () => sendMerged(response))
  }
  if (waiting.set(key, event).size > MAX_MERGED) response.destroy()
}

function sendMerged(response: ServerResponse): void {
  const waiting = merged.get(response)
  merged.delete(response)
  for (const event of waiting?.values() ?? []) write(response, event)
}

/** Nothing is written once the answer has begun, since that may go out in pieces. */
function write(response: ServerResponse, text: string): void {
  if (!response.writableEnded && !answered.has(response)) response.write(text)
}

function toEvent(json: string): string {
  return `event: message\ndata: ${json}\n\n`
}
