import { AUTOMATIC_KEY_PREFIX } from '../base/automatic-key.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { parseJson, stringifyInput, type JsonObject } from '../base/json.ts'
import { errorOfProblem, type ProblemDocument } from '../base/problem-document.ts'
import type { Api, ApiOutput, ApiRoute } from '../operations/table.ts'

/** The part of `fetch` that the client uses. */
export type ApiFetch = (
  url: string,
  init: { method: string; headers: Record<string, string>; body?: string; signal?: AbortSignal },
) => Promise<{ status: number; headers: Pick<Headers, 'get'>; text(): Promise<string> }>

export interface ApiOptions {
  /** The server's address, without /v1. */
  readonly url: string
  readonly token?: string
  readonly headers?: Readonly<Record<string, string>>
  readonly signal?: AbortSignal
  /** Sends each request. Default: the global `fetch`. */
  readonly fetch?: ApiFetch
}

/** Each of these gets a key, so that a write runs once even if `fetch` or a proxy sends its request again. */
const RUNS_CALLS: ReadonlySet<ApiRoute> = new Set(['POST /v1/calls', 'POST /v1/turns/run'] as const)

/** The HTTP API as a typed function. A problem document becomes a ToolcribError. */
export function createApi({ url, token, headers, signal, fetch = globalThis.fetch }: ApiOptions): Api {
  const hasKey = Object.keys(headers ?? {}).some((name) => name.toLowerCase() === 'idempotency-key')
  const failure =
    (problem: string) =>
    (cause: unknown): never => {
      if (signal?.aborted) throw cause
      const reason = messageOf(cause instanceof Error ? (cause.cause ?? cause) : cause)
      throw new ToolcribError('unavailable', 'unreachable', `${problem} (${reason}).`, { cause })
    }

  return async <Route extends ApiRoute>(route: Route, input: unknown) => {
    const { method, path, body } = requestFor(route, input as JsonObject)
    const response = await fetch(url.replace(/\/+$/, '') + path, {
      method,
      headers: {
        ...(RUNS_CALLS.has(route) && !hasKey && { 'idempotency-key': newKey() }),
        ...headers,
        ...(body && { 'content-type': 'application/json' }),
        ...(token && { authorization: `Bearer ${token}` }),
      },
      body,
      signal,
    }).catch(failure(`No toolcrib server answers at ${url}`))
    const type = response.headers.get('content-type') ?? ''
    const text = await response
      .text()
      .catch(failure(`The answer from ${url} broke off, so the request may have taken effect`))
    if (type.startsWith('application/problem+json')) throw errorOfProblem(parseJson(text) as ProblemDocument)
    if (response.status < 300 && type.startsWith('application/json')) return parseJson(text) as ApiOutput<Route>
    throw new ToolcribError(
      'unavailable',
      'unreachable',
      `${url} answered HTTP ${response.status}, and not as a toolcrib server does.`,
    )
  }
}

// A page that is served without TLS has no `randomUUID`.
function newKey(): string {
  return AUTOMATIC_KEY_PREFIX + crypto.getRandomValues(new Uint32Array(4)).join('-')
}

function requestFor(route: string, input: JsonObject): { method: string; path: string; body?: string } {
  const [method = '', template = ''] = route.split(' ')
  const rest = { ...input }
  const path = template.replaceAll(/\{(\w+)\}/g, (_, name: string) => {
    delete rest[name]
    return encodeURIComponent(String(input[name]))
  })
  if (method !== 'GET' && method !== 'DELETE') return { method, path, body: stringifyInput(rest) }
  const given = Object.entries(rest).filter(([, value]) => value !== undefined)
  const query = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])).toString()
  return { method, path: query ? `${path}?${query}` : path }
}
