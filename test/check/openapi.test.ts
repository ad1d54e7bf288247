import { describe, expect, test } from 'vitest'
import { stringify } from 'yaml'
import { operationsIn } from '../../src/check/api-document.ts'
import { diffTools } from '../../src/check/diff.ts'
import { isApiDocument } from '../../src/check/tool-file.ts'
import { runCli } from '../support/cli.ts'
import { reply, startService } from '../support/http-service.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { LABEL, manifest, repository, SCHEMAS } from './repository.ts'

const string = { type: 'string' }
const ref = (name) => ({ $ref: `#/components/schemas/${name}` })
const object = (properties, rest = {}) => ({ type: 'object', properties, required: Object.keys(properties), ...rest })
const answers = (schema) => ({ 200: { description: 'OK', content: { 'application/json': { schema } } } })
const api = (schemas, parameters: object[] = []) => ({
  openapi: '3.0.3',
  paths: { '/orders': { get: { operationId: 'getOrder', parameters, responses: answers(ref('Order')) } } },
  components: { schemas },
})
const ORDER = { Order: object({ id: string }) }
const SHOP = [{ name: 'shop', in: 'query', required: true, schema: string }]

describe('the responses of two documents', () => {
  const files = { location: new URL('file:///api.json'), read: () => Promise.resolve(undefined) }
  const read = (schemas) => operationsIn(Buffer.from(JSON.stringify(api(schemas))), 'api.json', files)
  const User = object({ name: string, boss: ref('User') }, { required: ['name'] })
  const Team = object({ size: { type: 'integer' } })
  const owned = (owner, rest = {}) => ({ Order: object({ owner }), User, Team, ...rest })

  test.for<[string, object, object, string, string?]>([
    ['nothing changes', owned(ref('User')), owned(ref('User')), 'compatible'],
    ['a nested field goes', owned(ref('User')), owned(ref('User'), { User: object({}) }), 'breaking', 'owner.name'],
    ['a schema is renamed', owned(ref('User')), owned(ref('Person'), { Person: User }), 'compatible'],
    ['a schema is written in place', owned(ref('Team')), owned(Team), 'compatible'],
    ['another schema is meant', owned(ref('User')), owned(ref('Team')), 'breaking', 'owner.name'],
    [
      'a union gains a form',
      owned({ anyOf: [string, ref('User')] }),
      owned({ anyOf: [string, ref('User'), ref('Team')] }),
      'breaking',
      'owner',
    ],
    [
      'a union loses a form',
      owned({ anyOf: [string, ref('User'), ref('Team')] }),
      owned({ anyOf: [string, ref('User')] }),
      'compatible',
    ],
    ['a reference may be null', owned(ref('User')), owned({ ...ref('User'), nullable: true }), 'breaking', 'owner'],
    [
      'a bound beside a reference grows',
      owned({ allOf: [ref('Id'), { maxLength: 5 }] }, { Id: string }),
      owned({ allOf: [ref('Id'), { maxLength: 9 }] }, { Id: string }),
      'breaking',
      'owner',
    ],
    ['a reference leads nowhere', owned(ref('User')), { Order: ref('Gone') }, 'breaking'],
  ])('%s', async ([, before, after, verdict, path]) => {
    const diff = diffTools(await read(before), await read(after))
    expect(diff.verdict).toBe(verdict)
    if (path) expect(diff.tools[0].changes).toContainEqual(expect.objectContaining({ verdict, path, side: 'output' }))
  })

  test('a request whose schema can no longer be read is not called compatible', async () => {
    const withFilter = (schema) => Buffer.from(JSON.stringify(api(ORDER, [{ name: 'f', in: 'query', schema }])))
    const [before, after] = await Promise.all(
      [string, ref('Gone')].map((each) => operationsIn(withFilter(each), '', files)),
    )
    expect(diffTools(before, after).verdict).toBe('unknown')
  })
})

test.for<[string, boolean]>([
  ['\ufeffopenapi: 3.1.0\r\npaths: {}', true],
  ['{"paths":{},"swagger":"2.0"}', true],
  ["swagger: '2.0' # old\npaths: {}", true],
  ['sources:\n  a:\n    openapi: { spec: 3.yaml }', false],
  ['{"tools":[{"name":"a","inputSchema":{"default":{"openapi":"3.0.0","paths":{}}}}]}', false],
])('%j is an OpenAPI document: %s', ([text, expected]) => {
  expect(isApiDocument(Buffer.from(text))).toBe(expected)
})

test('check finds a break in another file of a document', async () => {
  const operation = (parameters) => stringify({ operationId: 'getOrder', parameters })
  const { check } = repository(
    {
      'orders/openapi.yaml': stringify({ openapi: '3.0.3', paths: { '/orders': { get: { $ref: 'ops/get.yml' } } } }),
      'orders/ops/get.yml': operation([]),
    },
    { 'orders/ops/get.yml': operation(SHOP) },
  )
  expect(await check()).toMatchObject({
    code: 1,
    findings: [{ rule: 'break_not_approved', tool: 'getOrder', file: 'orders/openapi.yaml', line: 3 }],
  })
  expect((await check('orders/openapi.yaml', ...LABEL)).code).toBe(0)
})

test('check reads the document that toolcrib.yaml names, as its source would', async () => {
  const config = (settings) =>
    stringify({ manifests: ['tools'], sources: { shop: { openapi: { spec: 'api/spec.txt', ...settings } } } })
  const base = { 'toolcrib.yaml': config({}), 'tools/a.yaml': manifest('1.0.0'), 'api/spec.txt': stringify(api(ORDER)) }
  const broken = { findings: [{ rule: 'break_not_approved', tool: 'getOrder' }] }
  expect(await repository(base, { 'api/spec.txt': stringify(api(ORDER, SHOP)) }).check()).toMatchObject(broken)
  expect(await repository(base, { 'toolcrib.yaml': config({ exclude: ['/orders'] }) }).check()).toMatchObject(broken)
  const header = stringify(api(ORDER, [{ ...SHOP[0], in: 'header' }]))
  const supplied = { 'api/spec.txt': header, 'toolcrib.yaml': config({ headers: { shop: 'a' } }) }
  expect((await repository(base, supplied).check()).code).toBe(0)
})

test.for([
  ['DELETE', '/orders/{id}', 'breaking', ['bump_too_small', 'break_not_approved']],
  ['GET', '/v2/orders/{id}', 'compatible', []],
] as const)('a binding that goes to %s %s is %s', async ([method, path, verdict, rules]) => {
  const next = manifest('1.0.1', SCHEMAS.first, { http: { source: 'orders', method, path } })
  const checked = await repository({ 'a.yaml': manifest('1.0.0') }, { 'a.yaml': next }).check()
  expect(checked.rules).toEqual(rules)
  expect(JSON.stringify(checked)).toContain(
    `"class":"behaviour-changed","side":"tool","path":"http${rules.length > 0 ? '.method' : ''}","verdict":"${verdict}"`,
  )
})

test('diff, lint and snapshot take a document, from a file or a URL', async () => {
  const swagger = {
    swagger: '2.0',
    paths: {
      '/orders': {
        get: { operationId: 'getOrder', parameters: [{ name: 'shop', in: 'query', required: true, type: 'string' }] },
      },
    },
  }
  const cwd = scratchFolder({ 'old.yaml': stringify(api(ORDER)), 'new.json': JSON.stringify(swagger) })
  const { url } = await startService(({ method }, response) =>
    reply(response, method === 'GET' ? 200 : 405, { 'content-type': 'application/json' }, JSON.stringify(swagger)),
  )
  const [diff, lint, fromFile, fromUrl] = await Promise.all(
    [
      ['diff', 'old.yaml', url],
      ['lint', 'new.json'],
      ['snapshot', 'new.json'],
      ['snapshot', '--url', `${url}/api-docs`],
    ].map((args) => runCli([...args, '--json'], { cwd })),
  )
  expect(diff.json.tools[0].changes.map(({ class: kind, side }) => `${side} ${kind}`)).toEqual([
    'input required-added',
    'output removed',
  ])
  expect(lint.json.findings).toMatchObject([{ rule: 'undescribed_parameter', tool: 'getOrder' }])
  expect(fromFile.json.tools).toMatchObject([{ name: 'getOrder', inputSchema: { required: ['shop'] } }])
  expect(fromUrl.json).toEqual(fromFile.json)
})

test('impact sets a document against what a registry serves from it', async () => {
  const files = { 'shop.json': JSON.stringify(api(ORDER)), 'next/shop.yaml': stringify(api(ORDER, SHOP)) }
  const { cli } = await startServer(
    { sources: { shop: { openapi: { spec: 'shop.json', url: 'http://127.0.0.1:1' } } } },
    { files },
  )
  const [same, broken] = await Promise.all(['shop.json', 'next/shop.yaml'].map((file) => cli('impact', file, '--json')))
  expect(same.json.tools).toEqual([])
  expect(broken.json.tools).toMatchObject([{ id: 'shop.getOrder' }])
})
