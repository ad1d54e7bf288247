import { runningOn } from '../../registry/model.ts'
import { topLevelKeys } from '../../schema/declared-keys.ts'
import { OutdatedCall, SourceError } from '../../sources/source.ts'
import type { Call } from '../call.ts'
import { violationsOf } from '../validators.ts'

/**
 * Lets a call that is no read go on only with a fresh list of its source's tools. If that list shows a change, the
 * pipeline decides the call again. Rejects with a SourceError where the source cannot confirm.
 */
export function confirm(call: Call): Call | Promise<Call> {
  const { offer, runner, sandbox } = call.placement
  if (offer.effect === 'read' || runner.binding.kind !== 'listed' || sandbox) return call
  const waiting = call.state.deployment.confirm(runner.binding.source, call.request.cancellation)
  return waiting ? waiting.then(() => checkUnrecorded(call)) : checkUnrecorded(call)
}

/** The same, for a call that has since waited in its source's queue. */
export async function confirmAgain(call: Call): Promise<void> {
  await confirm(call)
  const { tool, binding, version } = call.placement.runner
  if (binding.kind !== 'listed') return
  // Two versions that differ only in their OpenAPI responses have one digest.
  if (runningOn(call.state.catalog.tools.get(tool), binding.source)?.version !== version) throw new OutdatedCall()
}

/** While a source is half deployed, or the store is down, the list may differ from the record. The call must fit both. */
function checkUnrecorded(call: Call): Call {
  const { tool, binding, definition } = call.placement.runner
  const listed = call.state.deployment.unrecorded(binding.source ?? '', tool)
  if (listed === undefined) return call
  const fits =
    listed !== 'absent' &&
    violationsOf(listed.inputSchema, call.args).length === 0 &&
    Object.keys(call.args).every(
      (key) => topLevelKeys(listed.inputSchema).has(key) || !topLevelKeys(definition.inputSchema).has(key),
    )
  if (fits) return call
  const message = `${tool} is being changed by its source, and this call does not fit the change, so it was not sent.`
  throw new SourceError('unavailable', message)
}
