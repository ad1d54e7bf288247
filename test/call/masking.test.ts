import { expect, onTestFinished, test, vi } from 'vitest'
import { Redactor } from '../../src/sources/redaction.ts'
import { credentialsIn, namedArguments } from '../../src/sync/credentials.ts'
import { load, openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'

test('a key that the upstream repeats in a good answer reaches no caller, and a setting stays', async () => {
  vi.stubEnv('SHOP', 'open/"sesame"')
  vi.stubEnv('TENANT', 'acme-corporation')
  onTestFinished(() => void vi.unstubAllEnvs())
  const service = await startService(({ headers }, response) => {
    const [key, tenant] = [headers['x-api-key'], headers['x-tenant']]
    const body = { key, link: `/?key=${encodeURIComponent(key)}`, uses: { [key]: 1 }, tenant }
    reply(response, 200, { 'content-type': 'application/json' }, JSON.stringify(body))
  })
  const headers = { 'X-Api-Key': '${SHOP}', 'X-Tenant': '${TENANT}' }
  const crib = await openCrib({ sources: { shop: { http: { url: service.url, headers } } } })
  const http = { source: 'shop', method: 'GET' as const, path: '/' }
  const manifest = {
    id: 'shop.me',
    version: '1.0.0',
    description: 'Me.',
    effect: 'read' as const,
    inputSchema: takes(),
    http,
  }
  await crib.api('POST /v1/tools', { manifests: [manifest] })

  const answer = await (await load(crib.task(), 'shop.me'))({})
  const masked = '[X-Api-Key]'
  expect(JSON.parse(answer.text)).toEqual({
    key: masked,
    link: `/?key=${masked}`,
    uses: { [masked]: 1 },
    tenant: 'acme-corporation',
  })
  expect(JSON.stringify(answer)).not.toContain('sesame')
})

test.each([
  ['Authorization', 'Bearer open-sesame', ['open-sesame']],
  ['AWS_SECRET_ACCESS_KEY', '/open+sesame', ['/open+sesame']],
  ['ACME', 'a1b2c3d4e5f6a7b8c9', ['a1b2c3d4e5f6a7b8c9']],
  ['DATABASE_URL', 'postgres://app:open%20sesame@db/app', ['open sesame', btoa('app:open sesame')]],
  ['BASE_URL', 'https://example.com/v1?apiKey=open-sesame&lang=de', ['open-sesame']],
  ['AUTH_URL', 'https://login.example.com', []],
  ['NOTES', '/srv/a1b2c3d4e5f6a7b8c9', []],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/etc/google.json', []],
  ['PROJECT_ID', 'a1b2c3d4e5f6a7b8c9', []],
  ['KEYSPACE', 'analytics', []],
  ['AUTHOR', 'Ann Smith', []],
])('the credentials in %s=%s are %j', (name, value, expected) => {
  expect(credentialsIn([name, value])).toEqual(expected)
})

test("a command's arguments hold credentials too", () => {
  const args = ['server.js', '--api-key', 'first-one', '--token=second-one', '--root', '/srv/files']
  expect(namedArguments(args).flatMap(credentialsIn)).toEqual(['first-one', 'second-one'])
})

test('a result that holds no credential is not copied, and a token is masked once it is in use', () => {
  const { mask, addToken } = new Redactor([], [['open-sesame', '[key]']])
  const result = { content: [{ type: 'text', text: 'Signed in with access-token.' }] }
  expect(mask(result)).toBe(result)
  addToken('access-token')
  expect(mask(result).content[0]?.text).toBe('Signed in with [token].')
})
