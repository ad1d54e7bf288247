import type { CallRecord } from '../base/call-record.ts'
import type { Limits } from '../base/limits.ts'
import type { Logger } from '../base/logger.ts'
import type { SearchRecord } from '../base/search-record.ts'
import type { Gateway } from '../call/gateway.ts'
import type { LoadedConfig } from '../config/load.ts'
import type { Catalog } from '../registry/catalog.ts'
import type { Rollouts } from '../rollout/rollouts.ts'
import type { FunctionSet } from '../sources/function-set.ts'
import type { SourceSet } from '../sources/source-set.ts'
import type { Notification } from '../sources/source.ts'
import type { Approvals } from '../store/approvals.ts'
import type { CallLog } from '../store/call-log.ts'
import type { Ledger } from '../store/ledger.ts'
import type { Nodes } from '../store/nodes.ts'
import type { Store } from '../store/store.ts'
import type { ConfigHistory } from '../sync/config-history.ts'
import type { SourceSync } from '../sync/source-sync.ts'

type Unsubscribe = () => void

/** One running registry. The library, the MCP endpoint, the HTTP API and the CLI are all ways into this. */
export interface Core {
  readonly catalog: Catalog
  readonly gateway: Gateway
  readonly ledger: Ledger
  readonly store: Store
  readonly calls: CallLog
  readonly approvals: Approvals
  readonly nodes: Nodes
  readonly sources: SourceSet
  readonly functions: FunctionSet
  readonly sync: SourceSync
  readonly configHistory: ConfigHistory
  readonly rollouts: Rollouts
  readonly logger: Logger
  readonly limits: Limits
  /** The last good config. */
  readonly config: LoadedConfig
  /** Why the file as it now stands was not taken. */
  configError: string | undefined
  /** Where this process's server listens, if it has one. */
  url: string | undefined
  /** Set where the only client is the one that started this process. Over HTTP, a proxy makes any client look local. */
  servesStdio?: boolean
  /** Takes all of a config in one revision, or throws and changes nothing. `onTaken` runs before it is announced. */
  applyConfig(config: LoadedConfig, onTaken?: () => void): Promise<void>
  /** The Catalog, or a source's health, changed. */
  onChange(listener: () => void): Unsubscribe
  onNotification(listener: (source: string, notification: Notification) => void): Unsubscribe
  onRecord(listener: (record: CallRecord) => void): Unsubscribe
  onSearch(listener: (search: SearchRecord) => void): Unsubscribe
  /** A key that all nodes share. */
  secret(): Promise<Uint8Array>
  /** Ends every source and writes the last call records. */
  close(): Promise<void>
}
