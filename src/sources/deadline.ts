import { Cancellation } from '../base/cancellation.ts'
import { SourceError } from './source.ts'

export const DEFAULT_TIMEOUT_MS = 60_000

/** Ends a piece of work from outside. */
export type Stop = (code: SourceError['code'], message: string) => void

/**
 * Runs work that is cancelled when its caller cancels, or after `timeoutMs` without a call to `progressed`.
 * The promise then rejects at once, whether or not the work stops. Until it settles, it is in `underWay`.
 */
export function withDeadline<Result>(
  timeoutMs: number,
  caller: Cancellation | undefined,
  work: (cancellation: Cancellation, progressed: () => void) => Promise<Result>,
  underWay?: Set<Stop>,
): Promise<Result> {
  if (caller?.reason) return Promise.reject(new SourceError('cancelled', 'The caller cancelled the call.'))
  return new Promise((resolve, reject) => {
    const cancellation = new Cancellation()
    let running = true
    const end = (): void => {
      running = false
      clearTimeout(timer)
      underWay?.delete(stop)
    }
    const stop: Stop = (code, message) => {
      if (!running) return
      end()
      const error = new SourceError(code, message, { sent: true })
      reject(error)
      cancellation.cancel(error)
    }
    const timer = setTimeout(
      () => stop('timeout', `The tool gave no answer or progress for ${timeoutMs / 1000} s.`),
      timeoutMs,
    )
    underWay?.add(stop)
    caller?.onCancel(() => stop('cancelled', 'The caller cancelled the call.'))
    work(cancellation, () => running && timer.refresh()).then(
      (result) => {
        end()
        resolve(result)
      },
      (error: unknown) => {
        end()
        reject(error)
      },
    )
  })
}
