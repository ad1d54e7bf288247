import type { Caller } from '../../access/caller.ts'
import { grantsItem } from '../../access/item-grants.ts'
import type { JsonObject } from '../../base/json.ts'
import type { Core } from '../../operations/core.ts'
import { type ListSpec, PROMPTS, RESOURCES, TEMPLATES, type UpstreamLists } from './upstream-lists.ts'
import { capabilityOf, findPage, grantedUpstreams, isOffering, isServing, type Upstream } from './upstreams.ts'

/** Where a prompt, resource or template lives, and its name or URI there. */
export interface ItemAddress {
  readonly upstream: Upstream
  readonly key: string
}

interface Entry extends ItemAddress {
  readonly item: JsonObject
}

/** The prompts, resources and templates of one caller's upstreams, under names that do not collide. */
export class UpstreamDirectory {
  readonly #lists: UpstreamLists
  readonly #upstreams: readonly Upstream[]
  readonly #findPage: (uri: string) => ItemAddress | undefined

  constructor(core: Core, lists: UpstreamLists, caller: Caller) {
    this.#lists = lists
    this.#upstreams = grantedUpstreams(core, caller)
    this.#findPage = (uri) => findPage(core, caller, uri)
  }

  async list(spec: ListSpec): Promise<JsonObject[]> {
    await this.#refresh(spec, this.#upstreams)
    return [...this.#entries(spec)]
      .filter(([, { upstream }]) => isServing(upstream, spec.capability))
      .map(([shown, { item }]) => ({ ...item, [spec.key]: shown }))
  }

  async findPrompt(name: string): Promise<ItemAddress | undefined> {
    return (await this.#findListed(PROMPTS, name)) ?? this.#findQualified(PROMPTS, name)
  }

  async findTemplate(template: string): Promise<ItemAddress | undefined> {
    return (await this.#findListed(TEMPLATES, template)) ?? (await this.findResource(template))[0]
  }

  /** The likeliest first: a URI that a tool's result links to need not be in any list. */
  async findResource(uri: string): Promise<ItemAddress[]> {
    const qualified = this.#findPage(uri) ?? this.#findQualified(RESOURCES, uri)
    if (qualified) return [qualified]
    const upstreams = this.#upstreams.filter((upstream) => capabilityOf(upstream, 'resources'))
    if (upstreams.length < 2) return upstreams.map((upstream) => ({ upstream, key: uri }))
    const listed = await this.#findListed(RESOURCES, uri)
    if (listed) return [listed]
    await this.#readUnknown(TEMPLATES)
    const fits = upstreams.map((upstream) => ({ upstream, key: uri, fit: this.#templateFit(upstream, uri) }))
    const matching = fits.filter(({ fit }) => fit > 0).sort((left, right) => right.fit - left.fit)
    const likely = matching.length > 0 ? matching : fits.filter(({ upstream }) => isOffering(upstream, 'resources'))
    // Where none may be asked, the first gives the refusal.
    const granted = likely.filter(({ upstream }) => grantsItem(upstream.grants.resources, uri))
    return granted.length > 0 ? granted : likely.slice(0, 1)
  }

  /** The length of the longest fixed beginning that one of the upstream's templates shares with the URI. */
  #templateFit(upstream: Upstream, uri: string): number {
    return (this.#lists.known(upstream, TEMPLATES) ?? [])
      .map(({ uriTemplate }) => String(uriTemplate).split('{', 1)[0] ?? '')
      .reduce((longest, start) => (uri.startsWith(start) ? Math.max(longest, start.length) : longest), 0)
  }

  async #findListed(spec: ListSpec, shown: string): Promise<ItemAddress | undefined> {
    await this.#readUnknown(spec)
    const known = this.#entries(spec).get(shown)
    if (known) return known
    await this.#refresh(spec, this.#upstreams)
    return this.#entries(spec).get(shown)
  }

  #findQualified(spec: ListSpec, shown: string): ItemAddress | undefined {
    const upstream = this.#upstreams.findLast((candidate) => shown.startsWith(qualifier(spec, candidate)))
    return upstream && { upstream, key: shown.slice(qualifier(spec, upstream).length) }
  }

  #readUnknown(spec: ListSpec): Promise<unknown> {
    const unknown = this.#upstreams.filter((upstream) => !this.#lists.known(upstream, spec))
    return this.#refresh(spec, unknown)
  }

  #refresh(spec: ListSpec, upstreams: readonly Upstream[]): Promise<unknown> {
    return Promise.all(upstreams.map((upstream) => this.#lists.refresh(upstream, spec)))
  }

  /** By shown name. An upstream that is down keeps its names, so that they never lead to another one. */
  #entries(spec: ListSpec): Map<string, Entry> {
    const entries = new Map<string, Entry>()
    for (const upstream of this.#upstreams) {
      const alwaysQualified = spec === PROMPTS && upstream.settings.prefix !== false
      for (const item of this.#lists.known(upstream, spec) ?? []) {
        const key = String(item[spec.key])
        const grant = upstream.grants[spec.capability]
        if (spec === TEMPLATES ? grant === false : !grantsItem(grant, key)) continue
        let shown = alwaysQualified ? qualifier(spec, upstream) + key : key
        while (entries.has(shown) && entries.get(shown)?.upstream !== upstream)
          shown = qualifier(spec, upstream) + shown
        entries.set(shown, { upstream, key, item })
      }
    }
    return entries
  }
}

function qualifier(spec: ListSpec, { settings }: Upstream): string {
  return spec === PROMPTS ? `${settings.namespace}__` : `toolcrib://${settings.namespace}/`
}
