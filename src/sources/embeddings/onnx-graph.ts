import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire'

const FLOAT = 1
const INT8 = 3
const INT64 = 7
const IR_VERSION = 8
const STANDARD_OPERATORS_VERSION = 17
/** ONNX Runtime's own operators, each of which does a whole step of a transformer, are named with this prefix. */
const RUNTIME_DOMAIN = 'com.microsoft'

/** A protobuf field: its number in onnx.proto, and a whole number, a float, a text, bytes or a nested message. */
type Field = readonly [number, number | { float: number } | string | Uint8Array | Field[]]

/** Writes an ONNX model. Each method adds a value to the graph and returns the name by which later steps use it. */
export class OnnxGraph {
  readonly #fields: Field[] = []

  input(name: string): string {
    this.#fields.push([11, valueInfo(name, INT64)])
    return name
  }

  constant(values: Float32Array | Int8Array, shape: readonly number[]): string {
    const name = this.#newName()
    const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength)
    const dimensions = shape.map((size): Field => [1, size])
    this.#fields.push([5, [...dimensions, [2, values instanceof Int8Array ? INT8 : FLOAT], [8, name], [9, bytes]]])
    return name
  }

  /** An empty input is an optional one that is left out. */
  apply(operator: string, inputs: readonly string[], attributes: Readonly<Record<string, number>> = {}): string {
    const output = this.#newName()
    const isStandard = !operator.startsWith(RUNTIME_DOMAIN)
    const node: Field[] = [
      ...inputs.map((input): Field => [1, input]),
      [2, output],
      [4, isStandard ? operator : operator.slice(RUNTIME_DOMAIN.length + 1)],
      ...Object.entries(attributes).map(([name, value]): Field => [5, attribute(name, value)]),
      [7, isStandard ? '' : RUNTIME_DOMAIN],
    ]
    this.#fields.push([1, node])
    return output
  }

  /** The bytes of the model's file. */
  finish(output: string): Uint8Array {
    return encode([
      [1, IR_VERSION],
      [7, [...this.#fields, [2, 'encoder'], [12, valueInfo(output, FLOAT)]]],
      [8, operatorSet('', STANDARD_OPERATORS_VERSION)],
      [8, operatorSet(RUNTIME_DOMAIN, 1)],
    ])
  }

  #newName(): string {
    return `value${this.#fields.length}`
  }
}

function valueInfo(name: string, elementType: number): Field[] {
  return [
    [1, name],
    [2, [[1, [[1, elementType]]]]],
  ]
}

function attribute(name: string, value: number): Field[] {
  return Number.isInteger(value)
    ? [
        [1, name],
        [3, value],
        [20, 2],
      ]
    : [
        [1, name],
        [2, { float: value }],
        [20, 1],
      ]
}

function operatorSet(domain: string, version: number): Field[] {
  return [
    [1, domain],
    [2, version],
  ]
}

function encode(message: readonly Field[]): Uint8Array {
  const writer = new BinaryWriter()
  for (const [number, value] of message) {
    if (typeof value === 'number') writer.tag(number, WireType.Varint).uint32(value)
    else if (typeof value === 'string') writer.tag(number, WireType.LengthDelimited).string(value)
    else if ('float' in value) writer.tag(number, WireType.Bit32).float(value.float)
    else writer.tag(number, WireType.LengthDelimited).bytes(Array.isArray(value) ? encode(value) : value)
  }
  return writer.finish()
}
