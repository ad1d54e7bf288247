import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import type { Caller } from '../../access/caller.ts'
import { type ItemGrant, itemGrantOf, type ItemKind } from '../../access/item-grants.ts'
import { Scope } from '../../access/scope.ts'
import { canonicalJson, isJsonObject, type JsonObject } from '../../base/json.ts'
import { forwardedHeaders } from '../../call/arguments.ts'
import { Refusal } from '../../call/refusal.ts'
import { identityOf } from '../../call/stages/policy.ts'
import { ownerOf } from '../../call/stages/run.ts'
import { isPageUri } from '../../call/view/apps.ts'
import type { Core } from '../../operations/core.ts'
import { blockOf } from '../../registry/blocks.ts'
import type { SourceSettings } from '../../registry/model.ts'
import { type Exchange, type Identity, isDown, type Source } from '../../sources/source.ts'
import { FORBIDDEN } from './wire-error.ts'

/** One client request, as far as an upstream is concerned. */
export type Asking = Pick<Exchange, 'meta' | 'relay' | 'cancellation'>

/** The MCP source that speaks for a namespace in everything but tools, as one caller reaches it. */
export interface Upstream {
  readonly settings: SourceSettings
  readonly source: Source
  readonly owner: string
  readonly caller: Identity
  readonly scope: Scope
  readonly grants: Readonly<Record<ItemKind, ItemGrant>>
  /** By the source's `forward`; a Refusal where the caller lacks a value. */
  readonly headers: Record<string, string> | Refusal | undefined
}

/**
 * One for each namespace that the caller is granted whole, in the order of their names. Of two deployments it is
 * the one that releases by itself, since prompts and resources have no versions that a person could release.
 */
export function grantedUpstreams(core: Core, caller: Caller): Upstream[] {
  const scope = new Scope(core.catalog, caller)
  const chosen = new Map<string, Upstream>()
  for (const settings of core.catalog.sources.values()) {
    const upstream = scope.grantsNamespace(settings.namespace) ? upstreamOf(core, scope, settings) : undefined
    const rival = chosen.get(settings.namespace)?.settings
    if (upstream && (!rival || (rival.release === 'manual' && settings.release === 'auto')))
      chosen.set(settings.namespace, upstream)
  }
  return [...chosen.values()].sort((left, right) => (left.settings.namespace < right.settings.namespace ? -1 : 1))
}

/** The page of one of the caller's tools, which needs no other grant than the tool's. */
export function findPage(core: Core, caller: Caller, uri: string): { upstream: Upstream; key: string } | undefined {
  const page = isPageUri(uri) ? core.gateway.view(caller).pages().find(uri) : undefined
  const settings = page && core.catalog.sources.get(page.source)
  const upstream = settings && upstreamOf(core, new Scope(core.catalog, caller), settings)
  if (!upstream) return undefined
  const grants = { resources: (key: string) => key === page.uri, prompts: false }
  return { upstream: { ...upstream, grants }, key: page.uri }
}

function upstreamOf(core: Core, scope: Scope, settings: SourceSettings): Upstream | undefined {
  const source = core.sources.get(settings.name)
  if (!source?.request || settings.standIn) return undefined
  const headers = settings.forward && forwardedHeaders(settings.forward, scope)
  const grantOf = (kind: ItemKind): ItemGrant =>
    !blockOf(core.catalog, idOfReads(settings.namespace, kind)) &&
    itemGrantOf(core.gateway.policies, scope, settings.namespace, kind)
  return {
    settings,
    scope,
    grants: { resources: grantOf('resources'), prompts: grantOf('prompts') },
    source,
    owner: ownerOf(scope.caller.consumer, scope.caller.subject),
    caller: identityOf(scope),
    headers,
  }
}

/** What records, limits and blocks call a namespace's reads, as if they were calls to a tool. */
export function idOfReads(namespace: string, kind: ItemKind): string {
  return `${namespace}.${kind === 'prompts' ? 'prompts/get' : 'resources/read'}`
}

export function capabilityOf({ source }: Upstream, name: string): JsonObject | undefined {
  const capability = source.features?.capabilities[name]
  return isJsonObject(capability) ? capability : undefined
}

export function isOffering(upstream: Upstream, capability: ItemKind): boolean {
  return !isDown(upstream.source.health) && capabilityOf(upstream, capability) !== undefined
}

/** Whether it offers prompts or resources, and the caller is granted some. */
export function isServing(upstream: Upstream, capability: ItemKind): boolean {
  return upstream.grants[capability] !== false && isOffering(upstream, capability)
}

/** Equal for callers whom the upstream cannot tell apart. */
export function upstreamKey({ settings, owner, headers }: Upstream): string {
  return canonicalJson([settings.name, owner, headers instanceof Refusal ? null : headers])
}

export async function ask(upstream: Upstream, method: string, params: JsonObject, asking: Asking): Promise<JsonObject> {
  const { source, owner, caller, headers } = upstream
  if (headers instanceof Refusal) throw new ProtocolError(FORBIDDEN, `forbidden: ${headers.message}`)
  if (!source.request) throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found')
  const result = await source.request(method, params, { ...asking, owner, caller, headers })
  return source.mask?.(result) ?? result
}

/** What the granted upstreams say about using them, each under its namespace. */
export function instructionsFor(core: Core, caller: Caller): string | undefined {
  const sections = grantedUpstreams(core, caller).flatMap(({ settings, source }) => {
    const text = (settings.instructions ?? source.features?.instructions)?.trim()
    return text ? [`# ${settings.namespace}\n\n${source.mask?.(text) ?? text}`] : []
  })
  return sections.join('\n\n') || undefined
}
