import { ToolcribError } from '../base/errors.ts'
import type { Core } from '../operations/core.ts'

/** Past `maxStale` a revocation may have been missed. Tool calls have their own refusal; this is for the rest. */
export function refuseIfStale({ gateway }: Core): void {
  if (!gateway.deployment.isStale(Date.now())) return
  const message = 'The registry has lost its store, so it cannot confirm your access.'
  throw new ToolcribError('unavailable', 'store_unavailable', message)
}
