import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as OldHttpTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { onTestFinished } from 'vitest'
import { CLI } from '../support/cli.ts'
import { ROOT } from '../support/needs.ts'

export const MODERN = '2026-07-28'
export const LEGACY = '2025-11-25'

export const HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' }
export const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
}

export function fixture(...args: string[]) {
  return { command: process.execPath, args: [`${ROOT}test/fixtures/conformance-upstream.js`, ...args] }
}

export const tokenOf = (consumer: string) => `token-of-the-consumer-${consumer}`

const INFO = { name: 'test', version: '1.0.0' }

/** An official client, which notes the notifications that no request handles. */
async function connected(client, transport) {
  const heard: { method: string; params?: Record<string, unknown> }[] = []
  client.fallbackNotificationHandler = async (notification) => void heard.push(notification)
  onTestFinished(() => client.close())
  await client.connect(transport)
  return Object.assign(client as Client, { heard, methodsHeard: () => heard.map(({ method }) => method) })
}

function newClient(revision: string, capabilities: object) {
  return new Client(INFO, {
    capabilities,
    ...(revision === MODERN && { versionNegotiation: { mode: { pin: MODERN } } }),
  })
}

/** `revision` may also be `1.x`, for the older SDK. */
export function connectHttp(url: string, revision: string, consumer: string, { capabilities = {}, headers = {} } = {}) {
  const endpoint = new URL('/mcp', url)
  const options = { requestInit: { headers: { authorization: `Bearer ${tokenOf(consumer)}`, ...headers } } }
  if (revision === '1.x')
    return connected(new OldClient(INFO, { capabilities }), new OldHttpTransport(endpoint, options))
  return connected(newClient(revision, capabilities), new StreamableHTTPClientTransport(endpoint, options))
}

export function connectStdio(folder: string, revision: string, consumer: string, capabilities = {}) {
  const args = [CLI, 'stdio', '--consumer', consumer]
  const transport = new StdioClientTransport({ command: process.execPath, args, cwd: folder, stderr: 'ignore' })
  return connected(newClient(revision, capabilities), transport)
}

/** The JSON texts of an answer, whether it is one document or a stream of events. */
export async function textsOf(response: Response) {
  const body = await response.text()
  if (!response.headers.get('content-type')?.includes('event-stream')) return body ? [body] : []
  return body.split('\n').flatMap((line) => (line.startsWith('data: ') ? [line.slice(6)] : []))
}

export const textOf = (result) => result.content[0].text as string
