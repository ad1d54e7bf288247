import { isSpecType, ProtocolError, ProtocolErrorCode, ResourceNotFoundError } from '@modelcontextprotocol/server'
import type { Caller } from '../../access/caller.ts'
import { Cancellation } from '../../base/cancellation.ts'
import type { Directory, Place } from './directory.ts'
import { identityOf } from './identity.ts'
import { ask, capabilityOf, type Upstream } from './upstreams.ts'

const MAX_PER_CLIENT = 1000
const MAX_URI_LENGTH = 8192

interface Subscription extends Place {
  readonly caller: Caller
}

/** One client's subscriptions, by the URI that it knows. */
export type Subscribed = Map<string, Subscription>

/** Keeps a resource subscribed upstream for as long as any client wants it. */
export class Subscriptions {
  readonly #byResource = new Map<string, { clients: number; readonly callers: Map<string, Caller> }>()

  async add(subscribed: Subscribed, directory: Directory, caller: Caller, uri: string): Promise<void> {
    if (subscribed.size >= MAX_PER_CLIENT || uri.length > MAX_URI_LENGTH) {
      const message = `A client may subscribe to ${MAX_PER_CLIENT} resources, with URIs of up to ${MAX_URI_LENGTH} characters.`
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message)
    }
    const [place] = await directory.findResource(uri)
    if (!place) throw new ResourceNotFoundError(uri)
    if (subscribed.has(uri)) return
    const shared = this.#byResource.get(resourceKey(place)) ?? { clients: 0, callers: new Map<string, Caller>() }
    this.#byResource.set(resourceKey(place), shared)
    shared.clients++
    shared.callers.set(identityOf(caller), caller)
    subscribed.set(uri, { upstream: place.upstream, key: place.key, caller })
    try {
      await tell(place.upstream, 'resources/subscribe', place.key, caller)
    } catch (error) {
      this.remove(subscribed, uri)
      throw error
    }
  }

  /** A listening stream has no way to refuse one URI, so one that cannot be subscribed to just stays silent. */
  async addAll(subscribed: Subscribed, directory: Directory, caller: Caller, uris: readonly string[]): Promise<void> {
    await Promise.allSettled(uris.slice(0, MAX_PER_CLIENT).map((uri) => this.add(subscribed, directory, caller, uri)))
  }

  remove(subscribed: Subscribed, uri: string): void {
    const subscription = subscribed.get(uri)
    const shared = subscription && this.#byResource.get(resourceKey(subscription))
    subscribed.delete(uri)
    // Callers may share one connection to the upstream, where one's unsubscribing would end it for all.
    if (!shared || --shared.clients > 0) return
    this.#byResource.delete(resourceKey(subscription))
    for (const caller of shared.callers.values()) {
      tell(subscription.upstream, 'resources/unsubscribe', subscription.key, caller).catch(() => {})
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

function resourceKey({ upstream, key }: Place): string {
  return `${upstream.settings.name} ${key}`
}

async function tell(upstream: Upstream, method: string, uri: string, caller: Caller): Promise<void> {
  if (!capabilityOf(upstream, 'resources')?.subscribe) return
  await ask(upstream, method, { uri }, { caller, cancellation: new Cancellation() })
}
