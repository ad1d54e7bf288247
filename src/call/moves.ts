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

/** Who would get which version of these tools if the Catalog were `after`, asked of the same function that calls ask. */
export function movesTo(world: World, after: Catalog, tools: readonly string[]): Move[] {
  const changed: World = { ...world, catalog: after }
  const versionIn = (state: World, scope: Scope, id: string): string | undefined => {
    const route = routeOf(state, scope, id)
    return typeof route === 'string' ? undefined : route.version?.version
  }
  return everyScope(world.catalog).flatMap((scope) =>
    tools.flatMap((tool) => {
      const [from, to] = [versionIn(world, scope, tool), versionIn(changed, scope, tool)]
      return from === to ? [] : [{ consumer: scope.caller.consumer ?? '', pool: scope.pool, tool, from, to }]
    }),
  )
}
