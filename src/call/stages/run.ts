import { Cancellation } from '../../base/cancellation.ts'
import type { Suspension } from '../../base/suspension.ts'
import type { ToolResult } from '../../base/tool.ts'
import { runFunction } from '../../sources/functions.ts'
import { SourceError } from '../../sources/source.ts'
import type { Call } from '../call.ts'
import { confirmAgain } from './confirm.ts'
import { identityOf } from './policy.ts'

/** Hands a call to its function or source. Rejects with a SourceError. */
export function run(call: Call): Promise<ToolResult | Suspension> {
  const { state, progress, scope, request, placement, args, headers } = call
  const { deployment } = state
  const { tool, version, binding, definition } = placement.runner
  if (!request.copy) progress.onEnd = deployment.mirror(call)
  progress.ran = true

  const local = binding.kind === 'function' ? deployment.localFunction(tool, version) : undefined
  if (local) {
    return runFunction(local, {
      definition,
      arguments: args,
      caller: identityOf(scope),
      context: request.context,
      callId: progress.id,
      cancellation: request.cancellation,
      timeoutMs: deployment.timeoutMs,
      limits: deployment.limits,
      underWay: deployment.functionsUnderWay,
    })
  }
  const source = binding.kind === 'function' ? undefined : deployment.source(placement.sandbox ?? binding.source)
  if (!source || binding.kind === 'function')
    return Promise.reject(new SourceError('unavailable', `${tool} was just removed.`))
  progress.source = source
  return source.call({
    binding,
    definition,
    arguments: args,
    effect: placement.offer.effect,
    owner: ownerOf(scope.caller.consumer, scope.caller.subject),
    caller: identityOf(scope),
    afterQueue: placement.offer.effect === 'read' ? undefined : () => confirmAgain(call),
    holding: progress.holding,
    headers,
    meta: request.meta,
    relay: request.client,
    cancellation: request.cancellation ?? new Cancellation(),
  })
}

/** Names a caller towards upstreams, whose session state two callers must not share. */
export function ownerOf(consumer = '', subject?: string): string {
  return subject === undefined ? consumer : `${consumer}\n${subject}`
}
