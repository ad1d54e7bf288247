// A request may need the client's input before it can be answered. The two revisions ask for it differently.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller } from '../../access/caller.ts'
import { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import { objectOf, type JsonObject } from '../../base/json.ts'
import type { Delivery } from '../../call/delivery.ts'
import type { SuspendedCall } from '../../call/suspended-calls.ts'
import type { Core } from '../../operations/core.ts'
import type { Relay } from '../../sources/mcp/relay.ts'
import { SourceError, type Notification } from '../../sources/source.ts'
import type { Era } from './protocol.ts'
import { openState, sealState, type RequestState } from './request-state.ts'

const MOST_ROUNDS = 8
/** Before a round that asks for nothing, which is how an upstream says "not yet". */
const PAUSE_MS = 250

/** One request of a client, whether the thin path or the SDK took it. */
export interface ClientRequest {
  readonly era: Era
  readonly caller: Caller
  readonly method: string
  readonly params: JsonObject
  /** The `_meta` that goes upstream. */
  readonly meta: JsonObject | undefined
  readonly capabilities: JsonObject | undefined
  readonly progressToken: unknown
  readonly logLevel: string | undefined
  readonly cancellation: Cancellation
  readonly delivery?: Delivery
  /** Where the client repeats a request with its answers. */
  readonly requestState?: unknown
  readonly inputResponses?: JsonObject
  notify(notification: Notification): void
  /** Sends the client a request, and gives its answer. Only a session of the older revision has that. */
  readonly ask: ((question: Notification) => Promise<JsonObject>) | undefined
}

/** What one try at a request gave: its result, or one that is `input_required`. */
export interface Round {
  readonly result: JsonObject
  readonly suspended?: SuspendedCall
}

export type TryRequest = (relay: Relay, resume: RequestState['resume']) => Round | Promise<Round>

/**
 * Gives the result for a client. One of the newer revision gets a request for input as that result, and repeats its
 * request. One of the older revision is asked here, and its request is tried again until it has a result.
 */
export async function answerInRounds(core: Core, request: ClientRequest, attempt: TryRequest): Promise<JsonObject> {
  const { requestState, inputResponses } = request
  const state = requestState === undefined ? undefined : openState(await core.secret(), request, requestState)
  const ended = request.ask && new Cancellation()
  let round = await attempt(relayOf(core, request, ended, state?.upstream, inputResponses), state?.resume)
  if (round.result.resultType !== 'input_required') return round.result
  if (request.era === 'modern')
    return { ...round.result, requestState: sealState(await core.secret(), request, stateAfter(round)) }

  try {
    for (let count = 1; round.result.resultType === 'input_required'; count++) {
      if (count > MOST_ROUNDS) throw new SourceError('tool_error', `It asked for input more than ${MOST_ROUNDS} times.`)
      const answers = await askAll(request, objectOf(round.result.inputRequests))
      const { upstream, resume } = stateAfter(round)
      round = await attempt(relayOf(core, request, ended, upstream, answers), resume)
    }
    return round.result
  } finally {
    round.suspended?.abandon()
    ended?.cancel()
  }
}

export function stateAfter({ result: { requestState }, suspended }: Round): RequestState {
  return { upstream: typeof requestState === 'string' ? requestState : undefined, resume: suspended?.resumption }
}

function relayOf(
  core: Core,
  request: ClientRequest,
  ended: Cancellation | undefined,
  requestState: string | undefined,
  inputResponses: JsonObject | undefined,
): Relay {
  const { era, capabilities, logLevel, progressToken } = request
  const wantsNotices = progressToken !== undefined || logLevel !== undefined
  return {
    clientCapabilities: capabilities,
    namesLackingCapability: era === 'modern',
    isLocal: core.servesStdio,
    logLevel,
    inputResponses,
    requestState,
    ended,
    notify: wantsNotices ? (notification) => passOn(request, notification) : undefined,
  }
}

function passOn(request: ClientRequest, { method, params }: Notification): void {
  const { progressToken } = request
  if (method === 'notifications/message') request.notify({ method, params })
  else if (method === 'notifications/progress' && progressToken !== undefined)
    request.notify({ method, params: { ...params, progressToken } })
}

async function askAll({ ask }: ClientRequest, questions: JsonObject): Promise<JsonObject | undefined> {
  if (Object.keys(questions).length === 0) return sleep(PAUSE_MS, undefined)
  if (!ask) throw new SourceError('tool_error', 'It needs input, and a request without a session cannot be asked.')
  const asking = Object.entries(questions).map(async ([key, question]) => {
    const { method, params } = question as Notification
    // The older revision names each URL that it asks the user to open.
    const named = params?.mode === 'url' ? { elicitationId: randomUUID(), ...params } : params
    const answer = ask({ method, params: named })
    // Some clients declare roots and cannot list any, and most calls do not need them.
    return [key, await (method === 'roots/list' ? answer.catch(() => ({ roots: [] })) : answer)] as const
  })
  try {
    return Object.fromEntries(await Promise.all(asking))
  } catch (cause) {
    throw new SourceError('tool_error', `The client did not give the input that was asked for: ${messageOf(cause)}`)
  }
}
