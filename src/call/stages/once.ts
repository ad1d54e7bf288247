// A write that is sent with an idempotency key runs at most once, whatever node each repeat reaches.
import { Scope } from '../../access/scope.ts'
import { objectOf, parseJson, stringifyJson } from '../../base/json.ts'
import { traitsOf } from '../../registry/traits.ts'
import type { IdempotencyKey } from '../../store/idempotency-keys.ts'
import type { Call, CallProgress } from '../call.ts'
import { Refusal } from '../refusal.ts'
import type { CallOutcome } from '../request.ts'
import { locate } from '../version-check.ts'
import type { RegistryState } from '../view/visibility.ts'

export type FirstOutcome = Pick<CallOutcome, 'result' | 'code'>

function keyOf({ deployment }: RegistryState, { caller, request }: CallProgress): IdempotencyKey | undefined {
  const { idempotencyKey, target, arguments: args = {} } = request
  return idempotencyKey === undefined ? undefined : deployment.idempotencyKey(caller, idempotencyKey, [target, args])
}

/**
 * What a repeat gets. This comes before every other stage, whose "nothing was run" would be false of a call that ran
 * before its version was rolled back or its limit was reached.
 */
export async function recall(
  state: RegistryState,
  progress: CallProgress,
): Promise<FirstOutcome | Refusal | undefined> {
  // Whoever has lost the tool gets no result of it either. A read has no key in the store.
  const found = locate(state, new Scope(state.catalog, progress.caller), progress.request.target)
  const isRead = found?.route.tool.versions.every((version) => traitsOf(state.catalog, version).effect === 'read')
  if (!found || isRead || progress.earlier?.ran || state.deployment.stopped()) return undefined
  progress.route = found.route
  const earlier = await keyOf(state, progress)?.earlier()
  return earlier && repeatOf(earlier)
}

/** The answer to a call whose key has been used. */
export function repeatOf(earlier: { isSameCall: boolean; result?: string }): FirstOutcome | Refusal {
  if (!earlier.isSameCall) {
    const message =
      'This idempotency key was used for a call with another tool or other arguments. Nothing was run. Give each call a key of its own.'
    return new Refusal('invalid_arguments', message)
  }
  if (earlier.result === undefined) return repeated()
  const { result, code } = parseJson(earlier.result) as FirstOutcome
  const call = { ...objectOf(result._meta?.['dev.toolcrib/call']), replayed: true }
  return { result: { ...result, _meta: { ...result._meta, 'dev.toolcrib/call': call } }, code }
}

/** Claims the key of a write that is about to be sent, and keeps its result for a repeat. */
export function claimKey(call: Call): Call | Promise<Call | Refusal> {
  const key = call.placement.offer.effect === 'read' ? undefined : keyOf(call.state, call.progress)
  return key ? claim(call, key) : call
}

async function claim(call: Call, key: IdempotencyKey): Promise<Call | Refusal> {
  const { progress } = call
  // A call that was sent and then suspended has its key already.
  if (!progress.earlier?.ran && !(await key.claim())) return repeated()
  progress.settlements.push((outcome) => {
    if (!outcome || !progress.ran) return progress.earlier?.ran ? undefined : key.release()
    return outcome.suspended ? undefined : key.keep(stringifyJson({ result: outcome.result, code: outcome.code }))
  })
  return call
}

function repeated(): Refusal {
  const message =
    'This call has been sent already, so it was not sent again. It is still running, or its result was not kept: repeat it later with the same key, or check whether it took effect.'
  return new Refusal('duplicate', message)
}
