import { setImmediate } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { Dictionary, isChinese } from './dictionary.ts'
import type { SearchDocument } from './document.ts'
import type { Embed } from './embedder.ts'
import { InvertedIndex } from './inverted-index.ts'
import { rankByKeywords, type Match } from './keyword-ranking.ts'
import { parseQuery } from './query.ts'
import { RetrySchedule } from './retry-schedule.ts'
import { SemanticIndex, type Similarity, type SemanticStatus, type VectorCache } from './semantic-index.ts'
import { shorten } from './shorten.ts'
import { ToolSubset, type Reach } from './tool-subset.ts'
import { VisibleTools } from './visible-tools.ts'
import { wordsOf } from './words.ts'

export type { Embed, Reach, SearchDocument, VectorCache }

export interface ToolIndexOptions {
  /** The text of a CC-CEDICT file. Asked for when the first Chinese query comes. */
  readonly dictionary?: () => Promise<string>
  readonly embed?: Embed
  readonly vectors?: VectorCache
  /** The embedding model's name, which is part of each cached vector's key. */
  readonly model?: string
}

export interface ToolQuery<D> {
  readonly query: string
  readonly limit: number
  /** Only tools of this category are found. With an empty query, they are listed. */
  readonly category?: string
  /** By default, every tool. */
  readonly reach?: Reach<D>
  /** Whether a tool in reach may be found now. Asked at most once about each, best match first, until enough are found. */
  readonly visible: (document: D) => boolean
}

export interface SearchStatus {
  readonly semantic: SemanticStatus
  readonly dictionary: { readonly state: 'off' | 'unused' | 'ready' | 'failing'; readonly error?: string }
}

const SLICE_MS = 8
/** Each takes a bit for each tool of the catalog. */
const MAX_SUBSETS = 1000
/** How far down each ranking is read for fusion, and the constant of reciprocal rank fusion. */
const FUSION_DEPTH = 24
const FUSION_DAMPING = 60
/** So many of the roughly nearest tools are compared exactly. */
const SEMANTIC_SHORTLIST = 500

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

  constructor({ dictionary, embed, vectors, model }: ToolIndexOptions = {}) {
    this.#readDictionary = dictionary
    this.#semantic = embed && new SemanticIndex(embed, vectors, model)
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
  async warm(): Promise<void> {
    await Promise.all([this.#indexInSlices(), this.#semantic?.warm()])
  }

  /** The visible tools that fit, best first. None means that the capability is missing. */
  async search(request: ToolQuery<D>): Promise<D[]> {
    const text = shorten(request.query)
    const limit = Math.floor(request.limit)
    const isBlank = /^[\s*]*$/.test(text)
    if (!(limit > 0) || (isBlank && !request.category)) return []

    const hasMeaning = this.#semantic && wordsOf(text).some(({ kind }) => kind !== 'particle')
    const [dictionary, similarity] = await Promise.all([
      isChinese(text) ? this.#loadDictionary() : undefined,
      hasMeaning ? this.#semantic?.similarityTo(text) : undefined,
      this.#indexInSlices(),
    ])

    // A whole source may have arrived while the query was embedded.
    while (!this.#indexUntil(performance.now() + SLICE_MS)) await setImmediate()

    // Nothing waits from here on, so the answer reflects one state of the catalog.
    const tools = new VisibleTools(this.#subsetFor(request), request.visible)
    if (isBlank) return browse(tools, limit)
    const query = parseQuery(text, (term) => tools.hasTerm(term), dictionary)
    const matches = rankByKeywords(tools, query, limit)
    const slots = similarity ? fuse(matches, nearest(tools, similarity, limit)) : matches.map(({ slot }) => slot)
    return slots.slice(0, limit).map((slot) => this.#keywords.documents[slot]!)
  }

  /** Stops the work in the background. */
  close(): void {
    this.#closed = true
    this.#semantic?.close()
  }

  #subsetFor({ reach, category }: ToolQuery<D>): ToolSubset<D> {
    const index = this.#keywords
    const wanted = category?.toLowerCase()
    const isMember = (document: D): boolean => {
      if (wanted && !document.categories.some((each) => each.toLowerCase() === wanted)) return false
      return !reach || reach.covers(document)
    }
    const key = JSON.stringify([reach?.key, wanted])
    const known = this.#subsets.get(key)
    if (known) return known.catchUp(isMember)

    const inReach = () => reach && [...reach.namespaces()].flatMap((namespace) => index.inNamespace(namespace))
    const candidates = wanted ? index.inCategory(wanted) : (inReach() ?? [...index.documents.keys()])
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

function nearest<D extends SearchDocument>(tools: VisibleTools<D>, similarity: Similarity, limit: number): number[] {
  const { index } = tools.subset
  const scores = new Int32Array(index.documents.length)
  for (const slot of tools.subset.slots()) scores[slot] = similarity.roughly(index.documents[slot]!.key)
  return tools
    .best(scores, 1, Math.max(limit, SEMANTIC_SHORTLIST))
    .map((slot) => ({ slot, score: similarity.exactly(index.documents[slot]!.key) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, Math.max(limit, FUSION_DEPTH))
    .map(({ slot }) => slot)
}

/** Reciprocal rank fusion, which needs no common scale for the two scores. Exact names stay first. */
function fuse(matches: readonly Match[], nearest: readonly number[]): number[] {
  const credit = (rank: number) => 1 / (FUSION_DAMPING + rank)
  const scores = new Map(matches.map(({ slot, named }, rank) => [slot, credit(rank) + (named ? 1 : 0)]))
  nearest.forEach((slot, rank) => scores.set(slot, (scores.get(slot) ?? 0) + credit(rank)))
  return [...scores].sort(([, a], [, b]) => b - a).map(([slot]) => slot)
}
