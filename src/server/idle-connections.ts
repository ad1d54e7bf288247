import type { Server } from 'node:http'
import type { Socket } from 'node:net'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'

/** How long a connection stays open past the time that clients are told, for a request that is on its way. */
const GRACE_MS = 2000

/**
 * Node runs timers before it reads sockets. After a stall it would close an idle connection whose next request has
 * already arrived, and the client would see a reset. So a connection is closed only once it was read and found empty.
 */
export function closeIdleConnectionsSafely(server: Server, graceMs = GRACE_MS): void {
  async function closeIfIdle(socket: Socket): Promise<void> {
    const { bytesRead } = socket
    await sleep(graceMs, undefined, { ref: false })
    await nextTurn()
    if (socket.bytesRead === bytesRead) socket.destroy()
  }
  // With a listener for this event, Node leaves the closing to it.
  server.on('timeout', (socket: Socket) => void closeIfIdle(socket))
}
