import type { IncomingHttpHeaders } from 'node:http'
import {
  CLIENT_CAPABILITIES_META_KEY,
  isSpecType,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  specTypeSchemas,
} from '@modelcontextprotocol/server'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Caller } from '../../access/caller.ts'
import { Cancellation } from '../../base/cancellation.ts'
import type { JsonObject } from '../../base/json.ts'
import { SUSPENSION_MS } from '../../call/suspended-calls.ts'
import { TASKS } from '../../sources/mcp/protocol.ts'
import { refuseIfStale } from '../staleness.ts'
import { withTraceContext } from '../trace-context.ts'
import { mask, unmask } from './masked-bigints.ts'
import { complete, getPrompt, readResource } from './prompts-and-resources.ts'
import { CAPABILITIES, type Era, MODERN_REVISION, SERVER_INFO } from './protocol.ts'
import { answerInRounds, type ClientRequest } from './rounds.ts'
import type { Services } from './services.ts'
import type { Subscribed } from './subscriptions.ts'
import { answerAboutTask, answerToolCall } from './tool-call.ts'
import { PROMPTS, RESOURCES, TEMPLATES } from './upstream-lists.ts'
import { toWireError } from './wire-error.ts'

/** What a client of the older revision has said on its connection. */
export interface Peer {
  readonly subscribed: Subscribed
  logLevel?: string
}

/** What the transport knows of one request. */
export interface Arrival {
  readonly caller: Caller
  readonly headers: IncomingHttpHeaders
}

export interface SdkServerOptions {
  readonly era: Era
  readonly peer: Peer
  readonly instructions?: string
  readonly arrivalOf: (context: ServerContext) => Arrival
}

type Handler = (request: ClientRequest, context: ServerContext) => JsonObject | Promise<JsonObject>

/** The upstream that asked a question checks the answer. */
const ANY_ANSWER = keepingInput(specTypeSchemas.Result)

/** The whole protocol, on the official SDK. Every value that it is given or gives has its bigints masked. */
export function createSdkServer(services: Services, { era, peer, instructions, arrivalOf }: SdkServerOptions): Server {
  const { core, subscriptions } = services
  const server = new Server(SERVER_INFO, {
    capabilities:
      era === 'modern' ? { ...CAPABILITIES, extensions: { ...CAPABILITIES.extensions, [TASKS]: {} } } : CAPABILITIES,
    instructions,
  })

  function directoryOf(caller: Caller) {
    refuseIfStale(core)
    return services.directory(caller)
  }

  function requestOf(context: ServerContext, masked: JsonObject): ClientRequest {
    const { mcpReq } = context
    const { caller, headers } = arrivalOf(context)
    const { _meta = {}, task: _task, ...params } = unmask(masked)
    const { progressToken, ...meta } = _meta as JsonObject
    const envelope = unmask(mcpReq.envelope ?? {}) as JsonObject
    const declared = era === 'modern' ? envelope[CLIENT_CAPABILITIES_META_KEY] : server.getClientCapabilities()
    const cancellation = new Cancellation()
    if (mcpReq.signal.aborted) cancellation.cancel()
    else mcpReq.signal.addEventListener('abort', () => cancellation.cancel(), { once: true })
    const waiting = { timeout: SUSPENSION_MS, signal: mcpReq.signal }
    return {
      era,
      caller,
      method: mcpReq.method,
      params,
      meta: withTraceContext(Object.keys(meta).length > 0 ? meta : undefined, headers),
      capabilities: declared as JsonObject | undefined,
      progressToken,
      logLevel: era === 'modern' ? (envelope[LOG_LEVEL_META_KEY] as string | undefined) : peer.logLevel,
      cancellation,
      requestState: era === 'modern' ? mcpReq.requestState<unknown>() : undefined,
      inputResponses: unmask(mcpReq.inputResponses),
      notify: (notification) => void mcpReq.notify(mask(notification)).catch(() => {}),
      ask: era === 'legacy' ? (question) => mcpReq.send(mask(question), ANY_ANSWER, waiting).then(unmask) : undefined,
    }
  }

  async function answer(handler: Handler, masked: JsonObject, context: ServerContext): Promise<JsonObject> {
    try {
      return mask(await handler(requestOf(context, masked), context))
    } catch (error) {
      const { code, message, data } = toWireError(error, core.logger, era)
      throw new ProtocolError(code, message, mask(data))
    }
  }

  function handle(method: string, schema: StandardSchemaV1, handler: Handler): void {
    server.setRequestHandler(method, { params: keepingInput(schema) }, (params, context) =>
      answer(handler, params, context),
    )
  }

  const callTool: Handler = (request, context) =>
    answerToolCall(core, request, {
      requestId: context.mcpReq.id,
      protocolVersion: era === 'modern' ? MODERN_REVISION : server.getNegotiatedProtocolVersion(),
      transport: context.http ? 'tcp' : 'pipe',
      traceparent: arrivalOf(context).headers.traceparent,
    })

  // A handler's result would be parsed by the SDK, which drops the keys that it does not know. A middleware's is not.
  server.use('tools/call', ({ params = {} }, context) => {
    if (isSpecType.CallToolRequestParams(params)) return answer(callTool, params, context)
    const message = 'Invalid params for tools/call: "name" must be a string, and "arguments" an object.'
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message)
  })

  function handleList(method: string, field: string, itemsFor: (caller: Caller) => unknown): void {
    handle(method, specTypeSchemas.PaginatedRequestParams, async ({ params, caller }) => {
      // Some clients send an empty one for the first page.
      if (params.cursor)
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Every list is one page. Send no cursor.')
      return { [field]: await itemsFor(caller) }
    })
  }

  handleList('tools/list', 'tools', (caller) => services.toolLists.of(caller).listed)
  for (const list of [PROMPTS, RESOURCES, TEMPLATES]) {
    handleList(list.method, list.field, (caller) => directoryOf(caller).list(list))
  }

  for (const [method, schema, send] of [
    ['prompts/get', specTypeSchemas.GetPromptRequestParams, getPrompt],
    ['resources/read', specTypeSchemas.ReadResourceRequestParams, readResource],
    ['completion/complete', specTypeSchemas.CompleteRequestParams, complete],
  ] as const) {
    handle(method, schema, (request) => {
      const { caller, params, meta, cancellation } = request
      return answerInRounds(core, request, async (relay) => ({
        result: await send(core, directoryOf(caller), params, { meta, relay, cancellation }),
      }))
    })
  }

  if (era === 'modern') {
    for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel'])
      handle(method, specTypeSchemas.PaginatedRequestParams, (request) => answerAboutTask(core, request))
    return server
  }

  handle('logging/setLevel', specTypeSchemas.SetLevelRequestParams, ({ params }) => {
    peer.logLevel = String(params.level)
    return {}
  })

  handle('resources/subscribe', specTypeSchemas.SubscribeRequestParams, async ({ params, caller }) => {
    await subscriptions.add(peer.subscribed, directoryOf(caller), String(params.uri))
    return {}
  })

  handle('resources/unsubscribe', specTypeSchemas.UnsubscribeRequestParams, ({ params }) => {
    subscriptions.remove(peer.subscribed, String(params.uri))
    return {}
  })

  return server
}

/** Checks as the schema does, but gives back the input: its own output lacks unknown keys, and any `__proto__`. */
function keepingInput(schema: StandardSchemaV1): StandardSchemaV1<unknown, JsonObject> {
  const validate = async (value: unknown) => {
    const checked = await schema['~standard'].validate(value)
    return checked.issues ? checked : { value: value as JsonObject }
  }
  return { '~standard': { version: 1, vendor: 'toolcrib', validate } }
}
