import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { messageOf } from '../../base/errors.ts'
import type { Logger } from '../../base/logger.ts'
import type { EmbeddingModel } from '../../search/embedder.ts'
import type { DownloadOptions } from './hub.ts'
import type { ModelThread } from './model-thread.ts'

/** The best of the small models that were measured, and also the smallest and fastest. */
export const DEFAULT_MODEL = {
  name: 'Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9',
  megabytes: 24,
}

interface LocalModelOptions extends Pick<DownloadOptions, 'env'> {
  /** What a folder's path is relative to. */
  readonly baseDir: string
  readonly logger: Logger
}

/** The model that `search.model` names. Nothing is read, downloaded or started before `load`. */
export function localModel(setting: true | string, { baseDir, env, logger }: LocalModelOptions): EmbeddingModel {
  const name = setting === true ? DEFAULT_MODEL.name : setting
  let runningThread: (() => ModelThread) | undefined
  let lastWarning: string | undefined

  async function findFolder(signal: AbortSignal): Promise<string> {
    const folder = resolve(baseDir, name)
    if (existsSync(folder)) return folder
    const { downloadModel, HUB_NAME } = await import('./hub.ts')
    if (HUB_NAME.test(name))
      return downloadModel(name, { env, signal, onProgress: (text) => logger.info({ model: name }, text) })
    throw new Error(`search.model is no name on the hub, such as owner/name, and there is no folder ${folder}.`)
  }

  async function load(signal: AbortSignal): Promise<void> {
    try {
      const [folder, { ModelThread }] = await Promise.all([findFolder(signal), import('./model-thread.ts')])
      signal.throwIfAborted()
      let thread = new ModelThread(folder, signal)
      await thread.embed([])
      runningThread = () => (thread.hasEnded ? (thread = new ModelThread(folder, signal)) : thread)
    } catch (error) {
      const warning = `Search goes by keywords alone. ${messageOf(error)}`
      if (!signal.aborted && warning !== lastWarning) logger.warn({}, (lastWarning = warning))
      throw error
    }
  }

  return {
    model: name,
    load,
    embed: (texts) => runningThread!().embed(texts),
    embedRequests: (texts) => runningThread!().embed(texts, true),
  }
}
