import type { OAuthSpec } from '../../registry/specs/source.ts'
import type { Headers } from '../http/headers.ts'
import type { Credentials } from '../source.ts'
import type { Login, LoginFile } from './login-file.ts'
import { bearer, EarlyRenewal, headersOf, requestToken, TokenRefused } from './token.ts'

export interface LoginCredentialsOptions {
  readonly file: LoginFile
  readonly upstream: string
  readonly spec: OAuthSpec
  /** `needsLogin` changed, or someone logged in. */
  readonly onChange: () => void
  readonly onToken: (token: string) => void
}

/** How long a token that cannot be renewed rests after a 401, which may have been about something else. */
const SECOND_CHANCE_MS = 60_000

/** OAuth for a person: the tokens that `source login` left, kept fresh. */
export class LoginCredentials implements Credentials {
  needsLogin = false
  readonly #options: LoginCredentialsOptions
  readonly #unwatch: () => void
  readonly #renewal = new EarlyRenewal()
  #login: Promise<Login | undefined>
  #refreshing: Promise<Login | undefined> | undefined
  #secondChance: NodeJS.Timeout | undefined

  constructor(options: LoginCredentialsOptions) {
    this.#options = options
    this.#login = this.#read()
    this.#unwatch = options.file.watch(() => void this.#reload())
  }

  async headers(): Promise<Headers> {
    const saved = await this.#login
    const renewing =
      saved?.token.refreshToken && this.#renewal.before(saved.token, () => this.#refresh(bearer(saved.token)))
    // The upstream's clock decides whether a token has expired, so the old one is still worth a try.
    const login = renewing ? await renewing.catch(() => saved) : saved
    if (login) this.#options.onToken(login.token.accessToken)
    return headersOf(login?.token)
  }

  async renew({ authorization: rejected }: Headers): Promise<boolean> {
    const login = await this.#refresh(rejected)
    if (login && bearer(login.token) !== rejected) return true
    if (login) this.#secondChance ??= setTimeout(() => this.#setNeedsLogin(false), SECOND_CHANCE_MS).unref()
    this.#setNeedsLogin(true)
    return false
  }

  close(): void {
    clearTimeout(this.#secondChance)
    this.#unwatch()
  }

  async #read(): Promise<Login | undefined> {
    const { file, upstream, spec } = this.#options
    const login = await file.read()
    // A login from before a change of configuration would send the token, or the client's secret, to the wrong address.
    if (login?.upstream !== upstream) return undefined
    return (spec.tokenUrl ?? spec.clientSecret) === undefined || login.tokenUrl === spec.tokenUrl ? login : undefined
  }

  async #reload(): Promise<void> {
    const before = this.#login
    const after = (this.#login = this.#read())
    const token = bearer((await after)?.token)
    if (token === undefined || token === bearer((await before)?.token)) return
    this.#setNeedsLogin(false)
    this.#options.onChange()
  }

  #refresh(stale: string | undefined): Promise<Login | undefined> {
    return (this.#refreshing ??= this.#exchange(stale).finally(() => (this.#refreshing = undefined)))
  }

  async #exchange(stale: string | undefined): Promise<Login | undefined> {
    const { file, spec } = this.#options
    const login = await file.locked(async () => {
      const saved = await this.#read()
      // Another call or process may have been first.
      if (!saved?.token.refreshToken || bearer(saved.token) !== stale) return saved
      const { tokenUrl, client, resource, token } = saved
      const grant = { grant_type: 'refresh_token', refresh_token: token.refreshToken, resource }
      const fresh = await requestToken(tokenUrl, { secret: spec.clientSecret, ...client }, grant).catch(
        (error: unknown) => {
          if (!(error instanceof TokenRefused)) throw error
          // Any other refusal may be mended in the configuration, and the login is then still good.
          return error.code === 'invalid_grant' ? { accessToken: token.accessToken } : token
        },
      )
      const next = { ...saved, token: fresh }
      if (fresh !== token) await file.write(next)
      return next
    })
    this.#login = Promise.resolve(login)
    if (login && bearer(login.token) !== stale) this.#setNeedsLogin(false)
    return login
  }

  #setNeedsLogin(needed: boolean): void {
    if (!needed) {
      clearTimeout(this.#secondChance)
      this.#secondChance = undefined
    }
    if (needed === this.needsLogin) return
    this.needsLogin = needed
    this.#options.onChange()
  }
}
