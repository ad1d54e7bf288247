import type { IncomingMessage, ServerResponse } from 'node:http'
import { ADMIN } from '../access/principal.ts'
import type { Holding } from '../base/byte-budget.ts'
import { Cancellation } from '../base/cancellation.ts'
import { ToolcribError } from '../base/errors.ts'
import { isJsonObject, isNestedDeeperThan, type JsonObject } from '../base/json.ts'
import { skim } from '../base/large-json/deferred.ts'
import type { Limits } from '../base/limits.ts'
import { Delivery } from '../call/delivery.ts'
import { admitLookUp } from '../call/look-ups.ts'
import type { Core } from '../operations/core.ts'
import type { Operation } from '../operations/operation.ts'
import { operations } from '../operations/table.ts'
import type { Authentication, Authenticator } from './authenticator.ts'
import { openApiDocument } from './openapi.ts'
import { recordRefusedCall } from './refused-calls.ts'
import { readBody, type RequestBody } from './request-body.ts'
import { jsonAnswer, type RouteAnswer, type Handler, type Routes } from './routes.ts'
import { refuseIfStale } from './staleness.ts'
import { withTraceContext } from './trace-context.ts'

/** Levels that a request may wrap around a definition or arguments, which are measured on their own. */
const ENVELOPE_DEPTH = 8
const MOST_KEY_CHARACTERS = 300

/** What a consumer can ask for that runs no tool, and the kind of look-up that it counts as. */
const LOOK_UPS = new Map([
  ['POST /v1/search', 'search'],
  ['POST /v1/turns', 'turn'],
  ['POST /v1/load', 'load'],
])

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
      const { requests, results } = core.gateway.deployment.bytesInFlight
      const isCall = route === 'POST /v1/calls'
      const { value, loadArguments } = await bodyOf(response, core.limits, () => requests.hold(caller), isCall)
      const input = { ...query, ...value, ...params }
      // The admin token is the node's own, so no revocation of it can have been missed.
      if (!operation.forConsumers && route !== 'GET /v1/status' && principal !== ADMIN) refuseIfStale(core)
      const lookUp = LOOK_UPS.get(route)
      if (lookUp && principal.kind === 'consumer') await admitLookUp(core.gateway, caller, lookUp)
      const meta = withTraceContext(undefined, request.headers)
      const delivery = isCall ? new Delivery(loadArguments) : undefined
      try {
        const output = await operation.invoke(input, {
          core,
          principal,
          caller,
          credential,
          cancellation,
          meta,
          idempotencyKey: idempotencyKeyOf(request),
          delivery,
        })
        return { ...jsonAnswer(output), hold: () => results.hold(caller), delivery }
      } catch (error) {
        delivery?.endAfter(undefined)
        throw error
      }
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

async function bodyOf(
  response: ServerResponse,
  limits: Limits,
  hold: () => Holding,
  hasArguments: boolean,
): Promise<RequestBody & { readonly value: JsonObject }> {
  const { method, headers } = response.req
  const { 'content-length': length = '0', 'transfer-encoding': encoding } = headers
  if (method === 'GET' || (length === '0' && !encoding)) return { value: {} }
  const { value, loadArguments } = await readBody(response, limits, hold, hasArguments)
  if (!isJsonObject(value)) throw new ToolcribError('invalid', 'invalid_json', 'The body must be a JSON object.')
  const { nesting } = limits
  const [isTooDeep] = skim(() => isNestedDeeperThan(nesting + ENVELOPE_DEPTH, value))
  if (!isTooDeep) return { value, loadArguments }
  const message = `The body is nested more than ${nesting} levels deep (limits.nesting).`
  throw new ToolcribError('invalid', 'too_deep', message)
}
