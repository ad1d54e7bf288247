import type { IncomingMessage, ServerResponse } from 'node:http'
import { classifyInboundRequest, isInitializeRequest, ProtocolErrorCode } from '@modelcontextprotocol/server'
import type { Holding } from '../../base/byte-budget.ts'
import type { ToolcribError } from '../../base/errors.ts'
import { isJsonObject, objectOf } from '../../base/json.ts'
import { admitLookUp, isRateLimited } from '../../call/look-ups.ts'
import type { Core } from '../../operations/core.ts'
import { statusOf } from '../problem.ts'
import { readBody, type RequestBody } from '../request-body.ts'
import { mask } from './masked-bigints.ts'
import { paramHeaderMismatch } from './param-check.ts'
import { type Authenticated, headerOf, type Post } from './post.ts'
import { idOf, isLegacyRevision } from './protocol.ts'
import { sendError } from './reply.ts'
import { openServices } from './services.ts'
import type { ClientSession } from './session.ts'
import { answerSessionless } from './sessionless.ts'
import { Sessions } from './sessions.ts'
import { answerCall, answerList } from './thin-path.ts'
import { readThinRequest } from './thin-request.ts'
import { FORBIDDEN, RATE_LIMITED, toWireError } from './wire-error.ts'

const LOOK_UP = /^(?:(?:tools|prompts|resources|resources\/templates)\/list|completion\/complete)$/
const MAX_LISTENERS = 10_000
/** The SDK walks a request several times, and cannot be paused. */
const MAX_SDK_VALUES = 200_000

const { InternalError, InvalidRequest, ParseError } = ProtocolErrorCode
const NO_SESSION = { code: -32_001, message: 'Session not found. Initialize again.' }
const TOO_MANY_VALUES = {
  code: InvalidRequest,
  message: `Only a plain tools/call may hold more than ${MAX_SDK_VALUES} values.`,
}
const TOO_MANY_LISTENERS = { code: InternalError, message: `This node already has ${MAX_LISTENERS} listening clients.` }

export interface McpEndpoint {
  /** Takes a request whose Host, Origin and token have been checked, and whose body has not been read. */
  handle(request: IncomingMessage, response: ServerResponse, auth: Authenticated): void
  /** Ends the streams, and resolves when the calls under way have been answered. */
  close(): Promise<void>
}

/** MCP over Streamable HTTP, for both revisions. Without `thinPath` the SDK answers everything, and alike. */
export function createMcpEndpoint(core: Core, { thinPath = true } = {}): McpEndpoint {
  const services = openServices(core)
  const sessions = new Sessions(services)
  let answering = 0
  let onDrained: (() => void) | undefined

  async function answerPost(post: Post, values = 0): Promise<void> {
    const { message, headers, response, auth } = post
    const thin = thinPath ? readThinRequest(message, headers) : undefined
    if (!thin && values > MAX_SDK_VALUES) return sendError(response, 413, TOO_MANY_VALUES, idOf(message))
    const kind = thin?.era ?? classify(post)
    let session: ClientSession | undefined

    if (kind === 'modern') {
      const mismatch = paramHeaderMismatch(post)
      if (mismatch) return sendError(response, 400, mismatch, idOf(message))
      if (!thin && isJsonObject(message) && message.method === 'subscriptions/listen' && isFull()) {
        return sendError(response, 503, TOO_MANY_LISTENERS, idOf(message))
      }
    } else if (kind === 'initialize') {
      const opening = mask(message)
      if (isInitializeRequest(opening)) {
        response.setHeader('mcp-session-id', (await sessions.open(auth.caller, opening.params)).id)
      }
    } else if (kind === 'legacy') {
      const id = headerOf(headers, 'mcp-session-id')
      if (id) {
        session = sessions.held(id, auth.caller) ?? (await sessions.find(id, auth.caller))
        if (!session) return sendError(response, 404, NO_SESSION, idOf(message))
      }
    }

    if (thin?.name !== undefined) return answerCall(services, post, thin, session)
    for (const method of lookUpsIn(message)) {
      const refusal = await admitLookUp(core.gateway, auth.caller, method).catch(rateLimited)
      if (refusal) return sendError(response, 200, refusal, idOf(message))
    }
    if (thin && answerList(services, post, thin)) return
    return session ? session.answer(post) : answerSessionless(services, post)
  }

  async function receivePost(request: IncomingMessage, response: ServerResponse, auth: Authenticated): Promise<void> {
    const { requests, results } = core.gateway.deployment.bytesInFlight
    let body: RequestBody
    try {
      body = await readBody(response, core.limits, () => requests.hold(auth.caller), true)
    } catch (thrown) {
      const error = thrown as ToolcribError
      const code = error.code === 'invalid_json' ? ParseError : InvalidRequest
      return sendError(response, statusOf(error), { code, message: error.message })
    }
    const { headers } = request
    const { value: message, values, loadArguments } = body
    const hold = (): Holding => results.hold(auth.caller)
    return track(response, message, () =>
      answerPost(
        { message, headers, response, auth, view: core.gateway.view(auth.caller), hold, loadArguments },
        values,
      ),
    )
  }

  async function answerOnSession(request: IncomingMessage, response: ServerResponse, auth: Authenticated) {
    const id = headerOf(request.headers, 'mcp-session-id')
    if (!id || (request.method !== 'GET' && request.method !== 'DELETE')) {
      response.setHeader('allow', id ? 'GET, POST, DELETE' : 'POST')
      return sendError(response, 405, { code: InvalidRequest, message: 'This is an MCP endpoint. Send it a POST.' })
    }
    if (!isLegacyRevision(request.headers)) {
      const message = 'MCP-Protocol-Version must name the revision that the session agreed on.'
      return sendError(response, 400, { code: InvalidRequest, message })
    }
    const session = await sessions.find(id, auth.caller)
    if (!session) return sendError(response, 404, NO_SESSION)
    if (request.method === 'DELETE') {
      sessions.end(session)
      response.end()
    } else if (!request.headers.accept?.includes('text/event-stream')) {
      sendError(response, 406, { code: InvalidRequest, message: 'Accept must name text/event-stream.' })
    } else if (isFull()) sendError(response, 503, TOO_MANY_LISTENERS)
    else if (!response.destroyed) session.listen(response, auth)
  }

  async function track(response: ServerResponse, message: unknown, answer: () => Promise<void>): Promise<void> {
    answering++
    try {
      await answer()
    } catch (thrown) {
      const error = toWireError(thrown, core.logger)
      if (!response.writableEnded) sendError(response, error.code === FORBIDDEN ? 403 : 500, error, idOf(message))
    } finally {
      if (--answering === 0) onDrained?.()
    }
  }

  function isFull(): boolean {
    return services.changes.watching >= MAX_LISTENERS
  }

  return {
    handle(request, response, auth) {
      if (request.method === 'POST') void receivePost(request, response, auth)
      else void track(response, undefined, () => answerOnSession(request, response, auth))
    },
    async close() {
      services.close()
      if (answering > 0) await new Promise<void>((resolve) => (onDrained = resolve))
      sessions.close()
    },
  }
}

/** The older revisions allow a list of requests in one POST. */
function lookUpsIn(message: unknown): string[] {
  const methods = [message].flat().map((each) => objectOf(each).method)
  return methods.filter((method) => typeof method === 'string').filter((method) => LOOK_UP.test(method))
}

function rateLimited(error: unknown): { code: number; message: string } {
  if (!isRateLimited(error)) throw error
  return { code: RATE_LIMITED, message: `rate_limited: ${error.message}` }
}

function classify({ message, headers }: Post): 'modern' | 'legacy' | 'initialize' | 'reject' {
  const outcome = classifyInboundRequest({
    httpMethod: 'POST',
    protocolVersionHeader: headerOf(headers, 'mcp-protocol-version'),
    mcpMethodHeader: headerOf(headers, 'mcp-method'),
    body: mask(message),
  })
  return outcome.kind === 'legacy' && outcome.reason === 'initialize' ? 'initialize' : outcome.kind
}
