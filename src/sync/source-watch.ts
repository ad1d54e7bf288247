import { Backoff } from '../base/backoff.ts'
import type { Cancellation } from '../base/cancellation.ts'
import { messageOf } from '../base/errors.ts'
import type { Limits } from '../base/limits.ts'
import type { Logger } from '../base/logger.ts'
import { waitAtMost } from '../base/wait.ts'
import type { Directory } from '../registry/directory.ts'
import type { Draft } from '../registry/draft.ts'
import { recordListing, type ListingProblem } from '../registry/listing.ts'
import { runningOn, type SourceSettings } from '../registry/model.ts'
import { withDeadline } from '../sources/deadline.ts'
import type { GuardedSource } from '../sources/guard.ts'
import { type Listing, retryAfterOf } from '../sources/source.ts'
import type { Ledger } from '../store/ledger.ts'
import type { Nodes } from '../store/nodes.ts'
import { isStepBack, RevertDetector } from './revert-detector.ts'

const FIRST_RETRY_MS = 1000
/** How long calls wait for the new list after a source says that its tools changed. */
const CHANGE_WAIT_MS = 2000

export interface SyncContext {
  readonly ledger: Ledger
  readonly nodes: Nodes
  readonly directory: Directory
  readonly limits: Limits
  readonly logger: Logger
}

export interface Watched {
  readonly settings: SourceSettings
  readonly source: GuardedSource
  readonly refreshMs: number
}

export interface SyncStatus {
  readonly syncedAt?: number
  /** Why the last sync failed, which changed nothing. */
  readonly error?: string
  readonly problems: readonly ListingProblem[]
}

/** A list, and the revision at which the Catalog agreed with it. */
interface Recorded {
  readonly digest?: string
  readonly revision: number
  readonly problems: readonly ListingProblem[]
}

class StepBack extends Error {
  override message =
    'It gives more than one list of tools, as when it is half deployed. The record waits until they agree.'
}

/** Keeps the Catalog's record of one listed source true: at start, on its notification and on a timer. */
export class SourceWatch {
  readonly watched: Watched
  status: SyncStatus = { problems: [] }
  /** Set while the Catalog may not show what the source runs. */
  #unsynced: Promise<void> | undefined
  readonly #context: SyncContext
  /** Numbers and wire names depend on who publishes first, so a namespace's sources first record in their order. */
  readonly #after: Promise<void>
  readonly #revertDetector: RevertDetector
  readonly #backoff: Backoff
  #running: Promise<void> | undefined
  #next: Promise<void> | undefined
  /** The sync that will show the last change that the source announced. */
  #afterChange: Promise<void> | undefined
  #recorded: Recorded | undefined
  #timer: NodeJS.Timeout | undefined
  #begun = false
  #closed = false

  constructor(watched: Watched, context: SyncContext, after: Promise<void>) {
    this.watched = watched
    this.#context = context
    this.#after = after
    this.#backoff = new Backoff(FIRST_RETRY_MS, watched.refreshMs)
    this.#revertDetector = new RevertDetector(context.nodes, watched.settings.name, watched.refreshMs)
  }

  /** A lazy source whose tools are on record is left alone until a call needs it. */
  start(): Promise<void> {
    const { settings, source } = this.watched
    const { directory, ledger } = this.#context
    const isKnown = (): boolean =>
      [...directory.inNamespace(settings.namespace)].some((id) =>
        runningOn(ledger.catalog.tools.get(id), settings.name),
      )
    return source.health.state === 'idle' && isKnown() ? Promise.resolve() : this.#hold(this.sync())
  }

  /** What a call must wait for, so that it is checked against the definition that will run it. */
  unsynced(cancellation: Cancellation | undefined): Promise<void> | undefined {
    const held = this.#begun ? this.#unsynced : this.#hold(this.sync())
    return held && withDeadline(this.watched.source.timeoutMs, cancellation, () => held)
  }

  toolsChanged(): void {
    const synced = this.sync()
    if (synced === this.#afterChange) return
    this.#afterChange = synced
    void this.#hold(waitAtMost(CHANGE_WAIT_MS, synced))
  }

  /** Resolves after a sync that began no earlier than now. Never rejects. */
  sync(): Promise<void> {
    this.#begun = true
    if (!this.#running) return (this.#running = this.#syncOnce().finally(() => (this.#running = undefined)))
    return (this.#next ??= this.#running.then(() => {
      this.#next = undefined
      return this.sync()
    }))
  }

  close(): void {
    this.#closed = true
    clearTimeout(this.#timer)
  }

  #hold(until: Promise<void>): Promise<void> {
    const held = Promise.all([this.#unsynced, until]).then(() => {
      if (this.#unsynced === held) this.#unsynced = undefined
    })
    return (this.#unsynced = held)
  }

  async #syncOnce(): Promise<void> {
    const { settings, source, refreshMs } = this.watched
    const { logger } = this.#context
    clearTimeout(this.#timer)
    // A little less at random, so that nodes which started together do not ask together.
    let delayMs = refreshMs * (1 - Math.random() / 10)
    try {
      const problems = await this.#listAndRecord()
      if (!problems) return
      const known = new Set(this.status.problems.map(({ name, message }) => `${name} ${message}`))
      for (const { name, message } of problems) {
        if (!known.has(`${name} ${message}`)) logger.warn({ source: settings.name, tool: name }, message)
      }
      this.status = { syncedAt: Date.now(), problems }
      this.#backoff.reset()
    } catch (thrown) {
      if (this.#closed) return
      this.#revertDetector.withdraw().catch(() => {})
      const error = source.health.detail ?? messageOf(thrown)
      if (error !== this.status.error)
        logger.warn({ source: settings.name, error }, 'could not list the tools of a source')
      this.status = { ...this.status, error }
      delayMs = this.#backoff.next(retryAfterOf(thrown))
    }
    if (!this.#closed) this.#timer = setTimeout(() => void this.sync(), delayMs).unref()
  }

  async #listAndRecord(): Promise<readonly ListingProblem[] | undefined> {
    const { catalog } = this.#context.ledger
    for (let attempts = 1, believed = false; ; attempts++) {
      const listing = this.#closed ? undefined : await this.watched.source.list?.()
      await this.#after
      if (!listing || this.#closed) return undefined
      try {
        const problems = await this.#record(listing, believed)
        await this.#revertDetector.agreed(catalog.revision)
        return problems
      } catch (error) {
        if (!(error instanceof StepBack)) throw error
        const next = await this.#revertDetector.doubted(catalog.revision, attempts)
        if (next === 'wait') throw error
        believed = next === 'believe'
      }
    }
  }

  async #record(listing: Listing, mayStepBack: boolean): Promise<readonly ListingProblem[]> {
    const { ledger, directory, limits } = this.#context
    const { settings } = this.watched
    const decide = (draft: Draft): Recorded => {
      // A list that was read under other settings may be another deployment's.
      if (draft.catalog.sources.get(settings.name) !== settings) return { revision: 0, problems: listing.problems }
      const { digest } = listing
      const last = this.#recorded
      if (digest && digest === last?.digest && directory.changedAt(settings.namespace) <= last.revision) return last
      const refused = recordListing(draft, {
        source: settings,
        listed: listing.tools,
        former: listing.formerTools,
        known: directory.inNamespace(settings.namespace),
        limits,
      })
      if (!mayStepBack && isStepBack(draft.changes)) throw new StepBack()
      const { revision } = draft.changes.length > 0 ? draft.stamp : draft.catalog
      return { digest, revision, problems: [...listing.problems, ...refused] }
    }
    this.#recorded = await ledger.commit({ actor: `sync:${settings.name}` }, decide, { handOver: true })
    return this.#recorded.problems
  }
}
