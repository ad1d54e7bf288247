import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { TestContext } from 'vitest'
import { downloadModel } from '../../src/sources/embeddings/hub.ts'
import { DEFAULT_MODEL } from '../../src/sources/embeddings/local-model.ts'
import { needs, ROOT } from '../support/needs.ts'

/** Kept between runs, and apart from the user's own cache. */
export const MODELS = join(tmpdir(), `toolcrib-test-models-${process.getuid?.()}`)

/** The default model as it was first published, with its weights in safetensors. */
export const ORIGINAL_MODEL = 'sentence-transformers/all-MiniLM-L6-v2'

export function downloadTestModel(name: string): Promise<string> {
  return downloadModel(name, { env: { ...process.env, TOOLCRIB_MODELS: MODELS, HF_HUB_OFFLINE: '' }, onProgress() {} })
}

/** The folder of a real model from the hub, which is downloaded once. */
export async function needsModel(context: TestContext, name = DEFAULT_MODEL.name): Promise<string> {
  needs(context, existsSync(`${ROOT}node_modules/onnxruntime-node`), 'the package onnxruntime-node')
  const folder = await downloadTestModel(name).catch(() => '')
  needs(context, folder, `the model ${name} from the Hugging Face hub`)
  return folder
}

/** The files of a tiny model in model2vec's format, in which the words of each group have one vector. */
export function staticModelFiles(groups: string[][]): Record<string, string | Buffer> {
  const words = ['[UNK]', ...groups.flat()]
  const table = Float32Array.from(words.flatMap((word) => groups.map((group) => Number(group.includes(word)))))
  const tensor = { dtype: 'F32', shape: [words.length, groups.length], data_offsets: [0, table.byteLength] }
  const header = Buffer.from(JSON.stringify({ embeddings: tensor }))
  const length = Buffer.alloc(8)
  length.writeBigUInt64LE(BigInt(header.length))
  const vocab = Object.fromEntries(words.map((word, id) => [word, id]))
  return {
    'config.json': '{"model_type":"model2vec"}',
    'model.safetensors': Buffer.concat([length, header, Buffer.from(table.buffer)]),
    'tokenizer.json': JSON.stringify({
      added_tokens: [],
      normalizer: { type: 'BertNormalizer', lowercase: true },
      pre_tokenizer: { type: 'BertPreTokenizer' },
      post_processor: null,
      decoder: null,
      model: { type: 'WordPiece', unk_token: '[UNK]', continuing_subword_prefix: '##', vocab },
    }),
  }
}
