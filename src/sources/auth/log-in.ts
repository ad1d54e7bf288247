import { randomUUID } from 'node:crypto'
import { registerClient, startAuthorization, validateAuthorizationResponseIssuer } from '@modelcontextprotocol/client'
import { isLoopbackUrl } from '../../base/addresses.ts'
import { messageOf, ToolcribError } from '../../base/errors.ts'
import type { Connection, OAuthSpec } from '../../registry/specs/source.ts'
import { upstreamOf } from '../kinds.ts'
import { type AuthServer, discoverAuthServer } from './discovery.ts'
import { type Login, LoginFile } from './login-file.ts'
import { oauthFetch } from './oauth-fetch.ts'
import { listenForRedirect, type RedirectListener } from './redirect-listener.ts'
import { type OAuthClient, requestToken, TokenRefused } from './token.ts'

/** A client that was registered by hand has a fixed redirect address. */
const GIVEN_CLIENT_PORT = 8976

export interface LogInOptions {
  readonly name: string
  /** With its variables filled in. */
  readonly connection: Connection
  readonly dataDir: string
  /** Where the browser comes back, on 127.0.0.1. */
  readonly port?: number
  /** Gets the page that the person must visit. */
  readonly visit: (url: URL) => void | Promise<void>
}

/** Logs a person in to a source (authorization code with PKCE). Processes on the same data folder pick the login up. */
export async function logIn(options: LogInOptions): Promise<{ readonly file: string; readonly renewable: boolean }> {
  const { name, connection, dataDir } = options
  const { auth } = connection
  const spec: OAuthSpec | undefined = auth === 'oauth' ? {} : auth && 'oauth' in auth ? auth.oauth : undefined
  const { address: upstream, speaksMcp = false } = upstreamOf(connection)
  if (!spec || upstream === undefined) {
    throw new ToolcribError('invalid', 'no_login', `The source "${name}" has no login. It needs a url and auth: oauth.`)
  }
  const state = randomUUID()
  let redirect: RedirectListener | undefined
  try {
    const server = await discoverAuthServer(upstream, await challengeOf(upstream, speaksMcp))
    redirect = await listenForRedirect(options.port ?? (spec.clientId ? GIVEN_CLIENT_PORT : 0), state)
    const login = { upstream, ...(await authorize(server, spec, redirect, state, options.visit)) }
    const file = new LoginFile(dataDir, name)
    await file.locked(() => file.write(login))
    return { file: file.path, renewable: login.token.refreshToken !== undefined }
  } catch (cause) {
    throw new ToolcribError('refused', 'login_failed', `The login to "${name}" failed. ${messageOf(cause)}`, { cause })
  } finally {
    redirect?.close()
  }
}

async function challengeOf(upstream: string, speaksMcp: boolean): Promise<string | undefined> {
  const ping = {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }),
  }
  const response = await oauthFetch(upstream, speaksMcp ? ping : undefined)
  await response.body?.cancel()
  return response.headers.get('www-authenticate') ?? undefined
}

async function authorize(
  server: AuthServer,
  spec: OAuthSpec,
  redirect: RedirectListener,
  state: string,
  visit: LogInOptions['visit'],
): Promise<Omit<Login, 'upstream'>> {
  const { metadata, resource } = server
  const tokenUrl = tokenUrlFor(server, spec)
  const scope = scopeFor(server, spec)
  const client: OAuthClient = spec.clientId ? { id: spec.clientId } : await register(server, redirect.url, scope)
  const { authorizationUrl, codeVerifier } = await startAuthorization(server.url, {
    metadata,
    clientInformation: { client_id: client.id },
    redirectUrl: redirect.url,
    scope,
    state,
    resource,
  })
  // The address is the upstream's choice, and is handed to the system to open.
  const { protocol } = authorizationUrl
  if (protocol !== 'https:' && !(protocol === 'http:' && isLoopbackUrl(authorizationUrl))) {
    throw new Error('The login page is no https:// address.')
  }
  await visit(authorizationUrl)
  const answer = await redirect.arrival
  validateAuthorizationResponseIssuer({
    iss: answer.get('iss') ?? undefined,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  })
  const code = answer.get('code')
  if (code === null) throw new TokenRefused(answer.get('error') ?? 'no code', answer.get('error_description'))
  const grant = { grant_type: 'authorization_code', code, code_verifier: codeVerifier, redirect_uri: redirect.url }
  const token = await requestToken(tokenUrl, { secret: spec.clientSecret, ...client }, { ...grant, resource })
  return { tokenUrl, resource, client, token }
}

function tokenUrlFor({ tokenUrl: named }: AuthServer, { tokenUrl, clientSecret }: OAuthSpec): string {
  if (tokenUrl === undefined && clientSecret === undefined) return named
  if (tokenUrl !== undefined && new URL(tokenUrl).origin === new URL(named).origin) return tokenUrl
  throw new Error(
    `The server's tokens come from ${named}. If your client is registered there, set auth.oauth.tokenUrl to it.`,
  )
}

/** Many servers give a refresh token only for the scope `offline_access`. */
function scopeFor({ scope, metadata }: AuthServer, spec: OAuthSpec): string | undefined {
  const wanted = spec.scope ?? scope
  if (!wanted || !metadata?.scopes_supported?.includes('offline_access')) return wanted
  return [...new Set([...wanted.split(' '), 'offline_access'])].join(' ')
}

async function register({ url, metadata }: AuthServer, redirectUrl: string, scope?: string): Promise<OAuthClient> {
  const address = `http://127.0.0.1:${GIVEN_CLIENT_PORT}/callback`
  const advice = `Register a client with the redirect ${address}, and set auth.oauth.clientId.`
  if (metadata && !metadata.registration_endpoint) throw new Error(`${url} registers no clients itself. ${advice}`)
  // Some providers have PKCE and do not say so. Whoever registers a client there can see that it has.
  if (metadata && !metadata.code_challenge_methods_supported) {
    throw new Error(`${url} does not say that it supports PKCE. If it does: ${advice}`)
  }
  const clientMetadata = {
    client_name: 'toolcrib',
    application_type: 'native',
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: 'none',
  }
  const client = await registerClient(url, { metadata, clientMetadata, scope, fetchFn: oauthFetch })
  const postsSecret = client.token_endpoint_auth_method !== 'client_secret_basic'
  return { id: client.client_id, secret: client.client_secret, postsSecret }
}
