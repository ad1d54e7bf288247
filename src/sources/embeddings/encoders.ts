import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { Tokenizer as HubTokenizer } from '@huggingface/tokenizers'
import { bertToOnnx } from './bert-to-onnx.ts'
import {
  chooseWeights,
  isStatic,
  readModelJson,
  RUNTIME_IS_MISSING,
  SAFETENSORS,
  type ModelConfig,
} from './model-files.ts'
import { readSafetensors } from './safetensors.ts'

/** Gives a text's vector, at any length, since only its direction is used. */
export type Encoder = (text: string, isRequest: boolean) => Promise<Float32Array> | Float32Array

/** The package's own types do not resolve under Node's rules for modules. */
interface Tokenizer {
  readonly model: { readonly unk_token_id?: number } | null
  encode(text: string, options?: { add_special_tokens: boolean }): { ids: number[] }
}

/** A transformer's time grows with a text's tokens, and small models were trained on no more than these. */
const MAX_TOKENS = 128
/** With more unknown tokens, a request is in a script that the model cannot read, and its vector would mislead. */
const MAX_UNKNOWN_SHARE = 0.15

export async function openEncoder(folder: string): Promise<Encoder> {
  const readOptional = <Value extends object>(file: string): Promise<Partial<Value>> =>
    existsSync(join(folder, file)) ? readModelJson(folder, file) : Promise.resolve({})
  const config = await readModelJson<ModelConfig>(folder, 'config.json')
  const weights = join(
    folder,
    chooseWeights(config, (file) => existsSync(join(folder, file))),
  )
  const tokenizer = new (HubTokenizer as new (model: object, config: object) => Tokenizer)(
    await readModelJson(folder, 'tokenizer.json'),
    await readOptional('tokenizer_config.json'),
  )
  if (isStatic(config)) return staticEncoder(await readFile(weights), tokenizer)

  const run = await openTransformer(weights, config)
  const pooling = await readOptional<{ pooling_mode_cls_token: boolean }>('1_Pooling/config.json')
  // The E5 models were trained with a word before each text, and no file of theirs says so.
  const isE5 = /\be5-/i.test(`${basename(folder)} ${config._name_or_path}`)
  return async (text, isRequest) => {
    const { ids } = tokenizer.encode(isE5 ? `${isRequest ? 'query' : 'passage'}: ${text}` : text)
    // Both ends are kept, since a request comes before or after what was pasted.
    ids.splice(MAX_TOKENS / 2, ids.length - MAX_TOKENS)
    const { values, width } = await run(ids)
    if (isRequest && isUnreadable(ids, tokenizer)) return new Float32Array(width)
    const rows = pooling.pooling_mode_cls_token ? [0] : [...Array(values.length / width).keys()]
    return sumOfRows(values, width, rows)
  }
}

function staticEncoder(safetensors: Buffer, tokenizer: Tokenizer): Encoder {
  const { values, shape } = readSafetensors(safetensors)('embeddings')
  return (text, isRequest) => {
    const { ids } = tokenizer.encode(text, { add_special_tokens: false })
    if (isRequest && isUnreadable(ids, tokenizer)) return new Float32Array(shape[1]!)
    return sumOfRows(
      values,
      shape[1]!,
      ids.filter((id) => id !== tokenizer.model?.unk_token_id),
    )
  }
}

/** Texts go through one at a time. That needs no padding, and a text's vector never depends on its batch. */
async function openTransformer(weights: string, config: ModelConfig) {
  const { InferenceSession, Tensor } = await import('onnxruntime-node').catch((cause: NodeJS.ErrnoException) => {
    throw cause.code === 'ERR_MODULE_NOT_FOUND' ? new Error(RUNTIME_IS_MISSING, { cause }) : cause
  })
  const bytes = await readFile(weights)
  const model = weights.endsWith(SAFETENSORS) ? bertToOnnx(bytes, config) : bytes
  // One thread, so that the others stay free for calls.
  const session = await InferenceSession.create(model, { intraOpNumThreads: 1, logSeverityLevel: 3 })
  return async (ids: readonly number[]) => {
    const inputs: Record<string, readonly number[]> = {
      input_ids: ids,
      attention_mask: ids.map(() => 1),
      token_type_ids: ids.map(() => 0),
      position_ids: [...ids.keys()],
    }
    const tensorOf = (name: string) =>
      new Tensor('int64', BigInt64Array.from(inputs[name] ?? [], BigInt), [1, ids.length])
    const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, tensorOf(name)])))
    const { data, dims } = outputs.sentence_embedding ?? outputs[session.outputNames[0]!]!
    return { values: data as Float32Array, width: dims.at(-1)! }
  }
}

function isUnreadable(ids: readonly number[], tokenizer: Tokenizer): boolean {
  return ids.filter((id) => id === tokenizer.model?.unk_token_id).length > MAX_UNKNOWN_SHARE * ids.length
}

function sumOfRows(values: Float32Array, width: number, rows: readonly number[]): Float32Array {
  const sum = new Float32Array(width)
  for (const row of rows) for (let at = 0; at < width; at++) sum[at]! += values[row * width + at]!
  return sum
}
