/** Counts by bucket. Buckets are fixed, so the histograms of several nodes can be added. */
export type BucketCounts = Record<number, number>

const PER_DOUBLING = 8

/** Buckets that grow by 9% each. The first and the last take all that lies beyond them. */
export class Scale {
  readonly buckets: number
  readonly #lowest: number

  constructor(lowest: number, doublings: number) {
    this.#lowest = lowest
    this.buckets = doublings * PER_DOUBLING
  }

  bucketOf(value: number): number {
    return Math.min(this.buckets, Math.max(0, Math.ceil(PER_DOUBLING * Math.log2(value / this.#lowest) - 1e-9)))
  }

  /** The highest value in a bucket. */
  edgeOf(bucket: number): number {
    return this.#lowest * 2 ** (bucket / PER_DOUBLING)
  }

  add(histogram: BucketCounts, value: number): void {
    const bucket = this.bucketOf(value)
    histogram[bucket] = (histogram[bucket] ?? 0) + 1
  }

  /** For each bucket, how many values lie above it. */
  tailsOf(histogram: BucketCounts): number[] {
    const tails = Array<number>(this.buckets + 1).fill(0)
    for (let bucket = this.buckets; bucket > 0; bucket--)
      tails[bucket - 1] = (tails[bucket] ?? 0) + (histogram[bucket] ?? 0)
    return tails
  }

  /** The middle of the bucket that holds the quantile, to three digits. */
  quantile(histogram: BucketCounts, fraction: number): number | undefined {
    let remaining = sizeOf(histogram) * fraction
    const found = Object.entries(histogram).find(([, count]) => (remaining -= count) <= 0)
    return found && Number(this.edgeOf(Number(found[0]) - 0.5).toPrecision(3))
  }
}

export const MILLISECONDS = new Scale(0.25, 20)
export const COSTS = new Scale(2 ** -24, 48)

export function sizeOf(histogram: BucketCounts): number {
  return Object.values(histogram).reduce((sum, count) => sum + count, 0)
}
