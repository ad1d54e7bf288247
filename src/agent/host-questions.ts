// A tool may ask its user something, or report progress. In the library it is the host that hears it.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller } from '../access/caller.ts'
import { Cancellation } from '../base/cancellation.ts'
import { messageOf } from '../base/errors.ts'
import { objectOf, type JsonObject } from '../base/json.ts'
import type { Gateway } from '../call/gateway.ts'
import { effectWarning, Refusal, refusedOutright } from '../call/refusal.ts'
import type { CallOutcome, CallRequest } from '../call/request.ts'
import type { Relay } from '../sources/mcp/relay.ts'

const MOST_ROUNDS = 10
/** Before a round that asks for nothing, which is how an upstream says "not yet". */
const PAUSE_MS = 250

/** As MCP's `elicitation/create` has it: a form with `requestedSchema`, or a `url` for the user to open. */
export interface Elicitation {
  readonly message: string
  readonly mode?: 'form' | 'url'
  readonly requestedSchema?: JsonObject
  readonly url?: string
}

export interface ElicitationAnswer {
  readonly action: 'accept' | 'decline' | 'cancel'
  readonly content?: JsonObject
}

export interface ToolProgress {
  readonly progress: number
  readonly total?: number
  readonly message?: string
}

export interface HostOptions {
  /** Asks the user what a tool wants to know, and whether they approve a call that is theirs to decide. */
  readonly elicit?: (
    question: Elicitation,
    call: { tool?: string; callId?: string },
  ) => ElicitationAnswer | Promise<ElicitationAnswer>
  readonly onProgress?: (progress: ToolProgress, call: { callId?: string }) => void
}

/** Makes a call, and resumes it with the host's answers until it has ended. */
export async function callWithHost(
  gateway: Gateway,
  caller: Caller,
  request: CallRequest,
  { elicit, onProgress }: HostOptions,
): Promise<CallOutcome> {
  const { id: callId, cancellation } = request
  const ended = new Cancellation()
  const client: Relay = {
    clientCapabilities: elicit && { elicitation: { form: {}, url: {} } },
    ended,
    notify({ method, params }) {
      if (method === 'notifications/progress') onProgress?.(params as unknown as ToolProgress, { callId })
    },
  }
  const stopped = new Promise<never>((_, reject) => cancellation?.onCancel(reject))
  stopped.catch(() => {})
  let outcome = await gateway.call(caller, { ...request, client })
  try {
    for (let round = 1; outcome.suspended; round++) {
      if (round > MOST_ROUNDS) throw new Error(`It asked for input more than ${MOST_ROUNDS} times.`)
      const { suspension, resumption: resume } = outcome.suspended
      const about = { tool: outcome.offer?.id, callId }
      const inputResponses: JsonObject = {}
      const questions = Object.entries(objectOf(suspension.prompt.inputRequests))
      if (questions.length === 0) await sleep(PAUSE_MS)
      for (const [key, question] of questions)
        inputResponses[key] = await Promise.race([elicit?.(objectOf(question).params as Elicitation, about), stopped])
      const requestState = suspension.prompt.requestState as string | undefined
      outcome = await gateway.call(caller, { ...request, resume, client: { ...client, requestState, inputResponses } })
    }
    return outcome
  } catch (error) {
    outcome.suspended?.abandon()
    const warning = outcome.suspended?.resumption.ran && outcome.offer ? effectWarning(outcome.offer) : ''
    const code = cancellation?.reason ? 'cancelled' : 'tool_error'
    return refusedOutright(
      new Refusal(code, `The call got no answer to its question: ${messageOf(error)}${warning}`),
      callId,
    )
  } finally {
    ended.cancel()
  }
}
