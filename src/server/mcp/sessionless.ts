import { createMcpHandler, type McpHttpHandler } from '@modelcontextprotocol/server'
import { isJsonObject } from '../../base/json.ts'
import { waitAtMost } from '../../base/wait.ts'
import { mask } from './masked-bigints.ts'
import { type Post, toSdkRequest } from './post.ts'
import { listChanged, LISTS } from './protocol.ts'
import { sendSdkAnswer } from './reply.ts'
import { type Arrival, createSdkServer, type Peer } from './sdk-server.ts'
import type { Services } from './services.ts'
import { listenedUris } from './subscriptions.ts'
import { PATIENCE_MS } from './upstream-lists.ts'
import { instructionsFor } from './upstreams.ts'

/** Has the SDK answer a request that needs no session: any of the newer revision, and one of the older without an id. */
export async function answerSessionless(services: Services, post: Post): Promise<void> {
  const { message, auth } = post
  const method = isJsonObject(message) ? message.method : undefined
  const isOpening = method === 'initialize' || method === 'server/discover'
  const instructions = isOpening ? instructionsFor(services.core, auth.caller) : undefined
  const arrival: Arrival = { caller: auth.caller, headers: post.headers }
  const peer: Peer = { subscribed: new Map() }

  // A handler is little more than a closure. Its own one keeps each listener's notifications apart from the others'.
  const handler = createMcpHandler(
    ({ era }) => createSdkServer(services, { era, peer, instructions, arrivalOf: () => arrival }),
    { keepAliveMs: 0 },
  )
  let stopWatching: (() => void) | undefined
  let subscribing = Promise.resolve()
  try {
    const answer = await handler.fetch(toSdkRequest(post), { parsedBody: mask(message) })
    if (method === 'subscriptions/listen' && answer.headers.get('content-type') === 'text/event-stream') {
      stopWatching = watch(services, post, peer, handler)
      const directory = services.directory(auth.caller)
      subscribing = services.subscriptions.addAll(peer.subscribed, directory, listenedUris(message))
      await waitAtMost(PATIENCE_MS, subscribing)
    }
    await sendSdkAnswer(post, answer)
  } finally {
    stopWatching?.()
    void subscribing.then(() => services.subscriptions.removeAll(peer.subscribed))
  }
}

function watch({ changes }: Services, { auth }: Post, { subscribed }: Peer, handler: McpHttpHandler): () => void {
  return changes.watch({
    caller: auth.caller,
    subscribed,
    seen: changes.fingerprint(auth.caller),
    notify({ method, params }) {
      const kind = LISTS.find((candidate) => method === listChanged(candidate))
      if (kind) handler.notify[`${kind}Changed`]()
      else handler.notify.resourceUpdated(String(params?.uri))
    },
    stream: { stillValid: () => auth.stillValid(), end: () => void handler.close() },
  })
}
