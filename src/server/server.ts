import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import type { LoadedConfig } from '../config/load.ts'
import { openCore } from '../open-core.ts'
import type { Core } from '../operations/core.ts'
import { markWith } from '../sync/holders.ts'
import { apiRoutes } from './api-routes.ts'
import { Authenticator } from './authenticator.ts'
import { consoleRoutes } from './console.ts'
import { drainable } from './drain.ts'
import { keysOf } from './keys.ts'
import { createMcpEndpoint } from './mcp/http-endpoint.ts'
import { nodeRoutes } from './node-routes.ts'
import { isLoopback } from './origin.ts'
import { sendUnreadable } from './problem.ts'
import { requestHandler } from './request-handler.ts'
import { resourceMetadataRoutes } from './resource-metadata.ts'
import { createRouter } from './routes.ts'

/** Longer than a load balancer's idle time, so that it is never the one to find a connection closed. */
const KEEP_ALIVE_MS = 72_000

/** With Node's 511, one caller's burst of connections makes the system drop another's, which then waits a second. */
const BACKLOG = 4096

export interface StartOptions {
  readonly config: LoadedConfig
  readonly host: string
  readonly port: number
  readonly store: string
  readonly dataDir: string
  readonly adminToken: string
  readonly logger: Logger
}

export interface Server {
  readonly url: string
  readonly core: Core
  /** Resolves when the sources are synced and the search index, if any consumer needs it, is built. */
  readonly warm: Promise<void>
  /** Takes all of a config, or throws and changes nothing. */
  reload(config: LoadedConfig): Promise<void>
  /** Takes no new request, lets running calls end, and closes the core. */
  close(): Promise<void>
}

export async function startServer(options: StartOptions): Promise<Server> {
  const { host, port, adminToken } = options
  const onLoopback = isLoopback(host)
  const keys = keysOf(options.config, { adminToken, onLoopback })
  const core = await openCore({ ...options, checksTokens: true })
  await core.nodes.serve()
  const authenticator = new Authenticator(core.catalog, keys, core.store.tickets, markWith(await core.secret()))
  const mcp = createMcpEndpoint(core)
  let ready = false
  const warm = core.sync.ready().then(() => {
    ready = true
    // Otherwise the first search would wait for the whole index.
    const searches = [...core.catalog.consumers.values()].some(({ spec }) => (spec.expose ?? 'all') !== 'all')
    return searches ? core.gateway.search.warm() : core.gateway.search.preloadModel()
  })

  const route = createRouter({
    ...apiRoutes(core, authenticator),
    ...consoleRoutes(),
    ...resourceMetadataRoutes(core, authenticator),
    ...nodeRoutes(core, authenticator, () => ready),
  })
  const door = requestHandler({ core, authenticator, mcp, route, onLoopback })
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, door).on('clientError', sendUnreadable)
  const drain = drainable(server)
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening').catch(async (cause: unknown) => {
    await core.close()
    const message = `Cannot listen on ${host}:${port}: ${messageOf(cause)}. Choose another with --port or --host.`
    throw new ToolcribError('invalid', 'cannot_listen', message, { cause })
  })

  core.url = urlOf(server.address() as AddressInfo)
  return {
    url: core.url,
    core,
    warm,
    async reload(config) {
      const next = keysOf(config, { adminToken, onLoopback })
      await core.applyConfig(config, () => (authenticator.keys = next))
    },
    async close() {
      ready = false
      await drain({ balanced: core.store.dialect === 'postgres', endStreams: () => mcp.close() })
      await core.close()
    },
  }
}

function urlOf({ address, port }: AddressInfo): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`
}
