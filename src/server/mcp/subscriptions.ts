import { isSpecType, ProtocolError, ProtocolErrorCode, ResourceNotFoundError } from '@modelcontextprotocol/server'
import { grantsItem } from '../../access/item-grants.ts'
import { Cancellation } from '../../base/cancellation.ts'
import type { SourceSet } from '../../sources/source-set.ts'
import type { UpstreamDirectory, ItemAddress } from './directory.ts'
import { ask, upstreamKey, capabilityOf } from './upstreams.ts'

const MAX_PER_CLIENT = 1000
const MAX_URI_LENGTH = 8192

/** One client's subscriptions, by the URI that it knows. */
export type Subscribed = Map<string, ItemAddress>

/** Keeps a resource subscribed upstream for as long as any client wants it. */
export class Subscriptions {
  readonly #shared = new Map<string, { clients: number; place: ItemAddress }>()

  async add(subscribed: Subscribed, directory: UpstreamDirectory, uri: string): Promise<void> {
    if (subscribed.size >= MAX_PER_CLIENT || uri.length > MAX_URI_LENGTH) {
      const message = `A client may subscribe to ${MAX_PER_CLIENT} resources, with URIs of up to ${MAX_URI_LENGTH} characters.`
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message)
    }
    const [place] = await directory.findResource(uri)
    if (!place || !grantsItem(place.upstream.grants.resources, place.key)) throw new ResourceNotFoundError(uri)
    if (subscribed.has(uri)) return
    const shared = this.#shared.get(resourceKey(place)) ?? { clients: 0, place }
    shared.clients++
    this.#shared.set(resourceKey(place), shared)
    subscribed.set(uri, place)
    try {
      await tell(place, 'resources/subscribe')
    } catch (error) {
      this.remove(subscribed, uri)
      throw error
    }
  }

  /** A listening stream has no way to refuse one URI, so one that cannot be subscribed to just stays silent. */
  async addAll(subscribed: Subscribed, directory: UpstreamDirectory, uris: readonly string[]): Promise<void> {
    await Promise.allSettled(uris.slice(0, MAX_PER_CLIENT).map((uri) => this.add(subscribed, directory, uri)))
  }

  remove(subscribed: Subscribed, uri: string): void {
    const place = subscribed.get(uri)
    if (!place) return
    subscribed.delete(uri)
    const shared = this.#shared.get(resourceKey(place))
    if (!shared || --shared.clients > 0) return
    this.#shared.delete(resourceKey(place))
    tell(shared.place, 'resources/unsubscribe').catch(() => {})
  }

  /** A change of config replaces a source, and the new one knows of no subscription. */
  renew(sources: SourceSet): void {
    for (const shared of this.#shared.values()) {
      const { upstream, key } = shared.place
      const source = sources.get(upstream.settings.name)
      if (source === upstream.source || !source?.features) continue
      shared.place = { upstream: { ...upstream, source }, key }
      tell(shared.place, 'resources/subscribe').catch(() => {})
    }
  }

  removeAll(subscribed: Subscribed): void {
    for (const uri of subscribed.keys()) this.remove(subscribed, uri)
  }
}

/** The resources that a `subscriptions/listen` request names. */
export function listenedUris(message: unknown): readonly string[] {
  if (!isSpecType.SubscriptionsListenRequest(message)) return []
  return message.params.notifications.resourceSubscriptions ?? []
}

function resourceKey({ upstream, key }: ItemAddress): string {
  return `${upstreamKey(upstream)} ${key}`
}

async function tell({ upstream, key }: ItemAddress, method: string): Promise<void> {
  if (!capabilityOf(upstream, 'resources')?.subscribe) return
  await ask(upstream, method, { uri: key }, { cancellation: new Cancellation() })
}
