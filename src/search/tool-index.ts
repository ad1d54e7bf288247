import { setImmediate } from 'node:timers/promises'
import { Backoff } from './backoff.ts'
import { Dictionary, isChinese } from './dictionary.ts'
import type { SearchDocument } from './document.ts'
import type { Embed } from './embedder.ts'
import { InvertedIndex } from './inverted-index.ts'
import { parseQuery } from './query.ts'
import { rankByKeywords, type Match } from './ranking.ts'
import { Scope, type Audience } from './scope.ts'
import { SemanticIndex, type Nearness, type SemanticStatus, type VectorCache } from './semantic.ts'
import { shorten } from './shorten.ts'
import { wordsOf } from './words.ts'

export type { Embed, SearchDocument, VectorCache }

export interface ToolIndexOptions {
  /** The text of a CC-CEDICT file. Asked for when the first Chinese query comes. */
  readonly dictionary?: () => Promise<string>
  readonly embed?: Embed
  readonly vectors?: VectorCache
  /** The embedding model's name, which is part of each cached vector's key. */
  readonly model?: string
}

export interface SearchRequest<D> extends Audience<D> {
  readonly query: string
  readonly limit: number
}

export interface SearchStatus {
  readonly documents: number
  readonly semantic: SemanticStatus
  readonly dictionary: { readonly state: 'off' | 'unused' | 'ready' | 'failing'; readonly error?: string }
}

const SLICE_MS = 8
/** How far down each ranking is read for fusion, and the constant of reciprocal rank fusion. */
const FUSION_DEPTH = 24
const FUSION_DAMPING = 60
/** So many of the roughly nearest tools are compared exactly. */
const SEMANTIC_SHORTLIST = 500

/** Finds the tools that fit a request. Changes are only noted, and indexed by the next search or by `warm`. */
export class ToolIndex<D extends SearchDocument> {
  readonly #documents = new Map<string, D>()
  /** Undefined stands for a deletion. */
  readonly #changes = new Map<string, D | undefined>()
  readonly #keywords = new InvertedIndex<D>()
  readonly #semantic: SemanticIndex | undefined
  readonly #readDictionary: (() => Promise<string>) | undefined
  readonly #dictionaryBackoff = new Backoff()
  #dictionary: Dictionary | undefined
  #dictionaryLoad: Promise<Dictionary | undefined> | undefined
  #indexing: Promise<void> | undefined
  #closed = false

  constructor({ dictionary, embed, vectors, model }: ToolIndexOptions = {}) {
    this.#readDictionary = dictionary
    this.#semantic = embed && new SemanticIndex(embed, vectors, model)
  }

  get status(): SearchStatus {
    const { error } = this.#dictionaryBackoff
    const state = this.#dictionary ? 'ready' : this.#readDictionary ? 'unused' : 'off'
    return {
      documents: this.#documents.size,
      semantic: this.#semantic?.status ?? { state: 'off' },
      dictionary: error === undefined ? { state } : { state: 'failing', error },
    }
  }

  set(document: D): void {
    this.#documents.set(document.key, document)
    this.#changes.set(document.key, document)
    this.#semantic?.set(document)
  }

  delete(key: string): void {
    this.#documents.delete(key)
    if (this.#keywords.slotOf(key) === undefined) this.#changes.delete(key)
    else this.#changes.set(key, undefined)
    this.#semantic?.delete(key)
  }

  /** Indexes and embeds what has changed, without holding up the event loop. A failure shows in `status`. */
  async warm(): Promise<void> {
    await Promise.all([this.#indexInSlices(), this.#semantic?.warm()])
  }

  /** The visible tools that fit, best first. None means that the capability is missing. */
  async search(request: SearchRequest<D>): Promise<D[]> {
    const text = shorten(request.query)
    const limit = Math.floor(request.limit)
    const isBlank = /^[\s*]*$/.test(text)
    if (!(limit > 0) || (isBlank && !request.category)) return []

    const hasMeaning = this.#semantic && wordsOf(text).some(({ kind }) => kind !== 'particle')
    const [dictionary, nearness] = await Promise.all([
      isChinese(text) ? this.#loadDictionary() : undefined,
      hasMeaning ? this.#semantic?.nearnessTo(text) : undefined,
      this.#indexInSlices(),
    ])

    // Nothing waits from here on, so the answer reflects one state of the catalog.
    this.#indexUntil(Infinity)
    const scope = new Scope(this.#keywords, request)
    if (isBlank) return this.#browse(scope, limit)
    const query = parseQuery(text, (term) => scope.hasTerm(term), dictionary)
    const matches = rankByKeywords(this.#keywords, scope, query, limit)
    const slots = nearness ? fuse(matches, this.#nearest(scope, nearness, limit)) : matches.map(({ slot }) => slot)
    return slots.slice(0, limit).map((slot) => this.#keywords.documentAt(slot)!)
  }

  /** Stops the work in the background. */
  close(): void {
    this.#closed = true
    this.#semantic?.close()
  }

  #browse(scope: Scope<D>, limit: number): D[] {
    const keyAt = (slot: number) => this.#keywords.documentAt(slot)?.key ?? ''
    const found: D[] = []
    for (const slot of scope.candidates().toSorted((a, b) => (keyAt(a) < keyAt(b) ? -1 : 1))) {
      if (scope.allows(slot) && found.push(this.#keywords.documentAt(slot)!) === limit) break
    }
    return found
  }

  #nearest(scope: Scope<D>, nearness: Nearness, limit: number): number[] {
    const scores = this.#keywords.blankScores()
    for (const slot of scope.candidates()) {
      const document = this.#keywords.documentAt(slot)
      if (document) scores[slot] = nearness.roughly(document.key)
    }
    return scope
      .best(scores, 1, Math.max(limit, SEMANTIC_SHORTLIST))
      .map((slot) => ({ slot, score: nearness.exactly(this.#keywords.documentAt(slot)!.key) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, Math.max(limit, FUSION_DEPTH))
      .map(({ slot }) => slot)
  }

  #indexInSlices(): Promise<void> | undefined {
    if (this.#changes.size === 0) return undefined
    const run = async () => {
      while (!this.#closed && !this.#indexUntil(performance.now() + SLICE_MS)) await setImmediate()
    }
    return (this.#indexing ??= run().finally(() => (this.#indexing = undefined)))
  }

  /** Whether every change was indexed in time. */
  #indexUntil(deadline: number): boolean {
    for (const [key, document] of this.#changes) {
      if (performance.now() > deadline) return false
      this.#changes.delete(key)
      if (document) this.#keywords.add(document)
      else this.#keywords.remove(key)
    }
    return true
  }

  async #loadDictionary(): Promise<Dictionary | undefined> {
    const read = this.#readDictionary
    if (this.#dictionary || !read) return this.#dictionary
    this.#dictionaryLoad ??= this.#dictionaryBackoff.attempt(async () => new Dictionary(await read()))
    this.#dictionary = await this.#dictionaryLoad
    this.#dictionaryLoad = undefined
    return this.#dictionary
  }
}

/** Reciprocal rank fusion, which needs no common scale for the two scores. Exact names stay first. */
function fuse(matches: readonly Match[], nearest: readonly number[]): number[] {
  const credit = (rank: number) => 1 / (FUSION_DAMPING + rank)
  const scores = new Map(matches.map(({ slot, named }, rank) => [slot, credit(rank) + (named ? 1 : 0)]))
  nearest.forEach((slot, rank) => scores.set(slot, (scores.get(slot) ?? 0) + credit(rank)))
  return [...scores].sort(([, a], [, b]) => b - a).map(([slot]) => slot)
}
