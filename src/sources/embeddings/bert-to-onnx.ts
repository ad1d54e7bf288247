import type { ModelConfig } from './model-files.ts'
import { OnnxGraph } from './onnx-graph.ts'
import { readSafetensors, type Tensor } from './safetensors.ts'

/** Processors without VNNI add two byte products in 16 bits, which overflows if weights use all eight bits. */
const LARGEST_WEIGHT = 63
const LARGEST_TABLE_VALUE = 127

/**
 * Makes an ONNX model from the weights of a BERT model, which is all that sentence-transformers saves by default.
 * Weights are rounded to one byte, as in the hub's quantized exports. The model takes one text at a time.
 */
export function bertToOnnx(safetensors: Buffer, config: ModelConfig): Uint8Array {
  const tensor = readSafetensors(safetensors)
  const graph = new OnnxGraph()
  const floats = (name: string) => {
    const { values, shape } = tensor(name)
    return graph.constant(values, shape)
  }
  const lookUp = (table: string, input: string) => {
    const { values, shape } = tensor(`embeddings.${table}.weight`)
    const scale = scaleOf(values, LARGEST_TABLE_VALUE)
    const bytes = new Int8Array(values.length)
    for (let at = 0; at < bytes.length; at++) bytes[at] = Math.round(values[at]! / scale)
    const rows = graph.apply('Gather', [graph.constant(bytes, shape), graph.input(input)])
    return graph.apply('DequantizeLinear', [rows, graph.constant(Float32Array.of(scale), [])])
  }
  const dense = (name: string, input: string) => {
    const { bytes, scales, shape } = transposeAndRound(tensor(`${name}.weight`))
    const weights = [graph.constant(bytes, shape), graph.constant(scales, [scales.length])]
    return graph.apply('com.microsoft.DynamicQuantizeMatMul', [input, ...weights, '', floats(`${name}.bias`)])
  }
  const addAndNormalize = (name: string, first: string, second: string) => {
    const inputs = [first, second, floats(`${name}.LayerNorm.weight`), floats(`${name}.LayerNorm.bias`)]
    return graph.apply('com.microsoft.SkipLayerNormalization', inputs, { epsilon: config.layer_norm_eps })
  }

  const words = graph.apply('Add', [
    lookUp('word_embeddings', 'input_ids'),
    lookUp('token_type_embeddings', 'token_type_ids'),
  ])
  let state = addAndNormalize('embeddings', words, lookUp('position_embeddings', 'position_ids'))
  for (let number = 0; number < config.num_hidden_layers; number++) {
    const layer = `encoder.layer.${number}`
    const parts = ['query', 'key', 'value'].map((part) => dense(`${layer}.attention.self.${part}`, state))
    const attended = graph.apply('com.microsoft.MultiHeadAttention', parts, { num_heads: config.num_attention_heads })
    state = addAndNormalize(`${layer}.attention.output`, dense(`${layer}.attention.output.dense`, attended), state)
    const widened = graph.apply('com.microsoft.Gelu', [dense(`${layer}.intermediate.dense`, state)])
    state = addAndNormalize(`${layer}.output`, dense(`${layer}.output.dense`, widened), state)
  }
  return graph.finish(state)
}

/** PyTorch keeps a row for each output, and ONNX a column. Each output gets a scale of its own. */
function transposeAndRound({ values, shape: [outputs = 0, inputs = 0] }: Tensor) {
  const bytes = new Int8Array(values.length)
  const scales = new Float32Array(outputs)
  for (let output = 0; output < outputs; output++) {
    const row = values.subarray(output * inputs, (output + 1) * inputs)
    const scale = (scales[output] = scaleOf(row, LARGEST_WEIGHT))
    for (let input = 0; input < inputs; input++) bytes[input * outputs + output] = Math.round(row[input]! / scale)
  }
  return { bytes, scales, shape: [inputs, outputs] }
}

function scaleOf(values: Float32Array, largestByte: number): number {
  let largest = 0
  for (let at = 0; at < values.length; at++) largest = Math.max(largest, Math.abs(values[at]!))
  return largest / largestByte || 1
}
