import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose'
import { Backoff } from '../base/backoff.ts'
import { HOUR_MS } from '../base/duration.ts'
import { messageOf } from '../base/errors.ts'
import { isJsonObject, tryParseJson } from '../base/json.ts'
import { outboundFetch } from '../base/outbound.ts'
import { waitAtMost } from '../base/wait.ts'
import type { OidcSpec } from '../config/config.ts'

const FETCH_TIMEOUT_MS = 5000
/** Keys that are older are fetched again. While that fails, they serve until they are `USABLE_MS` old. */
const FRESH_MS = 10 * 60_000
const USABLE_MS = 24 * HOUR_MS
/** How long one request waits for new keys, where there are old ones. */
const PATIENCE_MS = 200
/** A token with an unknown key makes us ask for the keys no more often than this. */
const COOLDOWN_MS = 30_000

/** The provider's keys could not be read, so nothing is known about the token. */
export class KeysUnavailable extends Error {}

/** The signing keys of one OIDC provider. */
export class ProviderKeys {
  readonly #spec: OidcSpec
  readonly #onChange: () => void
  readonly #backoff = new Backoff(1000, 30_000)
  #url: string | undefined
  #known: { readonly find: JWTVerifyGetKey; readonly text: string; readonly fetchedAt: number } | undefined
  #fetching: Promise<void> | undefined
  #failure: { readonly cause: unknown; readonly retryAt: number } | undefined

  /** `onChange` is told when the provider has added or withdrawn a key. */
  constructor(spec: OidcSpec, onChange: () => void) {
    this.#spec = spec
    this.#onChange = onChange
  }

  readonly find: JWTVerifyGetKey = async (header, token) => {
    if (this.#age > USABLE_MS) await this.#refresh()
    else if (this.#age > FRESH_MS) {
      const isFirst = !this.#fetching && !this.#failure
      const refreshing = this.#refresh()
      if (isFirst) await waitAtMost(PATIENCE_MS, refreshing)
    }
    if (!this.#known || this.#age > USABLE_MS) throw this.#unavailable()
    try {
      return await this.#known.find(header, token)
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey) || this.#age < COOLDOWN_MS) throw error
      await this.#refresh()
      if (this.#failure) throw this.#unavailable()
      return this.#known.find(header, token)
    }
  }

  get #age(): number {
    return Date.now() - (this.#known?.fetchedAt ?? -Infinity)
  }

  /** Never rejects. After a failure, it asks nothing until a pause has passed. */
  #refresh(): Promise<void> {
    if (this.#failure && Date.now() < this.#failure.retryAt) return Promise.resolve()
    return (this.#fetching ??= this.#fetch()
      .catch((cause: unknown) => void (this.#failure = { cause, retryAt: Date.now() + this.#backoff.next() }))
      .finally(() => (this.#fetching = undefined)))
  }

  async #fetch(): Promise<void> {
    this.#url ??= this.#spec.jwksUrl ?? (await discoverKeys(this.#spec.issuer))
    const headers = { accept: 'application/json, application/jwk-set+json' }
    const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS)
    const response = await outboundFetch(this.#url, { headers, redirect: 'manual', signal })
    const text = await response.text()
    if (response.status !== 200) throw new Error(`the address of its keys answered HTTP ${response.status}.`)
    const before = this.#known
    this.#known = { find: createLocalJWKSet(tryParseJson(text) as JSONWebKeySet), text, fetchedAt: Date.now() }
    this.#failure = undefined
    this.#backoff.reset()
    if (before && before.text !== text) this.#onChange()
  }

  #unavailable(): KeysUnavailable {
    const cause = this.#failure?.cause
    return new KeysUnavailable(messageOf(cause), { cause })
  }
}

/** MCP asks a provider for only one of OpenID's configuration and RFC 8414's metadata. */
async function discoverKeys(issuer: string): Promise<string> {
  const { origin, pathname } = new URL(issuer)
  const path = pathname.replace(/\/$/, '')
  const tried: string[] = []
  for (const url of [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
  ]) {
    const response = await outboundFetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) })
    const metadata = tryParseJson(await response.text())
    if (response.ok && isJsonObject(metadata) && metadata.issuer === issuer && typeof metadata.jwks_uri === 'string')
      return metadata.jwks_uri
    tried.push(`${url} (HTTP ${response.status})`)
  }
  throw new Error(
    `neither ${tried.join(' nor ')} names this issuer and a jwks_uri. Check oidc.issuer, or set oidc.jwksUrl.`,
  )
}
