import type { Logger } from '../base/logger.ts'
import type { RegistryState } from '../call/view/visibility.ts'
import type { LoadedConfig } from '../config/load.ts'
import type { CallLog } from '../store/call-log.ts'
import type { Ledger } from '../store/ledger.ts'
import type { Nodes } from '../store/nodes.ts'
import type { Store } from '../store/store.ts'

/** The parts of a running registry that rollouts use. */
export interface RolloutContext {
  readonly gateway: RegistryState
  readonly ledger: Ledger
  readonly store: Store
  readonly calls: CallLog
  readonly nodes: Nodes
  readonly logger: Logger
  readonly config: LoadedConfig
}
