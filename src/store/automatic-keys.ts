import { LRUCache } from 'lru-cache'
import { waitAtMost } from '../base/wait.ts'
import {
  AUTOMATIC_KEPT_MS,
  MOST_RESULT_CHARACTERS,
  type EarlierUse,
  type IdempotencyKey,
  type StoredKey,
} from './idempotency-keys.ts'

const STORE_PATIENCE_MS = 1000
/** After a failure the store is left alone for this long, so that not every call waits for one that hangs. */
const STORE_REST_MS = 5000
const MOST_CHARACTERS = 2 ** 24
const CHARACTERS_PER_KEY = 300

/**
 * Idempotency keys that a client made up by itself. They are stored like any other, but while the store does not answer
 * the call goes on, and only this node knows its key.
 */
export class AutomaticKeys {
  readonly #uses = new LRUCache<string, { readonly fingerprint: string; readonly result?: string }>({
    ttl: AUTOMATIC_KEPT_MS,
    maxSize: MOST_CHARACTERS,
    sizeCalculation: ({ result = '' }) => CHARACTERS_PER_KEY + result.length,
  })
  #restsUntil = 0

  /** The same key, with this node's memory to fall back on. */
  withFallback(stored: StoredKey): IdempotencyKey {
    const { hash, fingerprint } = stored
    const uses = this.#uses
    let isStored = false
    return {
      earlier: async (): Promise<EarlierUse | undefined> => {
        const found = await this.#tryStore(() => stored.earlier())
        const own = uses.get(hash)
        if (found?.result !== undefined || !own) return found
        return own.fingerprint === fingerprint ? { isSameCall: true, result: own.result } : { isSameCall: false }
      },
      claim: async () => {
        if (uses.has(hash)) return false
        uses.set(hash, { fingerprint })
        const isClaimed = await this.#tryStore(() => stored.claim())
        if (isClaimed === false) uses.delete(hash)
        isStored = isClaimed === true
        return isClaimed ?? true
      },
      release: async () => {
        uses.delete(hash)
        await this.#tryStore(() => stored.release())
      },
      keep: async (result) => {
        const isKept = isStored && (await this.#tryStore(() => stored.keep(result).then(() => true)))
        if (!isKept && result.length <= MOST_RESULT_CHARACTERS) uses.set(hash, { fingerprint, result })
      },
    }
  }

  /** Gives nothing if the store fails or is late. */
  async #tryStore<Answer>(ask: () => Promise<Answer>): Promise<Answer | undefined> {
    if (performance.now() < this.#restsUntil) return undefined
    const answers: Answer[] = []
    await waitAtMost(
      STORE_PATIENCE_MS,
      ask().then((answer) => answers.push(answer)),
    )
    if (answers.length === 0) this.#restsUntil = performance.now() + STORE_REST_MS
    return answers[0]
  }
}
