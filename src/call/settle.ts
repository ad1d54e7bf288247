import { messageOf } from '../base/errors.ts'
import { waitAtMost } from '../base/wait.ts'
import type { CallProgress } from './call.ts'
import type { CallOutcome } from './request.ts'
import type { RegistryState } from './view/visibility.ts'

/** A result is not held back for long by a store that hangs. */
const SETTLE_PATIENCE_MS = 3000

/**
 * Keeps or gives back what the gates took for a call: its limits, its idempotency key and its approvals. What cannot be
 * written stays as it is in the store, where it can only keep a call from running again.
 */
export function settle(
  { deployment }: RegistryState,
  progress: CallProgress,
  outcome?: CallOutcome,
): Promise<void> | undefined {
  if (progress.settlements.length === 0) return undefined
  const writes = progress.settlements.splice(0).flatMap((settlement) => settlement(outcome) ?? [])
  if (writes.length === 0) return undefined
  const report = (error: unknown): void =>
    deployment.logger.warn({ error: messageOf(error) }, 'the end of a call was not stored')
  return waitAtMost(SETTLE_PATIENCE_MS, Promise.all(writes.map((write) => write.catch(report))))
}
