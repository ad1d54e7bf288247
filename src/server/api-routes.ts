import type { IncomingMessage } from 'node:http'
import { ADMIN } from '../access/principal.ts'
import { Cancellation } from '../base/cancellation.ts'
import { ToolcribError } from '../base/errors.ts'
import { isJsonObject, isNestedDeeperThan, type JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { Core } from '../operations/core.ts'
import type { Operation } from '../operations/operation.ts'
import { operations } from '../operations/table.ts'
import type { Authentication, Authenticator } from './authenticator.ts'
import { openApiDocument } from './openapi.ts'
import { recordRefusedCall } from './refused-calls.ts'
import { readJson } from './request-body.ts'
import { jsonAnswer, type RouteAnswer, type Handler, type Routes } from './routes.ts'
import { refuseIfStale } from './staleness.ts'
import { withTraceContext } from './trace-context.ts'

/** Levels that a request may wrap around a definition or arguments, which are measured on their own. */
const ENVELOPE_DEPTH = 8
const MOST_KEY_CHARACTERS = 300

/** A route for each operation, and the document that describes them. */
export function apiRoutes(core: Core, authenticator: Authenticator): Routes {
  async function authenticate(route: string, request: IncomingMessage): Promise<Authentication> {
    try {
      return await authenticator.authenticate(request.headers)
    } catch (error) {
      if (route === 'POST /v1/calls' || route === 'POST /v1/turns/run')
        await recordRefusedCall(core, request, error, 'http')
      throw error
    }
  }

  function handlerOf(route: string, operation: Operation): Handler {
    return async ({ request, response, params, query }) => {
      const cancellation = new Cancellation()
      response.on('close', () => response.writableEnded || cancellation.cancel())
      // Before the body is read, so that a stranger cannot make us parse anything.
      const { principal, caller, credential } = await authenticate(route, request)
      const input = { ...query, ...(await bodyOf(request, core.limits)), ...params }
      // The admin token is the node's own, so no revocation of it can have been missed.
      if (!operation.forConsumers && route !== 'GET /v1/status' && principal !== ADMIN) refuseIfStale(core)
      const meta = withTraceContext(undefined, request.headers)
      return jsonAnswer(
        await operation.invoke(input, {
          core,
          principal,
          caller,
          credential,
          cancellation,
          meta,
          idempotencyKey: idempotencyKeyOf(request),
        }),
      )
    }
  }

  let document: RouteAnswer | undefined
  const routes = Object.entries<Operation>(operations).map(([route, each]) => [route, handlerOf(route, each)] as const)
  return {
    ...Object.fromEntries(routes),
    'GET /openapi.json': () => (document ??= jsonAnswer(openApiDocument(operations))),
  }
}

/** The standard puts a key in quotes, and most clients do not. */
function idempotencyKeyOf({ headers }: IncomingMessage): string | undefined {
  const key = headers['idempotency-key']?.toString().replace(/^"(.*)"$/, '$1')
  if (key === undefined || (key.length > 0 && key.length <= MOST_KEY_CHARACTERS)) return key
  throw new ToolcribError('invalid', 'invalid_input', `An Idempotency-Key has 1 to ${MOST_KEY_CHARACTERS} characters.`)
}

async function bodyOf(request: IncomingMessage, { requestBytes, nesting }: Limits): Promise<JsonObject> {
  const { 'content-length': length = '0', 'transfer-encoding': encoding } = request.headers
  if (request.method === 'GET' || (length === '0' && !encoding)) return {}
  const body = await readJson(request, requestBytes)
  if (!isJsonObject(body)) throw new ToolcribError('invalid', 'invalid_json', 'The body must be a JSON object.')
  if (!isNestedDeeperThan(nesting + ENVELOPE_DEPTH, body)) return body
  const message = `The body is nested more than ${nesting} levels deep (limits.nesting).`
  throw new ToolcribError('invalid', 'too_deep', message)
}
