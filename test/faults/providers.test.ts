// An identity provider or a token endpoint fails, and callers who do not need it go on.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { expect, onTestFinished, test, vi } from 'vitest'
import { HOUR_MS } from '../../src/base/duration.ts'
import { closeIdleConnectionsSafely } from '../../src/server/idle-connections.ts'
import { JwtVerifier } from '../../src/server/jwt.ts'
import { listenLocally, reply, startService } from '../support/http-service.ts'
import { mountSource } from '../support/sources.ts'

function controlDate() {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => void vi.useRealTimers())
  return (milliseconds: number) => vi.setSystemTime(Date.now() + milliseconds)
}

async function startProvider() {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const state = { status: 200, keys: [{ ...(await exportJWK(publicKey)), kid: 'one' }] }
  const { url, requests } = await startService((_, response) =>
    reply(response, state.status, {}, JSON.stringify(state)),
  )
  const verifier = new JwtVerifier({ issuer: url, audience: 'toolcrib', jwksUrl: url })
  let serial = 0
  async function verify(kid = 'one') {
    const claims = new SignJWT({ iss: url, aud: 'toolcrib', jti: `${serial++}` }).setExpirationTime('1h')
    const token = await claims.setProtectedHeader({ alg: 'ES256', kid }).sign(privateKey)
    return Promise.resolve(verifier.verify(token, token)).then(
      () => 'ok',
      (error) => error.code,
    )
  }
  return { state, requests, verify, pass: controlDate() }
}

test('known keys serve for a day while the provider is down, and it is asked ever less often', async () => {
  const { state, requests, verify, pass } = await startProvider()
  await verify()
  state.status = 503
  pass(11 * 60_000)
  const answers = new Set()
  for (let second = 0; second < 60; second++, pass(1000)) answers.add(await verify())
  expect([...answers]).toEqual(['ok'])
  expect(requests.length).toBeLessThan(10)
  expect(await verify('new')).toBe('provider_unavailable')

  pass(24 * HOUR_MS)
  expect(await verify()).toBe('provider_unavailable')
  state.status = 200
  pass(30_000)
  expect(await verify()).toBe('ok')
})

test('a key that the provider has withdrawn stops serving', async () => {
  const { state, verify, pass } = await startProvider()
  await verify()
  state.keys = [{ ...state.keys[0], kid: 'two' }]
  pass(11 * 60_000)
  expect([await verify('two'), await verify('one')]).toEqual(['ok', 'invalid_token'])
})

test('a token that is due but valid is used while the token endpoint hangs', async () => {
  const held: (() => void)[] = []
  const tokens = await startService((_, response) => {
    const body = JSON.stringify({ access_token: `token-${tokens.requests.length}`, expires_in: 600 })
    held.push(() => reply(response, 200, {}, body))
    if (held.length === 1) held[0]()
  })
  const api = await startService()
  const pass = controlDate()
  const auth = { clientCredentials: { tokenUrl: tokens.url, clientId: 'a', clientSecret: 'b' } }
  const { call } = mountSource({ http: { url: api.url }, auth })
  const sentToken = async () => {
    await call('get', {}, { binding: { kind: 'http', method: 'GET', path: '/' } })
    return api.requests.at(-1).headers.authorization
  }
  await sentToken()
  pass(560_000)
  expect([await sentToken(), await sentToken()]).toEqual(['Bearer token-1', 'Bearer token-1'])
  await expect.poll(() => held).toHaveLength(2)
  held[1]()
  await expect.poll(sentToken).toBe('Bearer token-2')
})

test('a request on an idle connection is answered, though the node stalls past the time-out of that connection', async () => {
  const server = createServer({ keepAliveTimeout: 50 }, (_, response) => response.end('ok'))
  closeIdleConnectionsSafely(server, 1)
  const socket = connect(Number(new URL(await listenLocally(server)).port), '127.0.0.1')
  const request = 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n'
  socket.write(request)
  await once(socket, 'data')
  await new Promise((resolve) => setImmediate(resolve))
  socket.write(request)
  // Node adds a second of its own to the time-out.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100)
  expect(String(await once(socket, 'data'))).toContain('200 OK')
  await once(socket, 'close')
})
