import { STATUS_CODES, type ServerResponse } from 'node:http'
import { ToolcribError } from '../base/errors.ts'
import { stringifyJson } from '../base/json.ts'
import type { Logger } from '../base/logger.ts'
import { STATUS_OF, type ProblemDocument } from '../base/problem-document.ts'

/** The one place where an error becomes an HTTP answer. Of our own bugs, only the log learns the cause. */
export function sendProblem(response: ServerResponse, error: unknown, logger: Logger): void {
  const { status, ...rest } = describe(error)
  if (status === 500) logger.error({ err: error }, 'a request failed inside toolcrib')
  if (response.headersSent) return void response.destroy()
  const problem: ProblemDocument = { type: 'about:blank', title: STATUS_CODES[status] ?? '', status, ...rest }
  if (status === 401)
    response.setHeader('www-authenticate', rest.code === 'no_token' ? 'Bearer' : 'Bearer error="invalid_token"')
  response.writeHead(status, { 'content-type': 'application/problem+json' }).end(stringifyJson(problem))
}

function describe(error: unknown): Omit<ProblemDocument, 'type' | 'title'> {
  if (error instanceof ToolcribError) {
    const status = error.code === 'too_large' ? 413 : STATUS_OF[error.kind]
    return { status, code: error.code, detail: error.message, details: error.details }
  }
  const { statusCode = 500, message = '' } = error as { statusCode?: number; message?: string }
  if (statusCode >= 400 && statusCode < 500) return { status: statusCode, code: 'bad_request', detail: message }
  return { status: 500, code: 'internal', detail: "The server failed. The cause is in the server's log." }
}
