import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { loadConfigObject } from '../../src/config/load.ts'
import { logIn } from '../../src/sources/auth/log-in.ts'
import { LoginFile } from '../../src/sources/auth/login-file.ts'
import { reply, startService } from '../support/http-service.ts'
import { browse, DESKTOP, SERVICE, startProtectedUpstream } from '../support/oauth.ts'
import { scratchFolder } from '../support/scratch.ts'
import { mountSource } from '../support/sources.ts'
import { startUpstream } from '../support/upstream.ts'

const many = (call) => Promise.all(Array.from({ length: 20 }, () => call('echo')))

describe('client credentials', () => {
  test('one new token serves all waiting calls', async () => {
    const { url, tokenUrl, state, rejectUsedTokens } = await startProtectedUpstream()
    const clientCredentials = { ...SERVICE, tokenUrl }
    const { call } = mountSource({ mcp: { url }, auth: { clientCredentials } })
    await many(call)
    expect(state.grants).toHaveLength(1)
    rejectUsedTokens()
    await many(call)
    expect(state.grants).toEqual(['client_credentials', 'client_credentials'])
  })

  test('a wrong secret is reported, and never shown', async () => {
    const { url, tokenUrl } = await startProtectedUpstream()
    const clientCredentials = { ...SERVICE, tokenUrl, clientSecret: 'mistyped' }
    const { source } = mountSource({ mcp: { url }, auth: { clientCredentials } })
    await expect(source.list!()).rejects.toThrow('invalid_client')
    expect(source.health).toEqual({ state: 'down', detail: expect.stringContaining("Check the source's auth") })
    expect(source.health.detail).not.toContain('mistyped')
  })
})

test.for([
  [{ clientCredentials: SERVICE }, /auth.clientCredentials.tokenUrl/],
  [{ oauth: { clientSecret: 'secret' } }, /auth.oauth.*needs its clientId/],
])('a secret is refused without what goes with it: %j', async ([auth, problem]) => {
  const sources = { up: { mcp: { url: 'https://example.com/mcp' }, auth } }
  await expect(loadConfigObject({ sources }, '.')).rejects.toThrow(problem)
})

test.for(['client credentials', 'a login'])('a token from %s that a service repeats is not shown', async (kind) => {
  const dataDir = scratchFolder()
  const service = await startService(({ url: path, headers }, response) => {
    if (path === '/token') reply(response, 200, {}, '{"access_token":"issued-to-the-gateway"}')
    else reply(response, 403, {}, `Not for ${headers.authorization}.`)
  })
  const file = new LoginFile(dataDir, 'up')
  const token = { accessToken: 'issued-to-a-person' }
  await file.locked(() => file.write({ upstream: service.url, tokenUrl: service.url, client: { id: 'a' }, token }))
  const auth = kind === 'a login' ? 'oauth' : { clientCredentials: { ...SERVICE, tokenUrl: `${service.url}/token` } }
  const { call } = mountSource({ http: { url: service.url }, auth }, { dataDir })
  const { content } = await call('get', {}, { binding: { kind: 'http', method: 'GET', path: '/' } })
  expect(content[0].text).toBe('HTTP 403 Forbidden\nNot for Bearer [token].')
})

describe('login', () => {
  async function prepare(auth: unknown = 'oauth', options = {}) {
    const server = await startProtectedUpstream(options)
    const dataDir = scratchFolder()
    const connection: any = { mcp: { url: server.url }, auth }
    return {
      ...server,
      dataDir,
      mount: (other = connection) => mountSource(other, { dataDir }),
      login: (rest = {}) => logIn({ name: 'up', connection, dataDir, port: 0, visit: browse, ...rest }),
    }
  }

  test.each([
    ['registers itself', 'oauth'],
    ['has a given id', { oauth: DESKTOP }],
  ])('a client that %s logs in, and a running source picks that up', async (_, auth) => {
    const { mount, login } = await prepare(auth)
    const { source, names, seen } = mount()
    await expect(names()).rejects.toThrow('401')
    expect(source.health).toEqual({ state: 'needs-login', detail: expect.stringContaining('toolcrib source login up') })

    const { file, renewable } = await login()
    expect([renewable, statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777]).toEqual([true, 0o600, 0o700])
    await expect.poll(() => seen.toolsChanged).toBeGreaterThan(0)
    expect(await names()).toEqual(['echo'])
  })

  test('one refresh serves all who wait, in every process on the data folder', async () => {
    const { mount, login, state, rejectUsedTokens } = await prepare()
    await login()
    const gateways = [mount(), mount(), mount()]
    for (const refreshes of [0, 1, 2]) {
      await Promise.all(gateways.map(({ call }) => many(call)))
      expect(state.grants.filter((grant) => grant === 'refresh_token')).toHaveLength(refreshes)
      rejectUsedTokens()
    }
  })

  test('a token that is about to expire is replaced before it is used', async () => {
    const { mount, login, state } = await prepare()
    const { file } = await login()
    const saved = JSON.parse(readFileSync(file, 'utf8'))
    writeFileSync(file, JSON.stringify({ ...saved, token: { ...saved.token, renewAt: 0, expiresAt: 1 } }))
    await many(mount().call)
    expect(state.grants).toEqual(['authorization_code', 'refresh_token'])
    expect(state.used).not.toContain(saved.token.accessToken)
  })

  test('a revoked login is asked for again', async () => {
    const { mount, login, revokeGrant, rejectUsedTokens } = await prepare()
    await login()
    const { source, call } = mount()
    await call('echo')
    await revokeGrant()
    rejectUsedTokens()
    await expect(call('echo')).rejects.toMatchObject({ code: 'unavailable', sent: false })
    await expect.poll(() => source.health.state).toBe('needs-login')
    await login()
    await expect.poll(() => source.health.state).toBe('up')
  })

  test('an HTTP source says that it needs a login too', async () => {
    const { mount, login, url } = await prepare()
    const connection = { http: { url }, auth: 'oauth' }
    const { source, call } = mount(connection)
    const get = () => call('get', {}, { binding: { kind: 'http', source: 'up', method: 'GET', path: '/plain' } })
    await expect(get()).rejects.toMatchObject({ code: 'unavailable' })
    expect(source.health.state).toBe('needs-login')
    await login({ connection })
    await expect.poll(() => source.health.state).toBe('up')
    expect((await get()).content[0].text).toBe('plain HTTP')
  })

  test("the token does not follow the source's name to another address", async () => {
    const { mount, login } = await prepare()
    await login()
    const other = await startUpstream({ transport: 'http' })
    await mount({ mcp: other.mcp, auth: 'oauth' }).names()
    expect(other.received('tools/list')[0].headers).not.toHaveProperty('authorization')
  })

  test.for(['no', 'another'])("with %s tokenUrl, a client's secret goes with no login, new or old", async (which) => {
    const { mount, login, url, tokenUrl: named } = await prepare()
    await login()
    const tokenUrl = which === 'no' ? undefined : `${(await startService()).url}/token`
    const connection = { mcp: { url }, auth: { oauth: { ...SERVICE, tokenUrl } } }
    await expect(login({ connection })).rejects.toThrow(`come from ${named}. If your client is registered there`)
    await expect(mount(connection).names()).rejects.toThrow('401')
  })

  test.for([
    [{}, 'does not say that it supports PKCE'],
    [{ code_challenge_methods_supported: ['S256'], authorization_endpoint: 'http://login.example' }, 'no https://'],
  ])('an authorization server with %j gets no login', async ([more, problem]) => {
    const { url } = await startService(({ url: path, body }, response) => {
      const endpoints = { authorization_endpoint: url, token_endpoint: url, registration_endpoint: `${url}/register` }
      const answer = {
        '/.well-known/oauth-authorization-server': {
          issuer: url,
          response_types_supported: ['code'],
          ...endpoints,
          ...more,
        },
        '/register': body && { ...JSON.parse(body), client_id: 'new' },
      }[path]
      reply(response, answer ? 200 : 404, { 'content-type': 'application/json' }, JSON.stringify(answer))
    })
    const [connection, visit] = [{ mcp: { url }, auth: 'oauth' } as const, vi.fn()]
    await expect(logIn({ name: 'up', connection, dataDir: scratchFolder(), visit })).rejects.toThrow(problem)
    expect(visit).not.toHaveBeenCalled()
  })

  test('an answer with another state is ignored', async () => {
    const { login } = await prepare()
    const visit = async (page: URL) => {
      const forged = await fetch(`${page.searchParams.get('redirect_uri')}?code=forged&state=other`)
      expect(forged.status).toBe(400)
      await browse(page)
    }
    expect(await login({ visit })).toMatchObject({ renewable: true })
  })

  test('says why it failed', async () => {
    const { login, state } = await prepare()
    state.denies = true
    await expect(login()).rejects.toThrow('access_denied')
    state.resource = `${state.resource}-of-another`
    await expect(login()).rejects.toThrow("not this source's address")
    await expect((await prepare('oauth', { registration: false })).login()).rejects.toThrow('auth.oauth.clientId')
  })
})
