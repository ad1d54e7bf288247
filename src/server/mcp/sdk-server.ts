import type { IncomingHttpHeaders } from 'node:http'
import {
  CLIENT_CAPABILITIES_META_KEY,
  type CallToolResult,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
  Server,
  type ServerContext,
  specTypeSchemas,
} from '@modelcontextprotocol/server'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Caller } from '../../access/caller.ts'
import { Cancellation } from '../../base/cancellation.ts'
import type { JsonObject } from '../../base/json.ts'
import { callNamed } from '../../call/meta-tools.ts'
import { refuseIfStale } from '../staleness.ts'
import { withTraceContext } from '../trace-context.ts'
import { mask, unmask } from './masked-bigints.ts'
import type { FirstRound } from './post.ts'
import { complete, getPrompt, readResource } from './prompts-and-resources.ts'
import { CAPABILITIES, type Era, MODERN_REVISION, SERVER_INFO } from './protocol.ts'
import { notifier } from './relay.ts'
import { INPUT_WAIT_MS, openState, type RequestState, sealState } from './request-state.ts'
import type { Services } from './services.ts'
import type { Subscribed } from './subscriptions.ts'
import { errorForClient, unknownToolError, withValidContent } from './tool-result.ts'
import { PROMPTS, RESOURCES, TEMPLATES } from './upstream-lists.ts'
import type { Asking } from './upstreams.ts'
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
  /** Set where the thin path has already run this call, and left the answering to the SDK. */
  ran?: FirstRound
}

export interface SdkServerOptions {
  readonly era: Era
  readonly peer: Peer
  readonly instructions?: string
  readonly arrivalOf: (context: ServerContext) => Arrival
}

type CallerAsking = Asking & { readonly caller: Caller; readonly askedBy?: string }

/** With an `input_required` result, the version of the tool that gave it. */
const ASKED_BY = Symbol('askedBy')

type Answer = JsonObject & { readonly [ASKED_BY]?: string }

type Handler = (params: JsonObject, asking: CallerAsking, context: ServerContext) => Answer | Promise<Answer>

/** The whole protocol, on the official SDK. Every value that it is given or gives has its bigints masked. */
export function createSdkServer(services: Services, { era, peer, instructions, arrivalOf }: SdkServerOptions): Server {
  const { core, subscriptions } = services
  const server = new Server(SERVER_INFO, {
    capabilities: CAPABILITIES,
    instructions,
    inputRequired: { roundTimeoutMs: INPUT_WAIT_MS },
  })

  // The SDK puts a legacy client's questions to it between rounds. If that fails or is cancelled, no round follows.
  const endings = new WeakMap<AbortSignal, Cancellation>()
  for (const method of era === 'legacy' ? (['tools/call', 'prompts/get', 'resources/read'] as const) : []) {
    server.use(method, async (request, context, next) => {
      const ended = arrivalOf(context).ran?.ended ?? new Cancellation()
      endings.set(context.mcpReq.signal, ended)
      try {
        return await next(request, context)
      } finally {
        ended.cancel()
      }
    })
  }

  function directoryOf(caller: Caller) {
    refuseIfStale(core)
    return services.directory(caller)
  }

  function askingOf(context: ServerContext, ownMeta: JsonObject, state: RequestState): CallerAsking {
    const { mcpReq } = context
    const { caller, headers } = arrivalOf(context)
    const { progressToken, ...meta } = ownMeta
    const envelope = unmask(mcpReq.envelope ?? {}) as JsonObject
    const logLevel = era === 'modern' ? (envelope[LOG_LEVEL_META_KEY] as string | undefined) : peer.logLevel
    const declared = era === 'modern' ? envelope[CLIENT_CAPABILITIES_META_KEY] : server.getClientCapabilities()
    const cancellation = new Cancellation()
    if (mcpReq.signal.aborted) cancellation.cancel()
    else mcpReq.signal.addEventListener('abort', () => cancellation.cancel(), { once: true })
    const relay = {
      clientCapabilities: declared as JsonObject | undefined,
      namesLackingCapability: era === 'modern',
      logLevel,
      inputResponses: unmask(mcpReq.inputResponses),
      requestState: state.upstream,
      ended: endings.get(mcpReq.signal),
      notify: notifier(progressToken, logLevel, (notification) => {
        mcpReq.notify(mask(notification)).catch(() => {})
      }),
    }
    const upstreamMeta = withTraceContext(Object.keys(meta).length > 0 ? meta : undefined, headers)
    return { caller, meta: upstreamMeta, relay, cancellation, askedBy: state.askedBy }
  }

  function handle(method: string, schema: StandardSchemaV1, handler: Handler): void {
    server.setRequestHandler(method, { params: keepingInput(schema) }, async (masked, context) => {
      try {
        const { _meta = {}, task: _task, ...params } = unmask(masked)
        const scope = async () => ({ key: await core.secret(), caller: arrivalOf(context).caller, method, params })
        const sealed = context.mcpReq.requestState<string>()
        const state = typeof sealed === 'string' ? openState(await scope(), sealed) : {}
        const asking = askingOf(context, _meta as JsonObject, state)
        const answer = await handler(params, asking, context)
        if (answer.resultType !== 'input_required') return mask(answer)
        const { [ASKED_BY]: askedBy, requestState, ...result } = answer
        const upstream = typeof requestState === 'string' ? requestState : undefined
        return mask({ ...result, requestState: sealState(await scope(), { upstream, askedBy }) })
      } catch (error) {
        const { code, message, data } = toWireError(error, core.logger, era)
        throw new ProtocolError(code, message, mask(data))
      }
    })
  }

  // The SDK answers with its own parse of a tool's result, which drops the keys that it does not know.
  const wholeResults = new WeakMap<AbortSignal, Result>()
  server.use('tools/call', async (request, context, next) => {
    const parsed = await next(request, context)
    return wholeResults.get(context.mcpReq.signal) ?? parsed
  })

  handle('tools/call', specTypeSchemas.CallToolRequestParams, async (params, { caller, ...asking }, context) => {
    const arrival = arrivalOf(context)
    const name = String(params.name)
    const mcp = {
      requestId: context.mcpReq.id,
      protocolVersion: era === 'modern' ? MODERN_REVISION : server.getNegotiatedProtocolVersion(),
      transport: context.http ? 'tcp' : 'pipe',
      traceparent: arrival.headers.traceparent,
    } as const
    const request = { ...asking, arguments: params.arguments ?? {}, via: 'mcp', mcp } as const
    const outcome = arrival.ran?.outcome ?? (await callNamed(core.gateway, caller, name, request))
    arrival.ran = undefined
    if (!outcome) throw unknownToolError(name, core.gateway.view(caller))
    const error = errorForClient(outcome, era)
    if (error) throw error
    if (outcome.result.resultType === 'input_required') return { ...outcome.result, [ASKED_BY]: outcome.offer?.version }
    const result = mask(withValidContent(outcome.result)) as CallToolResult
    const projected = server.projectCallToolResult(result, outcome.offer?.definition.outputSchema)
    wholeResults.set(context.mcpReq.signal, projected)
    return projected
  })

  function handleList(method: string, field: string, itemsFor: (caller: Caller) => unknown): void {
    handle(method, specTypeSchemas.PaginatedRequestParams, async ({ cursor }, { caller }) => {
      // Some clients send an empty one for the first page.
      if (cursor) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Every list is one page. Send no cursor.')
      return { [field]: await itemsFor(caller) }
    })
  }

  handleList('tools/list', 'tools', (caller) => services.toolLists.of(caller).listed)
  for (const list of [PROMPTS, RESOURCES, TEMPLATES]) {
    handleList(list.method, list.field, (caller) => directoryOf(caller).list(list))
  }

  for (const [method, schema, relay] of [
    ['prompts/get', specTypeSchemas.GetPromptRequestParams, getPrompt],
    ['resources/read', specTypeSchemas.ReadResourceRequestParams, readResource],
    ['completion/complete', specTypeSchemas.CompleteRequestParams, complete],
  ] as const) {
    handle(method, schema, (params, { caller, ...asking }) => relay(directoryOf(caller), params, asking))
  }

  if (era === 'modern') return server

  handle('logging/setLevel', specTypeSchemas.SetLevelRequestParams, ({ level }) => {
    peer.logLevel = String(level)
    return {}
  })

  handle('resources/subscribe', specTypeSchemas.SubscribeRequestParams, async ({ uri }, { caller }) => {
    await subscriptions.add(peer.subscribed, directoryOf(caller), String(uri))
    return {}
  })

  handle('resources/unsubscribe', specTypeSchemas.UnsubscribeRequestParams, ({ uri }) => {
    subscriptions.remove(peer.subscribed, String(uri))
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
