import { waitAtMost } from '../base/wait.ts'
import { SourceWatch, type SyncContext, type Watched } from './source-watch.ts'

/** How long anything waits for a source's first sync. Its tools still arrive when it ends. */
const READY_TIMEOUT_MS = 15_000

/** A watch for each listed source. */
export class SourceSync {
  readonly #context: SyncContext
  readonly #watches = new Map<string, SourceWatch>()
  readonly #starting = new Set<Promise<void>>()

  constructor(context: SyncContext) {
    this.#context = context
  }

  get(name: string): SourceWatch | undefined {
    return this.#watches.get(name)
  }

  /** Resolves once each source's first sync has ended or timed out. */
  async ready(): Promise<void> {
    await Promise.all(this.#starting)
  }

  configure(wanted: readonly Watched[]): void {
    const byName = new Map(wanted.map((watched) => [watched.settings.name, watched]))
    for (const [name, watch] of this.#watches) {
      const { settings, source } = byName.get(name) ?? {}
      if (settings === watch.watched.settings && source === watch.watched.source) continue
      watch.close()
      this.#watches.delete(name)
    }
    const lastInNamespace = new Map<string, Promise<void>>()
    for (const watched of wanted) {
      const { name, namespace } = watched.settings
      if (this.#watches.has(name)) continue
      const watch = new SourceWatch(watched, this.#context, lastInNamespace.get(namespace) ?? Promise.resolve())
      this.#watches.set(name, watch)
      const started = waitAtMost(READY_TIMEOUT_MS, watch.start()).finally(() => this.#starting.delete(started))
      this.#starting.add(started)
      lastInNamespace.set(namespace, started)
    }
  }

  close(): void {
    this.configure([])
  }
}
