// .ci/run downloads the models before the tests, so that a slow hub fails no test and a refusal shows its reason.
import { DEFAULT_MODEL } from '../../src/sources/embeddings/local-model.ts'
import { downloadTestModel, ORIGINAL_MODEL } from './models.ts'

await Promise.all([DEFAULT_MODEL.name, ORIGINAL_MODEL].map(downloadTestModel))
