import { randomBytes } from 'node:crypto'
import type { Caller } from '../access/caller.ts'
import type { LimitDecision } from '../access/limiter.ts'
import { Scope } from '../access/scope.ts'
import type { CallRecord } from '../base/call-record.ts'
import { ToolcribError } from '../base/errors.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import { SourceError, type RpcError } from '../sources/source.ts'
import { admit, place, type Placement } from './admission.ts'
import { placeCopy } from './copy.ts'
import { askHost, checkOutput, execute, refusalOf, type AdmittedCall } from './execution.ts'
import { recordOf, type Trace } from './record.ts'
import { errorResult, invalidArguments, noVersion, notLoaded, Refusal, unavailable, unknownTool } from './refusal.ts'
import type { CallOutcome, CallRequest } from './request.ts'
import { checkResumed, checkVersion, isAhead, locate, type ResolvedTarget } from './version-check.ts'
import type { RegistryState } from './visibility.ts'

type Recorded = CallOutcome & { readonly record: CallRecord }

const ID_PREFIX = `call_${randomBytes(6).toString('hex')}`
/** One for the store, and one for the source. */
const MOST_WAITS = 2
let lastSerial = 0

/** The one way that a tool is called. It never rejects: each call gives one outcome and one record. */
export async function callTool(state: RegistryState, caller: Caller, request: CallRequest): Promise<Recorded> {
  const { deployment } = state
  const trace: Trace = {
    id: request.id ?? ID_PREFIX + (++lastSerial).toString(36),
    time: Date.now(),
    started: performance.now(),
    resolveMs: 0,
    caller,
    request,
    route: undefined,
    placement: undefined,
    onEnd: undefined,
  }
  let passage: LimitDecision | undefined
  try {
    let call = decide(state, trace, 0)
    for (let waits = 1; call instanceof Promise; waits++) {
      await call
      call = decide(state, trace, waits)
    }
    if (call instanceof Refusal) return refuse(state, trace, call)

    // A copy's original has passed the limits and the host already.
    const isLive = request.copy === undefined
    if (isLive && call.scope.spec.limits)
      passage = state.limiter.enter(call.scope, call.placement.offer.id, performance.now(), deployment.nodeCount())
    if (passage?.ok === false)
      return refuse(state, trace, new Refusal('rate_limited', `${passage.message} Nothing was run.`))

    if (isLive && deployment.authorize) {
      const { revision } = state.catalog
      const refusal =
        (await askHost(deployment.authorize, deployment, call)) ?? reconsider(state, trace, call, revision)
      if (refusal) return refuse(state, trace, refusal)
    }

    if (isLive) trace.onEnd = deployment.mirror(call)
    const result = await execute(deployment, call)
    const invalid = checkOutput(result, call.placement, deployment.limits)
    if (invalid) return refuse(state, trace, invalid)
    return finish(state, trace, result, result.isError ? 'tool_error' : undefined)
  } catch (error) {
    return refuse(
      state,
      trace,
      refusalFor(state, error, trace.placement),
      error instanceof SourceError ? error.rpc : undefined,
    )
  } finally {
    if (passage?.ok) passage.leave()
  }
}

/** Takes every decision in one synchronous step, unless the Catalog is known to be behind: then it says what to wait for. */
function decide(state: RegistryState, trace: Trace, waits: number): AdmittedCall | Refusal | Promise<void> {
  const { deployment } = state
  const { id, caller, request } = trace
  const { target } = request
  const began = waits === 0 ? trace.started : performance.now()
  const stopped = deployment.stopped()
  if (stopped) return unavailable('The registry', stopped)
  if (deployment.isStale(trace.time)) {
    // A process that was suspended is stale with nothing wrong with its store.
    if (waits === 0) return deployment.catchUp()
    return unavailable('The registry', 'has lost its store, so it cannot confirm your access')
  }

  const scope = new Scope(state.catalog, caller)
  if (request.malformed) return invalidArguments(request.malformed)
  const found = locate(state, scope, target, true)
  if (waits === 0 && !found?.seen?.length && isAhead(state, scope, target)) return deployment.catchUp()
  if (!found) return unknownTool(target)
  trace.route = found.route
  if ('unloaded' in target) return found.route.version ? notLoaded(target.unloaded) : noVersion(found)

  const chosen = choose(found, request)
  if (!chosen) return noVersion(found)
  const { source } = chosen.version.binding
  const syncing = waits < MOST_WAITS && source !== undefined && deployment.unsynced(source, request.cancellation)
  if (syncing) return syncing

  const placement = request.copy
    ? placeCopy(state.catalog, found.route, request.copy)
    : place(found.route, chosen.version, chosen.reason)
  if (placement instanceof Refusal) return placement
  trace.placement = placement
  trace.resolveMs = performance.now() - began
  const admission = admit(state, scope, placement, request)
  return admission instanceof Refusal ? admission : { id, scope, request, placement, admission }
}

/** The host may have waited for a person, and a revocation or a rollback of that time holds for this call too. */
function reconsider(
  state: RegistryState,
  trace: Trace,
  { placement }: AdmittedCall,
  revision: number,
): Refusal | undefined {
  if (state.catalog.revision === revision && !state.deployment.stopped()) return undefined
  const request = { ...trace.request, askedBy: placement.version.version }
  const again = decide(state, { ...trace, request }, MOST_WAITS)
  return again instanceof Refusal ? again : undefined
}

function choose(found: ResolvedTarget, { copy, askedBy }: CallRequest): ReturnType<typeof checkVersion> {
  if (copy) return { version: copy.to, reason: 'copy' }
  return askedBy === undefined ? checkVersion(found) : checkResumed(found, askedBy)
}

function refusalFor(state: RegistryState, error: unknown, placement: Placement | undefined): Refusal {
  if (error instanceof SourceError) {
    if (placement) return refusalOf(error, placement)
    if (error.code === 'cancelled') return new Refusal('cancelled', `${error.message} Nothing was run.`)
    return unavailable("The tool's source", 'has not yet said which tools it runs')
  }
  if (error instanceof ToolcribError && error.kind === 'forbidden') return new Refusal('forbidden', error.message)
  state.deployment.logger.error({ err: error, tool: placement?.offer.id }, 'a call failed inside toolcrib')
  return new Refusal(
    'unavailable',
    'The gateway failed while handling this call. Check whether it took effect before you repeat it.',
  )
}

function refuse(state: RegistryState, trace: Trace, refusal: Refusal, rpc?: RpcError): Recorded {
  const outcome = finish(state, trace, errorResult(refusal), refusal.code)
  return { ...outcome, offer: refusal.replacement ?? outcome.offer, rpc }
}

function finish(state: RegistryState, trace: Trace, result: ToolResult, code: CallCode | undefined): Recorded {
  const record = recordOf(trace, result, code)
  state.deployment.record(record)
  trace.onEnd?.(record, result)
  const call = { id: record.id, tool: record.tool, version: record.version, ...(code && { code }) }
  // A literal that opens with a spread and then adds a key takes V8 a microsecond.
  const stamped = { _meta: undefined, ...result }
  stamped._meta = result._meta ? { ...result._meta, 'dev.toolcrib/call': call } : { 'dev.toolcrib/call': call }
  return { result: stamped, code, offer: trace.placement?.offer, record }
}
