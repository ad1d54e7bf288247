import type { JsonObject } from '../base/json.ts'
import type { Offer } from './offer.ts'
import type { Target } from './request.ts'

export interface SearchRequest {
  readonly query: string
  readonly category?: string
  /** Default: 5. */
  readonly limit?: number
  /** Leaves the search out of the metrics, as no model asked for it. */
  readonly uncounted?: boolean
}

export interface SearchResult {
  readonly offers: readonly Offer[]
  /** Says that nothing fits, or names granted tools that fit but are down, held or drifted. */
  readonly gap?: string
}

/** What one caller may see. Each method reads the Catalog afresh. */
export interface View {
  readonly expose: 'all' | 'search'
  /** In a stable order. */
  list(): Offer[]
  preloaded(): Offer[]
  /** The version that a call to this target would run, else the one that the caller gets now. */
  find(target: Target): Offer | undefined
  /** What the tool would get for these arguments, with those that policies bind. Nothing if they would be refused. */
  argumentsFor(target: Target, sent: unknown): JsonObject | undefined
  search(request: SearchRequest): Promise<SearchResult>
  /** Those with a tool that the caller can see. */
  namespaces(): string[]
  /** Whether the caller is granted all of a namespace, and so its prompts, resources and instructions. */
  grantsNamespace(namespace: string): boolean
}
