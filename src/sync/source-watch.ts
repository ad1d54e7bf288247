import { Backoff } from '../base/backoff.ts'
import type { Cancellation } from '../base/cancellation.ts'
import { messageOf } from '../base/errors.ts'
import type { Limits } from '../base/limits.ts'
import type { Logger } from '../base/logger.ts'
import { waitAtMost } from '../base/wait.ts'
import type { Directory } from '../registry/directory.ts'
import { Draft } from '../registry/draft.ts'
import { recordListing, type ListingProblem } from '../registry/listing.ts'
import { runningOn, type SourceSettings, type Tool } from '../registry/model.ts'
import { withDeadline } from '../sources/deadline.ts'
import type { GuardedSource } from '../sources/guard.ts'
import { cancelled, type Listing, retryAfterOf, SourceError } from '../sources/source.ts'
import type { Ledger } from '../store/ledger.ts'
import type { Nodes } from '../store/nodes.ts'
import { ListFreshness } from './list-freshness.ts'
import { RestlessTools } from './restless-tools.ts'
import { isStepBack, RevertDetector } from './revert-detector.ts'

const FIRST_RETRY_MS = 1000
/** How long calls wait for the new list after a source says that its tools changed. */
const CHANGE_WAIT_MS = 2000
/** A notice of change that comes this soon after a list may have been caused by it. */
const ECHO_MS = 250
/** After this many such notices in a row, a source is noisy: its lists are spaced out, and no call waits for them. */
const MOST_ECHOES = 10
const LONGEST_ECHO_PAUSE_MS = 2000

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
  /** The source's `confirm`, if it states one. */
  readonly confirmMs?: number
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

const NOT_CONFIRMED = "The tool's source could not confirm that the tool is unchanged, so the call was not sent."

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
  readonly #echoBackoff = new Backoff(ECHO_MS, LONGEST_ECHO_PAUSE_MS)
  readonly #freshness: ListFreshness
  readonly #restless: RestlessTools
  #running: Promise<void> | undefined
  #next: Promise<void> | undefined
  /** The sync that will show the last change that the source announced. */
  #afterChange: Promise<void> | undefined
  #recorded: Recorded | undefined
  /** By id, the tools for which the last list differs from the record, while that list cannot be recorded. */
  #unrecorded: ReadonlyMap<string, Tool> | undefined
  #timer: NodeJS.Timeout | undefined
  /** These times are by `performance.now()`. */
  #dueAt = Infinity
  #beganAt = -Infinity
  #endedAt = -Infinity
  #noticedAt = -Infinity
  /** Until then no write asks for a list: the source wants to be left alone, or the list is not needed. */
  #restUntil = -Infinity
  #echoes = 0
  #begun = false
  #closed = false

  constructor(watched: Watched, context: SyncContext, after: Promise<void>) {
    this.watched = watched
    this.#context = context
    this.#after = after
    this.#freshness = new ListFreshness(watched.confirmMs)
    this.#restless = new RestlessTools(watched.settings, context.limits)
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

  /** What a write must wait for, unless the list is fresh. It rejects if the source cannot confirm its tools. */
  confirm(cancellation: Cancellation | undefined): Promise<void> | undefined {
    const needed = this.#freshness.neededAt(performance.now())
    if (!this.#freshness.hasListSince(needed)) {
      return withDeadline(this.watched.source.timeoutMs, cancellation, () => this.#listSince(needed)).catch(notSent)
    }
    // More writes are likely to follow, and they need not wait if the next list is asked for early.
    if (!this.#running) this.#syncBy(this.#freshness.renewAt)
    return undefined
  }

  unrecorded(tool: string): Tool | undefined {
    return this.#unrecorded?.get(tool)
  }

  toolsChanged(): void {
    const now = performance.now()
    const isAnswered = this.#noticedAt < this.#beganAt
    this.#noticedAt = now
    if (isAnswered && !this.#running && now - this.#endedAt > ECHO_MS) {
      this.#echoes = 0
      this.#echoBackoff.reset()
    }
    const isNoisy = this.#echoes >= MOST_ECHOES
    this.#freshness.announced(isNoisy)
    if (isNoisy) return this.#syncBy(now + this.#echoBackoff.next())
    const synced = this.sync()
    if (synced === this.#afterChange) return
    this.#echoes++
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

  async #listSince(time: number): Promise<void> {
    // A list is a read, so one that fails is asked for once more.
    for (let attempts = 0; attempts < 2 && performance.now() >= this.#restUntil; attempts++) {
      await (this.#running && this.#beganAt >= time ? this.#running : this.sync())
      // Once it is closed, the call is decided again under the source's new settings.
      if (this.#freshness.hasListSince(time) || this.#closed) return
    }
    if (this.#freshness.isRequired) throw new SourceError('unavailable', NOT_CONFIRMED)
  }

  /** Makes sure that a sync begins no later than this. */
  #syncBy(time = Infinity): void {
    if (time >= this.#dueAt || this.#closed) return
    clearTimeout(this.#timer)
    this.#dueAt = time
    this.#timer = setTimeout(() => void this.sync(), time - performance.now()).unref()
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
    this.#dueAt = Infinity
    this.#beganAt = performance.now()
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
      this.#restUntil = performance.now() + (retryAfterOf(thrown) ?? (this.#freshness.isRequired ? 0 : FIRST_RETRY_MS))
      delayMs = this.#backoff.next(retryAfterOf(thrown))
    }
    this.#endedAt = performance.now()
    this.#syncBy(this.#endedAt + delayMs)
  }

  async #listAndRecord(): Promise<readonly ListingProblem[] | undefined> {
    const { catalog } = this.#context.ledger
    for (let attempts = 1, believed = false; ; attempts++) {
      const askedAt = performance.now()
      const listing = this.#closed ? undefined : await this.watched.source.list?.()
      await this.#after
      if (!listing || this.#closed) return undefined
      try {
        const problems = await this.#record(listing, believed)
        this.#unrecorded = undefined
        this.#freshness.listed(listing, askedAt)
        await this.#revertDetector.agreed(catalog.revision)
        return problems
      } catch (error) {
        this.#unrecorded = this.#differencesIn(listing)
        this.#freshness.listed(listing, askedAt)
        if (!(error instanceof StepBack)) throw error
        const next = await this.#revertDetector.doubted(catalog.revision, attempts)
        if (next === 'wait') throw error
        believed = next === 'believe'
      }
    }
  }

  async #record(listing: Listing, mayStepBack: boolean): Promise<readonly ListingProblem[]> {
    const { ledger, directory } = this.#context
    const { settings } = this.watched
    const last = this.#recorded
    // Nearly every list repeats the last. That needs no store, so writes go on while the store is down.
    if (listing.digest && listing.digest === last?.digest && directory.changedAt(settings.namespace) <= last.revision)
      return last.problems
    const { tools, problems: restless } = this.#restless.damp(ledger.catalog, listing.tools)
    const decide = (draft: Draft): Recorded => {
      // A list that was read under other settings may be another deployment's.
      if (draft.catalog.sources.get(settings.name) !== settings) return { revision: 0, problems: listing.problems }
      const refused = this.#addTo(draft, listing, tools)
      if (!mayStepBack && isStepBack(draft.changes, ledger.catalog)) throw new StepBack()
      const { revision } = draft.changes.length > 0 ? draft.stamp : draft.catalog
      // The same list must be looked at again, since wording that was held back may have settled by then.
      const digest = restless.length > 0 ? undefined : listing.digest
      return { digest, revision, problems: [...listing.problems, ...refused, ...restless] }
    }
    this.#recorded = await ledger.commit({ actor: `sync:${settings.name}` }, decide, { handOver: true })
    return this.#recorded.problems
  }

  #addTo(draft: Draft, listing: Listing, listed = listing.tools): ListingProblem[] {
    const { directory, limits } = this.#context
    const { settings } = this.watched
    return recordListing(draft, {
      source: settings,
      listed,
      former: listing.formerTools,
      responseSchemas: listing.responseSchemas,
      reportedVersion: listing.version,
      known: directory.inNamespace(settings.namespace),
      limits,
    })
  }

  #differencesIn(listing: Listing): Map<string, Tool> {
    const draft = new Draft(this.#context.ledger.catalog, { time: Date.now(), actor: '' })
    this.#addTo(draft, listing)
    const changed = draft.changes.filter(
      (change) => change.type === 'running' || change.type === 'running-unnumbered' || change.type === 'absent',
    )
    return new Map(changed.map(({ tool }) => [tool, draft.catalog.tools.get(tool)!]))
  }
}

/** A wait that timed out or was cancelled sent nothing, though a deadline takes its work to have been sent. */
function notSent(error: SourceError): never {
  throw error.code === 'cancelled' ? cancelled() : new SourceError('unavailable', NOT_CONFIRMED)
}
