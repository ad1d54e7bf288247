import { Backoff } from '../../base/backoff.ts'
import { objectOf } from '../../base/json.ts'
import type { Headers } from '../http/headers.ts'
import { oauthFetch } from './oauth-fetch.ts'

const MAX_MARGIN_MS = 60_000

export interface Token {
  readonly accessToken: string
  readonly refreshToken?: string
  /** When to get another: a little before it expires. */
  readonly renewAt?: number
  /** A login that toolcrib 0.1 saved has none. */
  readonly expiresAt?: number
}

export interface OAuthClient {
  readonly id: string
  readonly secret?: string
  /** Whether the secret is known to go in the form rather than in a header. */
  readonly postsSecret?: boolean
}

/** The authorization server said no, so asking again will not help. */
export class TokenRefused extends Error {
  readonly code: string

  constructor(code: string, description: unknown) {
    super(`The authorization server refused: ${code}${typeof description === 'string' ? ` (${description})` : ''}`)
    this.code = code
  }
}

export function bearer(token: Token | undefined): string | undefined {
  return headersOf(token).authorization
}

export function headersOf(token: Token | undefined): Headers {
  return token ? { authorization: `Bearer ${token.accessToken}` } : {}
}

/** Decides when a call waits for a new token. One that is due but still valid is used while the next is fetched. */
export class EarlyRenewal {
  readonly #backoff = new Backoff(1000, MAX_MARGIN_MS / 4)
  #notBefore = 0

  /** Gives what to wait for, if the token cannot be used as it is. That rejects if `renew` does. */
  before<Renewed>(token: Token, renew: () => Promise<Renewed>): Promise<Renewed> | undefined {
    const { renewAt = Infinity, expiresAt = renewAt } = token
    const now = Date.now()
    if (now < renewAt) {
      this.#backoff.reset()
      return undefined
    }
    // A token must also last for its way to the upstream.
    if (now >= expiresAt - Math.min((expiresAt - renewAt) / 4, 1000)) return renew()
    if (now < this.#notBefore) return undefined
    this.#notBefore = now + this.#backoff.next()
    renew().catch(() => {})
    return undefined
  }
}

type Grant = Readonly<Record<string, string | undefined>>

/** Asks a token endpoint for a token. A secret goes in a Basic header, and in the form if that is refused. */
export async function requestToken(url: string, client: OAuthClient, grant: Grant): Promise<Token> {
  const { id, secret, postsSecret } = client
  if (secret !== undefined && !postsSecret) {
    const login = btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`)
    try {
      return await post(url, grant, { authorization: `Basic ${login}` })
    } catch (error) {
      if (!(error instanceof TokenRefused) || error.code === 'invalid_grant') throw error
    }
  }
  return post(url, { ...grant, client_id: id, client_secret: secret })
}

async function post(url: string, form: Grant, headers: Record<string, string> = {}): Promise<Token> {
  const body = new URLSearchParams()
  for (const [name, value] of Object.entries(form)) if (value !== undefined) body.set(name, value)
  const init = {
    method: 'POST',
    headers: { ...headers, accept: 'application/json' },
    body,
    redirect: 'manual',
  } as const
  const response = await oauthFetch(url, init)
  const parsed = await response.json().catch(() => undefined)
  const answer = objectOf(parsed)
  const { status } = response
  if (typeof answer.access_token === 'string') {
    const lifeMs = Number(answer.expires_in) * 1000
    return {
      accessToken: answer.access_token,
      refreshToken: typeof answer.refresh_token === 'string' ? answer.refresh_token : form.refresh_token,
      renewAt: lifeMs > 0 ? Date.now() + lifeMs - Math.min(lifeMs / 4, MAX_MARGIN_MS) : undefined,
      expiresAt: lifeMs > 0 ? Date.now() + lifeMs : undefined,
    }
  }
  if (status === 401 || (typeof answer.error === 'string' && status < 500 && status !== 429)) {
    throw new TokenRefused(typeof answer.error === 'string' ? answer.error : 'invalid_client', answer.error_description)
  }
  throw new Error(`The token endpoint at ${new URL(url).origin} answered HTTP ${status}, without a token.`)
}
