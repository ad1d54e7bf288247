import { MINUTE_MS } from '../base/duration.ts'
import { shorten } from './shorten.ts'

/** Turns texts into vectors, one for each, in order. */
export type Embed = (texts: string[], signal: AbortSignal) => Promise<ArrayLike<number>[]>

export interface EmbeddingModel {
  readonly embed: Embed
  /** For a model that reads requests in another way than tools. A vector of zeros says that it cannot read one. */
  readonly embedRequests?: Embed
  /** Its name, which is part of each cached vector's key. */
  readonly model?: string
  /** Makes a model in this process ready, however long that takes. The signal says when it is no longer needed. */
  readonly load?: (signal: AbortSignal) => Promise<void>
}

/** A server such as Ollama loads its model for the first request, and stops loading if that request is aborted. */
const ABORT_AFTER_MS = 5 * MINUTE_MS

/** The smallest models read 256 tokens, which is about this much English. */
export const MAX_TEXT_CHARACTERS = 1000

/** A cut may split a surrogate pair, which endpoints refuse. */
export function fitted(text: string, most: number): string {
  return shorten(text, most).replace(/\p{Cs}/gu, '')
}

/** Calls an `Embed` that may hang, ignore its signal or answer nonsense. */
export class Embedder {
  readonly #model: EmbeddingModel
  readonly #running = new Set<AbortController>()
  readonly #lifetime = new AbortController()
  #isLoaded: boolean

  constructor(model: EmbeddingModel) {
    this.#model = model
    this.#isLoaded = !model.load
  }

  get isLoaded(): boolean {
    return this.#isLoaded
  }

  async load(): Promise<void> {
    if (!this.#isLoaded) await this.#model.load?.(this.#lifetime.signal)
    this.#isLoaded = true
  }

  /** Fails after `waitMs`, but leaves the request running for a while longer. */
  async embed(texts: readonly string[], waitMs: number, kind: 'tools' | 'requests' = 'tools'): Promise<Float32Array[]> {
    this.#lifetime.signal.throwIfAborted()
    const controller = new AbortController()
    const abortTimer = setTimeout(() => controller.abort(), ABORT_AFTER_MS).unref()
    this.#running.add(controller)
    let waitTimer: NodeJS.Timeout | undefined
    const givenUp = new Promise<never>((_, reject) => {
      waitTimer = setTimeout(() => reject(new Error(`No embeddings came within ${waitMs} ms.`)), waitMs)
      controller.signal.addEventListener('abort', () => reject(controller.signal.reason))
    })
    const embed = (kind === 'requests' && this.#model.embedRequests) || this.#model.embed
    const request = async () => {
      try {
        return await embed(
          texts.map((text) => fitted(text, MAX_TEXT_CHARACTERS)),
          controller.signal,
        )
      } finally {
        clearTimeout(abortTimer)
        this.#running.delete(controller)
      }
    }
    return checked(await Promise.race([givenUp, request()]).finally(() => clearTimeout(waitTimer)), texts.length)
  }

  close(): void {
    for (const controller of [this.#lifetime, ...this.#running])
      controller.abort(new Error('The search index is closed.'))
  }
}

function checked(answer: ArrayLike<number>[], count: number): Float32Array[] {
  if (!Array.isArray(answer) || answer.length !== count)
    throw new Error(`Expected ${count} embeddings, one for each text.`)
  const vectors = answer.map((values) => Float32Array.from(values))
  if (
    vectors.some(
      (vector) => vector.length === 0 || vector.length !== vectors[0]!.length || !vector.every(Number.isFinite),
    )
  ) {
    throw new Error('Embeddings must be lists of finite numbers, all of one length.')
  }
  return vectors
}
