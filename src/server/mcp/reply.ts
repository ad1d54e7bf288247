import type { ServerResponse } from 'node:http'
import { stringifyJson } from '../../base/json.ts'
import type { Notification } from '../../sources/source.ts'
import { unmaskText } from './masked-bigints.ts'

const KEEP_ALIVE_MS = 15_000

// Past this much unread output, a client is too slow for its stream.
const MAX_BACKLOG_BYTES = 64 * 2 ** 20

const EVENT_STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}

/** Answers with plain JSON, or with the last event if a notification has already made the answer a stream. */
export function sendJson(response: ServerResponse, json: string, status = 200): void {
  if (response.headersSent) return void response.end(toEvent(json))
  response.writeHead(status, ['content-type', 'application/json', 'content-length', Buffer.byteLength(json)]).end(json)
}

export function sendError(
  response: ServerResponse,
  status: number,
  { code, message, data }: { readonly code: number; readonly message: string; readonly data?: unknown },
  id?: unknown,
): void {
  sendJson(response, stringifyJson({ jsonrpc: '2.0', id, error: { code, message, data } }), status)
}

/** Sends a notification or, with an id, a request, on the stream that the response then is. */
export function sendMessage(response: ServerResponse, { method, params }: Notification, id?: string): void {
  openStream(response)
  write(response, toEvent(stringifyJson({ jsonrpc: '2.0', id, method, params })))
}

export function openStream(response: ServerResponse): void {
  if (response.headersSent || response.destroyed) return
  response.writeHead(200, EVENT_STREAM_HEADERS).flushHeaders()
  const timer = setInterval(() => write(response, ': keepalive\n\n'), KEEP_ALIVE_MS).unref()
  response.on('close', () => clearInterval(timer))
}

/** Writes out what the SDK answered. Each chunk of its streams is one whole event. */
export async function sendSdkAnswer(response: ServerResponse, answer: Response): Promise<void> {
  if (!answer.body) return void (response.headersSent ? response : response.writeHead(answer.status)).end()
  if (answer.headers.get('content-type') !== EVENT_STREAM_HEADERS['content-type']) {
    return sendJson(response, unmaskText(await answer.text()), answer.status)
  }
  const reader = (answer.body as ReadableStream<Uint8Array>).getReader()
  const cancel = (): void => void reader.cancel().catch(() => {})
  if (response.destroyed) return cancel()
  response.on('close', cancel)
  openStream(response)
  const decoder = new TextDecoder()
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    write(response, unmaskText(decoder.decode(chunk.value)))
  }
  response.end()
}

function write(response: ServerResponse, text: string): void {
  if (response.writableLength > MAX_BACKLOG_BYTES) response.destroy()
  else if (!response.writableEnded) response.write(text)
}

function toEvent(json: string): string {
  return `event: message\ndata: ${json}\n\n`
}
