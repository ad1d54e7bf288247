import * as z from 'zod'
import type { DeepReadonly } from '../../base/schema-types.ts'
import { TOOLCRIB_VERSION } from '../../base/version.ts'
import type { SourceSettings } from '../../registry/model.ts'
import { listsTools, SOURCE_KINDS } from '../../registry/specs/source.ts'
import { isDown } from '../../sources/source.ts'
import { breakShape, reportBreaks } from '../bridges/breaks.ts'
import { toolCountsOf } from '../catalog/tool-counts.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { configWarnings } from '../settings/config-warnings.ts'

/** How long a node may go without confirming its revision before it calls itself degraded. */
const DEGRADED_AFTER_MS = 5000
const MOST_BREAKS = 10

export const sourceStatusShape = z.object({
  name: z.string(),
  kind: z.enum(SOURCE_KINDS),
  listsTools: z.boolean().describe('Whether the source says itself which tools it has, and so can be synced.'),
  namespace: z.string(),
  owner: z.enum(['file', 'api']),
  version: z.string().optional(),
  release: z.enum(['auto', 'manual']),
  state: z.enum(['idle', 'starting', 'up', 'down', 'needs-login', 'not-configured']),
  detail: z.string().optional().describe("What is wrong, with the source's own error output."),
  tools: z.int(),
  syncedAt: z.iso.datetime().optional(),
  problems: z.array(
    z.object({
      name: z.string(),
      kind: z.enum(['malformed', 'conflict', 'restless']),
      message: z.string(),
    }),
  ),
})

const partShape = z.object({ state: z.string(), error: z.string().optional() })

const knownWarnings = new WeakMap<Core, { revision: number; warnings: string[] }>()

/** An open console asks every few seconds, and a pattern that starts with `*` may be tried on every tool. */
function cachedConfigWarnings(core: Core): string[] {
  const { catalog, gateway } = core
  let known = knownWarnings.get(core)
  if (known?.revision !== catalog.revision)
    knownWarnings.set(
      core,
      (known = { revision: catalog.revision, warnings: configWarnings(catalog, gateway.directory) }),
    )
  return known.warnings
}

export const statusOperations = {
  'GET /v1/status': operation({
    name: 'status',
    summary: 'The health of this node, its config and its sources',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.object({
      state: z.enum(['ok', 'degraded']),
      version: z.string(),
      revision: z.int(),
      store: z.object({
        reachable: z.boolean(),
        confirmedAt: z.iso.datetime(),
        droppedRecords: z.int(),
        error: z.string().optional(),
      }),
      nodes: z.int().describe('How many servers share the store.'),
      config: z.object({ file: z.string().optional(), error: z.string().optional(), warnings: z.array(z.string()) }),
      search: z.object({ semantic: partShape, dictionary: partShape }),
      tools: z.int(),
      consumers: z.int(),
      sources: z.array(sourceStatusShape),
      breaks: z.array(breakShape).describe('The gravest changes in place that wait for a person.'),
      totalBreaks: z.int(),
    }),
    async handler(_, { core }) {
      const { catalog, ledger, config, gateway } = core
      const sources = await sourceStatuses(core, catalog.sources.values())
      const configError = core.configError ?? core.configHistory.held
      const { semantic, dictionary } = gateway.search.status
      const reachable = Date.now() - ledger.confirmedAt < DEGRADED_AFTER_MS
      const breaks = await reportBreaks(core, { limit: MOST_BREAKS, withBridged: false })
      const isHit = breaks.items.some(({ consumers, refused }) => consumers.length > 0 || refused > 0)
      const isWell =
        reachable &&
        !isHit &&
        !configError &&
        !sources.some(({ state }) => state !== 'not-configured' && isDown({ state }))
      return {
        state: isWell ? ('ok' as const) : ('degraded' as const),
        version: TOOLCRIB_VERSION,
        revision: catalog.revision,
        store: {
          reachable,
          confirmedAt: new Date(ledger.confirmedAt).toISOString(),
          droppedRecords: core.calls.dropped,
          error: ledger.fault,
        },
        nodes: core.nodes.count,
        config: {
          file: config.file,
          error: configError,
          warnings: [...config.warnings, ...cachedConfigWarnings(core)],
        },
        search: { semantic, dictionary },
        tools: gateway.directory.size,
        consumers: [...catalog.consumers.keys()].length,
        sources,
        breaks: breaks.items,
        totalBreaks: breaks.total,
      }
    },
  }),
}

type SourceStatus = DeepReadonly<z.output<typeof sourceStatusShape>>

/** One after another, since counting the tools of all at once would leave no turn to calls. */
export async function sourceStatuses(core: Core, sources: Iterable<SourceSettings>): Promise<SourceStatus[]> {
  const statuses: SourceStatus[] = []
  for (const settings of sources) statuses.push(await sourceStatus(core, settings))
  return statuses
}

export async function sourceStatus(core: Core, settings: SourceSettings): Promise<SourceStatus> {
  const { name, kind, namespace, owner, version, release } = settings
  const { served } = await toolCountsOf(core, namespace)
  const health = core.sources.get(name)?.health
  const { syncedAt, error, problems = [] } = core.sync.get(name)?.status ?? {}
  return {
    name,
    kind,
    listsTools: listsTools(kind),
    namespace,
    owner,
    version,
    release,
    state: health?.state ?? 'not-configured',
    detail: health?.detail ?? error,
    tools: served.get(name) ?? 0,
    syncedAt: syncedAt === undefined ? undefined : new Date(syncedAt).toISOString(),
    problems,
  }
}
