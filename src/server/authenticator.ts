import type { IncomingHttpHeaders } from 'node:http'
import type { Caller } from '../access/caller.ts'
import type { Principal } from '../access/principal.ts'
import { Scope } from '../access/scope.ts'
import { callerFor } from '../access/statement.ts'
import { ToolcribError } from '../base/errors.ts'
import { problemsError } from '../base/problems.ts'
import type { LoadedConfig } from '../config/load.ts'
import type { Catalog } from '../registry/catalog.ts'
import { readStatement } from './statement-headers.ts'
import { hashToken, staticTokens } from './static-tokens.ts'

export interface Authentication {
  readonly principal: Principal
  readonly caller: Caller
  /** For a stream that outlives its request: whether the same request would still be let in. */
  stillValid(): boolean
}

/** Who may come in, by one config. */
export class Keys {
  readonly tokens: ReadonlyMap<string, Principal>
  readonly anonymous: Principal | undefined

  /** Throws on a config that cannot be served safely. */
  constructor(config: LoadedConfig, { adminToken, onLoopback }: { adminToken: string; onLoopback: boolean }) {
    this.tokens = staticTokens(config, adminToken)
    const [consumer] = Object.entries(config.config.consumers ?? {}).find(([, { anonymous }]) => anonymous) ?? []
    this.anonymous = consumer === undefined ? undefined : { kind: 'consumer', caller: { consumer } }
    if (consumer === undefined || onLoopback) return
    const message = 'An anonymous consumer is served on loopback only. Give it a token, or leave out --host.'
    throw problemsError('invalid_config', [{ where: config.locate(['consumers', consumer, 'anonymous']), message }])
  }
}

export class Authenticator {
  readonly #catalog: Catalog
  keys: Keys

  constructor(catalog: Catalog, keys: Keys) {
    this.#catalog = catalog
    this.keys = keys
  }

  /** Throws `unauthenticated`, `forbidden`, or `invalid` for a malformed header. */
  authenticate(headers: IncomingHttpHeaders): Authentication {
    const principal = this.#principalOf(headers)
    const caller = callerFor(this.#catalog, principal, readStatement(headers))
    // Making a scope refuses a revoked consumer and an unknown stage.
    void new Scope(this.#catalog, caller)
    return { principal, caller, stillValid: () => this.#admits(headers, caller) }
  }

  #admits(headers: IncomingHttpHeaders, caller: Caller): boolean {
    try {
      return this.authenticate(headers).caller.consumer === caller.consumer
    } catch {
      return false
    }
  }

  #principalOf(headers: IncomingHttpHeaders): Principal {
    const { authorization } = headers
    // A request that a proxy passed on only looks as if it came from this machine.
    if (authorization === undefined && this.keys.anonymous && !headers.forwarded && !headers['x-forwarded-for'])
      return this.keys.anonymous
    const token = /^bearer +(\S+)$/i.exec(authorization ?? '')?.[1]
    if (token === undefined)
      throw new ToolcribError('unauthenticated', 'no_token', 'Send a token, as "Authorization: Bearer TOKEN".')
    const principal = this.keys.tokens.get(hashToken(token))
    if (principal) return principal
    throw new ToolcribError('unauthenticated', 'invalid_token', 'This token is unknown, expired or revoked.')
  }
}
