import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { expect, onTestFinished, test } from 'vitest'
import { spawnCli } from '../../support/cli.ts'
import { reply, startService } from '../../support/http-service.ts'
import { browse, startProtectedUpstream } from '../../support/oauth.ts'
import { scratchFolder } from '../../support/scratch.ts'
import { ADMIN_TOKEN, startServer } from '../../support/server.ts'
import { startUpstream } from '../../support/upstream.ts'
import { openServer } from '../../telemetry/support.ts'
import { signIn, textOf, useBrowser, visit } from '../support.ts'

const newPage = useBrowser()

test('a source that needs a login says how to give one, and a refused edit of the config is shown', async (context) => {
  const page = await newPage(context)
  const sources = { tracker: { mcp: { url: (await startProtectedUpstream()).url }, auth: 'oauth' } }
  const server = await startServer({ sources })
  await signIn(page, `${server.url}/sources`, ADMIN_TOKEN)
  await textOf(page.locator('tbody')).toMatch(/tracker needs login .*Run: toolcrib source login tracker/)

  const login = spawnCli(['source', 'login', 'tracker'], { cwd: server.folder })
  onTestFinished(() => void login.kill())
  let printed = ''
  login.stderr.on('data', (chunk) => (printed += chunk))
  await expect.poll(() => printed).toContain('Waiting')
  await browse(new URL(/^http\S+/m.exec(printed)![0]))
  server.writeConfig({ sources: { ...sources, other: { mpc: {} } } })
  await textOf(page.locator('tbody')).toMatch(/tracker up mcp tracker \S+ 1 /)
  await textOf(page.getByRole('alert')).toMatch(/The config file was not taken.*mpc/)
})

test('Explain refuses while a source is down, and Sync tries a mended command at once', async (context) => {
  const page = await newPage(context)
  const upstream = await startUpstream({ tools: [{ name: 'echo', does: { exit: 1 } }] })
  const line = [process.execPath, ...upstream.mcp.args!].map((word) => `"${word}"`).join(' ')
  const command = join(scratchFolder({ start: `#!/bin/sh\nexec ${line}\n` }), 'start')
  chmodSync(command, 0o755)
  const config = {
    sources: { demo: { mcp: { command, perCaller: false } } },
    consumers: { app: { tools: { '*': '*' } } },
  }
  const { url, token, call, api } = await openServer(config)
  chmodSync(command, 0o644)
  await call('app', 'demo.echo')
  await expect.poll(() => api('GET /v1/status', {})).toMatchObject({ sources: [{ state: 'down' }] })
  await signIn(page, `${url}/consumers/app?tool=demo.echo`, token)
  await textOf(page.getByRole('region', { name: 'Explain' })).toContain('Refused demo.echo (unavailable: source-down)')

  // Each attempt that fails doubles the pause before the next, which is then longer than this test waits.
  for (let attempt = 0; attempt < 8; attempt++) await api('POST /v1/sources/{name}/sync', { name: 'demo' })
  await visit(page, '/sources')
  await textOf(page.locator('tbody')).toContain('demo down')
  chmodSync(command, 0o755)
  await page.getByRole('button', { name: 'Sync demo' }).click()
  await textOf(page.locator('.announcer')).toBe('demo is synced.')
  await textOf(page.locator('tbody')).toContain('demo up')
})

test('Explain says that a version is only partly served, and why', async (context) => {
  const page = await newPage(context)
  const list = (limit: object) => [{ name: 'list', inputSchema: { type: 'object', properties: { limit } } }]
  const upstream = await startUpstream({ transport: 'http', tools: list({ type: 'integer' }) })
  const { url, token, api } = await openServer({
    sources: { demo: { mcp: upstream.mcp, release: 'manual' } },
    consumers: { app: { tools: { '*': '^1' } } },
  })
  await api('POST /v1/release', { target: 'demo.list@1.0.0' })
  upstream.update({ tools: list({ type: 'integer', maximum: 50 }) })
  await api('POST /v1/sources/{name}/sync', { name: 'demo' })
  await signIn(page, `${url}/consumers/app?tool=demo.list`, token)
  await textOf(page.getByRole('region', { name: 'Explain' })).toMatch(
    /Gets demo.list@1.0.0 \(range\) partly served.*only a call that fits both versions runs.*limit/,
  )
  await visit(page, '/tools')
  await textOf(page.locator('tbody')).toContain('demo.list 1.0.0 partly served 2.0.0')
})

test("a JWT signs an operator in with its role, and acts for a consumer as that one's JWT would", async (context) => {
  const page = await newPage(context)
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const keys = [await exportJWK(publicKey)]
  const provider = await startService(({ url }, response) => {
    const body = url === '/keys' ? { keys } : { issuer: provider.url, jwks_uri: `${provider.url}/keys` }
    reply(response, 200, { 'content-type': 'application/json' }, JSON.stringify(body))
  })
  const sign = (claims: object, expires = '1h') =>
    new SignJWT({ iss: provider.url, aud: 'toolcrib', ...claims })
      .setProtectedHeader({ alg: 'ES256' })
      .setExpirationTime(expires)
      .sign(privateKey)
  const { url, register } = await openServer({
    oidc: { issuer: provider.url, audience: 'toolcrib', tags: { tenant: 'org' } },
    operators: { auditors: { claims: { groups: 'audit' }, role: 'viewer' } },
    consumers: { app: { claims: { azp: 'app' }, tools: { '*': '*' } } },
  })
  await register({ id: 'orders.get', inputSchema: { type: 'object' }, run: () => 'ok' })

  await page.goto(url)
  const refusals = [
    [await sign({ groups: ['audit'] }, '1h ago'), /expired/],
    [await sign({ groups: ['sales'] }), /fits the claims of no consumer or operator/],
  ] as const
  for (const [jwt, refusal] of refusals) {
    await page.getByLabel('Token').fill(jwt)
    await page.keyboard.press('Enter')
    await textOf(page.getByRole('alert')).toMatch(refusal)
  }
  await signIn(
    page,
    `${url}/consumers/app?tool=orders.get&subject=bob&tags=tenant%3Dacme`,
    await sign({ sub: 'ann', groups: ['audit'] }),
  )
  await textOf(page.locator('aside')).toContain('auditors:ann · viewer · read only')
  await textOf(page.getByRole('region', { name: 'Explain' })).toMatch(
    /Gets orders.get@1.0.0.*app, for bob, tenant=acme/,
  )
  expect(await page.evaluate('Object.values(localStorage)')).toEqual([expect.stringMatching(/^tcs_/)])
})
