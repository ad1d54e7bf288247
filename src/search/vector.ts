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

/** One bit for each dimension: whether the vector is above the centre there. Near vectors agree in most bits. */
export function sketchOf({ bytes, scale }: Vector, centre: Float32Array): Int32Array {
  const bits = new Int32Array(Math.ceil(bytes.length / 32))
  for (let at = 0; at < bytes.length; at++) if (bytes[at]! * scale > centre[at]!) bits[at >> 5]! |= 1 << (at & 31)
  return bits
}

export function centreOf(vectors: readonly Vector[]): Float32Array {
  const meanAt = (at: number) =>
    vectors.reduce((total, { bytes, scale }) => total + bytes[at]! * scale, 0) / vectors.length
  return Float32Array.from(vectors[0]!.bytes, (_, at) => meanAt(at))
}

export function agreeingBits(a: Int32Array, b: Int32Array): number {
  let total = 0
  for (let at = 0; at < a.length; at++) {
    let bits = ~(a[at]! ^ b[at]!)
    bits = (bits - ((bits >>> 1) & 0x55555555)) | 0
    bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333)
    total += Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24
  }
  return total
}

function dot(a: Int8Array, b: Int8Array): number {
  let total = 0
  for (let at = 0; at < a.length; at++) total = (total + Math.imul(a[at]!, b[at]!)) | 0
  return total
}
