/** A direction, at one byte for each dimension: a quarter of the memory, for an error of about 0.001 in a cosine. */
export interface Vector {
  readonly bytes: Int8Array
  /** One over the length of `bytes`. */
  readonly scale: number
}

export function toVector(values: Float32Array): Vector {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1
  const bytes = new Int8Array(values.length)
  for (let at = 0; at < bytes.length; at++) bytes[at] = Math.round((values[at]! / largest) * 127)
  return { bytes, scale: 1 / (Math.sqrt(dot(bytes, bytes)) || 1) }
}

export function cosine(a: Vector, b: Vector): number {
  return dot(a.bytes, b.bytes) * a.scale * b.scale
}

function dot(a: Int8Array, b: Int8Array): number {
  let total = 0
  for (let at = 0; at < a.length; at++) total = (total + Math.imul(a[at]!, b[at]!)) | 0
  return total
}
