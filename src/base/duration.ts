const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

export const DURATION = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/

/** Reads a text that matches `DURATION`, such as `500ms`, `60s` or `30d`. */
export function toMilliseconds(duration: string): number {
  const [, amount, unit = ''] = DURATION.exec(duration) ?? []
  return Number(amount) * (UNIT_MS[unit] ?? Number.NaN)
}
