import type { Caller } from '../../access/caller.ts'
import { grantsItem, type ItemKind } from '../../access/item-grants.ts'
import { canonicalJson } from '../../base/json.ts'
import type { Core } from '../../operations/core.ts'
import type { Notification } from '../../sources/source.ts'
import { listChanged, type ListKind, LISTS, RESOURCE_UPDATED } from './protocol.ts'
import type { Subscribed } from './subscriptions.ts'
import type { ToolLists } from './tool-lists.ts'
import { grantedUpstreams, isServing } from './upstreams.ts'

// Changes come in bursts, and a client answers each notification by listing again.
const SETTLE_MS = 20
const TOKEN_CHECK_MS = 5000

/** A text for each of a caller's lists, which differs when the list does. */
export type Fingerprint = Record<ListKind, string>

/** For a client of which it is not known what it saw: every list counts as changed. */
export const UNSEEN: Readonly<Fingerprint> = { tools: '?', prompts: '?', resources: '?' }

/** A client that is listening for changes. */
export interface Watcher {
  readonly caller: Caller
  readonly subscribed: Subscribed
  /** What it has been told so far; kept up to date. */
  readonly seen: Fingerprint
  notify(notification: Notification): void
  /** A stream that ends with its caller's access. A client without one cannot listen anew, so it is kept. */
  readonly stream?: { stillValid(): boolean; end(): void }
}

/** Tells each listening client of the changes that it can see, and of no other. */
export class Changes {
  readonly #core: Core
  readonly #toolLists: ToolLists
  readonly #watchers = new Set<Watcher>()
  /** How often each source's prompts or resources have changed. */
  readonly #editions = new Map<string, number>()
  readonly #stop: (() => void)[]
  #pending: NodeJS.Timeout | undefined
  #closed = false

  constructor(core: Core, toolLists: ToolLists) {
    this.#core = core
    this.#toolLists = toolLists
    const tokenCheck = setInterval(() => this.#endInvalid(), TOKEN_CHECK_MS).unref()
    this.#stop = [
      () => clearInterval(tokenCheck),
      core.onChange(() => {
        this.#endInvalid()
        this.#compareSoon()
      }),
    ]
  }

  get watching(): number {
    return this.#watchers.size
  }

  fingerprint(caller: Caller): Fingerprint {
    const upstreams = grantedUpstreams(this.#core, caller)
    const editionsOf = (kind: ItemKind): string =>
      upstreams
        .filter((upstream) => isServing(upstream, kind))
        .map(
          ({ settings, scope }) =>
            `${settings.name} ${settings.prefix} ${canonicalJson(scope.spec[kind])} ${this.#editions.get(`${settings.name} ${kind}`)}`,
        )
        .join()
    const tools = this.#toolLists.of(caller).digest
    return { tools, prompts: editionsOf('prompts'), resources: editionsOf('resources') }
  }

  /** Gives the function that stops the watching. */
  watch(watcher: Watcher): () => void {
    this.#watchers.add(watcher)
    if (this.#closed) this.#end(watcher)
    else this.#compare([watcher])
    return () => void this.#watchers.delete(watcher)
  }

  upstreamListChanged(source: string, kind: ListKind): void {
    this.#editions.set(`${source} ${kind}`, (this.#editions.get(`${source} ${kind}`) ?? 0) + 1)
    this.#compareSoon()
  }

  /** `owner` is set where the news came on one caller's own session with the upstream. */
  resourceUpdated(source: string, upstreamUri: string, owner: string | undefined): void {
    for (const watcher of this.#watchers) {
      for (const [uri, { upstream, key }] of watcher.subscribed) {
        if (upstream.settings.name !== source || !isWithin(key, upstreamUri)) continue
        if (owner !== undefined && owner !== upstream.owner) continue
        if (this.#mayHear(watcher, upstream.settings.namespace, key)) {
          watcher.notify({ method: RESOURCE_UPDATED, params: { uri } })
        }
      }
    }
  }

  close(): void {
    this.#closed = true
    clearTimeout(this.#pending)
    for (const stop of this.#stop) stop()
    for (const watcher of this.#watchers) this.#end(watcher)
  }

  #mayHear({ caller }: Watcher, namespace: string, uri: string): boolean {
    try {
      const upstream = grantedUpstreams(this.#core, caller).find(({ settings }) => settings.namespace === namespace)
      return upstream !== undefined && grantsItem(upstream.grants.resources, uri)
    } catch {
      return false
    }
  }

  #endInvalid(): void {
    for (const watcher of this.#watchers) if (watcher.stream?.stillValid() === false) this.#end(watcher)
  }

  #end(watcher: Watcher): void {
    this.#watchers.delete(watcher)
    watcher.stream?.end()
  }

  #compareSoon(): void {
    if (this.#watchers.size === 0) return
    this.#pending ??= setTimeout(() => {
      this.#pending = undefined
      this.#compare(this.#watchers)
    }, SETTLE_MS)
  }

  #compare(watchers: Iterable<Watcher>): void {
    const byCaller = new Map<string, Fingerprint>()
    for (const watcher of watchers) {
      const key = canonicalJson(watcher.caller)
      let now = byCaller.get(key)
      try {
        byCaller.set(key, (now ??= this.fingerprint(watcher.caller)))
      } catch {
        // The consumer or its stage is gone.
        if (watcher.stream) this.#end(watcher)
        else Object.assign(watcher.seen, UNSEEN)
        continue
      }
      for (const kind of LISTS) if (watcher.seen[kind] !== now[kind]) watcher.notify({ method: listChanged(kind) })
      Object.assign(watcher.seen, now)
    }
  }
}

/** An upstream may name the part that changed. The client hears the URI that it subscribed to, and so learns no other. */
function isWithin(subscribed: string, changed: string): boolean {
  if (!changed.startsWith(subscribed)) return false
  return subscribed.endsWith('/') || /^(?:$|[/?#])/.test(changed.slice(subscribed.length))
}
