import type { Caller } from '../access/caller.ts'
import { Scope } from '../access/scope.ts'
import type { JsonObject } from '../base/json.ts'
import type { ToolVersion } from '../registry/model.ts'
import { bindArguments, checkArguments, readArguments } from './arguments.ts'
import type { CatalogIndex, VersionDocument } from './catalog-index.ts'
import { isAppOnly, needsInteraction, toolsThatNeedInteraction } from './client-marks.ts'
import type { Offer } from './offer.ts'
import { grantedNamespaces, type Reaches } from './reach.ts'
import { Refusal } from './refusal.ts'
import type { Target } from './request.ts'
import { checkVersion, locate } from './version-check.ts'
import { routeOf, type Route, type RegistryState } from './visibility.ts'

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

const DEFAULT_SEARCH_LIMIT = 5
/** For their list in the description of `search_tools`. Some OpenAI models refuse one past 1,024 characters. */
export const MAX_NAMESPACE_CHARACTERS = 850

const NO_FIT =
  'No tool that you can use fits this request. Search once more in other words; ' +
  'if that finds nothing, the capability is missing: tell the user, and do not invent a tool.'

/** What one caller may see. Each method reads the Catalog afresh. */
export class View {
  readonly #state: RegistryState
  readonly #index: CatalogIndex
  readonly #reaches: Reaches
  #scope: Scope
  #revision: number

  constructor(state: RegistryState, index: CatalogIndex, reaches: Reaches, caller: Caller) {
    this.#state = state
    this.#index = index
    this.#reaches = reaches
    this.#scope = new Scope(state.catalog, caller)
    this.#revision = state.catalog.revision
  }

  get expose(): 'all' | 'search' {
    return this.#current.spec.expose ?? 'all'
  }

  /** In a stable order. Alone of a view's answers, it holds the tools for apps, which an MCP client keeps from its model. */
  list(): Offer[] {
    const offers: Offer[] = []
    for (const [, ids] of grantedNamespaces(this.#state.directory, this.#current)) {
      for (const id of ids) {
        const offer = this.#anyOfferOf(id)
        if (offer) offers.push(offer)
      }
    }
    return offers
  }

  /** The tools that fit these ids or patterns, each once. */
  matching(patterns: readonly string[]): Offer[] {
    const ids = patterns.flatMap((pattern) => [...this.#state.directory.matching(pattern)])
    return [...new Set(ids)].flatMap((id) => this.#offerOf(id) ?? [])
  }

  preloaded(): Offer[] {
    return this.matching(this.#current.spec.preload ?? [])
  }

  /** The tools before which a client asks its user. It can do so only for those that it was given by name. */
  needingInteraction(): Offer[] {
    const offers = toolsThatNeedInteraction(this.#state.catalog).flatMap((id) => this.#offerOf(id) ?? [])
    return offers.filter(({ definition }) => needsInteraction(definition))
  }

  /** The version that a call to this target would run, else the one that the caller gets now. */
  find(target: Target): Offer | undefined {
    const found = locate(this.#state, this.#current, target)
    const version = found && (checkVersion(found)?.version ?? found.route.version)
    return version && !found.route.isDown(version) && !isAppOnly(version.definition)
      ? found.route.present(version).offer
      : undefined
  }

  /** What the tool would get for these arguments, with those that policies bind. Nothing if they would be refused. */
  argumentsFor(target: Target, sent: unknown): JsonObject | undefined {
    const found = locate(this.#state, this.#current, target)
    const version = found && checkVersion(found)?.version
    const read = readArguments(sent, this.#state.deployment.limits)
    if (!version || read instanceof Refusal) return undefined
    const rules = found.route.rulesFor(version)
    const bound = bindArguments(read.args, rules, this.#current)
    const checked =
      bound instanceof Refusal
        ? bound
        : checkArguments(version, bound.args, rules, found.route.present(version).traits.validate)
    return checked instanceof Refusal ? undefined : checked.args
  }

  async search({ query, category, limit = DEFAULT_SEARCH_LIMIT, uncounted }: SearchRequest): Promise<SearchResult> {
    const find = (visible: (document: VersionDocument) => boolean): Promise<VersionDocument[]> =>
      this.#index.index.search({
        query,
        category,
        limit,
        visible,
        reach: this.#reaches.of(this.#current),
      })

    let found = await find((document) => this.#standingOf(document) !== undefined)
    const blocked = found.flatMap((document) => {
      const standing = this.#standingOf(document)
      return standing && standing !== 'usable' ? [`${document.id} (${standing})`] : []
    })
    if (blocked.length > 0) found = await find((document) => this.#standingOf(document) === 'usable')

    const offers = found.flatMap(({ id }) => this.#offerOf(id) ?? [])
    const { consumer, subject } = this.#scope.caller
    const outcome = blocked.length > 0 ? 'blocked' : offers.length > 0 ? 'found' : 'no_fit'
    if (!uncounted) this.#state.deployment.searched({ consumer, subject, hits: offers, outcome })
    if (blocked.length > 0) return { offers, gap: `These tools may fit but cannot be used now: ${blocked.join(', ')}.` }
    return offers.length > 0 ? { offers } : { offers, gap: NO_FIT }
  }

  /** Those with a tool that the caller can see, by name, up to the first that `search_tools` has no room to name. */
  namespaces(): string[] {
    const namespaces: string[] = []
    let room = MAX_NAMESPACE_CHARACTERS
    for (const [namespace, ids] of this.#reaches.namespacesOf(this.#current)) {
      for (const id of ids) {
        if (!this.#routeOf(id)?.version) continue
        namespaces.push(namespace)
        room -= namespace.length + 2
        break
      }
      if (room < 0) break
    }
    return namespaces
  }

  /** Whether the caller is granted all of a namespace, and so its prompts, resources and instructions. */
  grantsNamespace(namespace: string): boolean {
    return this.#current.grantsNamespace(namespace)
  }

  // A view may outlive a revision, as a search that awaits an embedding does.
  get #current(): Scope {
    const { catalog } = this.#state
    if (this.#revision !== catalog.revision) {
      this.#scope = new Scope(catalog, this.#scope.caller)
      this.#revision = catalog.revision
    }
    return this.#scope
  }

  #routeOf(id: string): Route | undefined {
    const route = routeOf(this.#state, this.#current, id)
    return typeof route === 'string' ? undefined : route
  }

  #offerOf(id: string): Offer | undefined {
    const offer = this.#anyOfferOf(id)
    return offer && !isAppOnly(offer.definition) ? offer : undefined
  }

  #anyOfferOf(id: string): Offer | undefined {
    const route = this.#routeOf(id)
    return route?.version && !route.isDown(route.version) ? route.present(route.version).offer : undefined
  }

  /** Of a granted tool's documents, one stands for it: the version that the caller gets, or the one that it is kept from. */
  #standingOf({ id, version }: VersionDocument): 'usable' | 'down' | 'held' | 'drifted' | undefined {
    const route = this.#routeOf(id)
    if (!route || isAppOnly((route.version ?? route.tool.versions[0]!).definition)) return undefined
    if (route.version)
      return route.version.version !== version ? undefined : route.isDown(route.version) ? 'down' : 'usable'
    const obstacle = (each: ToolVersion): 'held' | 'drifted' | undefined => {
      const rejection = route.rejects(each)
      return rejection === 'uncovered'
        ? 'held'
        : rejection === 'held' || rejection === 'drifted'
          ? rejection
          : undefined
    }
    const nearest = route.tool.versions.find(obstacle)
    return nearest?.version === version ? obstacle(nearest) : undefined
  }
}
