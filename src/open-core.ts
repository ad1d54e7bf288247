import { pendingOf } from './access/pending-config.ts'
import type { Approval } from './base/approval.ts'
import { AUTOMATIC_KEY_PREFIX } from './base/automatic-key.ts'
import type { CallRecord, ToolError } from './base/call-record.ts'
import { toMilliseconds } from './base/duration.ts'
import { canonicalJson } from './base/json.ts'
import type { Limits } from './base/limits.ts'
import { Listeners } from './base/listeners.ts'
import type { Logger } from './base/logger.ts'
import type { SearchRecord } from './base/search-record.ts'
import { waitAtMost } from './base/wait.ts'
import { bytesInFlightOf } from './call/bytes-in-flight.ts'
import type { Authorize, Deployment } from './call/deployment.ts'
import { Gateway } from './call/gateway.ts'
import { Limiter } from './call/limits/limiter.ts'
import type { LoadedConfig } from './config/load.ts'
import type { Core } from './operations/core.ts'
import type { Catalog } from './registry/catalog.ts'
import type { Revision } from './registry/changes.ts'
import { listsTools } from './registry/specs/source.ts'
import { KeptResults } from './results/kept-results.ts'
import { Rollouts } from './rollout/rollouts.ts'
import type { EmbeddingModel } from './search/embedder.ts'
import { FunctionSet } from './sources/function-set.ts'
import { SourceSet, type WantedSource } from './sources/source-set.ts'
import type { Notification } from './sources/source.ts'
import { Approvals } from './store/approvals.ts'
import { AutomaticKeys } from './store/automatic-keys.ts'
import { CallLog } from './store/call-log.ts'
import { StoredKey } from './store/idempotency-keys.ts'
import { Ledger } from './store/ledger.ts'
import { LimitCounts } from './store/limit-counts.ts'
import { Nodes } from './store/nodes.ts'
import { openStore, type Store } from './store/store.ts'
import { ConfigHistory } from './sync/config-history.ts'
import { limitsOf, retentionOf, timeoutOf } from './sync/config-sync.ts'
import { connectionsOf } from './sync/connections.ts'
import { keySourcesOf } from './sync/encryption-keys.ts'
import { searchOptionsOf } from './sync/search-options.ts'
import { SourceSync } from './sync/source-sync.ts'
import { callLogger, logRevision } from './telemetry/logs.ts'
import { approvalEvent } from './webhooks/approval-event.ts'
import { authorizeOf } from './webhooks/authorize-hook.ts'

/** How long a call waits for a store that may hang, before it is answered from the Catalog as it is. */
const CATCH_UP_MS = 2000

export interface CoreOptions {
  readonly config: LoadedConfig
  /** A SQLite file or a postgres:// URL. Without one, nothing outlives the process. */
  readonly store?: string
  /** Where upstream logins are kept. */
  readonly dataDir?: string
  readonly logger: Logger
  readonly authorize?: Authorize
  /** Set by a server, which puts in the log whom its config lets in. Other processes may lack the tokens. */
  readonly checksTokens?: boolean
  /** On PostgreSQL it serves as the encryption key, unless one is given. */
  readonly adminToken?: string
  /** Replaces the model or endpoint of the config's `search` section. */
  readonly search?: EmbeddingModel
}

/** Opens the store and takes the config. Sources then sync in the background, until `core.sync.ready()`. */
export async function openCore(options: CoreOptions): Promise<Core> {
  const { logger } = options
  const store = await openStore(options.store, { logger })
  let core: Core | undefined
  try {
    core = new WiredCore(store, await Ledger.open(store, { logger }), options)
    await core.applyConfig(options.config)
    return core
  } catch (error) {
    await (core ?? store).close()
    throw error
  }
}

class WiredCore implements Core {
  readonly store: Store
  readonly ledger: Ledger
  readonly catalog: Catalog
  readonly logger: Logger
  readonly calls: CallLog
  readonly approvals: Approvals
  readonly nodes: Nodes
  readonly configHistory: ConfigHistory
  readonly gateway: Gateway
  readonly rollouts: Rollouts
  readonly sources: SourceSet
  readonly sync: SourceSync
  readonly functions = new FunctionSet()
  /** Sources are made with these, so a change of limits needs a restart. */
  readonly limits: Limits
  config: LoadedConfig
  configError: string | undefined
  url: string | undefined

  readonly #options: CoreOptions
  readonly #changed = new Listeners()
  readonly #notified = new Listeners<[string, Notification]>()
  readonly #recorded = new Listeners<[CallRecord, ToolError?]>()
  readonly #searched = new Listeners<[SearchRecord]>()
  #connections: ReadonlyMap<string, WantedSource> = new Map()
  #searchSection: string | undefined
  #authorize: Authorize | undefined
  #closing: Promise<void> | undefined

  readonly onChange = this.#changed.add
  readonly onNotification = this.#notified.add
  readonly onRecord = this.#recorded.add
  readonly onSearch = this.#searched.add

  constructor(store: Store, ledger: Ledger, options: CoreOptions) {
    const { config, logger, dataDir, checksTokens } = options
    const timeoutMs = timeoutOf(config.config)
    this.#options = options
    this.store = store
    this.ledger = ledger
    this.catalog = ledger.catalog
    this.logger = logger
    this.config = config
    this.limits = limitsOf(config.config)
    this.calls = new CallLog(store, { logger })
    this.approvals = new Approvals(store, ledger)
    const nodes = (this.nodes = new Nodes(store, { logger }))
    const onPending = (): void => {
      this.gateway.updatePolicies()
      this.#connect()
      this.#changed.emit()
    }
    this.configHistory = new ConfigHistory({ store, ledger, nodes, logger, checksTokens, onPending })
    this.sources = new SourceSet({
      baseDir: config.baseDir,
      dataDir,
      limits: this.limits,
      timeoutMs,
      logger,
      onToolsChanged: (name) => this.sync.get(name)?.toolsChanged(),
      onHealthChanged: () => this.#changed.emit(),
      onNotification: this.#notified.emit,
    })
    this.gateway = new Gateway(this.catalog, this.#deployment(timeoutMs))
    this.rollouts = new Rollouts(this)
    this.sync = new SourceSync({ ledger, nodes, directory: this.gateway.directory, limits: this.limits, logger })
    this.onRecord((record, error) => this.calls.add(record, error))
    this.onRecord(callLogger(logger))
    this.onRecord((record) => this.gateway.search.learner?.called(record))
    ledger.onRevision((revision) => this.#follow(revision))
  }

  async applyConfig(config: LoadedConfig, onTaken?: () => void): Promise<void> {
    const keys = keySourcesOf(config, this.#options.adminToken)
    await this.configHistory.record(config, () => this.#take(config, onTaken))
    this.store.sealed.keys.sources = keys
    await this.rollouts.resume()
  }

  #take(config: LoadedConfig, onTaken?: () => void): void {
    if (canonicalJson(config.config.limits) !== canonicalJson(this.config.config.limits))
      this.logger.warn({}, 'The "limits" section changed. It holds from the next start on.')
    this.config = config
    this.#authorize = authorizeOf(config, this.#options.authorize, this.logger)
    onTaken?.()
    this.calls.retain(retentionOf(config.config))
    this.#connections = connectionsOf(config)
    this.#connect()
    const searchSection = canonicalJson(config.config.search)
    if (searchSection !== this.#searchSection) {
      this.gateway.configureSearch(searchOptionsOf(config, this.store, this.logger, this.#options.search))
      this.#searchSection = searchSection
    }
    this.#changed.emit()
  }

  secret(): Promise<Uint8Array> {
    return this.store.secret()
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close())
  }

  async #close(): Promise<void> {
    this.sync.close()
    this.configHistory.close()
    const searchClosed = this.gateway.search.close()
    this.gateway.suspended.close()
    await this.rollouts.close()
    await Promise.all([this.sources.close(), this.functions.close()])
    await Promise.all([this.calls.close(), this.nodes.close(), searchClosed, this.gateway.deployment.limiter.close()])
    await this.ledger.close()
    await this.store.close()
  }

  #deployment(timeoutMs: number): Deployment {
    const maxStaleMs = toMilliseconds(this.config.config.limits?.maxStale ?? '5m')
    const authorize = () => this.#authorize
    const automaticKeys = new AutomaticKeys()
    return {
      limits: this.limits,
      timeoutMs,
      logger: this.logger,
      get authorize() {
        return authorize()
      },
      source: (name) => this.sources.get(name),
      functionsUnderWay: this.functions.underWay,
      localFunction: (tool, version) => this.functions.get(tool, version),
      unsynced: (name, cancellation) => this.sync.get(name)?.unsynced(cancellation),
      bytesInFlight: bytesInFlightOf(this.limits),
      confirm: (name, cancellation) => this.sync.get(name)?.confirm(cancellation),
      unrecorded: (name, tool) => this.sync.get(name)?.unrecorded(tool),
      catchUp: async () => (this.ledger.fault ? undefined : waitAtMost(CATCH_UP_MS, this.ledger.catchUp())),
      stopped: () => {
        if (this.#closing) return 'is closed'
        return this.configHistory.displaced ? "has another program's config in force" : undefined
      },
      isStale: (now) => now - this.ledger.confirmedAt > maxStaleMs,
      limiter: new Limiter({
        counts: this.store.shared ? new LimitCounts(this.store) : undefined,
        nodeCount: () => this.nodes.count,
      }),
      approvals: this.approvals,
      sealedRows: this.store.sealed,
      keptResults: new KeptResults(this.store.sealed, this.logger),
      idempotencyKey: (caller, key, call) => {
        const stored = new StoredKey(this.store, caller, key, call)
        return key.startsWith(AUTOMATIC_KEY_PREFIX) ? automaticKeys.withFallback(stored) : stored
      },
      linkTo: (approval) => this.#linkTo(approval),
      announce: (approval) => this.rollouts.announce(approvalEvent(approval, this.#linkTo(approval))),
      claim: (name, forMs) => this.nodes.claim(name, forMs),
      record: this.#recorded.emit,
      mirror: (call) => this.rollouts.watch(call),
      searched: this.#searched.emit,
    }
  }

  #linkTo({ id }: Approval): string | undefined {
    const base = this.config.config.server?.url ?? this.url
    return base && `${base.replace(/\/+$/, '')}/approvals/${id}`
  }

  #follow(revision: Revision): void {
    this.gateway.update(revision)
    logRevision(this.logger, revision)
    if (revision.config) this.configHistory.follow(revision.config)
    if (revision.changes.some(({ type }) => type.startsWith('source-'))) this.#connect()
    this.rollouts.follow(revision)
    this.#changed.emit()
  }

  /** Runs the sources that are in the Catalog and that this process knows how to reach. */
  #connect(): void {
    if (this.#closing) return
    const pending = pendingOf(this.catalog)
    const reachable = [...this.catalog.sources.values()].flatMap((settings) => {
      const connection = settings.connection ?? this.#connections.get(settings.name)
      const isRemoved = pending && !pending.sources.get(settings.name)
      return connection && !isRemoved ? [{ settings, connection }] : []
    })
    this.sources.configure(new Map(reachable.map(({ settings, connection }) => [settings.name, connection])))
    this.sync.configure(
      reachable.flatMap(({ settings, connection }) => {
        const source = this.sources.get(settings.name)
        const { refresh = '60s', confirm } = 'broken' in connection ? {} : connection
        const timing = {
          refreshMs: toMilliseconds(refresh),
          confirmMs: confirm === undefined ? undefined : toMilliseconds(confirm),
        }
        return source && listsTools(settings.kind) && !settings.standIn ? [{ settings, source, ...timing }] : []
      }),
    )
  }
}
