import {
  assertSecureTokenEndpoint,
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthProtectedResourceMetadata,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type OAuthProtectedResourceMetadata,
} from '@modelcontextprotocol/client'
import { oauthFetch } from './oauth-fetch.ts'

export interface AuthServer {
  readonly url: string
  readonly tokenUrl: string
  readonly metadata?: AuthorizationServerMetadata
  /** The name under which the upstream is known there (RFC 8707). */
  readonly resource?: string
  /** What the upstream asks for. */
  readonly scope?: string
}

/** Finds who issues an upstream's tokens, from its `WWW-Authenticate` header or its well-known addresses. */
export async function discoverAuthServer(upstream: string, challenge: string | undefined): Promise<AuthServer> {
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(
    new Response(null, { headers: { 'www-authenticate': challenge ?? '' } }),
  )
  const found = await discoverOAuthServerInfo(upstream, { resourceMetadataUrl, fetchFn: oauthFetch })
  const { authorizationServerUrl: url, authorizationServerMetadata: metadata } = found
  return {
    url,
    tokenUrl: assertSecureTokenEndpoint(metadata?.token_endpoint ?? new URL('/token', url)).href,
    metadata,
    resource: resourceOf(upstream, found.resourceMetadata),
    scope: scope ?? found.resourceMetadata?.scopes_supported?.join(' '),
  }
}

/** Undefined for an upstream that publishes no name: some token endpoints refuse a `resource` that they do not know. */
export async function discoverResource(upstream: string): Promise<string | undefined> {
  const metadata = await discoverOAuthProtectedResourceMetadata(upstream, {}, oauthFetch).catch(() => undefined)
  return resourceOf(upstream, metadata)
}

// An upstream that could name another resource would be handed that one's tokens.
function resourceOf(upstream: string, metadata: OAuthProtectedResourceMetadata | undefined): string | undefined {
  if (!metadata) return undefined
  const { resource } = metadata
  if (checkResourceAllowed({ requestedResource: upstream, configuredResource: resource })) return resource
  throw new Error(`The server's OAuth metadata describes ${resource}, which is not this source's address.`)
}
