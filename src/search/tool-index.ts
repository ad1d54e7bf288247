import { setImmediate } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { Dictionary, isChinese } from './dictionary.ts'
import { isInCategory, type SearchDocument } from './document.ts'
import type { Embed, EmbeddingModel } from './embedder.ts'
import { InvertedIndex } from './inverted-index.ts'
import type { ConsumerLessons } from './learning/consumer-lessons.ts'
import { isBlankQuery, parseQuery, stepsOf } from './query.ts'
import { rank, type Ranking } from './ranking.ts'
import { withValuesNamed } from './request-values.ts'
import { RetrySchedule } from './retry-schedule.ts'
import { SemanticIndex, type PastRequest, type SemanticStatus, type VectorCache } from './semantic-index.ts'
import { shorten } from './shorten.ts'
import { ToolSubset, type Reach } from './tool-subset.ts'
import { VisibleTools } from './visible-tools.ts'
import { wordsOf } from './words.ts'

export type { Embed, Reach, SearchDocument, VectorCache }

export interface ToolIndexOptions extends Partial<EmbeddingModel> {
  /** The text of a CC-CEDICT file. Asked for when the first Chinese query comes. */
  readonly dictionary?: () => Promise<string>
  readonly vectors?: VectorCache
}

export interface ToolQuery<D> {
  readonly query: string
  readonly limit: number
  /** Only tools of this category or namespace are found. With an empty query, they are listed. */
  readonly category?: string
  /** By default, every tool. */
  readonly reach?: Reach<D>
  /** Whether a tool in reach may be found now. Asked at most once about each, best match first, until enough are found. */
  readonly visible: (document: D) => boolean
  /** What the caller's consumer has learned, and the user who asks. */
  readonly learned?: { readonly lessons: ConsumerLessons; readonly subject: string }
}

export interface SearchStatus {
  readonly semantic: SemanticStatus
  readonly dictionary: { readonly state: 'off' | 'unused' | 'ready' | 'failing'; readonly error?: string }
}

const SLICE_MS = 8
/** Each takes a bit for each tool of the catalog. */
const MAX_SUBSETS = 1000

/** Finds the tools that fit a request. Changes are only noted, and indexed by the next search or by `warm`. */
export class ToolIndex<D extends SearchDocument> {
  #waiting: D[] = []
  /** How many of those that wait are indexed already. */
  #done = 0
  #keywords = new InvertedIndex<D>()
  readonly #subsets = new LRUCache<string, ToolSubset<D>>({ max: MAX_SUBSETS })
  readonly #semantic: SemanticIndex | undefined
  readonly #readDictionary: (() => Promise<string>) | undefined
  readonly #dictionaryRetries = new RetrySchedule()
  #dictionary: Dictionary | undefined
  #dictionaryLoad: Promise<Dictionary | undefined> | undefined
  #indexing: Promise<void> | undefined
  #closed = false

  constructor({ dictionary, vectors, embed, ...model }: ToolIndexOptions = {}) {
    this.#readDictionary = dictionary
    this.#semantic = embed && new SemanticIndex({ embed, ...model }, vectors)
  }

  get status(): SearchStatus {
    const { error } = this.#dictionaryRetries
    const state = this.#dictionary ? 'ready' : this.#readDictionary ? 'unused' : 'off'
    return {
      semantic: this.#semantic?.status ?? { state: 'off' },
      dictionary: error === undefined ? { state } : { state: 'failing', error },
    }
  }

  /** Adds a tool, or replaces the one that has its key. */
  set(document: D): void {
    this.#waiting.push(document)
    this.#semantic?.set(document)
  }

  /** Says that a tool may have moved into or out of a reach, which is then asked about it again. */
  reconsider(key: string): void {
    this.#keywords.reconsider(key)
  }

  /** Indexes and embeds what has changed, without holding up the event loop. A failure shows in `status`. */
  async warm(requests?: readonly PastRequest[]): Promise<void> {
    await Promise.all([this.#indexInSlices(), this.#semantic?.warm(requests)])
  }

  /** The visible tools that fit, best first. */
  async search(request: ToolQuery<D>): Promise<D[]> {
    return (await this.rank(request)).documents
  }

  /** The same as `search`, with how sure it is. */
  async rank(request: ToolQuery<D>): Promise<Ranking<D>> {
    const text = shorten(request.query)
    const limit = Math.floor(request.limit)
    const isBlank = isBlankQuery(text)
    if (!(limit > 0) || (isBlank && !request.category)) return { documents: [], isWeak: false, byMeaning: false }

    const hasMeaning = this.#semantic && wordsOf(text).some(({ kind }) => kind !== 'particle')
    const [dictionary, similarity] = await Promise.all([
      isChinese(text) ? this.#loadDictionary() : undefined,
      hasMeaning ? this.#semantic?.similarityTo(withValuesNamed(text), stepsOf(text).map(withValuesNamed)) : undefined,
      this.#indexInSlices(),
    ])

    // A whole source may have arrived while the query was embedded.
    while (!this.#indexUntil(performance.now() + SLICE_MS)) await setImmediate()

    // Nothing waits from here on, so the answer reflects one state of the catalog.
    const tools = new VisibleTools(this.#subsetFor(request), request.visible)
    if (isBlank) return { documents: browse(tools, limit), isWeak: false, byMeaning: false }
    const query = parseQuery(text, (term) => tools.hasTerm(term), dictionary)
    const learned = request.learned?.lessons.scoresFor(text, request.learned.subject, similarity)
    return rank(tools, { query, similarity, learned }, limit)
  }

  /** The categories of the visible tools, as they are written, without their namespaces. */
  async categories({ reach, visible }: Pick<ToolQuery<D>, 'reach' | 'visible'>): Promise<string[]> {
    await this.#indexInSlices()
    const tools = new VisibleTools(this.#subsetFor({ reach }), visible)
    const found = Array.from(this.#keywords.categories, ([category, slots]) => {
      const document = this.#keywords.documents[slots.find((slot) => tools.has(slot)) ?? -1]
      return document?.categories.find((each) => each.toLowerCase() === category)
    })
    return found.filter((category) => category !== undefined).sort()
  }

  /** Stops the work in the background. */
  close(): void {
    this.#closed = true
    this.#semantic?.close()
  }

  #subsetFor({ reach, category }: Pick<ToolQuery<D>, 'reach' | 'category'>): ToolSubset<D> {
    const index = this.#keywords
    const wanted = category?.toLowerCase()
    const isMember = (document: D): boolean => {
      if (wanted && !isInCategory(document, wanted)) return false
      return !reach || reach.covers(document)
    }
    const key = JSON.stringify([reach?.key, wanted])
    const known = this.#subsets.get(key)
    if (known) return known.catchUp(isMember)

    const inReach = () => reach && [...reach.namespaces()].flatMap((namespace) => index.inNamespace(namespace))
    const candidates = wanted
      ? [...index.inCategory(wanted), ...index.inNamespace(wanted)]
      : (inReach() ?? [...index.documents.keys()])
    const subset = new ToolSubset(index, candidates, isMember)
    // A model can make up categories without end.
    if (candidates.length > 0) this.#subsets.set(key, subset)
    return subset
  }

  #indexInSlices(): Promise<void> | undefined {
    if (this.#waiting.length === 0) return undefined
    const run = async () => {
      while (!this.#closed && !this.#indexUntil(performance.now() + SLICE_MS)) await setImmediate()
    }
    return (this.#indexing ??= run().finally(() => (this.#indexing = undefined)))
  }

  /** Whether every change was indexed in time. */
  #indexUntil(deadline: number): boolean {
    while (this.#done < this.#waiting.length) {
      if (performance.now() > deadline) return false
      this.#keywords.add(this.#waiting[this.#done++]!)
      if (this.#keywords.emptySlots * 2 > this.#keywords.documents.length) this.#startAgain()
    }
    this.#waiting = []
    this.#done = 0
    return true
  }

  /** Sheds the tools that were replaced. They are the greater part by now, so each replacement costs a constant. */
  #startAgain(): void {
    this.#waiting = this.#keywords.documents
      .filter((document) => document !== undefined)
      .concat(this.#waiting.slice(this.#done))
    this.#done = 0
    this.#keywords = new InvertedIndex()
    this.#subsets.clear()
  }

  async #loadDictionary(): Promise<Dictionary | undefined> {
    const read = this.#readDictionary
    if (this.#dictionary || !read) return this.#dictionary
    this.#dictionaryLoad ??= this.#dictionaryRetries.attempt(async () => new Dictionary(await read()))
    this.#dictionary = await this.#dictionaryLoad
    this.#dictionaryLoad = undefined
    return this.#dictionary
  }
}

function browse<D extends SearchDocument>(tools: VisibleTools<D>, limit: number): D[] {
  const { documents } = tools.subset.index
  const found: D[] = []
  for (const slot of tools.subset.slots().sort((a, b) => (documents[a]!.key < documents[b]!.key ? -1 : 1))) {
    if (tools.has(slot) && found.push(documents[slot]!) === limit) break
  }
  return found
}
