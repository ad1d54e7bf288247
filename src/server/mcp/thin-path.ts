// The SDK's handler costs several times the rest of a call, so the two requests that matter are answered here.
import { ProtocolError, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server'
import { Cancellation } from '../../base/cancellation.ts'
import { objectOf, type JsonObject } from '../../base/json.ts'
import { jsonParts } from '../../base/large-json/deferred.ts'
import { Delivery } from '../../call/delivery.ts'
import { withTraceContext } from '../trace-context.ts'
import type { Post } from './post.ts'
import { type Era, SERVER_INFO } from './protocol.ts'
import { openStream, sendError, sendJson, sendMessage } from './reply.ts'
import type { ClientRequest } from './rounds.ts'
import type { Services } from './services.ts'
import type { ClientSession } from './session.ts'
import type { ThinRequest } from './thin-request.ts'
import { answerToolCall } from './tool-call.ts'
import { ASKS_THE_CLIENT } from './wire-error.ts'

const SERVER_META = JSON.stringify({ [SERVER_INFO_META_KEY]: SERVER_INFO })

const LIST_END: Record<Era, string> = {
  modern: `,"resultType":"complete","ttlMs":0,"cacheScope":"private","_meta":${SERVER_META}}}`,
  legacy: '}}',
}

/** False where the list must be reshaped for the older revision, which is left to the SDK. */
export function answerList(services: Services, post: Post, { era, id }: ThinRequest): boolean {
  const list = services.toolLists.of(post.auth.caller)
  if (era === 'legacy' && list.hasValueOutput) return false
  const start = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"tools":`
  const tools = list.json(era)
  const length = Buffer.byteLength(start) + tools.length + Buffer.byteLength(LIST_END[era])
  const { response } = post
  response.writeHead(200, { 'content-type': 'application/json', 'content-length': length })
  response.write(start)
  response.write(tools)
  response.end(LIST_END[era])
  return true
}

export async function answerCall(
  { core }: Services,
  { response, headers, auth, hold, loadArguments }: Post,
  thin: ThinRequest,
  session: ClientSession | undefined,
): Promise<void> {
  const { era, id } = thin
  const cancellation = new Cancellation()
  const running = { id, cancellation }
  // In a session only a notification cancels. Without one, closing the connection is all that a client can do.
  if (session) session.calls.push(running)
  else if (response.destroyed) cancellation.cancel()
  else response.on('close', () => response.writableEnded || cancellation.cancel())

  const delivery = new Delivery(loadArguments)
  let writing: Promise<void> | undefined
  const request: ClientRequest = {
    era,
    caller: auth.caller,
    method: 'tools/call',
    params: { name: thin.name, arguments: thin.arguments },
    meta: withTraceContext(thin.meta, headers),
    capabilities: thin.clientCapabilities ?? session?.clientCapabilities,
    progressToken: thin.progressToken,
    logLevel: thin.logLevel ?? session?.logLevel,
    cancellation,
    delivery,
    notify: (notification) => sendMessage(response, notification),
    ask: session && ((question) => session.questions.ask(response, question, cancellation)),
  }
  const protocolVersion = headers['mcp-protocol-version']?.toString()
  const mcp = { requestId: id, protocolVersion, transport: 'tcp', traceparent: headers.traceparent } as const
  try {
    const result = await answerToolCall(core, request, mcp)
    if (cancellation.reason) {
      openStream(response)
      response.end()
    } else {
      const json = jsonParts({ jsonrpc: '2.0', id, result: era === 'modern' ? enveloped(result) : result })
      writing = sendJson(response, json, 200, hold)
    }
  } catch (error) {
    if (!(error instanceof ProtocolError)) throw error
    sendError(response, error.code === ASKS_THE_CLIENT.modern ? 400 : 200, error, id)
  } finally {
    delivery.endAfter(writing)
    session?.calls.splice(session.calls.indexOf(running), 1)
  }
}

function enveloped(result: JsonObject): JsonObject {
  // V8 is slow to add keys after a leading spread.
  return {
    resultType: 'complete',
    ...result,
    _meta: { [SERVER_INFO_META_KEY]: SERVER_INFO, ...objectOf(result._meta) },
  }
}
