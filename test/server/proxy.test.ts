import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { expect, onTestFinished, test, vi } from 'vitest'
import { outboundFetch } from '../../src/base/outbound.ts'
import { connect } from '../../src/client/index.ts'
import { runCli } from '../support/cli.ts'
import { reply, startService } from '../support/http-service.ts'
import { needs } from '../support/needs.ts'
import { afar, startProxy } from '../support/proxy.ts'
import { ADMIN_TOKEN, startServer } from '../support/server.ts'

test('the OIDC provider, a webhook and the server itself are reached through the proxy', async (context) => {
  needs(context, process.platform === 'linux', 'a second loopback address')
  const { seen, address } = await startProxy()
  const env = { http_proxy: address, no_proxy: 'localhost' }
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const keys = [await exportJWK(publicKey)]
  const service = await startService((_, response) =>
    reply(response, 200, {}, JSON.stringify({ issuer, jwks_uri: `${issuer}/keys`, keys })),
  )
  const issuer = await afar(service.url)
  const server = await startServer(
    {
      oidc: { issuer, audience: 'toolcrib' },
      consumers: { agent: {} },
      operators: { platform: { claims: { sub: 'ann' }, role: 'admin' } },
      webhooks: [{ url: `${issuer}/hook` }],
    },
    { env },
  )
  const url = await afar(server.url)
  const token = await new SignJWT({ iss: issuer, aud: 'toolcrib', sub: 'ann' })
    .setExpirationTime('5m')
    .setProtectedHeader({ alg: 'ES256' })
    .sign(privateKey)

  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
  await connect({ url, token, fetch: outboundFetch }).api('POST /v1/consumers/{name}/revoke', { name: 'agent' })
  await runCli(['status'], { env: { ...env, TOOLCRIB_URL: url, TOOLCRIB_TOKEN: ADMIN_TOKEN } })

  await expect
    .poll(() => seen, { timeout: 20_000 })
    .toEqual(
      expect.arrayContaining([
        `POST ${url}/v1/consumers/agent/revoke`,
        `GET ${issuer}/.well-known/openid-configuration`,
        `GET ${issuer}/keys`,
        `POST ${issuer}/hook`,
        `GET ${url}/v1/status`,
      ]),
    )
})
