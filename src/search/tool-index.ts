import { stem } from 'porter2'
import { schemaText, type SearchDocument } from './document.ts'
import type { Embed, VectorCache } from './semantic.ts'

export type { Embed, SearchDocument, VectorCache }

export interface ToolIndexOptions {
  /** The text of a CC-CEDICT file. Asked for when the first Chinese query comes. */
  readonly dictionary?: () => Promise<string>
  readonly embed?: Embed
  readonly vectors?: VectorCache
  /** The embedding model's name, which is part of each cached vector's key. */
  readonly model?: string
}

export interface SearchRequest<D> {
  readonly query: string
  readonly category?: string
  readonly limit: number
  readonly visible: (document: D) => boolean
}

export interface SearchStatus {
  readonly documents: number
  readonly semantic: { readonly state: 'off' | 'indexing' | 'ready' | 'failing'; readonly error?: string }
  readonly dictionary: { readonly state: 'off' | 'unused' | 'ready' | 'failing'; readonly error?: string }
}

const STOP = new Set('a an and are can do for how i in is it me my of on or the to what where with you'.split(' '))

function termsOf(text: string): string[] {
  const words =
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  return words.filter((word) => !STOP.has(word)).map(stem)
}

/** Finds the tools that fit a request. */
export class ToolIndex<D extends SearchDocument> {
  readonly #documents = new Map<string, D>()
  readonly #terms = new WeakMap<D, Set<string>>()
  readonly #options: ToolIndexOptions

  constructor(options: ToolIndexOptions = {}) {
    this.#options = options
  }

  get status(): SearchStatus {
    const dictionary = { state: this.#options.dictionary ? 'unused' : 'off' } as const
    return { documents: this.#documents.size, semantic: { state: 'off' }, dictionary }
  }

  set(document: D): void {
    this.#documents.set(document.key, document)
  }

  delete(key: string): void {
    this.#documents.delete(key)
  }

  async warm(): Promise<void> {
    for (const document of this.#documents.values()) this.#termsOf(document)
  }

  async search({ query, category, limit, visible }: SearchRequest<D>): Promise<D[]> {
    const terms = termsOf(query.slice(0, 4000))
    const browsing = category !== undefined && query.trim() === ''
    return [...this.#documents.values()]
      .filter((document) => category === undefined || document.categories.includes(category))
      .map((document) => ({ document, score: terms.filter((term) => this.#termsOf(document).has(term)).length }))
      .filter(({ document, score }) => (browsing || score > 0) && visible(document))
      .sort((a, b) => b.score - a.score)
      .slice(0, limit)
      .map(({ document }) => document)
  }

  #termsOf(document: D): Set<string> {
    let terms = this.#terms.get(document)
    if (!terms) {
      const { id, definition, categories, examples } = document
      const texts = [
        id,
        definition.description,
        ...categories,
        ...examples,
        ...schemaText(definition.inputSchema).names,
      ]
      this.#terms.set(document, (terms = new Set(termsOf(texts.join(' ')))))
    }
    return terms
  }
}
