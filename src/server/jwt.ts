import type { JWTPayload } from 'jose'
import { LRUCache } from 'lru-cache'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { OidcSpec } from '../config/config.ts'
import type { ProviderKeys } from './provider-keys.ts'

/** How long a signature's check is trusted, and so how long a token outlives the withdrawal of its key. */
const TRUSTED_FOR_MS = 5 * 60_000
/** A new token from a provider whose clock is ahead is not yet valid here. The Authenticator allows none past `exp`. */
const CLOCK_LEAD_SECONDS = 60

export function looksLikeJwt(token: string): boolean {
  return /^[\w-]+\.[\w-]+\.[\w-]*$/.test(token)
}

/** Checks the tokens of one OIDC provider: signature, issuer, audience and expiry. */
export class JwtVerifier {
  readonly #spec: OidcSpec
  readonly #verified = new LRUCache<string, JWTPayload>({ max: 10_000, ttl: TRUSTED_FOR_MS })
  #keys: ProviderKeys | undefined

  constructor(spec: OidcSpec) {
    this.#spec = spec
  }

  /** Synchronous for a token that was seen a moment ago. */
  verify(token: string, hash: string): JWTPayload | Promise<JWTPayload> {
    return this.#verified.get(hash) ?? this.#check(token, hash)
  }

  async #check(token: string, hash: string): Promise<JWTPayload> {
    const [{ jwtVerify }, { ProviderKeys, KeysUnavailable }] = await Promise.all([
      import('jose'),
      import('./provider-keys.ts'),
    ])
    this.#keys ??= new ProviderKeys(this.#spec, () => this.#verified.clear())
    const { issuer, audience } = this.#spec
    try {
      const { payload } = await jwtVerify(token, this.#keys.find, {
        issuer,
        audience,
        requiredClaims: ['exp'],
        clockTolerance: CLOCK_LEAD_SECONDS,
      })
      this.#verified.set(hash, payload)
      return payload
    } catch (cause) {
      if (cause instanceof KeysUnavailable)
        throw new ToolcribError(
          'unavailable',
          'provider_unavailable',
          `The keys of ${issuer} could not be read: ${messageOf(cause)}`,
          { cause },
        )
      throw new ToolcribError('unauthenticated', 'invalid_token', `This token is not valid: ${messageOf(cause)}.`, {
        cause,
      })
    }
  }
}
