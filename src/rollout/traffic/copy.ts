import type { Caller } from '../../access/caller.ts'
import type { Cancellation } from '../../base/cancellation.ts'
import { parseJson, stringifyJson, type JsonObject } from '../../base/json.ts'
import { callTool } from '../../call/pipeline.ts'
import type { CallRequest } from '../../call/request.ts'
import { traced } from '../../call/traced-call.ts'
import type { RegistryState } from '../../call/view/visibility.ts'
import type { ToolVersion } from '../../registry/model.ts'
import type { RecordedCall } from '../../store/recordings.ts'
import { answerOf, type CallAnswer } from './comparison.ts'

/** A call that is run again, and whose answer no caller gets. */
export interface Original {
  readonly via: 'shadow' | 'replay'
  readonly caller: Caller
  readonly version: ToolVersion
  /** The arguments as JSON, so that each copy has its own. */
  readonly sent: string
  readonly context?: unknown
  readonly meta?: JsonObject
  readonly cancellation?: Cancellation
}

export function recordedOriginal(call: RecordedCall, version: ToolVersion): Original {
  const { consumer, subject, stage, tags } = call
  return { via: 'replay', caller: { consumer, subject, stage, tags }, version, sent: stringifyJson(call.arguments) }
}

/** Sends a copy through the one pipeline, which refuses any that could take effect. */
export async function sendCopy(state: RegistryState, original: Original, to: ToolVersion): Promise<CallAnswer> {
  const { via, caller, version, sent, context, meta, cancellation } = original
  const copy = { of: version, to }
  const request: CallRequest = {
    target: { id: to.tool },
    arguments: parseJson(sent),
    via,
    copy,
    context,
    meta,
    cancellation,
  }
  const { result, record } = await traced(caller, request, (each) => callTool(state, caller, each))
  return answerOf(record, result)
}
