import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import type { JsonObject } from '../../src/base/json.ts'
import type { ToolDefinition } from '../../src/base/tool.ts'

const HELLO = {
  protocolVersion: '2025-11-25',
  capabilities: { tools: {} },
  serverInfo: { name: 'pairs', version: '1.0.0' },
}

/** An MCP server that lists what it is given, checks nothing, and keeps the arguments of each call that reaches it. */
export async function startUpstream(tools: readonly ToolDefinition[]) {
  const state = { tools, received: [] as JsonObject[] }
  function resultOf(method: string, params?: { arguments?: JsonObject }): object | undefined {
    if (method === 'tools/call') state.received.push(params?.arguments ?? {})
    return { initialize: HELLO, 'tools/list': { tools: state.tools }, 'tools/call': { content: [] }, ping: {} }[method]
  }
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      if (request.method !== 'POST') return response.writeHead(405).end()
      const { id, method, params } = JSON.parse(body) as { id?: number; method: string; params?: JsonObject }
      if (id === undefined) return response.writeHead(202).end()
      const result = resultOf(method, params)
      const outcome = result ? { result } : { error: { code: -32_601, message: 'Method not found' } }
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }))
    })
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  return Object.assign(state, { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp` })
}
