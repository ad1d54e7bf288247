import { messageOf } from '../../base/errors.ts'
import { silentLogger } from '../../base/logger.ts'
import type { LoadedConfig } from '../../config/load.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { Directory } from '../../registry/directory.ts'
import { Draft } from '../../registry/draft.ts'
import { recordListing } from '../../registry/listing.ts'
import { referenceOf, type SourceSettings } from '../../registry/model.ts'
import { hasDrifted, standingOf } from '../../resolver/standing.ts'
import { SourceSet } from '../../sources/source-set.ts'
import type { Listing } from '../../sources/source.ts'
import { limitsOf, recordConfig, timeoutOf } from '../../sync/config-sync.ts'
import { connectionsOf } from '../../sync/connections.ts'
import { configWarnings } from '../settings/config-warnings.ts'

export interface Diagnosis {
  readonly level: 'ok' | 'warning' | 'error'
  readonly subject: string
  readonly message: string
}

/** Starts every source and works out what a server would record, on a draft that is never written. */
export async function examine(catalog: Catalog, config: LoadedConfig, dataDir: string): Promise<Diagnosis[]> {
  const draft = new Draft(catalog, { actor: 'doctor', time: Date.now() })
  const limits = limitsOf(config.config)
  recordConfig(draft, config)
  const findings: Diagnosis[] = [{ level: 'ok', subject: 'config', message: `${config.file} is valid.` }]

  const known = new Directory(draft.catalog)
  for (const { settings, listing, error } of await listAll(draft.catalog, config, dataDir)) {
    const subject = `source ${settings.name}`
    findings.push(
      error === undefined
        ? {
            level: 'ok',
            subject,
            message: listing ? `Tools listed: ${listing.tools.length}.` : 'Its variables are set.',
          }
        : { level: 'error', subject, message: error },
    )
    if (!listing || settings.standIn) continue
    const problems = recordListing(draft, {
      source: settings,
      listed: listing.tools,
      reportedVersion: listing.version,
      known: known.inNamespace(settings.namespace),
      limits,
    })
    for (const { name, kind, message } of [...(listing.problems ?? []), ...problems])
      findings.push({
        level: kind === 'restless' ? 'warning' : 'error',
        subject: `${subject}, tool ${name}`,
        message,
      })
  }

  const doubts = [...config.warnings, ...configWarnings(draft.catalog, new Directory(draft.catalog))]
  return [
    ...findings,
    ...driftIn(draft.catalog),
    ...doubts.map((message) => ({ level: 'warning' as const, subject: 'config', message })),
  ]
}

async function listAll(
  catalog: Catalog,
  config: LoadedConfig,
  dataDir: string,
): Promise<{ settings: SourceSettings; listing?: Listing; error?: string }[]> {
  const all = [...catalog.sources.values()]
  const ignore = (): void => {}
  const sources = new SourceSet({
    baseDir: config.baseDir,
    dataDir,
    limits: limitsOf(config.config),
    timeoutMs: timeoutOf(config.config),
    logger: silentLogger,
    onToolsChanged: ignore,
    onHealthChanged: ignore,
    onNotification: ignore,
  })
  sources.configure(
    new Map([
      ...connectionsOf(config),
      ...all.flatMap(({ name, connection }) => (connection ? [[name, connection] as const] : [])),
    ]),
  )
  const results = all.map(async (settings) => {
    const source = sources.get(settings.name)
    try {
      return {
        settings,
        listing: await source?.list?.(),
        error: source?.health.state === 'down' ? source.health.detail : undefined,
      }
    } catch (error) {
      return { settings, error: source?.health.detail ?? messageOf(error) }
    }
  })
  return Promise.all(results).finally(() => sources.close())
}

function driftIn(catalog: Catalog): Diagnosis[] {
  const message =
    'It is released, but its source now runs code that does not accept it. Add a bridge, move its consumers on and retire it, or restore the source.'
  return [...catalog.tools.values()].flatMap((tool) =>
    tool.versions
      .filter((version) => version.pools.length > 0 && hasDrifted(standingOf(catalog, tool, version)))
      .map((version) => ({ level: 'warning' as const, subject: `${referenceOf(version)} has drifted`, message })),
  )
}
