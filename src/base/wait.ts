import { setTimeout as sleep } from 'node:timers/promises'
import type { Cancellation } from './cancellation.ts'

/** Waits for the promise to settle, but no longer than this. Never rejects. */
export function waitAtMost(milliseconds: number, promise: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds)
    const done = (): void => {
      clearTimeout(timer)
      resolve()
    }
    promise.then(done, done)
  })
}

/** Resolves after this long, or as soon as the work is cancelled. It does not keep the process running. */
export function pause({ signal }: Cancellation, milliseconds: number): Promise<void> {
  return sleep(milliseconds, undefined, { signal, ref: false }).catch(() => {})
}
