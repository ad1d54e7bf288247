// The upstream and the client that the benchmarks of neighbours and of large payloads share. All is on loopback.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { Agent, type IncomingMessage, request } from 'node:http'
import { join } from 'node:path'

const UPSTREAM = join(import.meta.dirname, 'upstream.mjs')

export const STDIO_UPSTREAM = { command: process.execPath, args: [UPSTREAM, 'stdio'] }

export interface Upstream {
  readonly origin: string
  /** Changes the upstream's state, and gives all of it. */
  set(state: object): Promise<{ lists: number; providerRequests: number }>
  stop(): void
}

export async function startUpstream(fillerTools = 0): Promise<Upstream> {
  const child = spawn(process.execPath, [UPSTREAM, 'http', String(fillerTools)], { stdio: ['pipe', 'pipe', 'inherit'] })
  const origin = `http://127.0.0.1:${String((await once(child.stdout, 'data'))[0]).trim()}`
  return {
    origin,
    set: async (state) =>
      (await fetch(`${origin}/state`, { method: 'POST', body: JSON.stringify(state) })).json() as never,
    stop: () => void child.kill(),
  }
}

export function callText(name: string, args: object = {}, _meta?: object): Buffer {
  return Buffer.from(
    JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args, _meta } }),
  )
}

export interface Answer {
  readonly bytes: number
  /** The code of a call that failed, `ok`, or `lost` for an answer that did not arrive whole. */
  readonly code: string
}

/** An MCP client that never parses an answer, and need not read it. */
export class Client {
  readonly #url: string
  readonly #token: string
  readonly #agent = new Agent({ keepAlive: true })

  constructor(url: string, token: string) {
    this.#url = url
    this.#token = token
  }

  /** Resolves when the answer begins. */
  send(body: Buffer): Promise<IncomingMessage> {
    const headers = {
      authorization: `Bearer ${this.#token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    }
    return new Promise((resolve, reject) => {
      request(`${this.#url}/mcp`, { method: 'POST', agent: this.#agent, headers }, resolve)
        .on('error', reject)
        .end(body)
    })
  }

  async call(body: Buffer): Promise<Answer> {
    const response = await this.send(body).catch(() => undefined)
    return response ? readAnswer(response) : { bytes: 0, code: 'lost' }
  }

  close(): void {
    this.#agent.destroy()
  }
}

export function readAnswer(response: IncomingMessage): Promise<Answer> {
  let [bytes, tail] = [0, '']
  response.on('data', (chunk: Buffer) => {
    bytes += chunk.length
    tail = tail.slice(-300) + chunk.toString('latin1', Math.max(0, chunk.length - 600))
  })
  return new Promise((resolve) => {
    const end = (): void => {
      const code = /"code":"?([\w-]+)/.exec(tail)?.[1] ?? /"text":"(\w+): .*"isError":true/.exec(tail)?.[1] ?? 'ok'
      resolve({ bytes, code: response.complete ? code : 'lost' })
    }
    if (response.destroyed) end()
    else response.on('close', end).on('error', () => {})
  })
}
