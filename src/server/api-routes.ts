import type { FastifyInstance, FastifyRequest } from 'fastify'
import { hashToken } from '../access/tokens.ts'
import { Cancellation } from '../base/cancellation.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { isJsonObject, isNestedDeeperThan, parseJson, stringifyJson, type JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { Core } from '../operations/core.ts'
import type { Operation } from '../operations/operation.ts'
import { operations } from '../operations/table.ts'
import type { Authentication, Authenticator } from './authenticator.ts'
import { requireCurrent } from './currency.ts'
import { openApiDocument } from './openapi.ts'
import { recordRefusedCall } from './refused-calls.ts'

/** Levels that a request may wrap around a definition or arguments, which are measured on their own. */
const ENVELOPE_DEPTH = 8

/** A route for each operation. */
export function addApiRoutes(app: FastifyInstance, core: Core, authenticator: Authenticator): void {
  app.removeAllContentTypeParsers()
  app.addContentTypeParser('application/json', { parseAs: 'string' }, async (_: unknown, text: string) =>
    readBody(text, core.limits),
  )
  app.decorateRequest('authentication')

  for (const [route, operation] of Object.entries<Operation>(operations)) {
    const [method = '', path = ''] = route.split(' ')
    app.route({
      method,
      url: path.replaceAll(/\{(\w+)\}/g, ':$1'),
      // Before the body is read, so that a stranger cannot make us parse anything.
      async onRequest(request) {
        try {
          request.setDecorator('authentication', await authenticator.authenticate(request.headers))
        } catch (error) {
          if (route === 'POST /v1/calls') await recordRefusedCall(core, request.raw, error, 'http')
          throw error
        }
      },
      async handler(request, reply) {
        const { principal, caller, credential } = request.getDecorator<Authentication>('authentication')
        // The admin token is the node's own, so no revocation of it can have been missed.
        const isAdmin = () => credential && hashToken(credential.token) === authenticator.keys.adminHash
        if (!operation.forConsumers && route !== 'GET /v1/status' && !isAdmin()) requireCurrent(core)
        const cancellation = new Cancellation()
        reply.raw.once('close', () => reply.raw.writableFinished || cancellation.cancel())
        const output = await operation.invoke(inputOf(request), {
          core,
          principal,
          caller,
          credential,
          cancellation,
          meta: traceContextOf(request),
        })
        return reply.type('application/json').header('cache-control', 'no-store').send(stringifyJson(output))
      },
    })
  }

  let document: JsonObject | undefined
  app.get('/openapi.json', async () => (document ??= openApiDocument(operations)))
}

function readBody(text: string, { nesting }: Limits): JsonObject {
  let body: unknown
  try {
    body = text === '' ? {} : parseJson(text)
  } catch (cause) {
    throw new ToolcribError('invalid', 'invalid_json', `The body is not valid JSON: ${messageOf(cause)}`, { cause })
  }
  if (!isJsonObject(body)) throw new ToolcribError('invalid', 'invalid_json', 'The body must be a JSON object.')
  if (!isNestedDeeperThan(nesting + ENVELOPE_DEPTH, body)) return body
  throw new ToolcribError(
    'invalid',
    'too_deep',
    `The body is nested more than ${nesting} levels deep (limits.nesting).`,
  )
}

function inputOf({ query, body, params }: FastifyRequest): JsonObject {
  return { ...(query as JsonObject), ...(body as JsonObject | undefined), ...(params as JsonObject) }
}

function traceContextOf({ headers: { traceparent, tracestate, baggage } }: FastifyRequest): JsonObject | undefined {
  return traceparent === undefined ? undefined : { traceparent, tracestate, baggage }
}
