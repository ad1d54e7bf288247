import { Policies } from '../access/policies.ts'
import { Scope } from '../access/scope.ts'
import type { Catalog } from '../registry/catalog.ts'
import { routeOf, type World } from './visibility.ts'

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
export function worldAfter(world: World, catalog: Catalog): World {
  return { ...world, catalog, policies: new Policies(catalog.policies.values()) }
}

/** Who would get which version of these tools if the Catalog were `after`, asked of the same function that calls ask. */
export function movesTo(world: World, after: Catalog, tools: readonly string[]): Move[] {
  const changed = worldAfter(world, after)
  const versionIn = (state: World, scope: Scope | undefined, id: string): string | undefined => {
    const route = scope && routeOf(state, scope, id)
    return typeof route === 'object' ? route.version?.version : undefined
  }
  return scopePairs(world.catalog, after).flatMap(([was, is]) => {
    const { caller, pool } = (is ?? was) as Scope
    return tools.flatMap((tool) => {
      const [from, to] = [versionIn(world, was, tool), versionIn(changed, is, tool)]
      return from === to ? [] : [{ consumer: caller.consumer ?? '', pool, tool, from, to }]
    })
  })
}

/** Each caller before and after, once for each way from pool to pool. A consumer may exist on one side only. */
function scopePairs(...sides: [Catalog, Catalog]): (Scope | undefined)[][] {
  const pairs = sides.flatMap(everyScope).map(({ caller }) => {
    const { consumer = '' } = caller
    const pair = sides.map((side) => (side.consumers.get(consumer) ? new Scope(side, caller) : undefined))
    return [[consumer, ...pair.map((scope) => scope?.pool)].join(' '), pair] as const
  })
  return [...new Map(pairs).values()]
}
