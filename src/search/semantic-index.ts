import { hash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { DAY_MS } from '../base/duration.ts'
import { waitAtMost } from '../base/wait.ts'
import type { SearchDocument } from './document.ts'
import { embeddedTextOf } from './embedded-text.ts'
import { Embedder, type EmbeddingModel } from './embedder.ts'
import { RetrySchedule } from './retry-schedule.ts'
import { agreeingBits, centreOf, cosine, sketchOf, toVector, type Vector } from './vector.ts'

/** Keeps vectors between runs. */
export interface VectorCache {
  get(keys: readonly string[]): Promise<Map<string, Float32Array>>
  put(vectors: ReadonlyMap<string, Float32Array>): Promise<void>
  /** Says that the vectors whose keys start with this are still in use. */
  renew(prefix: string): Promise<void>
}

export interface SemanticStatus {
  /** While `indexing`, some tools are found by keywords only. */
  readonly state: 'off' | 'indexing' | 'ready' | 'failing'
  readonly error?: string
}

/** A request that was made before. Its vector is kept as long as this object is, and never stored. */
export interface PastRequest {
  readonly query: string
}

/** How near things are to one request in meaning: 0 for as near as unrelated texts are, and 1 for the same. */
export interface Similarity {
  /** A whole number that is quick to get and grows with similarity; 0 for a tool that is not embedded yet. */
  roughlyToTool(key: string): number
  /** Undefined for a tool that is not embedded yet. */
  toTool(key: string): number | undefined
  /** Undefined for a request that is not embedded yet. The next search then has it embedded. */
  toRequest(request: PastRequest): number | undefined
}

const BATCH = 32
const BATCH_TIMEOUT_MS = 30_000
/** The longest that a search waits for embeddings. */
const SEARCH_WAIT_MS = 2000
/** A model in this process embeds a few new tools in this time. No search waits for it to load. */
const LOCAL_CATCH_UP_MS = 100
const REMEMBERED_QUERIES = 500

// Unrelated texts have a cosine near 0.1 in some models and near 0.8 in others. A request's median cosine to these
// gives the level, which the catalog could not give without hidden tools having a say.
const REFERENCE_TEXTS = [
  'Tunes the strings of a harpsichord.',
  'Identifies a lichen from its spores.',
  'Glazes and fires stoneware in a kiln.',
  'Deciphers a cuneiform tablet.',
  'Scores a round of curling.',
  'Shears a flock of alpacas.',
  'Dates a glacier from its moraine.',
]
const SAME_MODEL_COSINE = 0.98

interface Model {
  readonly references: readonly Vector[]
  readonly centre: Float32Array
  readonly dimensions: number
  /** Starts the cache key of each vector that this model made. */
  readonly prefix: string
  renewedAt?: number
}

/** The tools' embeddings, fetched in the background. No failure in here fails a search. */
export class SemanticIndex {
  readonly #embedder: Embedder
  readonly #cache: VectorCache | undefined
  readonly #modelName: string | undefined
  readonly #waiting = new Map<string, SearchDocument>()
  readonly #embedded = new Map<string, { document: SearchDocument; vector: Vector; sketch: Int32Array }>()
  readonly #waitingRequests = new Set<PastRequest>()
  #requests = new WeakMap<PastRequest, Vector>()
  readonly #catchUpMs: number
  readonly #queries = new LRUCache<string, Vector>({ max: REMEMBERED_QUERIES })
  readonly #batchRetries = new RetrySchedule()
  readonly #queryRetries = new RetrySchedule()
  #model: Model | undefined
  #run: { readonly done: Promise<unknown>; readonly firstMoments: Promise<unknown> } | undefined

  constructor(model: EmbeddingModel, cache?: VectorCache) {
    this.#embedder = new Embedder(model)
    this.#cache = cache
    this.#modelName = model.model
    this.#catchUpMs = model.load ? LOCAL_CATCH_UP_MS : SEARCH_WAIT_MS
  }

  get status(): SemanticStatus {
    const error = this.#queryRetries.error ?? this.#batchRetries.error
    if (error !== undefined) return { state: 'failing', error }
    return { state: this.#waiting.size > 0 ? 'indexing' : 'ready' }
  }

  set(document: SearchDocument): void {
    this.#embedded.delete(document.key)
    this.#waiting.set(document.key, document)
  }

  /** Ends when every tool and each of these requests is embedded, or at the first failure. */
  async warm(requests: readonly PastRequest[] = []): Promise<void> {
    for (const request of requests) this.#vectorOfRequest(request)
    // Work may arrive just as a run ends.
    do await this.#catchUp()?.done
    while (this.#hasWork && this.#batchRetries.error === undefined)
  }

  /**
   * Undefined when keywords must answer alone. One vector blurs a request of several steps, so a tool's similarity is then
   * the mean of that to the whole and that to its nearest step.
   */
  async similarityTo(text: string, steps: readonly string[] = []): Promise<Similarity | undefined> {
    const embedding = this.#embedder.isLoaded ? this.#embedQueries([text, ...steps]) : undefined
    const [vectors] = await Promise.all([embedding, this.#catchUp()?.firstMoments])
    const [query, ...ofSteps] = vectors ?? []
    const model = this.#model
    if (!query?.bytes.some(Boolean) || !model) return undefined
    if ([query, ...ofSteps].some(({ bytes }) => bytes.length !== model.dimensions)) {
      this.#forgetModel()
      return undefined
    }
    void this.#renew(model)
    const toWhole = measureFrom(query, model)
    if (!toWhole) return undefined
    const toSteps = ofSteps.flatMap((step) => measureFrom(step, model) ?? [])
    const sketch = sketchOf(query, model.centre)
    return {
      roughlyToTool: (key) => {
        const tool = this.#embedded.get(key)
        return tool ? 1 + agreeingBits(sketch, tool.sketch) : 0
      },
      toTool: (key) => {
        const vector = this.#embedded.get(key)?.vector
        if (!vector || toSteps.length === 0) return vector && toWhole(vector)
        return (toWhole(vector) + Math.max(0, ...toSteps.map((toStep) => toStep(vector)))) / 2
      },
      toRequest: (request) => {
        const vector = this.#vectorOfRequest(request)
        return vector && toWhole(vector)
      },
    }
  }

  close(): void {
    this.#embedder.close()
  }

  async #embedQueries(texts: readonly string[]): Promise<Vector[] | undefined> {
    const remembered = texts.flatMap((text) => this.#queries.get(shortHash(text)) ?? [])
    if (remembered.length === texts.length) return remembered
    const values = await this.#queryRetries.attempt(() => this.#embedder.embed(texts, SEARCH_WAIT_MS, 'requests'))
    const vectors = values?.map(toVector)
    vectors?.forEach((vector, at) => this.#queries.set(shortHash(texts[at]!), vector))
    return vectors
  }

  #vectorOfRequest(request: PastRequest): Vector | undefined {
    const vector = this.#requests.get(request) ?? this.#queries.peek(shortHash(request.query))
    if (vector) this.#requests.set(request, vector)
    else this.#waitingRequests.add(request)
    return vector
  }

  get #hasWork(): boolean {
    return this.#waiting.size > 0 || this.#waitingRequests.size > 0
  }

  /** Searches wait for a run's first moments only: a few new tools are found at once, and a long run delays nobody. */
  #catchUp() {
    if (this.#run || (!this.#hasWork && this.#batchRetries.error === undefined)) return this.#run
    const done = this.#batchRetries.attempt(() => this.#embedWaiting())
    void done.then(() => (this.#run = undefined))
    return (this.#run = { done, firstMoments: waitAtMost(this.#catchUpMs, done) })
  }

  async #embedWaiting(): Promise<void> {
    await this.#embedder.load()
    while (this.#hasWork) {
      const model = (this.#model ??= await this.#identifyModel())
      await this.#renew(model)
      await (this.#waiting.size > 0 ? this.#embedNextTools(model) : this.#embedNextRequests(model))
      await setImmediate()
    }
  }

  async #embedNextTools(model: Model): Promise<void> {
    const batch = firstBatchOf(this.#waiting.values())
    // To the back of the queue, so that a text which the model refuses does not hold up the others for good.
    for (const document of batch) {
      this.#waiting.delete(document.key)
      this.#waiting.set(document.key, document)
    }
    const vectors = await this.#vectorsOf(batch.map(embeddedTextOf), model)
    for (const [at, document] of batch.entries()) {
      if (this.#model !== model || this.#waiting.get(document.key) !== document) continue
      this.#waiting.delete(document.key)
      const vector = toVector(vectors[at]!)
      this.#embedded.set(document.key, { document, vector, sketch: sketchOf(vector, model.centre) })
    }
  }

  async #embedNextRequests(model: Model): Promise<void> {
    const batch = firstBatchOf(this.#waitingRequests)
    const vectors = await this.#embedder.embed(
      batch.map(({ query }) => query),
      BATCH_TIMEOUT_MS,
      'requests',
    )
    for (const [at, request] of batch.entries()) {
      this.#waitingRequests.delete(request)
      if (this.#model === model) this.#requests.set(request, toVector(vectors[at]!))
    }
  }

  async #vectorsOf(texts: readonly string[], { prefix, dimensions }: Model): Promise<Float32Array[]> {
    const keys = texts.map((text) => `${prefix}:${shortHash(text)}`)
    const cached = await this.#read(keys)
    const missing = new Map(keys.map((key, at) => [key, texts[at]!] as const).filter(([key]) => !cached.has(key)))
    if (missing.size === 0) return keys.map((key) => cached.get(key)!)

    const vectors = await this.#embedder.embed([...missing.values()], BATCH_TIMEOUT_MS)
    if (vectors[0]!.length !== dimensions) {
      this.#forgetModel()
      throw new Error(`The embeddings changed from ${dimensions} to ${vectors[0]!.length} dimensions.`)
    }
    const made = new Map([...missing.keys()].map((key, at) => [key, vectors[at]!]))
    await this.#write(made)
    return keys.map((key) => cached.get(key) ?? made.get(key)!)
  }

  /** A model is known by how it embeds the references, so the vectors of another of its name are never mixed in. */
  async #identifyModel(): Promise<Model> {
    const name = this.#modelName ?? ''
    const keys = REFERENCE_TEXTS.map((text) => `${name}:yardstick:${shortHash(text)}`)
    const [cached, fresh] = await Promise.all([
      this.#read(keys),
      this.#embedder.embed(REFERENCE_TEXTS, BATCH_TIMEOUT_MS),
    ])
    let vectors = keys.flatMap((key) => cached.get(key) ?? [])
    if (vectors.length < keys.length || !fresh.every((vector, at) => isSameDirection(vector, vectors[at]!))) {
      vectors = fresh
      await this.#write(new Map(keys.map((key, at) => [key, fresh[at]!])))
    }
    const references = vectors.map(toVector)
    return {
      references,
      centre: centreOf(references),
      dimensions: vectors[0]!.length,
      prefix: `${name}:${shortHash(vectors.join())}`,
    }
  }

  /** Another model now answers under the same name. */
  #forgetModel(): void {
    this.#model = undefined
    this.#queries.clear()
    this.#requests = new WeakMap()
    for (const { document } of this.#embedded.values()) this.set(document)
  }

  // The cache only saves work, so search goes on without it.
  async #read(keys: readonly string[]): Promise<ReadonlyMap<string, Float32Array>> {
    return (await this.#cache?.get(keys).catch(() => undefined)) ?? new Map()
  }

  async #renew(model: Model): Promise<void> {
    if (Date.now() - (model.renewedAt ?? 0) < DAY_MS) return
    model.renewedAt = Date.now()
    await this.#cache?.renew(model.prefix).catch(() => undefined)
  }

  async #write(vectors: ReadonlyMap<string, Float32Array>): Promise<void> {
    await this.#cache?.put(vectors).catch(() => undefined)
  }
}

/** Gives a vector's similarity to this query, unless the model could not read the query or tell it from other texts. */
function measureFrom(query: Vector, { references }: Model): ((vector: Vector) => number) | undefined {
  const level = references.map((vector) => cosine(query, vector)).sort((a, b) => a - b)[references.length >> 1]!
  if (!query.bytes.some(Boolean) || level > SAME_MODEL_COSINE) return undefined
  return (vector) => (cosine(query, vector) - level) / (1 - level)
}

function firstBatchOf<Item>(items: Iterable<Item>): Item[] {
  const batch: Item[] = []
  for (const item of items) if (batch.push(item) === BATCH) break
  return batch
}

function isSameDirection(a: Float32Array, b: Float32Array): boolean {
  return a.join() === b.join() || (a.length === b.length && cosine(toVector(a), toVector(b)) > SAME_MODEL_COSINE)
}

function shortHash(text: string): string {
  return hash('sha256', text).slice(0, 24)
}
