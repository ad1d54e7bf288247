import type { Server } from 'node:http'
import { Server as Listener, type Socket } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { waitAtMost } from '../base/wait.ts'
import { closeIdleConnectionsSafely } from './idle-connections.ts'

const DRAIN_MS = 25_000
/** A load balancer that closes idle connections sooner than this never finds one closed under a request. */
const BALANCED_QUIET_MS = 3000
const QUIET_MS = 200

interface Ending {
  /** Whether a load balancer is likely to be in front. */
  readonly balanced: boolean
  readonly endStreams: () => Promise<void>
}

/** Has a server close no connection under a request. Call it before the server listens. It returns how to stop. */
export function drainable(server: Server): (ending: Ending) => Promise<void> {
  closeIdleConnectionsSafely(server)
  const sockets = new Set<Socket>()
  server.on('connection', (socket: Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))))
  return (ending) => drain(server, sockets, ending)
}

/**
 * Stops serving without failing a request. A load balancer cannot send a POST again once it has left, so no
 * connection is closed under one: each is told with its next answer, and the rest go when none has come for a while.
 */
async function drain(server: Server, sockets: ReadonlySet<Socket>, { balanced, endStreams }: Ending): Promise<void> {
  const deadline = performance.now() + DRAIN_MS
  let arrived = true
  async function untilQuiet(pause: () => Promise<unknown>): Promise<void> {
    do {
      arrived = false
      await pause()
    } while (arrived && performance.now() < deadline)
  }

  // Closing resets the connections that the system has taken and this process has not yet accepted.
  server.on('connection', () => (arrived = true))
  await untilQuiet(() => nextTurn().then(nextTurn))
  // The HTTP server's own `close` drops idle connections at once.
  const closed = new Promise((resolve) => Listener.prototype.close.call(server, resolve))
  server.prependListener('request', (_, response) => {
    arrived = true
    response.shouldKeepAlive = false
  })
  await untilQuiet(() => waitAtMost(balanced ? BALANCED_QUIET_MS : QUIET_MS, closed).then(nextTurn))

  const sweep = setInterval(() => {
    server.closeIdleConnections()
    // Node does not count a connection as idle before its first request, and `fetch` opens spare ones.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy()
  }, 50)
  await waitAtMost(deadline - performance.now(), Promise.all([endStreams(), closed]))
  clearInterval(sweep)
  server.closeAllConnections()
  server.close()
}
