import type { ClientCredentialsSpec } from '../../registry/specs/source.ts'
import type { Headers } from '../http/headers.ts'
import type { Credentials } from '../source.ts'
import { bearer, EarlyRenewal, headersOf, requestToken, type Token } from './token.ts'

/** OAuth for a service: tokens are got with the client's own secret, and kept in memory only. */
export class ClientCredentials implements Credentials {
  readonly #spec: ClientCredentialsSpec
  readonly #mcpUrl: string | undefined
  readonly #onToken: (token: string) => void
  readonly #renewal = new EarlyRenewal()
  #token: Token | undefined
  #resource: string | undefined
  #fetching: Promise<Token> | undefined

  /** An MCP server's metadata says under which name the token is to be asked for. */
  constructor(spec: ClientCredentialsSpec, mcpUrl: string | undefined, onToken: (token: string) => void) {
    this.#spec = spec
    this.#mcpUrl = mcpUrl
    this.#onToken = onToken
  }

  async headers(): Promise<Headers> {
    const token = this.#token
    if (!token) return headersOf(await this.#fetch())
    const renewing = this.#renewal.before(token, () => this.#fetch())
    // The upstream's clock decides whether a token has expired, so the old one is still worth a try.
    return headersOf(renewing ? await renewing.catch(() => token) : token)
  }

  async renew({ authorization: rejected }: Headers): Promise<boolean> {
    if (bearer(this.#token) === rejected) await this.#fetch()
    return true
  }

  #fetch(): Promise<Token> {
    return (this.#fetching ??= this.#request().finally(() => (this.#fetching = undefined)))
  }

  async #request(): Promise<Token> {
    const { tokenUrl, clientId: id, clientSecret: secret, scope } = this.#spec
    // Asked again while there is none, since the server may have been down.
    if (this.#mcpUrl) this.#resource ??= await (await import('./discovery.ts')).discoverResource(this.#mcpUrl)
    const grant = { grant_type: 'client_credentials', scope, resource: this.#resource }
    this.#token = await requestToken(tokenUrl, { id, secret }, grant)
    this.#onToken(this.#token.accessToken)
    return this.#token
  }
}
