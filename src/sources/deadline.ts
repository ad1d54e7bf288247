import { Cancellation } from '../base/cancellation.ts'
import { HOUR_MS } from '../base/duration.ts'
import { cancelled, SourceError } from './source.ts'

export const DEFAULT_TIMEOUT_MS = 60_000

/** Progress keeps work alive for this many time-outs, or for an hour if that is longer. */
const MAX_TIMEOUTS = 60

/** Ends a piece of work from outside. */
export type Stop = (error: SourceError) => void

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
  if (caller?.reason) return Promise.reject(cancelled())
  return new Promise((resolve, reject) => {
    const cancellation = new Cancellation()
    let running = true
    const end = (): void => {
      running = false
      clearTimeout(timer)
      underWay?.delete(stop)
    }
    const stop: Stop = (error) => {
      if (!running) return
      end()
      reject(error)
      cancellation.cancel(error)
    }
    const timeOut = (message: string): void => stop(new SourceError('timeout', message, { sent: true }))
    const wait = () =>
      setTimeout(() => timeOut(`The tool gave no answer or progress for ${timeoutMs / 1000} s.`), timeoutMs)
    let timer = wait()
    let progressingSince: number | undefined
    const progressed = (): void => {
      const [now, limitMs] = [Date.now(), Math.max(MAX_TIMEOUTS * timeoutMs, HOUR_MS)]
      progressingSince ??= now
      if (now - progressingSince > limitMs)
        timeOut(`The tool showed progress for ${limitMs / 1000} s, and did not end.`)
      else if (running) {
        // The remote client runs this too, in browsers, whose timers cannot be restarted.
        clearTimeout(timer)
        timer = wait()
      }
    }
    underWay?.add(stop)
    caller?.onCancel(() => stop(cancelled(true)))
    work(cancellation, progressed).then(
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
