import type { Catalog } from '../../registry/catalog.ts'
import { toolsChangedBy, type Revision } from '../../registry/changes.ts'
import type { Directory } from '../../registry/directory.ts'
import { referenceOf, versionOf, type ToolVersion } from '../../registry/model.ts'
import { traitsOf } from '../../registry/traits.ts'
import type { Learner } from '../../search/learning/learner.ts'
import { ToolIndex, type SearchDocument, type SearchStatus, type ToolIndexOptions } from '../../search/tool-index.ts'

export interface VersionDocument extends SearchDocument {
  readonly version: string
}

export interface SearchOptions extends ToolIndexOptions {
  /** Present if search learns from use. */
  readonly learner?: Learner
}

/** Keeps a search index in step with the Catalog. Each version is a document, since callers get different ones. */
export class CatalogIndex {
  readonly #catalog: Catalog
  readonly #directory: Directory
  readonly #options: SearchOptions
  /** Their versions are looked at again by the next search, so that a revision does not pay for their history. */
  readonly #changed = new Set<string>()
  #index: ToolIndex<VersionDocument> | undefined

  constructor(catalog: Catalog, directory: Directory, options: SearchOptions) {
    this.#catalog = catalog
    this.#directory = directory
    this.#options = options
  }

  /** Built at first use, since many processes never search. */
  get index(): ToolIndex<VersionDocument> {
    if (!this.#index) {
      this.#index = new ToolIndex(this.#options)
      for (const tool of this.#catalog.tools.values()) for (const version of tool.versions) this.#put(version)
    }
    for (const id of this.#changed)
      for (const version of this.#catalog.tools.get(id)?.versions ?? []) this.#index.reconsider(referenceOf(version))
    this.#changed.clear()
    return this.#index
  }

  get learner(): Learner | undefined {
    return this.#options.learner
  }

  /** Ends when search has caught up with the catalog and with what it has learned. A failure shows in `status`. */
  async warm(): Promise<void> {
    const lessons = await this.learner?.allLessons()
    await this.index.warm(lessons?.filter(({ tool }) => tool))
  }

  /** Starts to load a model that runs in this process, so that it is ready before the first search. */
  preloadModel(): void {
    if (this.#options.load) void this.warm()
  }

  get status(): SearchStatus {
    return (this.#index ?? new ToolIndex(this.#options)).status
  }

  update({ changes }: Revision): void {
    if (!this.#index) return
    for (const change of changes) {
      if (change.type === 'published') this.#put(versionOf(this.#catalog.tools.get(change.tool), change.version))
      if (change.type !== 'source-set') continue
      // Overrides may have changed categories and examples.
      for (const id of this.#directory.inNamespace(change.namespace)) {
        for (const version of this.#catalog.tools.get(id)?.versions ?? []) this.#put(version)
      }
    }
    for (const id of changes.flatMap(toolsChangedBy)) this.#changed.add(id)
    // A model in this process costs nothing to ask, so new tools are embedded before a search needs them.
    if (this.#options.load) void this.#index.warm()
  }

  async close(): Promise<void> {
    this.#index?.close()
    await this.learner?.settled()
  }

  #put(version: ToolVersion | undefined): void {
    if (!version) return
    const { tool: id, wireName, digest, definition } = version
    const { categories = [], examples = [], description } = traitsOf(this.#catalog, version)
    this.#index?.set({
      key: referenceOf(version),
      id,
      version: version.version,
      wireName,
      digest,
      definition: description === undefined ? definition : { ...definition, description },
      categories,
      examples,
    })
  }
}
