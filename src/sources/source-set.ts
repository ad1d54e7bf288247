import { toMilliseconds } from '../base/duration.ts'
import { canonicalJson } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { Logger } from '../base/logger.ts'
import type { Connection } from '../registry/specs/source.ts'
import { GuardedSource } from './guard.ts'
import { brokenSource, openSource } from './open-source.ts'
import { Redactor, type Secrets } from './redaction.ts'
import type { Notification } from './source.ts'

export interface SourceSetOptions {
  readonly baseDir: string
  /** Where logins are kept. */
  readonly dataDir?: string
  readonly limits: Limits
  /** For sources that state no `timeout`. */
  readonly timeoutMs: number
  readonly logger: Logger
  onToolsChanged(name: string): void
  onHealthChanged(name: string): void
  onNotification(name: string, notification: Notification): void
}

/** `broken` says why the source cannot be used, such as a variable that is not set. */
export type WantedSource =
  | (Connection & { readonly secrets?: Secrets; readonly credentials?: Secrets })
  | { readonly broken: string }

interface Entry {
  readonly fingerprint: string
  readonly source: GuardedSource
}

/** The sources that this process runs, by name. */
export class SourceSet {
  readonly #options: SourceSetOptions
  readonly #entries = new Map<string, Entry>()
  readonly #leaving = new Set<GuardedSource>()
  #closed = false

  constructor(options: SourceSetOptions) {
    this.#options = options
  }

  /** Keeps unchanged sources, lets the others finish their calls, and makes new ones, which connect when first used. */
  configure(wanted: ReadonlyMap<string, WantedSource>): void {
    if (this.#closed) return
    for (const [name, { fingerprint, source }] of this.#entries) {
      if (fingerprint === canonicalJson(wanted.get(name))) continue
      this.#entries.delete(name)
      void this.#dismiss(name, source)
    }
    for (const [name, connection] of wanted) {
      if (this.#entries.has(name)) continue
      this.#entries.set(name, { fingerprint: canonicalJson(connection), source: this.#create(name, connection) })
    }
  }

  get(name: string): GuardedSource | undefined {
    return this.#entries.get(name)?.source
  }

  /** Ends every connection and child process now: calls that are still open fail. */
  async close(): Promise<void> {
    this.#closed = true
    const sources = [...this.#leaving, ...Array.from(this.#entries.values(), ({ source }) => source)]
    this.#entries.clear()
    await Promise.allSettled(sources.map((source) => source.close()))
  }

  #create(name: string, wanted: WantedSource): GuardedSource {
    const options = this.#options
    const isCurrent = (): boolean => this.get(name) === source
    const onHealthChanged = (): void => {
      if (isCurrent()) options.onHealthChanged(name)
    }
    const { timeout, concurrency, secrets, credentials } = 'broken' in wanted ? {} : wanted
    const timeoutMs = timeout === undefined ? options.timeoutMs : toMilliseconds(timeout)
    const { redact, mask, addToken } = new Redactor(secrets, credentials)
    const login = { dataDir: options.dataDir, onToken: addToken }
    const inner =
      'broken' in wanted
        ? brokenSource(wanted.broken)
        : openSource(wanted, login, {
            name,
            baseDir: options.baseDir,
            limits: options.limits,
            timeoutMs,
            logger: options.logger,
            redact,
            onHealthChanged,
            onToolsChanged: () => isCurrent() && options.onToolsChanged(name),
            onNotification: (notification) => isCurrent() && options.onNotification(name, notification),
          })
    const source = new GuardedSource(inner, { timeoutMs, concurrency, onHealthChanged, redact, mask })
    return source
  }

  async #dismiss(name: string, source: GuardedSource): Promise<void> {
    this.#leaving.add(source)
    await source.drain()
    await source.close().catch((err: unknown) => {
      this.#options.logger.warn({ source: name, err }, 'A source did not close cleanly.')
    })
    this.#leaving.delete(source)
  }
}
