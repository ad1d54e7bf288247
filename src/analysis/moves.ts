import type { Caller } from '../access/caller.ts'
import { Policies } from '../access/policies.ts'
import { Scope } from '../access/scope.ts'
import { principalOf } from '../access/tokens.ts'
import { groupBy } from '../base/group-by.ts'
import { canonicalJson } from '../base/json.ts'
import { routeOf, type RegistryState } from '../call/view/visibility.ts'
import type { Catalog } from '../registry/catalog.ts'
import { Draft } from '../registry/draft.ts'
import type { ToolVersion } from '../registry/model.ts'
import { namespaceOf } from '../registry/names.ts'
import type { LocalFunction } from '../sources/functions.ts'
import { mayReach, contractKey } from './contract-key.ts'

/** A consumer that gets another version than before. A side without a version is no version at all. */
export interface Move {
  readonly consumer: string
  readonly pool: string
  readonly tool: string
  readonly from?: string
  readonly to?: string
}

/** Every consumer that is not revoked, once for each pool that its tags can lead to. */
export function everyScope(catalog: Catalog): Scope[] {
  return [...catalog.consumers.values()].flatMap(({ name: consumer, spec }) => {
    if (catalog.revoked.get(consumer)) return []
    const scopes = [undefined, ...(spec.pools ?? [])].map((rule) => new Scope(catalog, { consumer, tags: rule?.match }))
    return scopes.filter(({ pool }, index) => scopes.findIndex((other) => other.pool === pool) === index)
  })
}

/** This process as it would be with another Catalog. */
export function stateAfter(state: RegistryState, catalog: Catalog): RegistryState {
  return { ...state, catalog, policies: new Policies(catalog.policies.values()) }
}

/** Who would get which version of these tools if the Catalog were `after`, asked of the same function that calls ask. */
export function movesTo(here: RegistryState, after: Catalog, tools: readonly string[]): Move[] {
  const state = withOthersFunctions(here)
  const changed = stateAfter(state, after)
  const versionIn = (state: RegistryState, scope: Scope | undefined, id: string): string | undefined => {
    const route = scope && routeOf(state, scope, id)
    return typeof route === 'object' ? route.version?.version : undefined
  }
  const byNamespace = groupBy(tools, namespaceOf)

  const known = new Map<string, Pick<Move, 'tool' | 'from' | 'to'>[]>()
  const moves = new Map<string, Move[]>()
  for (const [was, is] of scopePairs([state.catalog, after], [...byNamespace.keys()])) {
    const {
      caller: { consumer = '' },
      pool,
    } = (is ?? was) as Scope
    const own = [...byNamespace].flatMap(([namespace, ids]) => {
      if (![was, is].some((scope) => scope && mayReach(scope, namespace))) return []
      const key = `${namespace} ${was && contractKey(state, was, namespace)} ${is && contractKey(changed, is, namespace)}`
      const steps =
        known.get(key) ??
        ids
          .map((tool) => ({ tool, from: versionIn(state, was, tool), to: versionIn(changed, is, tool) }))
          .filter(({ from, to }) => from !== to)
      known.set(key, steps)
      return steps.map(({ tool, from, to }): Move => ({ consumer, pool, tool, from, to }))
    })
    // A consumer's narrowed tokens may make the same moves as the consumer.
    const earlier = moves.get(`${consumer} ${pool}`)
    moves.set(`${consumer} ${pool}`, earlier ? distinct([...earlier, ...own]) : own)
  }
  return [...moves.values()].flat()
}

/** Who gets one of these versions now, by a contract or by an issued token that narrows one. */
export function usersOf(
  state: RegistryState,
  versions: readonly ToolVersion[],
): Pick<Move, 'consumer' | 'pool' | 'tool'>[] {
  // Exactly those would get something else if the versions were gone.
  const draft = new Draft(state.catalog, { actor: '', time: Date.now() })
  for (const { tool, version } of versions) draft.add({ type: 'retired', tool, version })
  const moves = movesTo(
    state,
    draft.catalog,
    versions.map(({ tool }) => tool),
  )
  return distinct(moves.map(({ consumer, pool, tool }) => ({ consumer, pool, tool })))
}

function distinct(moves: readonly Move[]): Move[] {
  return [...new Map(moves.map((move) => [JSON.stringify(move), move])).values()]
}

const ELSEWHERE: LocalFunction = { run() {} }

/** A tool of which this process has no function runs in a library on the same store, whose consumers move too. */
function withOthersFunctions(state: RegistryState): RegistryState {
  const { catalog, deployment } = state
  const runsHere = (tool: string): boolean =>
    Boolean(catalog.tools.get(tool)?.versions.some(({ version }) => deployment.localFunction(tool, version)))
  const localFunction = (tool: string, version: string): LocalFunction | undefined =>
    runsHere(tool) ? deployment.localFunction(tool, version) : ELSEWHERE
  return { ...state, deployment: { ...deployment, localFunction } }
}

/** An issued token that narrows its consumer's contract may be on a version that the contract alone is not. */
function narrowedCallers({ tokens, consumers, revoked }: Catalog): Caller[] {
  return [...tokens.values()].flatMap((token) => {
    const principal = principalOf(token.grant)
    if (principal.kind === 'operator' || token.revoked || token.expiresAt <= Date.now()) return []
    const { consumer, tags, narrowedTo } = principal.caller
    return narrowedTo && consumers.get(consumer) && !revoked.get(consumer) ? [{ consumer, tags, narrowedTo }] : []
  })
}

/** Each caller before and after, once for each way from pool to pool. A consumer may exist on one side only. */
function scopePairs(sides: [Catalog, Catalog], namespaces: readonly string[]): (Scope | undefined)[][] {
  const isConcerned = (scope: Scope): boolean => namespaces.some((namespace) => mayReach(scope, namespace))
  const callers = [
    ...sides
      .flatMap(everyScope)
      .filter(isConcerned)
      .map(({ caller }) => caller),
    ...narrowedCallers(sides[0]),
  ]
  const pairs = callers.map((caller) => {
    const { consumer = '' } = caller
    const pair = sides.map((side) => (side.consumers.get(consumer) ? new Scope(side, caller) : undefined))
    return [
      canonicalJson([consumer, caller.narrowedTo ?? [], ...pair.map((scope) => scope?.pool ?? '')]),
      pair,
    ] as const
  })
  return [...new Map(pairs).values()]
}
