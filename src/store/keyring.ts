import { hash, randomBytes, randomUUID, scrypt } from 'node:crypto'
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { ToolcribError } from '../base/errors.ts'
import type { Backend } from './backend.ts'

export interface Key {
  /** Stored beside what the key encrypts. */
  readonly id: string
  readonly bytes: Uint8Array
}

/** Where a process has its keys from, besides a SQLite store's key file. */
export interface KeySources {
  readonly stated: readonly string[]
  /** Every node of a cluster has this already, and it is not in the store. */
  readonly adminToken?: string
}

/** The keys of sealed rows. None of them is in the store. The first encrypts, and any decrypts. */
export class Keyring {
  sources: KeySources = { stated: [] }
  readonly #store: Backend
  readonly #salt: () => Promise<Uint8Array>
  readonly #derived = new Map<string, Promise<Key>>()
  #own: string[] | undefined

  constructor(store: Backend, salt: () => Promise<Uint8Array>) {
    this.#store = store
    this.#salt = salt
  }

  /** Whether there is a key to encrypt with. Only on PostgreSQL can there be none. */
  get isReady(): boolean {
    return this.#secrets().length > 0
  }

  async first(): Promise<Key> {
    const [secret] = this.#secrets()
    if (secret !== undefined) return this.#derive(secret)
    const message = `Nothing can be kept encrypted in ${this.#store.name}. Set TOOLCRIB_ENCRYPTION_KEY to the same long random text on every node.`
    throw new ToolcribError('unavailable', 'no_encryption_key', message)
  }

  all(): Promise<Key[]> {
    return Promise.all(this.#secrets().map((secret) => this.#derive(secret)))
  }

  async find(id: string): Promise<Key> {
    for (const secret of this.#secrets()) {
      const key = await this.#derive(secret)
      if (key.id === id) return key
    }
    const message = `A row of ${this.#store.name} is encrypted under a key that this node lacks. Give every node the same TOOLCRIB_ENCRYPTION_KEY, with any earlier key after a comma.`
    throw new ToolcribError('unavailable', 'unknown_encryption_key', message)
  }

  #secrets(): string[] {
    const { stated, adminToken } = this.sources
    return [...stated, ...(this.#own ??= this.#ownSecrets()), ...(adminToken ? [adminToken] : [])]
  }

  /** The file lies beside the store's, so that every process that shares the one finds the other. */
  #ownSecrets(): string[] {
    const { dialect, shared, name } = this.#store
    if (dialect === 'postgres') return []
    if (!shared) return [newSecret()]
    const file = `${name}.key`
    if (!existsSync(file) && this.sources.stated.length > 0) return []
    if (!existsSync(file)) createOnce(file, `${newSecret()}\n`)
    return readFileSync(file, 'utf8').match(/\S+/g) ?? []
  }

  /** A person may choose a key that can be guessed, so each guess is made slow. */
  #derive(secret: string): Promise<Key> {
    let key = this.#derived.get(secret)
    if (!key) {
      key = this.#salt().then(async (salt) => {
        const bytes = (await promisify(scrypt)(secret, salt, 32)) as Buffer
        return { id: hash('sha256', bytes).slice(0, 16), bytes }
      })
      this.#derived.set(secret, key)
      key.catch(() => this.#derived.delete(secret))
    }
    return key
  }
}

function newSecret(): string {
  return randomBytes(32).toString('base64url')
}

/** Of two processes that try at once one wins, and neither can find the file half written. */
function createOnce(file: string, text: string): void {
  const draft = `${file}.${randomUUID()}`
  writeFileSync(draft, text, { mode: 0o600, flush: true })
  try {
    linkSync(draft, file)
  } catch (error) {
    if (!existsSync(file)) throw error
  } finally {
    rmSync(draft)
  }
}
