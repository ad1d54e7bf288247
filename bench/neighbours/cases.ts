// What one party does to a node, while a quiet consumer goes on calling.
import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import type { BenchServer } from '../support/server.ts'
import { type Answer, callText, Client, readAnswer, STDIO_UPSTREAM, type Upstream } from './rig.ts'

export interface Parties {
  readonly server: BenchServer
  readonly upstream: Upstream
  readonly noisy: Client
}

export interface Setting {
  readonly source?: object
  /** The noisy consumer's. */
  readonly limits?: readonly object[]
  readonly oidc?: object
  readonly quietTokens?: readonly string[]
}

export interface Case {
  readonly fillerTools?: number
  /** Where the node itself is stopped, which no consumer can be spared. */
  readonly withoutQuiet?: boolean
  readonly prepare?: (upstream: Upstream) => Setting | Promise<Setting>
  /** Says what became of the noisy party. */
  run(parties: Parties): Promise<string>
}

const LARGE = callText('up__text', { bytes: 30e6 })
const OBJECTS = callText('up__echo', { items: Array.from({ length: 2_790_000 }, () => ({})) })

function times<Result>(count: number, work: (index: number) => Promise<Result>): Promise<Result[]> {
  return Promise.all(Array.from({ length: count }, (_, index) => work(index)))
}

async function inTurn<Result>(count: number, work: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = []
  while (results.length < count) results.push(await work())
  return results
}

function tally(answers: readonly Answer[]): string {
  const counts = new Map<string, number>()
  for (const { code } of answers) counts.set(code, (counts.get(code) ?? 0) + 1)
  return Array.from(counts, ([code, count]) => `${count} ${code}`).join(', ')
}

/** Has the upstream make its large result now, so that the quiet consumer does not wait for that. */
function prepared(name: string, setting: Setting = {}): Case['prepare'] {
  return async ({ origin }) => {
    const client = new Client(origin, '')
    await client.call(callText(name, { bytes: 30e6 }))
    client.close()
    return setting
  }
}

async function leaveUnread({ noisy }: Parties): Promise<string> {
  const asked = await inTurn(30, async () => [noisy.send(LARGE).catch(() => undefined), await sleep(150)] as const)
  await sleep(13_000)
  const late = asked.map(async ([answering]) => {
    const response = await answering
    return response ? readAnswer(response) : { bytes: 0, code: 'lost' }
  })
  return `${tally(await Promise.all(late))}, when read after 13 to 17 s`
}

async function readAll({ noisy }: Parties, body = LARGE): Promise<string> {
  return tally(await times(64, () => noisy.call(body)))
}

async function sendObjects({ noisy, server }: Parties, count: number): Promise<string> {
  const before = server.threadMs()
  const answers = await inTurn(count, () => noisy.call(OBJECTS))
  return `${tally(answers)}; ${((server.threadMs() - before) / count).toFixed(0)} ms of CPU each`
}

/** The server's date moves on by 59 minutes, past the age of its keys and nearly that of its token. */
async function failProvider({ server, upstream }: Parties): Promise<string> {
  await upstream.set({ providerIsDown: true, providerRequests: 0 })
  process.kill(server.pid, 'SIGUSR2')
  await sleep(8000)
  return `${(await upstream.set({})).providerRequests} requests to the provider in 8 s`
}

export const CASES: Record<string, Case> = {
  'unread-results': { prepare: prepared('text', { limits: [{ concurrency: 1 }] }), run: leaveUnread },
  'unread-results-no-limit': { prepare: prepared('text'), run: leaveUnread },
  'large-results': { prepare: prepared('text'), run: readAll },
  'large-results-stdio': { prepare: () => ({ source: { mcp: STDIO_UPSTREAM } }), run: readAll },
  'large-rows': {
    prepare: prepared('rows'),
    run: (parties) => readAll(parties, callText('up__rows', { bytes: 30e6 })),
  },
  'time-outs': {
    prepare: () => ({ source: { timeout: '1s' } }),
    async run({ noisy }) {
      const slowCall = (index: number) => noisy.call(callText(index % 2 ? 'up__slow' : 'up__slower', { ms: 3000 }))
      return tally((await inTurn(6, () => times(6, slowCall))).flat())
    },
  },
  'slow-calls': {
    run: async ({ noisy }) => tally(await times(1400, () => noisy.call(callText('up__slow', { ms: 2000 })))),
  },
  'objects-over-rate': {
    prepare: () => ({ limits: [{ rate: '1/h' }] }),
    run: (parties) => parties.noisy.call(callText('up__echo')).then(() => sendObjects(parties, 40)),
  },
  'objects-within-rate': { run: (parties) => sendObjects(parties, 6) },
  searches: {
    fillerTools: 10_000,
    async run({ noisy }) {
      const search = callText('search_tools', { query: 'finds records in collection by free text', limit: 50 })
      return tally((await times(200, () => inTurn(15, () => noisy.call(search)))).flat())
    },
  },
  progress: {
    async run({ noisy }) {
      const flood = callText('up__progress', { count: 300_000 }, { progressToken: 1 })
      const responses = await times(4, () => noisy.send(flood))
      await sleep(8000)
      const answers = await Promise.all(responses.map(readAnswer))
      return `${tally(answers)}; ${(answers.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6).toFixed(0)} of 380 MB passed on`
    },
  },
  restless: {
    async run({ server, upstream }) {
      await upstream.set({ restless: true, lists: 0 })
      await server.api('POST /v1/sources/{name}/sync', { name: 'up' })
      await sleep(8000)
      const { versions } = await server.api('GET /v1/tools/{id}', { id: 'up.echo' })
      return `${versions.length} versions from ${(await upstream.set({})).lists} lists in 8 s`
    },
  },
  'keys-down': {
    async prepare(upstream) {
      const { publicKey, privateKey } = await generateKeyPair('ES256')
      await upstream.set({ keys: [await exportJWK(publicKey)] })
      const oidc = { issuer: upstream.origin, audience: 'toolcrib', jwksUrl: `${upstream.origin}/keys` }
      // Each call has a new token, whose signature has not been checked before.
      const quietTokens = await times(300, (index) =>
        new SignJWT({ iss: oidc.issuer, aud: oidc.audience, azp: 'quiet', sub: `user-${index}` })
          .setProtectedHeader({ alg: 'ES256' })
          .setExpirationTime('2h')
          .sign(privateKey),
      )
      return { oidc, quietTokens }
    },
    run: failProvider,
  },
  'token-endpoint-hangs': {
    prepare: ({ origin }) => ({
      source: { auth: { clientCredentials: { tokenUrl: `${origin}/token`, clientId: 'a', clientSecret: 'b' } } },
    }),
    run: failProvider,
  },
  'keep-alive': {
    withoutQuiet: true,
    async run({ server }) {
      const request = 'GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n'
      const sockets = await times(20, async () => {
        const socket = connect(Number(new URL(server.url).port), '127.0.0.1')
        socket.write(request)
        await once(socket, 'data')
        return socket
      })
      // The node is stopped from just before the connections' 72 s have passed until well after.
      await sleep(71_000)
      process.kill(server.pid, 'SIGSTOP')
      const answers = sockets.map((socket) => {
        socket.write(request)
        return once(socket, 'data').then(
          () => ({ bytes: 0, code: 'ok' }),
          () => ({ bytes: 0, code: 'reset' }),
        )
      })
      await sleep(6000)
      process.kill(server.pid, 'SIGCONT')
      return tally(await Promise.all(answers).finally(() => sockets.forEach((socket) => socket.destroy())))
    },
  },
}
