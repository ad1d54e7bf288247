import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf } from '../../base/errors.ts'

export interface RedirectListener {
  readonly url: string
  /** The query of the first redirect that carries the state. */
  readonly arrival: Promise<URLSearchParams>
  close(): void
}

/** Waits on loopback for the browser to come back from the authorization server. */
export async function listenForRedirect(port: number, state: string): Promise<RedirectListener> {
  let arrive: (query: URLSearchParams) => void
  const arrival = new Promise<URLSearchParams>((resolve) => (arrive = resolve))
  const server = createServer((request, response) => {
    const query = URL.parse(request.url ?? '', 'http://127.0.0.1')?.searchParams
    const headers = { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }
    if (query?.get('state') !== state) {
      response.writeHead(400, headers).end('This is not the answer to the login that toolcrib is waiting for.\n')
      return
    }
    response.on('close', () => arrive(query))
    response.writeHead(200, headers).end('You can close this page and go back to the terminal.\n')
  })
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: unknown) => {
    throw new Error(`Cannot wait for the browser on port ${port}; choose another. ${messageOf(cause)}`, { cause })
  })
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    arrival,
    close: () => server.close().closeAllConnections(),
  }
}
