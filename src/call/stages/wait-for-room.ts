import { cancelled } from '../../sources/source.ts'
import type { Call } from '../call.ts'

/** A caller whose large results have used up its share of the node's memory waits until some have been written. */
export function waitForRoom(call: Call): Call | Promise<Call> {
  const { state, progress, request } = call
  const { results } = state.deployment.bytesInFlight
  const turn = results.turnOf((progress.holding ??= results.hold(progress.caller)))
  if (!turn) return call
  return new Promise((resolve, reject) => {
    void turn.then(() => resolve(call))
    request.cancellation?.onCancel(() => reject(cancelled()))
  })
}
