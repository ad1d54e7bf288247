import type { Caller } from '../access/caller.ts'
import type { Cancellation } from '../base/cancellation.ts'
import type { JsonObject } from '../base/json.ts'
import type { Gateway } from '../call/gateway.ts'
import type { Offer } from '../call/offer.ts'
import type { CallOutcome, CallRequest, Target } from '../call/request.ts'
import type { SearchRequest, SearchResult, View } from '../call/view.ts'

export interface LoadRequest {
  readonly targets: readonly Target[]
  /** Tool ids, or patterns such as `orders.*`. */
  readonly patterns: readonly string[]
}

export interface LoadResult {
  /** For each target, what the caller gets for it now. */
  readonly found: readonly (Offer | null)[]
  /** For each pattern, the tools that fit it. */
  readonly matched: readonly (readonly Offer[])[]
  /** The consumer's own preloads. */
  readonly preloaded: readonly Offer[]
  readonly namespaces: readonly string[]
}

export type TaskCall = Pick<CallRequest, 'target' | 'arguments' | 'id'>

/** The registry as one caller's task sees it. */
export interface TaskBackend {
  search(request: SearchRequest): Promise<SearchResult>
  load(request: LoadRequest): Promise<LoadResult>
  call(call: TaskCall, cancellation?: Cancellation): Promise<CallOutcome>
  /** The same caller in another stage. */
  atStage(stage: string): TaskBackend
  /** The function that was registered for a version, where that is in this process. */
  functionOf(offer: Offer): object | undefined
  /** What that function would get for these arguments. Nothing if they would be refused. */
  argumentsFor(offer: Offer, sent: unknown): JsonObject | undefined
}

export function localBackend(
  gateway: Gateway,
  caller: Caller,
  context?: unknown,
  { via, meta }: Pick<CallRequest, 'via' | 'meta'> = { via: 'library' },
): TaskBackend {
  return {
    search: async (request) => gateway.view(caller).search(request),
    load: async (request) => loadFrom(gateway.view(caller), request),
    call: ({ target, arguments: args, id }, cancellation) =>
      gateway.call(caller, { target, arguments: args, id, via, meta, context, cancellation }),
    atStage: (stage) => localBackend(gateway, { ...caller, stage }, context, { via, meta }),
    functionOf: ({ id, version }) => gateway.deployment.localFunction(id, version)?.registered,
    argumentsFor: ({ handle }, sent) => gateway.view(caller).argumentsFor({ handle }, sent),
  }
}

function loadFrom(view: View, { targets, patterns }: LoadRequest): LoadResult {
  const match = (pattern: string): Offer[] =>
    pattern.includes('*') ? view.matching([pattern]) : [view.find({ id: pattern }) ?? []].flat()
  return {
    found: targets.map((target) => view.find(target) ?? null),
    matched: patterns.map(match),
    preloaded: view.preloaded(),
    namespaces: view.namespaces(),
  }
}
