import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import { requireRole } from '../access/principal.ts'
import type { Core } from '../operations/core.ts'
import type { Authentication, Authenticator } from './authenticator.ts'
import { answerCors } from './cors.ts'
import type { McpEndpoint } from './mcp/http-endpoint.ts'
import { checkOrigin, isScrape } from './origin.ts'
import { sendProblem } from './problem.ts'
import { recordRefusedCall } from './refused-calls.ts'
import { challengeFor } from './resource-metadata.ts'
import type { createRouter } from './routes.ts'

interface Parts {
  readonly core: Core
  readonly authenticator: Authenticator
  readonly mcp: McpEndpoint
  readonly route: ReturnType<typeof createRouter>
  readonly onLoopback: boolean
}

/** Every request passes here. MCP is the hot path, so it is taken before the router sees it. */
export function requestHandler({ core, authenticator, mcp, route, onLoopback }: Parts): RequestListener {
  function serveMcp(request: IncomingMessage, response: ServerResponse, authentication: Authentication): void {
    if (authentication.principal.kind === 'operator') requireRole(authentication.principal, 'admin')
    mcp.handle(request, response, authentication)
  }

  function fail(response: ServerResponse, error: unknown): void {
    sendProblem(core.logger, response, error, challengeFor(core, authenticator.keys, response.req.headers, error))
  }

  function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): void {
    const answer = (): void => fail(response, error)
    recordRefusedCall(core, request, error, 'mcp').then(answer, answer)
  }

  const admit: RequestListener = (request, response) => {
    const { url = '', headers } = request
    try {
      const { server } = core.config.config
      if (url !== '/healthz' && url !== '/readyz' && !isScrape(url, headers))
        checkOrigin(headers, onLoopback, server?.hosts, server?.origins)
      if (answerCors(request, response, server?.origins)) return
      if (url !== '/mcp' && !/^\/mcp\/?(?:\?|$)/.test(url))
        return void route(request, response).catch((error: unknown) => fail(response, error))
      const authentication = authenticator.authenticate(headers)
      if (!(authentication instanceof Promise)) return serveMcp(request, response, authentication)
      authentication
        .then((verified) => serveMcp(request, response, verified))
        .catch((error: unknown) => refuse(request, response, error))
    } catch (error) {
      refuse(request, response, error)
    }
  }

  const { deployment } = core.gateway
  return (request, response) => {
    if (!deployment.isStale(Date.now()) || request.url === '/healthz') return admit(request, response)
    // A process that was suspended must learn what was revoked meanwhile before it judges a token.
    void deployment.catchUp().then(() => admit(request, response))
  }
}
