// An MCP App is a page that a client shows for a tool. The page calls its server's tools by their own names, and two
// servers may give their pages the same URI. Behind one gateway, both have to be traced back to their source.
import { objectOf } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import type { Offer } from './offer.ts'

/** One of a caller's tools, with the source that lists it. */
export interface SourcedOffer {
  readonly offer: Offer
  readonly source: string
}

export interface Page {
  readonly source: string
  /** As its source knows it. */
  readonly uri: string
}

/** Clients take only this scheme for a page. */
const SCHEME = 'ui://'
/** Where servers named a page before the extension settled on `ui.resourceUri`. */
const OLDER_KEYS = ['ui/resourceUri', 'openai/outputTemplate']

export function isPageUri(uri: unknown): uri is string {
  return typeof uri === 'string' && uri.startsWith(SCHEME)
}

function pagesOf({ _meta }: ToolDefinition): string[] {
  return _meta ? [objectOf(_meta.ui).resourceUri, ...OLDER_KEYS.map((key) => _meta[key])].filter(isPageUri) : []
}

export function hasPage(definition: ToolDefinition): boolean {
  return pagesOf(definition).length > 0
}

/** Whether a page may call the tool. */
export function isForApps({ _meta }: ToolDefinition): boolean {
  const { visibility } = objectOf(_meta?.ui)
  return !Array.isArray(visibility) || visibility.includes('app')
}

function qualified({ source, uri }: Page): string {
  return `${SCHEME}toolcrib/${source}/${uri.slice(SCHEME.length)}`
}

const renamed = new WeakMap<ToolDefinition, ToolDefinition>()

/** The pages of one caller's tools. A page keeps its URI, unless another source has a page of that URI too. */
export class Pages {
  readonly #tools: readonly SourcedOffer[]
  readonly #pages: readonly Page[]

  constructor(tools: readonly SourcedOffer[]) {
    this.#tools = tools
    this.#pages = tools.flatMap(({ offer, source }) => pagesOf(offer.definition).map((uri) => ({ source, uri })))
  }

  find(shown: string): Page | undefined {
    return this.#pages.find((page) => shown === qualified(page) || (shown === page.uri && !this.#isShared(page.uri)))
  }

  /** The definition with a URI that leads to its own source's page. */
  shown(definition: ToolDefinition): ToolDefinition {
    if (!pagesOf(definition).some((uri) => this.#isShared(uri))) return definition
    const { source } = this.#tools.find(({ offer }) => offer.definition === definition) ?? {}
    if (source === undefined) return definition
    if (!renamed.has(definition))
      renamed.set(
        definition,
        withPages(definition, (uri) => qualified({ source, uri })),
      )
    return renamed.get(definition)!
  }

  #isShared(uri: string): boolean {
    return new Set(this.#pages.filter((page) => page.uri === uri).map(({ source }) => source)).size > 1
  }
}

function withPages(definition: ToolDefinition, rename: (uri: string) => string): ToolDefinition {
  const _meta = { ...definition._meta }
  const ui = objectOf(_meta.ui)
  if (isPageUri(ui.resourceUri)) _meta.ui = { ...ui, resourceUri: rename(ui.resourceUri) }
  for (const key of OLDER_KEYS) if (isPageUri(_meta[key])) _meta[key] = rename(_meta[key])
  return { ...definition, _meta }
}
