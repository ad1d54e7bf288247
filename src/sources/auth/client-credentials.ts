import type { Credentials } from '../source.ts'
import { bearer, isDue, requestToken, type Token } from './token.ts'

export interface ClientCredentialsSpec {
  readonly tokenUrl?: string
  readonly clientId: string
  readonly clientSecret: string
  readonly scope?: string
}

interface TokenSource {
  readonly tokenUrl: string
  readonly resource?: string
  readonly scope?: string
}

/** OAuth for a service: tokens are got with the client's own secret, and kept in memory only. */
export class ClientCredentials implements Credentials {
  readonly #spec: ClientCredentialsSpec
  readonly #upstream: string | undefined
  #token: Token | undefined
  #challenge: string | undefined
  #source: TokenSource | undefined
  #fetching: Promise<Token> | undefined

  /** `upstream` is the address to read OAuth metadata from. */
  constructor(spec: ClientCredentialsSpec, upstream: string | undefined) {
    this.#spec = spec
    this.#upstream = upstream
  }

  async authorization(): Promise<string | undefined> {
    const token = this.#token
    if (token && !isDue(token)) return bearer(token)
    // Without a token URL, the upstream's first 401 says where to look.
    if (!token && this.#spec.tokenUrl === undefined) return undefined
    // A token is due before it expires, so it may outlast a short failure of the token endpoint.
    return bearer(await (token ? this.#fetch().catch(() => token) : this.#fetch()))
  }

  async renew(rejected: string | undefined, challenge: string | undefined): Promise<boolean> {
    this.#challenge = challenge
    if (bearer(this.#token) === rejected) await this.#fetch()
    return true
  }

  #fetch(): Promise<Token> {
    return (this.#fetching ??= this.#request().finally(() => (this.#fetching = undefined)))
  }

  async #request(): Promise<Token> {
    const { clientId: id, clientSecret: secret } = this.#spec
    const source = this.#source ?? (await this.#locate())
    const grant = {
      grant_type: 'client_credentials',
      scope: this.#spec.scope ?? source.scope,
      resource: source.resource,
    }
    this.#token = await requestToken(source.tokenUrl, { id, secret }, grant)
    // An upstream that was down may have a name that could not be read.
    if (source.resource !== undefined) this.#source = source
    return this.#token
  }

  async #locate(): Promise<TokenSource> {
    const { tokenUrl } = this.#spec
    const upstream = this.#upstream
    if (upstream === undefined) {
      if (tokenUrl === undefined) throw new Error('Set auth.clientCredentials.tokenUrl.')
      return { tokenUrl }
    }
    const { discoverAuthServer, discoverResource } = await import('./discovery.ts')
    if (tokenUrl !== undefined) return { tokenUrl, resource: await discoverResource(upstream) }
    const server = await discoverAuthServer(upstream, this.#challenge)
    if (!server.metadata)
      throw new Error('The server publishes no OAuth metadata. Set auth.clientCredentials.tokenUrl.')
    return server
  }
}
