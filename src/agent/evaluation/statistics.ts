/** Undefined where nothing was measured. */
export function mean(values: readonly number[]): number | undefined {
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : undefined
}

export interface Timing {
  readonly median: number
  readonly p95: number
}

export function timingOf(milliseconds: readonly number[]): Timing {
  const sorted = milliseconds.toSorted((a, b) => a - b)
  const at = (fraction: number): number => sorted[Math.ceil(sorted.length * fraction) - 1] ?? 0
  return { median: at(0.5), p95: at(0.95) }
}
