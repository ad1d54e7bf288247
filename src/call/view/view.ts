import type { Caller } from '../../access/caller.ts'
import { Scope } from '../../access/scope.ts'
import type { JsonObject } from '../../base/json.ts'
import type { Effect } from '../../base/tool.ts'
import type { ToolVersion } from '../../registry/model.ts'
import { parseToolId } from '../../registry/names.ts'
import { namespaceOf } from '../../registry/names.ts'
import { splitReference } from '../../registry/pattern.ts'
import { isBlankQuery } from '../../search/query.ts'
import { actionsAskedBy, soundsDestructive } from '../../search/requested-action.ts'
import { shorten } from '../../search/shorten.ts'
import { bindArguments, checkArguments, readArguments } from '../arguments.ts'
import { isAppOnly, markedTools, needsInteraction } from '../client-marks.ts'
import * as gaps from '../meta-tools/search-gap.ts'
import { Refusal } from '../refusal.ts'
import type { Target } from '../request.ts'
import { checkVersion, locate } from '../version-check.ts'
import { hasPage, isForApps, Pages, type SourcedOffer } from './apps.ts'
import type { CatalogIndex, VersionDocument } from './catalog-index.ts'
import type { Offer } from './offer.ts'
import { grantedNamespaces, type Reaches } from './reach.ts'
import { routeOf, type Route, type RegistryState } from './visibility.ts'

export interface SearchRequest {
  readonly query: string
  readonly category?: string
  /** Default: 5. */
  readonly limit?: number
  /** Only tools of these effects are found. */
  readonly effects?: readonly Effect[]
  /** For a user's message, which no model wrote as a search: finds a destructive tool only if it asks for that action. */
  readonly cautious?: boolean
  /** Leaves the search out of the metrics, as no model asked for it. */
  readonly uncounted?: boolean
}

export interface SearchResult {
  readonly offers: readonly Offer[]
  /** Says that nothing matched or only weakly, what can be browsed, or which tools fit but are down, held or drifted. */
  readonly gap?: string
}

type Standing = 'usable' | 'down' | 'held' | 'drifted'

type OfferFilter = (offer: Offer) => boolean

const DEFAULT_SEARCH_LIMIT = 5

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

  /** Whether even a plain call's result may be kept aside. */
  get hasResultBudget(): boolean {
    return this.#current.spec.maxResultTokens !== undefined
  }

  get expose(): 'all' | 'search' | 'code' {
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

  /** The tools before which a client asks its user, or for which it shows a page. It does so only for those in its list. */
  marked(): Offer[] {
    const offers = markedTools(this.#state.catalog).flatMap((id) => this.#offerOf(id) ?? [])
    return offers.filter(({ definition }) => needsInteraction(definition) || hasPage(definition))
  }

  /** Whoever may use a tool may read its page. */
  pages(): Pages {
    return new Pages(this.#toolsWithPages())
  }

  /**
   * The tools that a page may mean by this name of its own server's. One that is down, blocked or not granted is there
   * as undefined, because its page's call must not go to another app's tool.
   */
  toolsForPages(ownName: string): (Offer | undefined)[] {
    const { catalog } = this.#state
    const withPages = markedTools(catalog).filter((id) => {
      const route = this.#routeOf(id)
      const version = route?.version ?? (route?.tool.running.length ? route.tool.versions[0] : undefined)
      return version !== undefined && hasPage(version.definition)
    })
    return [...new Set(withPages.map(namespaceOf))].flatMap((namespace) => {
      const id = `${namespace}.${ownName}`
      const [offer, tool] = [this.#anyOfferOf(id), catalog.tools.get(id)]
      const meant = offer ?? (tool?.running.length ? tool.versions[0] : undefined)
      return meant && isForApps(meant.definition) ? [offer] : []
    })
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

  async search(request: SearchRequest): Promise<SearchResult> {
    const { query, category, limit = DEFAULT_SEARCH_LIMIT } = request
    const isBrowsing = isBlankQuery(query)
    if (isBrowsing && !category) return { offers: [], gap: gaps.overview(await this.#groups()) }

    const { caller } = this.#scope
    const { learner } = this.#index
    const learned = learner && { lessons: await learner.lessonsOf(caller), subject: caller.subject ?? '' }
    const isWanted = wantedBy(request)
    const find = (hasStanding: (standing: Standing) => boolean) =>
      this.#index.index.rank({
        query,
        category,
        learned,
        // One more tells whether a list is cut short.
        limit: isBrowsing ? limit + 1 : limit,
        visible: (document) => {
          const standing = this.#standingOf(document)
          if (!standing || !hasStanding(standing)) return false
          return !isWanted || standing !== 'usable' || isWanted(this.#offerOf(document.id)!)
        },
        reach: this.#reaches.of(this.#current),
      })

    let found = await find(() => true)
    const blocked = found.documents.flatMap((document) => {
      const standing = this.#standingOf(document)
      return standing && standing !== 'usable' ? [`${document.id} (${standing})`] : []
    })
    if (blocked.length > 0) found = await find((standing) => standing === 'usable')

    const ranked = found.documents.flatMap(({ id }) => this.#afterReplacement(id, isWanted))
    const offers = [...new Set(ranked)].slice(0, limit)
    const outcome = blocked.length > 0 ? 'blocked' : offers.length > 0 ? 'found' : 'no_fit'
    if (!request.uncounted) {
      this.#state.deployment.searched({ consumer: caller.consumer, subject: caller.subject, hits: offers, outcome })
      learner?.searched(
        caller,
        query,
        offers.map(({ id }) => id),
        outcome === 'no_fit' || found.isWeak,
      )
    }
    if (outcome === 'blocked') return { offers, gap: gaps.blockedTools(blocked) }
    if (outcome === 'no_fit') return { offers, gap: await this.#whyNothing(category, found.byMeaning) }
    if (found.isWeak) return { offers, gap: gaps.WEAK_MATCHES }
    return found.documents.length > limit ? { offers, gap: gaps.MORE_IN_CATEGORY } : { offers }
  }

  /** Those with a tool that the caller can see, by name, up to the first that `search_tools` has no room to name. */
  namespaces(): string[] {
    const namespaces: string[] = []
    let room = gaps.MAX_NAME_LIST_CHARACTERS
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

  // A view may outlive a revision, as a search that awaits an embedding does.
  get #current(): Scope {
    const { catalog } = this.#state
    if (this.#revision !== catalog.revision) {
      this.#scope = new Scope(catalog, this.#scope.caller)
      this.#revision = catalog.revision
    }
    return this.#scope
  }

  #toolsWithPages(): SourcedOffer[] {
    return markedTools(this.#state.catalog).flatMap((id) => {
      const offer = this.#anyOfferOf(id)
      const source = this.#routeOf(id)?.version?.binding.source
      return offer && source !== undefined && hasPage(offer.definition) ? { offer, source } : []
    })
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

  /** A tool, and before it the tool that replaces it if it is deprecated, even where that one did not match. */
  #afterReplacement(id: string, isWanted: OfferFilter | undefined): Offer[] {
    const offers: Offer[] = []
    let offer = this.#offerOf(id)
    while (offer && !offers.includes(offer) && (offers.length === 0 || (isWanted?.(offer) ?? true))) {
      offers.unshift(offer)
      const replacement = this.#routeOf(offer.id)?.version?.deprecation?.replacement
      offer = replacement === undefined ? undefined : this.#offerOf(splitReference(replacement).tool)
    }
    return offers
  }

  async #groups(): Promise<gaps.ToolGroups> {
    const categories = await this.#index.index.categories({
      reach: this.#reaches.of(this.#current),
      visible: (document) => this.#standingOf(document) === 'usable',
    })
    return { namespaces: this.namespaces(), categories }
  }

  async #whyNothing(category: string | undefined, byMeaning: boolean): Promise<string> {
    const groups = await this.#groups()
    if (!category) return gaps.noMatch(groups, { byMeaning })
    const reach = this.#reaches.of(this.#current)
    const visible = (document: VersionDocument) => this.#standingOf(document) !== undefined
    const [member] = await this.#index.index.search({ query: '', category, limit: 1, reach, visible })
    return member ? gaps.noMatch(groups, { byMeaning, category }) : gaps.unknownCategory(category, groups)
  }

  /** Of a granted tool's documents, one stands for it: the version that the caller gets, or the one that it is kept from. */
  #standingOf({ id, version }: VersionDocument): Standing | undefined {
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

/** Undefined if the request takes any tool. */
function wantedBy({ query, effects, cautious }: SearchRequest): OfferFilter | undefined {
  if (!effects && !cautious) return undefined
  const isAskedFor = cautious ? actionsAskedBy(shorten(query)) : () => true
  return ({ id, effect, definition: { description, annotations } }) => {
    if (effects && !effects.includes(effect)) return false
    const { name } = parseToolId(id)
    // Most upstreams state no effect, or are not trusted to. A sign of danger is believed from any of them.
    const seemsDestructive = annotations?.destructiveHint === true || soundsDestructive(name)
    return effect === 'read' || (effect === 'write' && !seemsDestructive) || isAskedFor({ name, description })
  }
}
