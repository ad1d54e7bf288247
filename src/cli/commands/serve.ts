import { newToken } from '../../access/tokens.ts'
import type { LoadedConfig } from '../../config/load.ts'
import { shownPath } from '../../config/text-file.ts'
import { sourceStatuses } from '../../operations/monitoring/status.ts'
import { configWarnings } from '../../operations/settings/config-warnings.ts'
import { isLoopback } from '../../server/origin.ts'
import { startServer, type Server } from '../../server/server.ts'
import { exportSpans } from '../../telemetry/otlp.ts'
import { loadConfig } from '../config-file.ts'
import { DataFolder, namedStore, type StoreOptions } from '../data-folder.ts'
import { jsonText, paint, plain } from '../output.ts'
import { createLogger, followConfig, stopRequested } from '../running.ts'
import { releaseYoungHeap } from '../young-heap.ts'
import { signInText } from './console.ts'
import { sourcesText } from './status.ts'

interface Options extends StoreOptions {
  readonly host: string
  readonly port: number
  readonly json?: boolean
}

export async function serve(options: Options): Promise<void> {
  const stopped = stopRequested()
  const config = await loadConfig(options)
  const folder = new DataFolder(options).create()
  const logger = createLogger()
  const sendLastSpans = await exportSpans(logger)
  const adminToken = process.env.TOOLCRIB_ADMIN_TOKEN?.trim() || folder.adminToken || folder.keepAdminToken(newToken())
  const server = await startServer({
    config,
    host: options.host,
    port: options.port,
    store: namedStore(options) ?? folder.storeFile,
    dataDir: folder.path,
    adminToken,
    logger,
  })
  const { core, url } = server
  folder.announce(url)
  if (core.store.name.includes('://')) folder.noteMove(core.store.name)
  const stopFollowing = followConfig(core, (next) => server.reload(next))
  console.log(options.json ? JSON.stringify({ url, mcp: `${url}/mcp`, data: folder.path }) : welcome(server, folder))
  if (!options.json) console.log(`${await wayToConsole(server, options.host, adminToken)}\n`)

  void server.warm.then(releaseYoungHeap)
  void core.sync.ready().then(async () => {
    for (const warning of configWarnings(core.catalog, core.gateway.directory)) logger.warn({}, warning)
    const sources = options.json ? [] : await sourceStatuses(core, core.catalog.sources.values())
    if (sources.length > 0) console.log(sourcesText(sources))
  })

  await stopped
  stopFollowing()
  folder.withdraw(url)
  await server.close()
  await sendLastSpans?.()
}

/** What a server for other machines prints tends to be kept in a log, where no way in belongs. */
async function wayToConsole({ url, core }: Server, host: string, adminToken: string): Promise<string> {
  const link = isLoopback(host) && (await core.store.tickets.issue('link', adminToken, 'admin').catch(() => undefined))
  return link ? signInText(url, link.ticket) : `The console is at ${url}/; "toolcrib console" prints a sign-in link.`
}

function welcome({ url, core }: Server, folder: DataFolder): string {
  const consumers = Object.entries(core.config.config.consumers ?? {})
  const [consumer, spec] =
    consumers.find(([, { anonymous }]) => anonymous) ?? consumers.find(([, { token }]) => token) ?? []
  const headers = spec?.anonymous ? undefined : { Authorization: `Bearer <the token of ${consumer ?? 'a consumer'}>` }
  const client = { mcpServers: { toolcrib: { type: 'http', url: `${url}/mcp`, headers } } }
  const query = anExample(core.config)
  const command = (...words: string[]): string => `  ${commandLine(words, folder)}`
  const tokenless = consumer === undefined ? consumers[0]?.[0] : undefined
  return [
    `toolcrib is listening on ${paint('bold', url)}`,
    `Paste this into your MCP client's config:\n${jsonText(client)}`,
    ...(tokenless
      ? [`The config gives no consumer a token. To issue one:\n${command('token', 'issue', tokenless)}`]
      : []),
    `Try, in another terminal:\n${query && consumer ? command('search', query, '--consumer', consumer) : command('list')}\n`,
  ].join('\n\n')
}

function commandLine(words: readonly string[], folder: DataFolder): string {
  const [, script = ''] = process.argv
  // Outside a project that has toolcrib, npx would download a package of that name.
  const installed = script.includes('node_modules') ? ['npx', 'toolcrib'] : ['toolcrib']
  const program = script.endsWith('.js') ? ['node', shownPath(script)] : installed
  const place = folder.path === new DataFolder({}).path ? [] : ['--data', shownPath(folder.path)]
  return plain([...program, ...words, ...place].map(shellWord).join(' '))
}

function anExample({ config, manifests }: LoadedConfig): string | undefined {
  const overrides = Object.values(config.sources ?? {}).flatMap((source) => Object.values(source.overrides ?? {}))
  return [...overrides, ...manifests].flatMap(({ examples = [] }) => examples)[0]
}

function shellWord(word: string): string {
  return /^[\w./@:=-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`
}
