import { STATUS_CODES } from 'node:http'
import { MIMEType } from 'node:util'
import { tryParseJson } from '../../base/json.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import { truncate } from '../../base/truncate.ts'
import { firstValueOf } from './headers.ts'
import type { HttpResponse } from './transfer.ts'

const MAX_ERROR_TEXT = 8000
const MAY_BE_DONE = 'The request may have taken effect, so check before you repeat it. Reading its result failed:'

export function isJsonType(essence: string): boolean {
  return /[/+]json$/.test(essence)
}

export function isTextType(essence: string): boolean {
  return /^text\/|[/+-](?:xml|yaml|ndjson|jsonl|javascript|graphql|sql|urlencoded)$/.test(essence)
}

interface Reading {
  readonly expectsJson: boolean
  /** A write was answered with the address of its result, so a failure from there on is not the write's. */
  readonly mayBeDone: boolean
  /** A service may repeat in an error the key that it was sent. */
  readonly redact: (text: string) => string
}

/** An answer as a tool result. Any status but 2xx is an error result, with the body for the model to read. */
export function resultOf(response: HttpResponse, { expectsJson, mayBeDone, redact }: Reading): ToolResult {
  const { status, body } = response
  const type = mediaTypeOf(response)
  const statusLine = `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim()
  const text = textOf(body, type)
  if (status >= 300) {
    const failure = describeFailure(statusLine, response, redact(text ?? ''))
    return { isError: true, content: [{ type: 'text', text: mayBeDone ? `${MAY_BE_DONE}\n${failure}` : failure }] }
  }
  if (body.length === 0) return { content: [{ type: 'text', text: statusLine }] }
  if (text === undefined) return { content: [binaryBlock(body, type?.essence)] }
  const content = [{ type: 'text', text }]
  const structuredContent = expectsJson || !type || isJsonType(type.essence) ? tryParseJson(text) : undefined
  return structuredContent === undefined ? { content } : { content, structuredContent }
}

function mediaTypeOf(response: HttpResponse): MIMEType | undefined {
  try {
    return new MIMEType(firstValueOf(response.headers, 'content-type') ?? '')
  } catch {
    return undefined
  }
}

/** Undefined for what is not text. A type that does not say so counts as text if all of it decodes. */
function textOf(body: Buffer, type: MIMEType | undefined): string | undefined {
  const essence = type?.essence ?? ''
  const isText = isJsonType(essence) || isTextType(essence)
  if (!isText && (/^(?:image|audio|video)\/|\/pdf$/.test(essence) || body.includes(0))) return undefined
  try {
    return new TextDecoder(type?.params.get('charset') ?? 'utf-8', { fatal: !isText }).decode(body)
  } catch {
    return isText ? body.toString() : undefined
  }
}

function binaryBlock(body: Buffer, mimeType = 'application/octet-stream'): ContentBlock {
  const data = body.toString('base64')
  const [kind] = mimeType.split('/')
  if (kind === 'image' || kind === 'audio') return { type: kind, data, mimeType }
  return { type: 'resource', resource: { uri: 'toolcrib:response', mimeType, blob: data } }
}

function describeFailure(statusLine: string, response: HttpResponse, text: string): string {
  // The body of a redirect repeats its address, which may be signed.
  if (response.status < 400 && response.headers.location) {
    return `${statusLine}: the redirect was not followed, since it leaves the service or does not end.`
  }
  const retryAfter = firstValueOf(response.headers, 'retry-after')
  const shown = text.length > MAX_ERROR_TEXT ? `${truncate(text, MAX_ERROR_TEXT)} (cut short)` : text
  return [statusLine, retryAfter && `Retry-After: ${retryAfter}`, shown].filter(Boolean).join('\n')
}
