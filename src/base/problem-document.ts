import { ToolcribError, type ErrorKind } from './errors.ts'

/** An error over HTTP, by RFC 9457. */
export interface ProblemDocument {
  readonly type: 'about:blank'
  readonly title: string
  readonly status: number
  readonly detail: string
  readonly code: string
  readonly details?: unknown
}

export const STATUS_OF: Readonly<Record<ErrorKind, number>> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  refused: 409,
  unavailable: 503,
}

export function errorOfProblem({
  status,
  code,
  detail,
  details,
}: Omit<ProblemDocument, 'type' | 'title'>): ToolcribError {
  const kinds = Object.keys(STATUS_OF) as ErrorKind[]
  const kind = kinds.find((each) => STATUS_OF[each] === status) ?? (status < 500 ? 'invalid' : 'unavailable')
  return new ToolcribError(kind, code, detail, { details })
}
