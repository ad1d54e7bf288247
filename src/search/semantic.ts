/** Turns texts into vectors, one for each, in order. */
export type Embed = (texts: string[], signal: AbortSignal) => Promise<ArrayLike<number>[]>

/** Keeps vectors between runs. */
export interface VectorCache {
  get(keys: readonly string[]): Promise<Map<string, Float32Array>>
  put(vectors: ReadonlyMap<string, Float32Array>): Promise<void>
}
