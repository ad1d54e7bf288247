import type { IncomingMessage, ServerResponse } from 'node:http'

/** What a page's script may read of an answer, beside its body. */
const EXPOSED = 'mcp-session-id, retry-after, www-authenticate'

/**
 * Lets a page on one of `server.origins` read the answer, and answers its browser's preflight request. Cookies are not
 * allowed, so the page needs a token as any other client does. True if the request has been answered.
 */
export function answerCors(
  { method, headers }: IncomingMessage,
  response: ServerResponse,
  origins: readonly string[] | undefined,
): boolean {
  if (headers.origin === undefined || !origins?.includes(headers.origin)) return false
  response.setHeader('access-control-allow-origin', headers.origin)
  response.setHeader('access-control-expose-headers', EXPOSED)
  response.setHeader('vary', 'origin')
  if (method !== 'OPTIONS' || headers['access-control-request-method'] === undefined) return false
  response.writeHead(204, {
    'access-control-allow-methods': 'GET, POST, PUT, PATCH, DELETE',
    // MCP makes header names from a tool's parameters, so they cannot be listed.
    'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
    'access-control-max-age': '600',
  })
  response.end()
  return true
}
