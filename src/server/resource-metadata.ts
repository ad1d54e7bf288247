import type { IncomingHttpHeaders } from 'node:http'
import type { FastifyInstance } from 'fastify'
import { ToolcribError } from '../base/errors.ts'
import type { Core } from '../operations/core.ts'
import type { Authenticator } from './authenticator.ts'

const PATH = '/.well-known/oauth-protected-resource'

/** RFC 9728: tells an MCP client where to get a token. */
export function addResourceMetadata(app: FastifyInstance, core: Core, authenticator: Authenticator): void {
  for (const path of [PATH, `${PATH}/mcp`]) {
    app.get(path, async ({ headers }) => {
      const { jwt } = authenticator.keys
      if (!jwt)
        throw new ToolcribError('not-found', 'no_oidc', 'This server takes its own tokens, and has no OAuth provider.')
      return {
        resource: `${publicUrl(core, headers)}/mcp`,
        authorization_servers: [jwt.issuer],
        bearer_methods_supported: ['header'],
        scopes_supported: core.config.config.oidc?.scopes,
      }
    })
  }
}

export function resourceMetadataUrl(core: Core, headers: IncomingHttpHeaders): string | undefined {
  return core.config.config.oidc && `${publicUrl(core, headers)}${PATH}/mcp`
}

function publicUrl({ config }: Core, headers: IncomingHttpHeaders): string {
  const scheme = headers['x-forwarded-proto'] === 'https' ? 'https' : 'http'
  return (
    config.config.server?.url?.replace(/\/+$/, '') ??
    `${scheme}://${(headers.host ?? '').replaceAll(/[^\w.:[\]-]/g, '')}`
  )
}
