import { silentLogger } from '../../src/base/logger.ts'
import type { EmbeddingModel } from '../../src/search/embedder.ts'
import { localModel } from '../../src/sources/embeddings/local-model.ts'

/** As `search.model` runs it: downloaded on first use, and in a thread of its own. */
export function modelNamed(name: true | string): EmbeddingModel {
  return localModel(name, { baseDir: '.', env: process.env, logger: silentLogger })
}
