import { accepts } from '../../registry/acceptance.ts'
import { runningOn, type Tool, type ToolVersion } from '../../registry/model.ts'
import { VersionChange } from '../../resolver/version-change.ts'
import { sameJson } from '../../schema/same-json.ts'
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
  const { tool: id, binding } = call.placement.runner
  const tool = call.state.deployment.unrecorded(binding.source ?? '', id)
  if (tool === undefined) return call
  const listed = runningOn(tool, binding.source ?? '')
  if (listed && meansTheSameTo(call, tool, listed)) return call
  const message = `${id} is being changed by its source, and this call does not fit the change, so it was not sent.`
  throw new SourceError('unavailable', message)
}

/** The rules for a change in place, except that the call cannot be altered, since either code may get it. */
function meansTheSameTo({ placement, args }: Call, tool: Tool, listed: ToolVersion): boolean {
  const { route, version, runner, serving } = placement
  if (listed.version === runner.version) return true
  // Code from before a bridge would read the translated call in the old way.
  const bridgedFrom =
    serving.how === 'bridged' ? serving.bridge.hops.findLast(({ isImplied }) => !isImplied)?.from : undefined
  if (bridgedFrom?.tool === tool.id && listed.semver.compare(bridgedFrom.semver) <= 0) return false

  const change = VersionChange.between(tool, runner, listed)
  if (accepts(tool, listed, runner)) return !route.wantsSameWords(version) || !change.rewordingFor(args)
  return (
    change.letsSomeCallsThrough(false) &&
    !change.rewordingFor(args) &&
    sameJson(change.translate(args), args) &&
    violationsOf(listed.definition.inputSchema, args).length === 0
  )
}
