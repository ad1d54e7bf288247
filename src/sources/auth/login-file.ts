import { randomUUID } from 'node:crypto'
import { unwatchFile, watchFile } from 'node:fs'
import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { OAUTH_TIMEOUT_MS } from './oauth-fetch.ts'
import type { OAuthClient, Token } from './token.ts'

export interface Login {
  /** The source's address when the login was made. The token is sent nowhere else. */
  readonly upstream: string
  readonly tokenUrl: string
  readonly resource?: string
  /** Without the secret, if that is in the configuration. */
  readonly client: OAuthClient
  readonly token: Token
}

/** A holder makes two requests at most, so a lock that is older was left by a process that died. */
const STALE_LOCK_MS = 2 * OAUTH_TIMEOUT_MS + 5000

/** One source's login in the data folder, readable by its owner alone. Several processes may share it. */
export class LoginFile {
  readonly path: string

  constructor(dataDir: string, source: string) {
    this.path = join(dataDir, 'logins', `${encodeURIComponent(source)}.json`)
  }

  /** A file that is missing or damaged is no login. */
  async read(): Promise<Login | undefined> {
    try {
      const login = JSON.parse(await readFile(this.path, 'utf8')) as Login
      return login.token.accessToken && login.client.id ? login : undefined
    } catch {
      return undefined
    }
  }

  /** Call it while `locked`. */
  async write(login: Login): Promise<void> {
    const draft = `${this.path}.${randomUUID()}`
    await writeFile(draft, JSON.stringify(login), { mode: 0o600 })
    await rename(draft, this.path)
  }

  /** A refresh token may be good for one use, and a second use may end the login, so processes take turns. */
  async locked<Result>(work: () => Promise<Result>): Promise<Result> {
    const lock = `${this.path}.lock`
    await mkdir(dirname(lock), { recursive: true, mode: 0o700 })
    while (!(await take(lock))) await sleep(25)
    try {
      return await work()
    } finally {
      await rm(lock, { force: true })
    }
  }

  /** Returns a function that stops watching. */
  watch(listener: () => void): () => void {
    watchFile(this.path, { interval: 250, persistent: false }, listener)
    return () => unwatchFile(this.path, listener)
  }
}

async function take(lock: string): Promise<boolean> {
  try {
    await writeFile(lock, '', { flag: 'wx' })
    return true
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
    const held = await stat(lock).catch(() => undefined)
    if (held && Date.now() - held.mtimeMs > STALE_LOCK_MS) await rm(lock, { force: true })
    return false
  }
}
