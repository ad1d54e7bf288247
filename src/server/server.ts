import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { fastify } from 'fastify'
import { requireRole } from '../access/principal.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import type { LoadedConfig } from '../config/load.ts'
import { openCore } from '../core.ts'
import type { Core } from '../operations/core.ts'
import { markWith } from '../sync/holders.ts'
import { addApiRoutes } from './api-routes.ts'
import { Authenticator } from './authenticator.ts'
import { addConsole } from './console.ts'
import { drainable } from './drain.ts'
import { frontDoor } from './front-door.ts'
import { keysOf } from './keys.ts'
import { createMcpEndpoint } from './mcp/http-endpoint.ts'
import { collectMetrics } from './metrics.ts'
import { isLoopback } from './origin.ts'
import { sendProblem, sendUnreadable } from './problem.ts'
import { addResourceMetadata } from './resource-metadata.ts'

/** Longer than a load balancer's idle time, so that it is never the one to find a connection closed. */
const KEEP_ALIVE_MS = 72_000

export interface ServerOptions {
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
  /** Takes all of a config, or throws and changes nothing. */
  reload(config: LoadedConfig): Promise<void>
  /** Takes no new request, lets running calls end, and closes the core. */
  close(): Promise<void>
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { host, port, adminToken } = options
  const onLoopback = isLoopback(host)
  const keys = keysOf(options.config, { adminToken, onLoopback })
  const core = await openCore({ ...options, checksTokens: true })
  await core.nodes.serve()
  const authenticator = new Authenticator(core.catalog, keys, core.store.tickets, markWith(await core.secret()))
  const mcp = createMcpEndpoint(core)
  let ready = false
  void core.sync.ready().then(() => {
    ready = true
    // Otherwise the first search would wait for the whole index.
    const searches = [...core.catalog.consumers.values()].some(({ spec }) => spec.expose === 'search')
    return searches ? core.gateway.search.index.warm() : undefined
  })

  const app = fastify({
    bodyLimit: core.limits.requestBytes,
    routerOptions: { maxParamLength: 2000 },
    clientErrorHandler: sendUnreadable,
    frameworkErrors: (error, _, reply) => sendProblem(core, reply.hijack().raw, error),
    serverFactory: (framework) =>
      createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, frontDoor({ core, authenticator, mcp, framework, onLoopback })),
  })

  app.setErrorHandler((error: { code?: string }, _, reply) => {
    const message = `The request is larger than ${core.limits.requestBytes} bytes (limits.requestBytes).`
    const tooLarge = error.code === 'FST_ERR_CTP_BODY_TOO_LARGE' && new ToolcribError('invalid', 'too_large', message)
    sendProblem(core, reply.hijack().raw, tooLarge || error)
  })
  app.setNotFoundHandler(({ method, url }) => {
    throw new ToolcribError(
      'not-found',
      'unknown_route',
      `There is no ${method} ${url.split('?', 1).join()}. See /openapi.json.`,
    )
  })
  addApiRoutes(app, core, authenticator)
  addConsole(app)
  addResourceMetadata(app, core, authenticator)
  app.get('/healthz', async () => 'ok\n')
  app.get('/readyz', async (_, reply) => {
    const isReady = ready && !core.gateway.deployment.isStale(Date.now())
    return reply.code(isReady ? 200 : 503).send(isReady ? 'ready\n' : 'not ready\n')
  })

  const metrics = collectMetrics(core)
  app.get('/metrics', async ({ headers }, reply) => {
    const reader = requireRole((await authenticator.authenticate(headers)).principal, 'viewer')
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(await metrics(reader))
  })

  const drain = drainable(app.server)
  await app.listen({ host, port }).catch(async (cause: unknown) => {
    await core.close()
    const message = `Cannot listen on ${host}:${port}: ${messageOf(cause)}. Choose another with --port or --host.`
    throw new ToolcribError('invalid', 'cannot_listen', message, { cause })
  })

  return {
    url: urlOf(app.server.address() as AddressInfo),
    core,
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
