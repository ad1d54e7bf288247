import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import { emptyCatalog, type Catalog } from '../registry/catalog.ts'
import type { Revision } from '../registry/changes.ts'
import { Draft } from '../registry/draft.ts'
import { applyRevision, replayRevision } from '../registry/fold.ts'
import { isUnavailable, unreachable, type Backend } from './backend.ts'
import { append, readRevisions } from './change-log.ts'
import { entryOf, revisionOf, wholeChangesOf, type LogEntry } from './entry.ts'
import { storable } from './sql.ts'

const POLL_MS = 250
const MAX_QUEUED_WRITES = 100_000
/** How long a write goes on trying against other writers, and to learn the fate of a lost commit. */
const RACE_PATIENCE_MS = 30_000
const DOUBT_PATIENCE_MS = 5000

interface Author {
  readonly actor: string
  readonly reason?: string
}

interface CommitOptions {
  /** The changes hold only JSON that nobody will alter, so the Catalog needs no copy of them. */
  readonly handOver?: boolean
  /** Other writes, which happen if and only if the revision does. What it throws stops both. */
  readonly alongside?: LogEntry['alongside']
}

/** Keeps a Catalog equal to the fold of the store's change log, and is the only way to add to that log. */
export class Ledger {
  readonly catalog: Catalog = emptyCatalog()
  readonly #store: Backend
  readonly #logger: Logger
  readonly #listeners = new Set<(revision: Revision) => void>()
  /** Of the last revision folded. */
  #nonce: string | undefined
  #confirmedAt = 0
  #fault: unknown
  #reading: Promise<unknown> = Promise.resolve()
  #nextRead: Promise<void> | undefined
  #writing: Promise<unknown> = Promise.resolve()
  #queuedWrites = 0
  #outage: ToolcribError | undefined
  #stopFollowing = () => {}
  #isOpen = false
  #closed = false

  private constructor(store: Backend, logger: Logger) {
    this.#store = store
    this.#logger = logger
  }

  static async open(store: Backend, { logger }: { logger: Logger }): Promise<Ledger> {
    const ledger = new Ledger(store, logger)
    await ledger.#read()
    ledger.#isOpen = true
    if (store.shared) ledger.#follow()
    return ledger
  }

  /** When this node last knew that it was current, in milliseconds since the epoch. */
  get confirmedAt(): number {
    return this.#store.shared ? this.#confirmedAt : Date.now()
  }

  /** Why the last attempt to confirm failed, if it did. */
  get fault(): string | undefined {
    return this.#fault === undefined ? undefined : messageOf(this.#fault)
  }

  /** Calls back right after each revision is folded. Returns how to stop. */
  onRevision(listener: (revision: Revision) => void): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  /** Folds all that was committed before this call. A read under way may have missed some, so callers share the next. */
  catchUp(): Promise<void> {
    if (this.#nextRead) return this.#nextRead
    const read = this.#reading.then(() => {
      this.#nextRead = undefined
      return this.#read()
    })
    this.#reading = read.then(
      () => this.#noteFault(undefined),
      (error: unknown) => this.#noteFault(error),
    )
    return (this.#nextRead = read)
  }

  /**
   * Appends what `decide` adds to the draft as one revision, and returns what it returned. It runs on a current
   * Catalog, and again if another node wrote first, so it must have no other effect.
   */
  async commit<Result>(by: Author, decide: (draft: Draft) => Result, options: CommitOptions = {}): Promise<Result> {
    if (this.#closed) throw unreachable(this.#store.name, 'it has been closed')
    if (this.#queuedWrites >= MAX_QUEUED_WRITES) throw unreachable(this.#store.name, 'too many writes are waiting')
    const outageBefore = this.#outage
    this.#queuedWrites++
    const written = this.#writing.then(() => {
      // Writes that queued behind one that timed out would otherwise each wait as long again.
      if (this.#outage && this.#outage !== outageBefore) throw this.#outage
      return this.#write(by, decide, options)
    })
    this.#writing = written
      .catch((error: unknown) => {
        if (isUnavailable(error) && error.code === 'store_unavailable') this.#outage = error
      })
      .finally(() => this.#queuedWrites--)
    return written
  }

  /** Finishes the queued writes and stops following. The store stays open. */
  async close(): Promise<void> {
    this.#closed = true
    this.#stopFollowing()
    await this.#writing
    await this.#reading
  }

  async #write<Result>(
    { actor, reason }: Author,
    decide: (draft: Draft) => Result,
    { handOver, alongside }: CommitOptions,
  ): Promise<Result> {
    const author = { actor: storable(actor), ...(reason !== undefined && { reason: storable(reason) }) }
    const deadline = performance.now() + RACE_PATIENCE_MS
    for (let losses = 0; ; losses++) {
      if (this.#store.shared) await this.catchUp()
      const draft = new Draft(this.catalog, { time: Date.now(), ...author })
      const result = decide(draft)
      if (draft.changes.length === 0) return result
      const revision = { ...draft.stamp, changes: draft.changes, config: draft.config }
      const entry = { ...entryOf(revision), alongside }
      if (await this.#append(entry)) {
        // Folding the stored text, as every other node does, keeps the caller's own objects out of the Catalog.
        if (handOver) this.#fold(revision, entry.row.nonce, draft)
        else this.#fold(revisionOf(entry.row, entry.parts.flatMap(wholeChangesOf)), entry.row.nonce)
        return result
      }
      if (performance.now() > deadline) {
        throw new ToolcribError('unavailable', 'store_busy', 'Other nodes kept writing first. Try again.')
      }
      if (losses > 0) await sleep(Math.random() * 5)
    }
  }

  /** False if another writer took the revision. */
  async #append(entry: LogEntry): Promise<boolean> {
    let outcome = await append(this.#store, entry)
    const deadline = performance.now() + DOUBT_PATIENCE_MS
    while (outcome === 'unknown') {
      if (performance.now() > deadline) {
        const message = `The store ${this.#store.name} failed while committing revision ${entry.row.revision}, which may have been saved. Look at \`toolcrib audit\` once it is back.`
        throw new ToolcribError('unavailable', 'outcome_unknown', message)
      }
      await sleep(100)
      outcome = await append(this.#store, entry).catch(() => 'unknown' as const)
    }
    return outcome === 'written'
  }

  async #read(): Promise<void> {
    const asked = Date.now()
    if (await this.#isBehind()) {
      for await (const { revision, nonce } of readRevisions(this.#store, this.catalog.revision))
        this.#fold(revision, nonce)
    }
    this.#confirmedAt = asked
  }

  async #isBehind(): Promise<boolean> {
    const [revision, nonce] = [this.catalog.revision, this.#nonce]
    const heads = await this.#store.followDb
      .selectFrom('revisions')
      .select('nonce')
      .where('revision', '>=', revision)
      .orderBy('revision')
      .limit(2)
      .execute()
    if (revision === 0) return heads.length > 0
    if (heads[0]?.nonce === nonce) return heads.length > 1
    const message = `The store ${this.#store.name} no longer holds revision ${revision} as this node read it, as happens when a backup is restored. Restart this node.`
    throw new ToolcribError('unavailable', 'store_replaced', message)
  }

  #fold(revision: Revision, nonce: string, draft?: Draft): void {
    // A poll can find this node's own revision before the commit returns.
    if (revision.revision <= this.catalog.revision) return
    if (draft) draft.writeThrough(this.catalog)
    else if (this.#isOpen) applyRevision(this.catalog, revision)
    else replayRevision(this.catalog, revision)
    this.#nonce = nonce
    for (const listener of this.#listeners) {
      try {
        listener(revision)
      } catch (error) {
        this.#logger.error({ revision: revision.revision, error: messageOf(error) }, 'a revision listener failed')
      }
    }
  }

  #follow(): void {
    const look = () => void this.catchUp().catch(() => {})
    const timer = setInterval(() => {
      if (!this.#nextRead) look()
    }, POLL_MS).unref()
    const stopListening = this.#store.listen(look)
    this.#stopFollowing = () => {
      clearInterval(timer)
      stopListening()
    }
  }

  #noteFault(fault: unknown): void {
    if (fault && !this.#fault)
      this.#logger.warn({ error: messageOf(fault) }, 'cannot confirm that this node is current')
    if (!fault && this.#fault) this.#logger.info({ revision: this.catalog.revision }, 'the store answers again')
    this.#fault = fault
  }
}
