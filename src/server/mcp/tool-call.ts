import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import { isJsonObject, stringifyJson, type JsonObject } from '../../base/json.ts'
import { admitLookUp, isRateLimited } from '../../call/look-ups.ts'
import { callNamed } from '../../call/meta-tools/meta-tools.ts'
import { errorResult, Refusal } from '../../call/refusal.ts'
import type { CallOutcome, CallRequest } from '../../call/request.ts'
import type { View } from '../../call/view/view.ts'
import type { Core } from '../../operations/core.ts'
import { SourceError } from '../../sources/source.ts'
import type { McpEnvelope } from '../../telemetry/conventions.ts'
import type { Era } from './protocol.ts'
import { answerInRounds, type ClientRequest, type Round, type TryRequest } from './rounds.ts'
import { answerTaskRequest, createTask, takesTasks } from './tasks.ts'
import { returnsValue } from './tool-lists.ts'
import { ASKS_THE_CLIENT } from './wire-error.ts'

/** The meta-tools that run no tool, and the kind of look-up that each counts as. */
const LOOK_UPS = new Map([
  ['search_tools', 'search'],
  ['describe_tool', 'describe'],
])

/** Answers `tools/call`, for the thin path and the SDK alike. Rejects with a ProtocolError for the client. */
export function answerToolCall(core: Core, request: ClientRequest, mcp: McpEnvelope): Promise<JsonObject> {
  const attempt: TryRequest = async (relay, resume) => {
    if (!takesTasks(request) || !core.store.sealed.keys.isReady)
      return tryCall(core, request, { mcp, client: relay, resume })
    const round = await tryCall(core, request, { mcp, client: { ...relay, takesTasks: true }, resume })
    // Without the store the client still gets the answer that any other would.
    const task = await createTask(core, request, round).catch(() => undefined)
    return task ? { result: task } : round
  }
  return answerInRounds(core, request, attempt).catch((error: unknown) => {
    if (error instanceof SourceError) return errorResult(new Refusal(error.code, error.message))
    if (isRateLimited(error)) return errorResult(new Refusal('rate_limited', error.message))
    throw error
  })
}

export function answerAboutTask(core: Core, request: ClientRequest): Promise<JsonObject> {
  return answerTaskRequest(core, request, (stored, client, resume, idempotencyKey) =>
    tryCall(core, stored, { client, resume, idempotencyKey }),
  )
}

async function tryCall(
  core: Core,
  { era, caller, params, meta, cancellation, delivery }: ClientRequest,
  { mcp, client, resume, idempotencyKey }: Pick<CallRequest, 'mcp' | 'client' | 'resume' | 'idempotencyKey'>,
): Promise<Round> {
  const name = String(params.name)
  const lookUp = LOOK_UPS.get(name)
  if (lookUp) await admitLookUp(core.gateway, caller, lookUp)
  const sent = {
    arguments: params.arguments ?? {},
    via: 'mcp',
    meta,
    mcp,
    client,
    resume,
    idempotencyKey,
    cancellation,
    delivery,
  } as const
  const outcome = await callNamed(core.gateway, caller, name, sent)
  if (!outcome) throw unknownToolError(name, core.gateway.view(caller))
  const { rpc, suspended } = outcome
  // These upstream errors ask something of the client. Every other one is for the model, and so is a result.
  if (rpc?.code === ASKS_THE_CLIENT[era]) throw new ProtocolError(rpc.code, rpc.message, rpc.data)
  if (!suspended) return { result: resultFor(era, outcome) }
  return { result: { ...suspended.suspension.prompt, resultType: 'input_required' }, suspended }
}

/** A value that is no object is repeated as text, and for the older revision it is wrapped, as its schema is. */
function resultFor(era: Era, { result, offer }: CallOutcome): JsonObject {
  const { content, structuredContent: value } = result
  const isValue = value !== undefined && !isJsonObject(value)
  const isWrapped = era === 'legacy' && (isValue || (value !== undefined && offer && returnsValue(offer.definition)))
  if (!isValue && !isWrapped) return result
  const needsText = isValue && !content.some(({ type }) => type === 'text')
  return {
    ...result,
    content: needsText ? [...content, { type: 'text', text: stringifyJson(value) }] : content,
    structuredContent: isWrapped ? { result: value } : value,
  }
}

function unknownToolError(name: string, view: View): ProtocolError {
  const next = view.expose !== 'all' ? 'Search for what you need with search_tools.' : 'Search the tool list for it.'
  const message = `unknown_tool: There is no such tool as ${JSON.stringify(name.slice(0, 200))}. ${next}`
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message)
}
