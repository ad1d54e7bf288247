import { expect, onTestFinished, test, vi } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.ts'
import { jsonParts } from '../../src/base/large-json/deferred.ts'
import { readLargeJson } from '../../src/base/large-json/read.ts'
import { Suspension } from '../../src/base/suspension.ts'
import { GuardedSource } from '../../src/sources/guard.ts'
import { Redactor } from '../../src/sources/redaction.ts'
import { credentialsIn, namedArguments } from '../../src/sync/credentials.ts'
import { load, openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { startUpstream } from '../support/upstream.ts'

const KEY = 'open/sesame+4 &é=='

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
  ['Authorization', `Basic ${btoa('app:open-sesame')}`, [btoa('app:open-sesame'), 'open-sesame']],
  ['Authorization', `Basic ${btoa('open-sesame:')}`, [btoa('open-sesame:'), 'open-sesame']],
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

test.each([
  ['a URL', encodeURIComponent(KEY)],
  ['a URL in a URL', encodeURIComponent(encodeURIComponent(KEY))],
  ['a URL with small hex digits', 'open%2fsesame%2b4%20%26%c3%a9%3d%3d'],
  ["Python's quote", 'open/sesame%2B4%20%26%C3%A9%3D%3D'],
  ['a form', new URLSearchParams({ key: KEY }).toString().slice('key='.length)],
  ["PHP's JSON", 'open\\/sesame+4 &\\u00e9=='],
  ["Go's JSON", 'open/sesame+4 \\u0026é=='],
  [".NET's JSON", 'open/sesame\\u002B4 \\u0026\\u00E9=='],
  ['JSON in JSON', 'open\\\\\\/sesame+4 &\\\\u00e9=='],
  ['HTML', 'open&#x2F;sesame&#43;4 &amp;é=='],
])('a key is masked as it reads in %s', (_, spelling) => {
  const { mask, redact } = new Redactor([], [[KEY, '[key]']])
  expect([mask(`(${spelling})`), redact(`(${spelling})`)]).toEqual(['([key])', '([key])'])
})

test('a large value that is passed on unparsed is masked too, and is not copied if it holds no key', async () => {
  const { mask } = new Redactor([], [[KEY, '[key]']])
  const filler = 'x'.repeat(70_000)
  const read = async (member: string) =>
    (await readLargeJson(Buffer.from(`{"large":${member}}`), { nesting: 10, defers: () => true })).value
  const members = [
    `"${filler}${KEY}"`,
    `"${filler}open/\\u0073esame+4 &é=="`,
    `["${filler}",{"${KEY}":1}]`,
    `{"twice":"${KEY}","twice":"${filler}"}`,
  ]
  for (const member of members) expect([jsonParts(mask(await read(member)))].flat().join('')).not.toContain('esame')
  const clean = await read(`"${filler}"`)
  expect(mask(clean)).toBe(clean)
})

test('a key is in no part of a result that is kept, whose JSON text is parsed', async () => {
  const rows = JSON.stringify(Array.from({ length: 3000 }, (_, id) => ({ id, key: 'open+sesame' })))
  const result = { content: [{ type: 'text', text: rows.replaceAll('+', '\\u002B') }] }
  const upstream = await startUpstream({ transport: 'http', tools: [{ name: 'rows', does: { result } }] })
  const crib = await openCrib({ sources: { shop: { mcp: { ...upstream.mcp, headers: { 'X-Key': 'open+sesame' } } } } })
  const call = await load(crib.task(), 'shop.rows')
  const preview: any = await call({})
  const part = await call({ handle: preview.result, offset: 2999 }, { name: 'read_result' })
  expect(part.text).toContain('{"id":2999,"key":"[X-Key]"}')
  expect(preview.text).not.toContain('sesame')
})

test("a key is masked in a tool's question, whose state goes back to the upstream as it came", async () => {
  const promptWith = (key: string) => ({
    inputRequests: { sure: { method: 'elicitation/create', params: { message: `Pay with ${key}?` } } },
    requestState: KEY,
  })
  const asking: any = { health: { state: 'up' }, call: async () => new Suspension('tool_error', '', promptWith(KEY)) }
  const { mask } = new Redactor([], [[KEY, '[key]']])
  const source = new GuardedSource(asking, { timeoutMs: 60_000, onHealthChanged() {}, mask })
  const call: any = { definition: { name: 'pay' }, cancellation: new Cancellation() }
  expect(await source.call(call)).toMatchObject({ prompt: promptWith('[key]') })
})

test('a very long token is masked whole', () => {
  const token = Array.from({ length: 3000 }, (_, part) => part).join('-')
  expect(new Redactor([], [[token, '[token]']]).mask(`(${token})`)).toBe('([token])')
})
