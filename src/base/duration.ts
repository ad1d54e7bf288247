import { count } from './count.ts'

export const MINUTE_MS = 60_000
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS }

export const DURATION = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/

/** Reads a text that matches `DURATION`, such as `500ms`, `60s` or `30d`. */
export function toMilliseconds(duration: string): number {
  const [, amount, unit = ''] = DURATION.exec(duration) ?? []
  return Number(amount) * (UNIT_MS[unit] ?? Number.NaN)
}

/** "3 days", "5 hours" or "1 minute", for a time that is not known exactly. */
export function roughly(milliseconds: number): string {
  if (milliseconds >= 2 * DAY_MS) return count(Math.round(milliseconds / DAY_MS), 'day')
  if (milliseconds >= 2 * HOUR_MS) return count(Math.round(milliseconds / HOUR_MS), 'hour')
  return count(Math.max(1, Math.round(milliseconds / MINUTE_MS)), 'minute')
}
