import { reply, startService } from './http-service.ts'

const INFO = 'io.modelcontextprotocol/serverInfo'

/** An MCP server without sessions, in this process. Change its fields to deploy something else; it announces nothing. */
export async function startMcpService(tools: any[], { modern = true } = {}) {
  const service = {
    tools,
    version: '1.0.0',
    lists: 0,
    calls: [] as any[],
    /** Runs before each list is given, which may be refused by returning an HTTP status. */
    onList: (): any => {},
    onCall: (_params): any => ({ content: [{ type: 'text', text: 'done' }] }),
    url: '',
  }
  const { url } = await startService(async (request, response) => {
    if (request.method !== 'POST') return reply(response, 405)
    const { id, method, params } = JSON.parse(request.body)
    const serverInfo = { name: 'service', version: service.version }
    const answer = (result) => {
      const whole = modern ? { ...result, resultType: 'complete', _meta: { [INFO]: serverInfo } } : result
      reply(
        response,
        200,
        { 'content-type': 'application/json' },
        JSON.stringify({ jsonrpc: '2.0', id, result: whole }),
      )
    }
    const capabilities = { tools: {} }
    if (id === undefined) return reply(response, 202)
    if (method === 'initialize') return answer({ protocolVersion: params.protocolVersion, capabilities, serverInfo })
    if (method === 'server/discover')
      return modern ? answer({ supportedVersions: ['2026-07-28'], capabilities }) : reply(response, 400)
    if (method === 'tools/list') {
      service.lists++
      const status = await service.onList()
      return typeof status === 'number' ? reply(response, status) : answer({ tools: service.tools })
    }
    if (method !== 'tools/call') return answer({})
    service.calls.push(params.arguments)
    return answer(await service.onCall(params))
  })
  service.url = `${url}/mcp`
  return service
}
