import type { JSONRPCMessage, Server } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import type { Caller } from '../../access/caller.ts'
import type { Core } from '../../operations/core.ts'
import type { Era } from './protocol.ts'
import { createSdkServer, type Peer } from './sdk-server.ts'
import { openServices } from './services.ts'
import { StdioServerTransport } from './stdio-transport.ts'
import { listenedUris } from './subscriptions.ts'
import { instructionsFor } from './upstreams.ts'

/** Serves one client on this process's stdin and stdout, in either revision, until it goes. */
export async function serveMcpStdio(core: Core, caller: Caller): Promise<void> {
  core.servesStdio = true
  const services = openServices(core)
  const { changes, subscriptions } = services
  const peer: Peer = { subscribed: new Map() }
  const listens = new Map<unknown, readonly string[]>()
  let stopWatching: (() => void) | undefined

  // The SDK serves `subscriptions/listen` by itself, and does not say which resources are wanted.
  function followListens(message: JSONRPCMessage): void {
    if (!('method' in message)) return
    if (message.method === 'subscriptions/listen' && 'id' in message) {
      const uris = listenedUris(message)
      listens.set(message.id, uris)
      void (async () => subscriptions.addAll(peer.subscribed, services.directory(caller), uris))().catch(() => {})
    } else if (message.method === 'notifications/cancelled' && listens.delete(message.params?.requestId)) {
      const wanted = new Set([...listens.values()].flat())
      for (const uri of peer.subscribed.keys()) if (!wanted.has(uri)) subscriptions.remove(peer.subscribed, uri)
    }
  }

  function createServer({ era }: { era: Era }): Server {
    const instructions = instructionsFor(core, caller)
    const server = createSdkServer(services, { era, peer, instructions, arrivalOf: () => ({ caller, headers: {} }) })
    stopWatching?.()
    stopWatching = changes.watch({
      caller,
      subscribed: peer.subscribed,
      seen: changes.fingerprint(caller),
      notify: (notification) => void server.notification(notification).catch(() => {}),
    })
    return server
  }

  const transport = new StdioServerTransport(process.stdin, process.stdout, core.limits.requestBytes, followListens)
  serveStdio(createServer, { transport, onerror: (error) => core.logger.debug({ err: error }, 'MCP over stdio') })
  await transport.closed
  subscriptions.removeAll(peer.subscribed)
  services.close()
}
