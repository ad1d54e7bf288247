export interface Tensor {
  readonly shape: readonly number[]
  readonly values: Float32Array
}

interface HeaderEntry {
  readonly dtype: string
  readonly shape: number[]
  readonly data_offsets: [start: number, end: number]
}

/** Gives a file's tensors by name. The file is the length of a JSON header, the header, and then the data. */
export function readSafetensors(file: Buffer): (name: string) => Tensor {
  const dataStart = 8 + Number(file.readBigUInt64LE())
  const header = JSON.parse(file.toString('utf8', 8, dataStart)) as Record<string, HeaderEntry | undefined>
  return (name) => {
    const entry = header[name] ?? header[`bert.${name}`]
    if (entry?.dtype !== 'F32') throw new Error(`model.safetensors has no tensor of 32-bit floats named ${name}.`)
    const [start, end] = entry.data_offsets.map((offset) => file.byteOffset + dataStart + offset)
    return { shape: entry.shape, values: new Float32Array(file.buffer.slice(start, end)) }
  }
}
