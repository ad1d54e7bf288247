// Answers `run_code`, for every way in.
import type { Caller } from '../../access/caller.ts'
import { Scope } from '../../access/scope.ts'
import { noticeIn } from '../../base/approval.ts'
import { Cancellation } from '../../base/cancellation.ts'
import { DAY_MS } from '../../base/duration.ts'
import { messageOf, ToolcribError } from '../../base/errors.ts'
import { stringifyJson } from '../../base/json.ts'
import { readArguments } from '../arguments.ts'
import type { Gateway } from '../gateway.ts'
import { admitLookUp, isRateLimited } from '../look-ups.ts'
import { refusalForInput } from '../meta-tools/input.ts'
import { invalidArguments, Refusal, refusedOutright, unavailable } from '../refusal.ts'
import type { CallOutcome, CallRequest } from '../request.ts'
import { repeatOf } from '../stages/once.ts'
import { RUN_CODE, RUN_CODE_TOOL } from './definition.ts'
import { execute, type Ending } from './execution.ts'
import { newJournal, StoredJournal, type Journal } from './journal.ts'
import { inPlace } from './places.ts'
import { completed, failed, suspended } from './report.ts'
import { SCRIPT_LIMITS as LIMITS } from './sandbox/protocol.ts'
import { ScriptThread } from './sandbox/threads.ts'
import { callForScript, type ScriptWay } from './script-call.ts'

export interface ScriptRequest extends ScriptWay, Pick<CallRequest, 'arguments' | 'via' | 'id' | 'idempotencyKey'> {}

interface Script {
  readonly gateway: Gateway
  readonly caller: Caller
  readonly request: ScriptRequest
  readonly code: string
  /** Follows the request's, and also ends the script when its time is up. */
  readonly cancellation: Cancellation
}

const TIME_IS_UP = new Error(`It took more than ${LIMITS.totalMs / 1000} s.`)

/** The result is whole: the way in fits it to its reader's budget. */
export async function runScript(gateway: Gateway, caller: Caller, request: ScriptRequest): Promise<CallOutcome> {
  const cancellation = new Cancellation()
  const cancel = (reason: Error): void => cancellation.cancel(reason)
  const timer = setTimeout(cancel, LIMITS.totalMs, TIME_IS_UP)
  request.cancellation?.onCancel(cancel)
  try {
    const outcome = await admit(gateway, caller, request, cancellation)
    return outcome instanceof Refusal ? refusedOutright(outcome, request.id) : outcome
  } catch (error) {
    if (isRateLimited(error)) return refusedOutright(new Refusal('rate_limited', error.message), request.id)
    if (!(error instanceof ToolcribError) || error.kind !== 'forbidden') throw error
    return refusedOutright(new Refusal('forbidden', error.message), request.id)
  } finally {
    clearTimeout(timer)
    request.cancellation?.forget(cancel)
  }
}

async function admit(
  gateway: Gateway,
  given: Caller,
  request: ScriptRequest,
  cancellation: Cancellation,
): Promise<CallOutcome | Refusal> {
  const { caller } = new Scope(gateway.catalog, given)
  const stopped = gateway.deployment.stopped()
  if (stopped) return unavailable('The registry', stopped)
  if (request.via !== 'library') await admitLookUp(gateway, caller, 'script')
  const sent = readArguments(request.arguments, gateway.deployment.limits)
  if (sent instanceof Refusal) return sent
  const refusal = refusalForInput(RUN_CODE_TOOL.inputSchema, sent.args)
  if (refusal) return refusal
  const code = sent.args.code as string
  if (code.length > LIMITS.codeCharacters)
    return invalidArguments(`The code is longer than ${LIMITS.codeCharacters} characters.`)

  const outcome = await inPlace(caller, cancellation, () => runOnce({ gateway, caller, request, code, cancellation }))
  if (outcome) return outcome
  if (request.cancellation?.reason) return new Refusal('cancelled', 'The caller cancelled. Nothing was run.')
  return new Refusal('rate_limited', 'Too many scripts are running. Nothing was run. Try again later.')
}

/** Under an idempotency key, a script that has ended gives its first answer again. */
async function runOnce(script: Script): Promise<CallOutcome | Refusal> {
  const { gateway, caller, request, code } = script
  if (request.idempotencyKey === undefined) return (await runOrResume(script)).outcome
  const key = gateway.deployment.idempotencyKey(caller, request.idempotencyKey, [RUN_CODE, code])
  if (!(await key.claim())) return repeatOf((await key.earlier()) ?? { isSameCall: true })
  const { outcome, mayRunAgain } = await runOrResume(script)
  const storing =
    mayRunAgain || outcome instanceof Refusal
      ? key.release()
      : key.keep(stringifyJson({ result: outcome.result, code: outcome.code }))
  await storing.catch((error: unknown) => warn(script, error))
  return outcome
}

async function runOrResume(script: Script): Promise<{ outcome: CallOutcome | Refusal; mayRunAgain?: boolean }> {
  const { gateway, caller, request, code, cancellation } = script
  const thread = ScriptThread.take()
  if (!thread) return { outcome: new Refusal('unavailable', NO_SANDBOX) }
  const stored = new StoredJournal(gateway.deployment.sealedRows, caller, code)
  const earlier = await stored.take().catch((error: unknown) => (warn(script, error), 'unknown' as const))
  if (earlier === 'taken') {
    thread.release()
    return { outcome: new Refusal('duplicate', ALREADY_RESUMED) }
  }

  const isResumed = typeof earlier === 'object'
  const journal = isResumed ? earlier : newJournal()
  // Without the store it is not known whether this script has written before, so it may only read.
  const effects =
    earlier === 'unknown' ? (request.effects ?? ['read']).filter((each) => each === 'read') : request.effects
  const way = { ...request, effects, cancellation }
  const ending = await execute({
    thread,
    code,
    journal,
    cancellation,
    call: (call) => callForScript(gateway, caller, way, journal.id, call),
  })
  thread.release()

  const { failure, waiting } = ending
  const isCancelled = failure !== undefined && cancellation.reason !== undefined && cancellation.reason !== TIME_IS_UP
  const goesOn = failure ? isCancelled && isResumed : waiting.length > 0
  const isStored = goesOn && (await save(script, stored, journal, ending))
  if (isResumed && !isStored) await stored.end().catch((error: unknown) => warn(script, error))
  const mayRunAgain = isStored || journal.entries.every(({ wrote }) => wrote === undefined)
  if (!failure)
    return { outcome: goesOn ? suspended(journal, waiting, mayRunAgain) : completed(journal, ending), mayRunAgain }
  const why = isCancelled ? 'cancelled' : failure.isTimeout || cancellation.reason ? 'timeout' : 'tool_error'
  const told = earlier === 'unknown' ? { ...failure, message: `${failure.message} ${STORE_IS_DOWN}` } : failure
  return { outcome: failed(journal, code, ending, told, why), mayRunAgain }
}

/** It must outlast the request for approval, and then the approval. */
async function save(script: Script, stored: StoredJournal, journal: Journal, { waiting }: Ending): Promise<boolean> {
  try {
    const ids = waiting.flatMap(({ result }) => noticeIn(result)?.approval ?? [])
    const requests = await Promise.all(ids.map((id) => script.gateway.deployment.approvals.get(id)))
    const ends = requests.map((each) => (each ? each.expires + each.lifeMs : 0))
    await stored.save(journal, Math.max(Date.now() + DAY_MS, ...ends))
    return true
  } catch (error) {
    warn(script, error)
    return false
  }
}

function warn({ gateway }: Script, error: unknown): void {
  gateway.deployment.logger.warn({ error: messageOf(error) }, 'a script could not use the store')
}

const NO_SANDBOX =
  'Scripts cannot run, because this program has bundled toolcrib without its sandbox. Its developer must keep the toolcrib package out of the bundle.'
const ALREADY_RESUMED =
  'This script has already been resumed, so it was not run again. It is still running, or its result was lost: check whether it took effect.'
const STORE_IS_DOWN = 'While the registry cannot use its store, a script may only read.'
