/**
 * Why an operation did not happen. `invalid` is the user's input (exit 2, HTTP 400); `refused` is a rule
 * (exit 1, HTTP 409). Any other exception is a bug of ours.
 */
export type ErrorKind = 'invalid' | 'refused' | 'not-found' | 'unauthenticated' | 'forbidden' | 'unavailable'

/** The message names the thing and the fix, holds no secret, and is safe to show to whoever asked. */
export class ToolcribError extends Error {
  override readonly name = 'ToolcribError'
  readonly kind: ErrorKind
  /** Stable and machine-readable, such as `bump_too_small`. */
  readonly code: string
  readonly details: unknown

  constructor(kind: ErrorKind, code: string, message: string, options: { cause?: unknown; details?: unknown } = {}) {
    super(message, options)
    this.kind = kind
    this.code = code
    this.details = options.details
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Runs work, and starts the message of any ToolcribError with the place that it is about. */
export function locateErrors<Result>(place: string | undefined, work: () => Result): Result {
  try {
    return work()
  } catch (cause) {
    if (!place || !(cause instanceof ToolcribError)) throw cause
    throw new ToolcribError(cause.kind, cause.code, `${place}: ${cause.message}`, { cause, details: cause.details })
  }
}
