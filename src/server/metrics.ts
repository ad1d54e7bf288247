import { LRUCache } from 'lru-cache'
import { TOOLCRIB_VERSION } from '../base/version.ts'
import { weighAll } from '../call/weight.ts'
import type { Core } from '../operations/core.ts'
import { isDown } from '../sources/source.ts'
import { CallMetrics } from '../telemetry/call-metrics.ts'
import { CatalogMetrics } from '../telemetry/catalog-metrics.ts'
import { counter, gauge, type Sample } from '../telemetry/exposition.ts'
import { estimateTokens, SearchMetrics } from '../telemetry/search-metrics.ts'

/** Starts counting, and gives the function that writes /metrics. */
export function collectMetrics(core: Core): () => string {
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
  const searches = new SearchMetrics((consumer = '') => wholes.memo(consumer))
  core.onRecord((record) => {
    calls.count(record)
    searches.follow(record)
  })
  core.onSearch((search) => searches.count(search))
  core.onChange(() => wholes.clear())
  core.ledger.onRevision((revision) => registry.follow(revision))
  return () => calls.render() + searches.render() + registry.render() + nodeMetrics(core)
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
