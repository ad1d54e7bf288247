import { maxHeaderSize, STATUS_CODES, type ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'
import { ToolcribError } from '../base/errors.ts'
import { stringifyJson } from '../base/json.ts'
import type { Logger } from '../base/logger.ts'
import { STATUS_OF, type ProblemDocument } from '../base/problem-document.ts'

const STATUS_BY_CODE = new Map(Object.entries({ too_large: 413, not_json: 415, rate_limited: 429 }))

/** The one place where an error becomes an HTTP answer. Of our own bugs, only the log learns the cause. */
export function sendProblem(logger: Logger, response: ServerResponse, error: unknown, challenge?: string): void {
  const { status, ...rest } = describe(error)
  if (status === 500) logger.error({ err: error }, 'a request failed inside toolcrib')
  // Such a request reaches no pipeline, so it is in no call record.
  if (status === 403) logger.info({ code: rest.code, path: response.req.url?.split('?', 1)[0] }, rest.detail)
  if (response.headersSent) return void response.destroy()
  if (challenge) response.setHeader('www-authenticate', challenge)
  response.writeHead(status, { 'content-type': 'application/problem+json' }).end(problemText({ status, ...rest }))
}

/** For a request that Node could not read, and so made no response for. */
export function sendUnreadable({ code }: { code?: string }, socket: Duplex): void {
  const [status, detail] =
    code === 'HPE_HEADER_OVERFLOW'
      ? [431, `The URL and headers are larger than ${maxHeaderSize} bytes (Node's --max-http-header-size).`]
      : code === 'ERR_HTTP_REQUEST_TIMEOUT'
        ? [408, 'The request did not arrive in time.']
        : [400, 'This is not a valid HTTP request.']
  const body = problemText({ status, code: 'bad_request', detail })
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    'connection: close',
    'content-type: application/problem+json',
    `content-length: ${Buffer.byteLength(body)}`,
  ]
  if (socket.writable) socket.write(`${head.join('\r\n')}\r\n\r\n${body}`)
  socket.destroy()
}

export function statusOf({ kind, code }: ToolcribError): number {
  return STATUS_BY_CODE.get(code) ?? STATUS_OF[kind]
}

function problemText(problem: Omit<ProblemDocument, 'type' | 'title'>): string {
  return stringifyJson({ type: 'about:blank', title: STATUS_CODES[problem.status] ?? '', ...problem })
}

function describe(error: unknown): Omit<ProblemDocument, 'type' | 'title'> {
  if (error instanceof ToolcribError)
    return { status: statusOf(error), code: error.code, detail: error.message, details: error.details }
  return { status: 500, code: 'internal', detail: "The server failed. The cause is in the server's log." }
}
