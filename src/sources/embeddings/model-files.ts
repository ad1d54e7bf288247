import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../../base/errors.ts'

export const RUNTIME_IS_MISSING =
  'The search model needs the package onnxruntime-node (about 300 MB). Run this where toolcrib is installed, ' +
  'with --global if toolcrib is global: npm install --ignore-scripts onnxruntime-node'

/** What is read of a model's config.json. */
export interface ModelConfig {
  readonly model_type?: string
  readonly _name_or_path?: string
  readonly num_hidden_layers: number
  readonly num_attention_heads: number
  readonly layer_norm_eps: number
}

export const SAFETENSORS = 'model.safetensors'
const ONNX_FILES = ['onnx/model_quantized.onnx', 'onnx/model.onnx', 'model.onnx']

/** A static model is a table with a vector for each token. It needs no runtime. */
export function isStatic(config: ModelConfig): boolean {
  return config.model_type === 'model2vec'
}

/** Of the files that a model has, the one whose weights are used. */
export function chooseWeights(config: ModelConfig, has: (file: string) => boolean): string {
  const usable = isStatic(config)
    ? [SAFETENSORS]
    : [...ONNX_FILES, ...(config.model_type === 'bert' ? [SAFETENSORS] : [])]
  const found = usable.find(has)
  if (found) return found
  throw new Error(`A model of the type ${config.model_type} needs one of these files: ${usable.join(', ')}.`)
}

export async function readModelJson<Value = object>(folder: string, file: string): Promise<Value> {
  try {
    return JSON.parse(await readFile(join(folder, file), 'utf8')) as Value
  } catch (cause) {
    throw new Error(`The model in ${folder} has no readable ${file}: ${messageOf(cause)}`, { cause })
  }
}
