import * as z from 'zod'
import { Scope } from '../../access/scope.ts'
import { contractKey } from '../../analysis/contract-key.ts'
import { everyScope } from '../../analysis/moves.ts'
import { ROUTE_REASONS } from '../../base/call-record.ts'
import { routeOf, type RegistryState } from '../../call/view/visibility.ts'
import { requireConsumer, requireTool } from '../../registry/lookup.ts'
import { operation } from '../operation.ts'
import { pageInput, pageOfIds, pageOfKeys, pageShape } from '../paging.ts'
import { pickFrom } from './namespace-cache.ts'

const reachShape = z.object({
  consumer: z.string(),
  tool: z.string(),
  pool: z.string(),
  constraint: z.string(),
  version: z.string().optional().describe('What a caller with no subject gets now. Absent where nothing resolves.'),
  reason: z.enum(ROUTE_REASONS),
  deprecated: z.boolean(),
  newer: z.string().optional().describe('The highest version in the pool, where the consumer is behind it.'),
})

export const reachOperations = {
  'GET /v1/tools/{id}/consumers': operation({
    name: 'listToolConsumers',
    summary: 'The consumers that are granted a tool, and the version that each gets in each of its pools',
    role: 'viewer',
    input: z.strictObject({ id: z.string(), ...pageInput }),
    output: pageShape(reachShape).extend({ total: z.int() }),
    handler({ id, ...page }, { core: { catalog, gateway } }) {
      requireTool(catalog, id)
      const all = everyScope(catalog).flatMap((scope) => reachOf(gateway, scope, id))
      const byKey = new Map(all.map((reach) => [`${reach.consumer} ${reach.pool}`, reach]))
      const { keys, next, total } = pageOfKeys(byKey.keys(), page)
      return { items: keys.flatMap((key) => byKey.get(key) ?? []), next, total }
    },
  }),

  'GET /v1/consumers/{name}/tools': operation({
    name: 'listConsumerTools',
    summary: 'The tools that a consumer is granted, and the version that it gets of each',
    role: 'viewer',
    input: z.strictObject({ name: z.string(), ...pageInput }),
    output: pageShape(reachShape).extend({ total: z.int() }),
    async handler({ name, ...page }, { core }) {
      const { catalog, gateway } = core
      requireConsumer(catalog, name)
      if (catalog.revoked.get(name)) return { items: [], total: 0 }
      const scope = new Scope(catalog, { consumer: name })
      const granted: string[][] = []
      for (const [namespace] of gateway.directory.near(scope.patterns)) {
        const key = `granted ${contractKey(gateway, scope, namespace)}`
        granted.push(
          await pickFrom(core, namespace, key, ({ id }) => (typeof scope.grant(id) === 'string' ? [] : [id])),
        )
      }
      const { keys, next, total } = pageOfIds(granted, page)
      return { items: keys.flatMap((id) => reachOf(gateway, scope, id)), next, total }
    },
  }),
}

function reachOf(state: RegistryState, scope: Scope, id: string): z.output<typeof reachShape>[] {
  const route = routeOf(state, scope, id)
  if (typeof route === 'string') return []
  const { tool, pool, constraint, version, reason } = route
  const highest = tool.versions.find(({ pools, retired }) => pools.includes(pool) && !retired)
  const isBehind = highest && (!version || highest.semver.compare(version.semver) > 0)
  return [
    {
      consumer: scope.caller.consumer ?? '',
      tool: id,
      pool,
      constraint: constraint.text,
      version: version?.version,
      reason,
      deprecated: version?.deprecation !== undefined,
      newer: isBehind ? highest.version : undefined,
    },
  ]
}
