import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { gunzip } from 'node:zlib'
import type { Logger } from '../base/logger.ts'
import type { SearchOptions } from '../call/view/catalog-index.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import type { Embed, EmbeddingModel } from '../search/embedder.ts'
import { Learner } from '../search/learning/learner.ts'
import { embeddingsClient } from '../sources/embeddings/endpoint.ts'
import { localModel } from '../sources/embeddings/local-model.ts'
import type { Store } from '../store/store.ts'
import { describeUnset } from './connections.ts'

/** The config's `search` section as the index takes it. A model that is given in code replaces the config's. */
export function searchOptionsOf(
  { config, env, baseDir, locate }: LoadedConfig,
  store: Store,
  logger: Logger,
  given?: EmbeddingModel,
): SearchOptions {
  const { dictionary, embeddings, model, learn } = config.search ?? {}
  const { value: endpoint, missing } = fillVariables(embeddings, env)
  const unset: Embed = () => Promise.reject(new Error(describeUnset(locate(['search', 'embeddings']), missing)))
  return {
    dictionary: dictionary === undefined ? undefined : () => readDictionary(resolve(baseDir, dictionary)),
    embed: endpoint && (missing.length > 0 ? unset : embeddingsClient(endpoint)),
    model: endpoint?.model,
    ...(given ?? (model && localModel(model, { baseDir, env, logger }))),
    vectors: store.vectors,
    learner: learn ? new Learner(store.lessons, logger) : undefined,
  }
}

// CC-CEDICT is published as a .gz file.
async function readDictionary(file: string): Promise<string> {
  const bytes = await readFile(file)
  return String(file.endsWith('.gz') ? await promisify(gunzip)(bytes) : bytes)
}
