import type { IncomingHttpHeaders } from 'node:http'
import type { JWTPayload } from 'jose'
import type { Caller } from '../access/caller.ts'
import { principalOfClaims } from '../access/claims.ts'
import { pendingOf } from '../access/pending-config.ts'
import { ADMIN, type Principal } from '../access/principal.ts'
import { requireScope } from '../access/scope.ts'
import { callerFor, RefusedCaller } from '../access/statement.ts'
import { hashToken, principalOf } from '../access/tokens.ts'
import { ToolcribError } from '../base/errors.ts'
import { canonicalJson } from '../base/json.ts'
import type { Credential } from '../operations/operation.ts'
import type { Catalog } from '../registry/catalog.ts'
import { ROLES } from '../registry/specs/token.ts'
import { ticketKindOf, type Tickets } from '../store/tickets.ts'
import type { Mark } from '../sync/holders.ts'
import { looksLikeJwt } from './jwt.ts'
import type { Keys } from './keys.ts'
import { readStatement } from './statement-headers.ts'

export interface Authentication {
  readonly principal: Principal
  readonly caller: Caller
  readonly credential?: Credential
  /** For a stream that outlives its request: whether the same request would still be let in as the same caller. */
  stillValid(): boolean
}

export class Authenticator {
  keys: Keys
  readonly #catalog: Catalog
  readonly #tickets: Tickets
  readonly #markOf: Mark
  /** Matching claims reads every consumer, so it is done once for each token and revision. */
  readonly #matched = new WeakMap<
    JWTPayload,
    { catalog: Catalog; revision: number; keys: Keys; principal: Principal }
  >()

  constructor(catalog: Catalog, keys: Keys, tickets: Tickets, markOf: Mark) {
    this.#markOf = markOf
    this.#tickets = tickets
    this.#catalog = catalog
    this.keys = keys
  }

  /** A promise only for a ticket, or a JWT that is new. Fails with `unauthenticated`, `forbidden` or `invalid`. */
  authenticate(headers: IncomingHttpHeaders): Authentication | Promise<Authentication> {
    if (headers.authorization === undefined) return this.#admit(headers, (catalog) => this.#anonymous(catalog, headers))
    const token = /^bearer +(\S+)$/i.exec(headers.authorization)?.[1]
    if (token === undefined) throw noToken()
    const isTicket = ticketKindOf(token) && !this.#configured(hashToken(token))
    return isTicket ? this.#byTicket(headers, token) : this.#byToken(headers, { token })
  }

  async #byTicket(headers: IncomingHttpHeaders, ticket: string): Promise<Authentication> {
    const redeemed = await this.#tickets.redeem(ticket)
    if (!redeemed) throw invalidToken()
    const admitted = await this.#byToken(headers, { token: redeemed.token, ticket })
    return { ...admitted, stillValid: () => Date.now() < redeemed.expires && admitted.stillValid() }
  }

  #byToken(headers: IncomingHttpHeaders, credential: Credential): Authentication | Promise<Authentication> {
    const { token } = credential
    const hash = hashToken(token)
    const { jwt } = this.keys
    if (!jwt || !looksLikeJwt(token) || this.#configured(hash))
      return this.#admit(headers, (catalog) => this.#byHash(catalog, hash), credential)

    const admit = (claims: JWTPayload): Authentication =>
      this.#admit(headers, (catalog) => this.#byClaims(catalog, claims), credential)
    const claims = jwt.verifier.verify(token, hash)
    return claims instanceof Promise ? claims.then(admit) : admit(claims)
  }

  #admit(
    headers: IncomingHttpHeaders,
    identify: (catalog: Catalog) => Principal,
    credential?: Credential,
  ): Authentication {
    const recorded = identify(this.#catalog)
    const pending = pendingOf(this.#catalog)
    const principal = pending ? weakerOf(recorded, identify(pending)) : recorded
    const caller = callerFor(this.#catalog, principal, readStatement(headers), this.keys.jwt?.rules.tags)
    try {
      requireScope(this.#catalog, caller)
    } catch (error) {
      throw error instanceof ToolcribError ? new RefusedCaller(caller, error) : error
    }
    const stillValid = (): boolean => {
      try {
        const now = this.#admit(headers, identify)
        return canonicalJson([now.principal, now.caller]) === canonicalJson([principal, caller])
      } catch {
        return false
      }
    }
    return { principal, caller, credential, stillValid }
  }

  #anonymous(catalog: Catalog, headers: IncomingHttpHeaders): Principal {
    // A request that a proxy passed on only looks as if it came from this machine.
    const isProxied = headers.forwarded ?? headers['x-forwarded-for'] ?? headers['x-real-ip']
    const { anonymous } = this.keys
    // This node's file may be one that was replaced.
    const named = anonymous?.kind === 'consumer' ? anonymous.caller.consumer : undefined
    if (!anonymous || isProxied || !catalog.consumers.get(named ?? '')?.spec.anonymous) throw noToken()
    return anonymous
  }

  #configured(hash: string, { holders, tokenMarks } = this.#catalog): Principal | undefined {
    if (hash === this.keys.adminHash) return ADMIN
    const mark = this.#markOf(hash)
    const holder = holders.get(tokenMarks.get(mark) ?? '')
    return holder?.mark === mark ? principalOf(holder.grant) : undefined
  }

  #byHash(catalog: Catalog, hash: string): Principal {
    const configured = this.#configured(hash, catalog)
    if (configured) return configured
    const issued = catalog.tokens.get(hash)
    if (!issued || issued.revoked || issued.expiresAt <= Date.now()) throw invalidToken()
    return principalOf(issued.grant)
  }

  #byClaims(catalog: Catalog, claims: JWTPayload): Principal {
    const { keys } = this
    const { revision, consumers, holders } = catalog
    if (!keys.jwt || keys.jwt.issuer !== claims.iss || (claims.exp ?? 0) * 1000 <= Date.now()) throw invalidToken()
    // A stream outlives the config under which its token was verified.
    if (![claims.aud].flat().includes(keys.jwt.audience)) throw invalidToken()
    const known = this.#matched.get(claims)
    if (known?.catalog === catalog && known.revision === revision && known.keys === keys) return known.principal
    const operators = [...holders.values()].flatMap(({ grant, claims: wanted }) => {
      const operator = principalOf(grant)
      return wanted && operator.kind === 'operator' ? [{ claims: wanted, operator }] : []
    })
    const principal = principalOfClaims(claims, consumers.values(), { ...keys.jwt.rules, operators })
    this.#matched.set(claims, { catalog, revision, keys, principal })
    return principal
  }
}

/** Whom a token stands for, where a config that waits for the store would give it to another, or in another role. */
function weakerOf(recorded: Principal, pending: Principal): Principal {
  if (canonicalJson(recorded) === canonicalJson(pending)) return recorded
  if (recorded.kind !== 'operator' || pending.kind !== 'operator') throw invalidToken()
  if (recorded.role !== pending.role)
    return ROLES.indexOf(pending.role) < ROLES.indexOf(recorded.role) ? pending : recorded
  return { ...recorded, namespaces: recorded.namespaces?.filter((name) => pending.namespaces?.includes(name)) }
}

function noToken(): ToolcribError {
  return new ToolcribError('unauthenticated', 'no_token', 'Send a token, as "Authorization: Bearer TOKEN".')
}

function invalidToken(): ToolcribError {
  return new ToolcribError('unauthenticated', 'invalid_token', 'This token is unknown, expired or revoked.')
}
