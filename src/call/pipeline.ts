import type { Caller } from '../access/caller.ts'
import { canonicalJson } from '../base/json.ts'
import { Suspension } from '../base/suspension.ts'
import type { ToolResult } from '../base/tool.ts'
import { sameJson } from '../schema/same-json.ts'
import { OutdatedCall } from '../sources/source.ts'
import type { Call, CallProgress, Decision, Gate, ResultStage } from './call.ts'
import { beginCall, endCall, endRepeat, failCall, type RecordedOutcome } from './outcome.ts'
import { Refusal, unavailable } from './refusal.ts'
import type { CallRequest } from './request.ts'
import { settle } from './settle.ts'
import { approve } from './stages/approve.ts'
import { bind, validate } from './stages/arguments.ts'
import { authorize } from './stages/authorize.ts'
import { bridgeBack } from './stages/bridge-back.ts'
import { bridge } from './stages/bridge.ts'
import { checkContent, checkJson, checkOutput } from './stages/check-result.ts'
import { keepClientMarks } from './stages/client-marks.ts'
import { confirm } from './stages/confirm.ts'
import { completeApprovers, findApprovers } from './stages/find-approvers.ts'
import { limit } from './stages/limit.ts'
import { maskSecrets } from './stages/mask.ts'
import { claimKey, recall } from './stages/once.ts'
import { checkPolicies } from './stages/policy.ts'
import { resolve } from './stages/resolve.ts'
import { run } from './stages/run.ts'
import { spendApprovals } from './stages/spend-approvals.ts'
import { waitForRoom } from './stages/wait-for-room.ts'
import type { RegistryState } from './view/visibility.ts'

// The row of stages is: resolve, the decisions, the gates, run, the result stages, and one record.
const DECISIONS: readonly Decision[] = [
  keepClientMarks,
  bind,
  validate,
  checkPolicies,
  findApprovers,
  bridge,
  completeApprovers,
]
// The last two use up what a call has only once, so no other gate may refuse it after them.
const GATES: readonly Gate[] = [limit, authorize, approve, waitForRoom, confirm, claimKey, spendApprovals]
const RESULT_STAGES: readonly ResultStage[] = [maskSecrets, checkJson, bridgeBack, checkOutput, checkContent]

/** How often a call may go through the gates, where each time the Catalog changed it while it waited at one. */
const MOST_ATTEMPTS = 3

/** The one way that a tool is called. It never rejects: the outcome is a result, a refusal or a suspension. */
export async function callTool(state: RegistryState, caller: Caller, request: CallRequest): Promise<RecordedOutcome> {
  // A client can send the same resumption twice. Only the first goes on with the call; the second is a new one.
  const isResumed = request.resume !== undefined && (await state.suspended.resume(request.resume))
  const progress = beginCall(caller, request, isResumed)
  let outcome: RecordedOutcome
  try {
    const { turnedAway } = request
    if (turnedAway) return endCall(state, progress, new Refusal('forbidden', turnedAway.message).by(turnedAway.setting))
    const first = request.idempotencyKey === undefined ? undefined : await recall(state, progress)
    outcome = first ? endRepeat(state, progress, first) : endCall(state, progress, await passStages(state, progress))
  } catch (error) {
    outcome = failCall(state, progress, error)
  }
  const settling = settle(state, progress, outcome)
  if (settling) await settling
  progress.holding?.end()
  return outcome
}

async function passStages(state: RegistryState, progress: CallProgress): Promise<ToolResult | Refusal | Suspension> {
  attempts: for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    if (attempt > 0) await settle(state, progress)
    // An `await` takes a turn of the microtask queue, so a call waits only where a stage gives a promise.
    const deciding = decide(state, progress)
    const decided = deciding instanceof Promise ? await deciding : deciding
    if (decided instanceof Refusal) return decided

    let call = decided
    for (const gate of GATES) {
      const passing = gate(call)
      const passed = passing instanceof Promise ? await passing : passing
      if (passed instanceof Refusal || passed instanceof Suspension) return passed
      // A revocation, a rollback or a new policy that came during the wait holds for this call too.
      if (passing instanceof Promise && !isSameCall(decided, await decide(state, progress))) continue attempts
      call = passed
    }

    let result: ToolResult | Refusal | Suspension
    try {
      result = await run(call)
    } catch (error) {
      if (!(error instanceof OutdatedCall)) throw error
      // Nothing was sent, and the call may well fit what the tool is now.
      progress.onEnd?.()
      progress.onEnd = undefined
      progress.ran = false
      continue
    }
    for (const stage of RESULT_STAGES) {
      if (result instanceof Refusal || result instanceof Suspension) break
      const checking: ReturnType<ResultStage> = stage(call, result)
      result = checking instanceof Promise ? await checking : checking
    }
    return result
  }
  return unavailable('The tool', 'kept changing while this call waited')
}

/** Takes every decision in one synchronous step, and so on one revision. It first waits if the Catalog is behind. */
export function decide(
  state: RegistryState,
  progress: CallProgress,
  waits = 0,
): Call | Refusal | Promise<Call | Refusal> {
  const resolved = resolve(state, progress, waits)
  if (resolved instanceof Promise) return resolved.then(() => decide(state, progress, waits + 1))
  let call = resolved
  for (const decision of DECISIONS) {
    if (call instanceof Refusal) break
    call = decision(call)
  }
  return call
}

/** Whether deciding again gave the same call, so that the gates which it has passed need not be asked again. */
function isSameCall({ needs, placement, args, headers }: Call, fresh: Call | Refusal): boolean {
  return (
    !(fresh instanceof Refusal) &&
    fresh.placement.offer.handle === placement.offer.handle &&
    fresh.placement.offer.effect === placement.offer.effect &&
    fresh.placement.runner.digest === placement.runner.digest &&
    fresh.placement.runner.version === placement.runner.version &&
    sameJson(fresh.args, args) &&
    sameJson(fresh.headers, headers) &&
    canonicalJson(fresh.needs) === canonicalJson(needs)
  )
}
