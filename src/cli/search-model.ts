import { existsSync } from 'node:fs'
import { messageOf } from '../base/errors.ts'
import { cacheFolderOf, downloadModel } from '../sources/embeddings/hub.ts'
import { DEFAULT_MODEL } from '../sources/embeddings/local-model.ts'
import { RUNTIME_IS_MISSING } from '../sources/embeddings/model-files.ts'
import { progress, warn } from './output.ts'

/** Says what `search.model: true` will download and what it still needs. In a terminal, it is downloaded now. */
export async function prepareDefaultModel(): Promise<string> {
  const { name, megabytes } = DEFAULT_MODEL
  const { env } = process
  const folder = cacheFolderOf(name, env)
  const what = `${name.split('@')[0]} (${megabytes} MB) from Hugging Face`
  if (process.stderr.isTTY && !existsSync(folder)) {
    progress(`Search by meaning needs the model ${what}. It is downloaded once, and then works offline.`)
    await downloadModel(name, { env, onProgress: progress }).catch((error: unknown) => warn(messageOf(error)))
  }
  const state = existsSync(folder)
    ? `Search by meaning is on. Its model, ${what}, is downloaded already.`
    : `Search by meaning is on. The first start will download its model, ${what}, to ${folder}.`
  return hasRuntime() ? state : `${state}\n${RUNTIME_IS_MISSING}\nUntil then, search goes by keywords alone.`
}

function hasRuntime(): boolean {
  try {
    return Boolean(import.meta.resolve('onnxruntime-node'))
  } catch {
    return false
  }
}
