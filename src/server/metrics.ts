import { LRUCache } from 'lru-cache'
import type { Principal } from '../access/principal.ts'
import { byGravity } from '../analysis/breaks.ts'
import { weighAll } from '../analysis/definition-tokens.ts'
import { TOOLCRIB_VERSION } from '../base/version.ts'
import { waitAtMost } from '../base/wait.ts'
import { allBreaks } from '../operations/bridges/breaks.ts'
import type { Core } from '../operations/core.ts'
import { operations, type ApiOutput } from '../operations/table.ts'
import { isUnderWay } from '../registry/model.ts'
import { isDown } from '../sources/source.ts'
import { CallMetrics } from '../telemetry/call-metrics.ts'
import { CatalogMetrics } from '../telemetry/catalog-metrics.ts'
import { counter, gauge, type Sample } from '../telemetry/exposition.ts'
import { MOST_ROLLOUTS, RolloutMetrics, type RolloutStanding } from '../telemetry/rollout-metrics.ts'
import { estimateTokens, SearchMetrics } from '../telemetry/search-metrics.ts'

const STORE_WAIT_MS = 2000
const MOST_BREAKS = 1000

/** Starts counting, and gives the function that writes /metrics. */
export function collectMetrics(core: Core): (reader: Principal) => Promise<string> {
  const { catalog, gateway } = core
  const wholes = new LRUCache<string, number>({
    max: 1000,
    memoMethod(consumer) {
      const isGone = consumer !== '' && (!catalog.consumers.get(consumer) || catalog.revoked.get(consumer))
      return isGone ? 0 : weighAll(gateway, { consumer: consumer || undefined }, estimateTokens).tokens
    },
  })
  const calls = new CallMetrics(catalog)
  const registry = new CatalogMetrics(catalog)
  const rollouts = new RolloutMetrics()
  const searches = new SearchMetrics((consumer = '') => wholes.memo(consumer))
  core.onRecord((record) => {
    calls.count(record)
    rollouts.count(record)
    searches.follow(record)
  })
  core.onSearch((search) => searches.count(search))
  core.onChange(() => wholes.clear())
  core.ledger.onRevision((revision) => registry.follow(revision))
  return async (reader) => {
    const underWay = await readRollouts(core, reader)
    return (
      calls.render() +
      rollouts.render(underWay) +
      searches.render() +
      registry.render() +
      (await breakMetrics(core)) +
      nodeMetrics(core)
    )
  }
}

/** Their figures are in the store. A scrape matters most when that is away, and then goes without them. */
async function readRollouts(core: Core, principal: Principal): Promise<RolloutStanding[]> {
  const read: RolloutStanding[] = []
  const reading = [...core.catalog.rollouts.values()]
    .filter(isUnderWay)
    .slice(-MOST_ROLLOUTS)
    .map(async ({ id }) => {
      const rollout = await operations['GET /v1/rollouts/{id}'].invoke({ id }, { core, principal, caller: {} })
      read.push(rollout as ApiOutput<'GET /v1/rollouts/{id}'>)
    })
  await waitAtMost(STORE_WAIT_MS, Promise.allSettled(reading))
  return read
}

async function breakMetrics(core: Core): Promise<string> {
  const samples = (await allBreaks(core))
    .filter(({ state, consumers, isLatest }) => state !== 'bridged' && (consumers.length > 0 || isLatest))
    .sort(byGravity)
    .flatMap(({ tool, version: { version }, state, consumers }) =>
      (consumers.length > 0 ? consumers : [undefined]).map((consumer): Sample => [
        { tool: tool.id, version, state, consumer },
        1,
      ]),
    )
  const help = 'A released version that its source changed or dropped, for each consumer that this hits.'
  return gauge('toolcrib_version_broken', help, samples.slice(0, MOST_BREAKS))
}

function nodeMetrics({ catalog, sources, ledger, calls, configError }: Core): string {
  const { user, system } = process.cpuUsage()
  const sourcesUp = [...catalog.sources.keys()].flatMap((source): Sample[] => {
    const health = sources.get(source)?.health
    return health ? [[{ source }, isDown(health) ? 0 : 1]] : []
  })
  const one = (value: number): Sample[] => [[{}, value]]
  return [
    gauge('toolcrib_build_info', 'The release of toolcrib.', [[{ release: TOOLCRIB_VERSION }, 1]]),
    gauge('toolcrib_source_up', 'Whether a source can take calls.', sourcesUp),
    gauge('toolcrib_config_valid', 'Whether the config file was taken as it now stands.', one(configError ? 0 : 1)),
    gauge(
      'toolcrib_store_unconfirmed_seconds',
      'How long ago this node last confirmed its revision with the store.',
      one((Date.now() - ledger.confirmedAt) / 1000),
    ),
    gauge('toolcrib_records_queued', 'Call records that wait to be written.', one(calls.queued)),
    counter('toolcrib_records_dropped_total', 'Call records that were lost.', one(calls.dropped)),
    counter('process_cpu_seconds_total', 'User and system CPU time.', one((user + system) / 1e6)),
    gauge('process_resident_memory_bytes', 'Resident memory.', one(process.memoryUsage.rss())),
  ].join('')
}
