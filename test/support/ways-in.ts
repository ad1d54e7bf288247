import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { onTestFinished } from 'vitest'
import { createApi } from '../../src/client/api.ts'
import { connect } from '../../src/client/index.ts'
import { statementHeaders } from '../../src/client/statement-headers.ts'
import { answerOf, load } from './crib.ts'

/** Loads one tool, and gives what the model saw and a function that calls it, whatever has changed since. */
export type Loader = (
  id: string,
) => Promise<{ shown: any; call: (args: object) => Promise<{ text: string; code?: string; version?: string }> }>

export function taskLoader(task): Loader {
  return async (id) => ({
    call: await load(task, id),
    shown: (await task.turn({ format: 'mcp' })).loaded[0].definition,
  })
}

async function mcpLoader(url, token, statement, byHandle: boolean): Promise<Loader> {
  const headers = { authorization: `Bearer ${token}`, ...statementHeaders(statement) }
  const client = new Client({ name: 'test', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' } })
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } }))
  onTestFinished(() => client.close())
  return async (id) => {
    const shown: any = (await client.callTool({ name: 'describe_tool', arguments: { id } })).structuredContent
    const request = (args) =>
      byHandle
        ? { name: 'call_tool', arguments: { handle: shown.handle, arguments: args } }
        : { name: shown.name, arguments: args }
    return { shown, call: (args) => client.callTool(request(args)).then(answerOf, refusedRequest) }
  }
}

function refusedRequest(error) {
  return {
    text: error.message,
    code: /revoked|403/.test(`${error.message} ${error.status}`) ? 'forbidden' : String(error.code),
  }
}

/** Each way for a consumer to reach a server. */
export const REMOTE_WAYS: Record<string, (url: string, token: string, statement: object) => Loader | Promise<Loader>> =
  {
    'MCP by name': (url, token, statement) => mcpLoader(url, token, statement, false),
    'MCP by handle': (url, token, statement) => mcpLoader(url, token, statement, true),
    HTTP: (url, token, statement) => {
      const api = createApi({ url, token, headers: statementHeaders(statement) })
      return async (tool) => {
        const { handle, definition } = await api('POST /v1/resolve', { tool })
        const shown = { ...definition, handle }
        return {
          shown,
          call: (args) =>
            api('POST /v1/calls', { handle: shown.handle, arguments: args }).then(
              ({ result }) => answerOf(result),
              refusedRequest,
            ),
        }
      }
    },
    'toolcrib/client': (url, token, statement) => taskLoader(connect({ url, token }).task(statement)),
  }
