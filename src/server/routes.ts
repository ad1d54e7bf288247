import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http'
import findMyWay, { type HTTPMethod } from 'find-my-way'
import type { Holding } from '../base/byte-budget.ts'
import { ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import { jsonParts, type JsonText } from '../base/large-json/deferred.ts'
import type { Delivery } from '../call/delivery.ts'
import { byteLengthOf, endWith } from './answer-writer.ts'

export interface Routed {
  readonly request: IncomingMessage
  readonly response: ServerResponse
  readonly params: Readonly<Record<string, string | undefined>>
  readonly query: JsonObject
}

export interface RouteAnswer {
  readonly status?: number
  readonly type: string
  readonly headers?: OutgoingHttpHeaders
  readonly body: JsonText | Buffer
  /** For a long body, which counts against the caller's bytes in flight. */
  readonly hold?: () => Holding
  readonly delivery?: Delivery
}

export type Handler = (routed: Routed) => RouteAnswer | Promise<RouteAnswer>

/** By method and path, as in `GET /v1/tools/{id}`. A path may end in `*`. */
export type Routes = Readonly<Record<string, Handler>>

/** Gives the function that answers a request, or rejects with what to tell the client. */
export function createRouter(routes: Routes): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  const tree = findMyWay({
    maxParamLength: 2000,
    onBadUrl() {
      throw new ToolcribError('invalid', 'bad_request', 'The URL has a "%" that starts no escape. Write it as %25.')
    },
  })
  for (const [route, handler] of Object.entries(routes)) {
    const [method, path] = route.split(' ') as [HTTPMethod, string]
    const methods: HTTPMethod[] = method === 'GET' ? ['GET', 'HEAD'] : [method]
    tree.on(methods, path.replaceAll(/\{(\w+)\}/g, ':$1'), (request, response, params, _store, query) =>
      handler({ request, response, params, query }),
    )
  }

  return async (request, response) => {
    const found = tree.find(request.method as HTTPMethod, request.url ?? '')
    if (!found) throw unknownRoute(request)
    const answer = (await found.handler(request, response, found.params, undefined, found.searchParams)) as RouteAnswer
    const { status = 200, type, headers, hold, delivery } = answer
    const body = Buffer.isBuffer(answer.body) ? [answer.body] : answer.body
    response.writeHead(status, { 'content-type': type, 'content-length': byteLengthOf(body), ...headers })
    const writing = endWith(response, body, hold)
    delivery?.endAfter(writing)
  }
}

export function unknownRoute({ method, url = '' }: IncomingMessage): ToolcribError {
  const message = `There is no ${method} ${url.split('?', 1).join()}. See /openapi.json.`
  return new ToolcribError('not-found', 'unknown_route', message)
}

export function jsonAnswer(value: unknown): RouteAnswer {
  return {
    type: 'application/json; charset=utf-8',
    headers: { 'cache-control': 'no-store' },
    body: jsonParts(value),
  }
}
