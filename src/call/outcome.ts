// How a call begins, and how each way of ending becomes one outcome and one record.
import { randomBytes } from 'node:crypto'
import type { Caller } from '../access/caller.ts'
import type { CallRecord, ToolError } from '../base/call-record.ts'
import { ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import { Suspension } from '../base/suspension.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import { SourceError } from '../sources/source.ts'
import type { CallProgress } from './call.ts'
import { recordOf, type FailureCause } from './record.ts'
import { effectWarning, errorResult, invalidArguments, Refusal, unavailable } from './refusal.ts'
import type { CallOutcome, CallRequest } from './request.ts'
import type { FirstOutcome } from './stages/once.ts'
import type { RegistryState } from './view/visibility.ts'

export type RecordedOutcome = CallOutcome & { readonly record: CallRecord }

const ID_PREFIX = `call_${randomBytes(6).toString('hex')}`
let lastSerial = 0

/** Unless its source says that it was sent, a call that ends with one of these has had no effect. */
const UNSENT: ReadonlySet<CallCode> = new Set([
  'unavailable',
  'cancelled',
  'rate_limited',
  'invalid_arguments',
  'login_required',
])

/** A resumed call goes on under the id, and with the time, that it had. */
export function beginCall(caller: Caller, request: CallRequest, isResumed: boolean): CallProgress {
  const earlier = isResumed ? request.resume : undefined
  return {
    id: earlier?.id ?? request.id ?? ID_PREFIX + (++lastSerial).toString(36),
    time: earlier?.time ?? Date.now(),
    started: performance.now() - (earlier?.durationMs ?? 0),
    caller,
    request,
    draw: Math.random(),
    resolveMs: 0,
    route: undefined,
    placement: undefined,
    counted: earlier?.counted ?? false,
    ran: false,
    source: undefined,
    earlier,
    approval: undefined,
    spentOn: earlier?.spentOn,
    settlements: [],
    holding: undefined,
    onEnd: undefined,
  }
}

export function endCall(
  state: RegistryState,
  progress: CallProgress,
  ending: ToolResult | Refusal | Suspension,
  cause?: FailureCause,
): RecordedOutcome {
  if (ending instanceof Suspension) return suspend(state, progress, ending)
  if (!(ending instanceof Refusal)) return finish(state, progress, ending, ending.isError ? 'tool_error' : undefined)
  const outcome = finish(state, progress, errorResult(ending), ending.code, cause ?? { policy: ending.policy })
  return ending.replacement ? { ...outcome, offer: ending.replacement } : outcome
}

/** A repeat is recorded as a duplicate, which costs nothing, and its caller gets what the first call gave. */
export function endRepeat(
  state: RegistryState,
  progress: CallProgress,
  first: FirstOutcome | Refusal,
): RecordedOutcome {
  if (first instanceof Refusal) return endCall(state, progress, first)
  return { ...endCall(state, progress, new Refusal('duplicate', 'It was sent already.')), ...first }
}

/** Ends a call in which a stage threw. */
export function failCall(state: RegistryState, progress: CallProgress, error: unknown): RecordedOutcome {
  const refusal = refusalFor(state, progress, error)
  if (!(error instanceof SourceError)) return endCall(state, progress, refusal)
  if (!error.sent && UNSENT.has(error.code)) progress.ran = false
  const { status, rpc, message, causeText = message } = error
  const detail = causeText === message ? message : `${message} ${causeText}`
  return { ...endCall(state, progress, refusal, { status, detail }), rpc }
}

function finish(
  state: RegistryState,
  progress: CallProgress,
  result: ToolResult,
  code?: CallCode,
  cause?: FailureCause,
): RecordedOutcome {
  const record = recordOf(state.catalog, progress, result, code, cause)
  const hasFailed = progress.ran && code !== undefined && code !== 'cancelled'
  state.deployment.record(record, hasFailed ? toolErrorOf(progress, result, cause) : undefined)
  progress.onEnd?.({ record, result })
  // The record names a tool that the caller may not see, and the caller must not learn that it exists.
  const call: JsonObject = { id: record.id, tool: progress.route?.tool.id, version: record.version }
  if (code) call.code = code
  if (progress.approval) Object.assign(call, progress.approval)
  if (record.servedBy !== undefined) call.servedBy = record.servedBy
  if (progress.placement?.serving.how === 'bridged') call.bridged = true
  // A literal that opens with a spread and then adds a key takes V8 a microsecond.
  const stamped = { _meta: undefined, ...result }
  stamped._meta = result._meta ? { ...result._meta, 'dev.toolcrib/call': call } : { 'dev.toolcrib/call': call }
  return { result: stamped, code, offer: progress.placement?.offer, ran: progress.ran, record }
}

function toolErrorOf({ request }: CallProgress, { content }: ToolResult, cause?: FailureCause): ToolError {
  const text = cause?.detail ?? content.find((block) => block.text !== undefined)?.text
  return { text: text ?? 'The tool gave an error with no text.', arguments: request.arguments }
}

function suspend(state: RegistryState, progress: CallProgress, suspension: Suspension): RecordedOutcome {
  const { request, placement, counted, ran, earlier, spentOn } = progress
  const refusal = new Refusal(suspension.code, suspension.message)
  if (!request.client || !placement) return endCall(state, progress, refusal)
  progress.onEnd?.()
  const result = errorResult(refusal)
  const record = recordOf(state.catalog, progress, result, 'cancelled')
  const suspended = state.suspended.hold(suspension, record, {
    version: placement.version.version,
    counted,
    ran: ran || earlier?.ran,
    spentOn: ran ? spentOn : earlier?.spentOn,
  })
  return { result, offer: placement.offer, record, suspended }
}

function refusalFor(state: RegistryState, { ran, placement }: CallProgress, error: unknown): Refusal {
  if (error instanceof SourceError) {
    const { code, message, sent } = error
    if (!placement) {
      if (code === 'cancelled') return new Refusal(code, `${message} Nothing was run.`)
      return unavailable("The tool's source", 'has not yet said which tools it runs')
    }
    if (code === 'invalid_arguments') return invalidArguments(message)
    const isUncertain = code !== 'tool_error' && (sent || code === 'invalid_output')
    return new Refusal(code, isUncertain ? message + effectWarning(placement.offer) : message)
  }
  if (error instanceof ToolcribError && error.kind === 'forbidden') return new Refusal('forbidden', error.message)
  if (error instanceof ToolcribError && error.kind === 'unavailable' && !ran) {
    state.deployment.logger.warn(
      { error: error.message, tool: placement?.offer.id },
      'a call needed the store, and was refused',
    )
    return unavailable('The registry', 'cannot use its store, which this call needs')
  }
  state.deployment.logger.error({ err: error, tool: placement?.offer.id }, 'a call failed inside toolcrib')
  return new Refusal(
    'unavailable',
    'The gateway failed while handling this call. Check whether it took effect before you repeat it.',
  )
}
