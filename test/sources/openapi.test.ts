import { symlinkSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { checkSchema } from '../../src/schema/check-schema.ts'
import { createValidator } from '../../src/schema/validate.ts'
import { reply, startService } from '../support/http-service.ts'
import { scratchFolder } from '../support/scratch.ts'
import { mountSource } from '../support/sources.ts'

const string = { type: 'string' }
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const ref = (name) => ({ $ref: `#/components/schemas/${name}` })
const body = (schema, type = 'application/json', rest = {}) => ({
  required: true,
  content: { [type]: { schema, ...rest } },
})
const documentOf = (paths, rest = {}) => JSON.stringify({ openapi: '3.0.3', paths, ...rest })
const accepts = (schema, value) => createValidator(schema)(value).length === 0

async function mount(text: string, openapi = {}, connection = {}, files = {}) {
  const service = await startService()
  const baseDir = scratchFolder({ spec: text, ...files })
  const mounted = mountSource({ openapi: { spec: 'spec', url: service.url, ...openapi }, ...connection }, { baseDir })
  const { tools, problems }: any = await mounted.source.list!()
  for (const { inputSchema, outputSchema = {} } of tools)
    expect([...checkSchema(inputSchema), ...checkSchema(outputSchema)]).toEqual([])
  const sent = async (args, rest = {}, name = tools[0].name) => {
    await mounted.call(name, args, rest)
    return service.requests.at(-1)
  }
  return { ...mounted, baseDir, tools, problems, input: tools[0]?.inputSchema, sent }
}

describe('parameters', () => {
  const values = ['blue', ['blue', 'a,b'], { R: 1, G: 2 }]
  test.for([
    ['path', 'simple', false, ['/blue', '/blue,a%2Cb', '/R,1,G,2']],
    ['path', 'simple', true, ['/blue', '/blue,a%2Cb', '/R=1,G=2']],
    ['path', 'label', false, ['/.blue', '/.blue,a%2Cb', '/.R,1,G,2']],
    ['path', 'label', true, ['/.blue', '/.blue.a%2Cb', '/.R=1.G=2']],
    ['path', 'matrix', false, ['/;c=blue', '/;c=blue,a%2Cb', '/;c=R,1,G,2']],
    ['path', 'matrix', true, ['/;c=blue', '/;c=blue;c=a%2Cb', '/;R=1;G=2']],
    ['query', undefined, undefined, ['/?c=blue', '/?c=blue&c=a%2Cb', '/?R=1&G=2']],
    ['query', 'form', false, ['/?c=blue', '/?c=blue,a%2Cb', '/?c=R,1,G,2']],
    ['query', 'spaceDelimited', false, ['/?c=blue', '/?c=blue%20a%2Cb', '/?c=R%201%20G%202']],
    ['query', 'pipeDelimited', false, ['/?c=blue', '/?c=blue%7Ca%2Cb', '/?c=R%7C1%7CG%7C2']],
    ['query', 'deepObject', true, ['/?c=blue', '/?c%5B0%5D=blue&c%5B1%5D=a%2Cb', '/?c%5BR%5D=1&c%5BG%5D=2']],
  ])('%s, %s, explode %s', async ([place, style, explode, expected]) => {
    const parameters = [{ name: 'c', in: place, style, explode }]
    const { sent } = await mount(documentOf({ [place === 'path' ? '/{c}' : '/']: { get: { parameters } } }))
    const urls = []
    for (const c of values) urls.push((await sent({ c })).url)
    expect(urls).toEqual(expected)
  })

  test('an empty matrix value is its name alone, and reserved characters pass where they may', async () => {
    const parameters = [
      { name: 'm', in: 'path', style: 'matrix' },
      { name: 'q', in: 'query', allowReserved: true, schema: string, example: 'a/b' },
    ]
    const { sent, input } = await mount(documentOf({ '/a{m}': { get: { parameters } } }))
    expect(input.properties.q).toEqual({ ...string, examples: ['a/b'] })
    expect((await sent({ m: '', q: 'a/b:c%2F%&x=1;#+' })).url).toBe('/a;m?q=a/b:c%2F%25%26x=1%3B%23%2B')
  })

  test('one name in several places gives several arguments', async () => {
    const parameters = ['cookie', 'header', 'query', 'path'].map((place) => ({ name: 'id', in: place, schema: string }))
    const requestBody = body(object({ id: string, note: string }, { required: ['id'] }))
    const { input, sent } = await mount(documentOf({ '/a/{id}': { parameters, put: { requestBody } } }))
    expect(input.required).toEqual(['id', 'body_id'])
    expect(
      await sent({ id: 'p', query_id: 'q', header_id: 'h', cookie_id: 'c; x=1', body_id: 'b', note: 'n' }),
    ).toMatchObject({
      url: '/a/p?id=q',
      headers: { id: 'h', cookie: 'id=c%3B%20x%3D1' },
      body: '{"id":"b","note":"n"}',
    })
  })

  test('a parameter is an argument even where its schema is read-only', async () => {
    const parameters = [{ name: 'n', in: 'path', schema: ref('Number') }]
    const components = { schemas: { Number: { type: 'integer', readOnly: true } } }
    const { input, sent } = await mount(documentOf({ '/alerts/{n}': { get: { parameters } } }, { components }))
    expect([input.required, accepts(input, { n: 7 }), (await sent({ n: 7 })).url]).toEqual([['n'], true, '/alerts/7'])
  })

  test('a parameter with JSON content is sent as JSON', async () => {
    const parameters = [{ name: 'f', in: 'query', content: { 'application/json': { schema: object({}) } } }]
    const { sent } = await mount(documentOf({ '/': { get: { parameters } } }))
    expect((await sent({ f: { a: 1 } })).url).toBe('/?f=%7B%22a%22%3A1%7D')
  })

  test('headers that steer the request or that the operator sets are no arguments', async () => {
    const parameters = ['Host', 'Authorization', 'X-Key', 'X-User', 'X-Note'].map((name) => ({ name, in: 'header' }))
    const text = documentOf({ '/': { get: { parameters } } })
    const { input, sent } = await mount(
      text,
      { headers: { 'x-key': 'k' } },
      { forward: { 'X-User': 'caller.subject' } },
    )
    expect(input).toEqual(object({ 'X-Note': {} }, { additionalProperties: false }))
    await expect(sent({ 'X-Note': 'a\r\nX-Admin: 1' })).rejects.toMatchObject({ code: 'invalid_arguments' })
  })

  test('an exploded object cannot set another parameter', async () => {
    const parameters = ['owner', 'filter'].map((name) => ({ name, in: 'query' }))
    const { sent } = await mount(documentOf({ '/': { get: { parameters } } }))
    await expect(sent({ owner: 'ann', filter: { owner: 'bob' } })).rejects.toThrow('is another parameter')
  })
})

describe('bodies', () => {
  const post = (requestBody, schemas = {}, rest = {}) =>
    mount(documentOf({ '/': { post: { requestBody } } }, { components: { schemas }, ...rest }))

  test('the properties of an object are arguments, without the read-only ones', async () => {
    const Base = object({ id: { ...string, readOnly: true }, name: string }, { required: ['id', 'name'] })
    const { input } = await post(body({ allOf: [ref('Base'), object({ tag: string })] }), { Base })
    expect(input).toEqual(object({ name: string, tag: string }, { required: ['name'] }))
  })

  test('in 3.1, keywords beside a $ref add to it', async () => {
    const { input } = await post(
      body({ ...ref('A'), properties: { b: string } }),
      { A: object({ a: string }) },
      { openapi: '3.1.0' },
    )
    expect(Object.keys(input.properties).sort()).toEqual(['a', 'b'])
  })

  test('an optional body may be left out, but not be incomplete', async () => {
    const { input, sent } = await post({
      ...body(object({ a: string, b: string }, { required: ['a'] })),
      required: false,
    })
    expect([{}, { a: '' }, { b: '' }].map((value) => accepts(input, value))).toEqual([true, true, false])
    expect((await sent({})).headers['content-type']).toBeUndefined()
  })

  test.for([
    ['application/json', { type: 'array' }, [2n ** 60n], '[1152921504606846976]'],
    ['application/merge-patch+json', { type: 'object' }, { a: null }, '{"a":null}'],
    ['text/csv', string, 'a,b', 'a,b'],
    ['application/octet-stream', { ...string, format: 'binary' }, 'aGk=', 'hi'],
  ])('any other %s is the argument "body"', async ([type, schema, value, text]) => {
    const { input, sent } = await post(body(schema, type))
    expect(input.required).toEqual(['body'])
    expect(await sent({ body: value })).toMatchObject({ headers: { 'content-type': type }, body: text })
  })

  test('a form follows its encoding', async () => {
    const encoding = { meta: { style: 'deepObject', explode: true } }
    const { sent } = await post(body(object({ q: string }), 'application/x-www-form-urlencoded', { encoding }))
    const request = await sent({ q: 'a&b=c', tags: [1, 2], meta: { k: 'v' }, doc: { n: 1 } })
    expect(request.body).toBe('q=a%26b%3Dc&tags=1&tags=2&meta%5Bk%5D=v&doc=%7B%22n%22%3A1%7D')
  })

  test('no read-only property is asked for, whichever part of an allOf declares or requires it', async () => {
    const schemas = {
      Id: { ...string, readOnly: true },
      Base: object({ id: { allOf: [ref('Id')] }, name: string }),
      Pet: { allOf: [{ allOf: [ref('Base')] }, { required: ['id', 'name'] }] },
    }
    const inputFor = async (schema) =>
      (await mount(documentOf({ '/a': { post: { requestBody: body(schema) } } }, { components: { schemas } }))).input
    expect(await inputFor(ref('Pet'))).toEqual(object({ name: string }, { required: ['name'] }))
    const list = await inputFor({ type: 'array', items: ref('Pet') })
    expect([accepts(list, { body: [{ name: 'Rex' }] }), accepts(list, { body: [{}] })]).toEqual([true, false])
  })

  test('a POST may cancel or delete, so it is not called harmless', async () => {
    expect((await post(body(string))).tools[0].annotations).toBeUndefined()
  })

  test('the parts of a multipart form have the types that its encoding states', async () => {
    const file = { ...string, format: 'binary' }
    const encoding = { logo: { contentType: 'image/png' }, scan: { contentType: 'image/*' } }
    const { sent } = await post(body(object({ logo: file, scan: file }), 'multipart/form-data', { encoding }))
    const { bytes, headers } = await sent({ logo: 'AP8=', scan: 'AP8=' })
    const form: any = await new Response(bytes, { headers }).formData()
    expect([form.get('logo').type, form.get('scan').type]).toEqual(['image/png', 'application/octet-stream'])
  })

  test("a file has the name that the caller gives, or else its field's with the extension of its type", async () => {
    const file = { ...string, format: 'binary' }
    const fields = { logo: file, logo_filename: string, data: file, pages: { type: 'array', items: file } }
    const encoding = { logo: { contentType: 'image/png' } }
    const { input, sent } = await post(body(object(fields), 'multipart/form-data', { encoding }))
    expect(Object.keys(input.properties).slice(4)).toEqual(['logo_filename_2', 'data_filename', 'pages_filename'])
    const { bytes, headers } = await sent({
      logo: 'AP8=',
      logo_filename: "the form's own",
      data: 'AP8=',
      data_filename: '销量 "a"\r\n.csv',
      pages: ['AP8=', 'AP8='],
      pages_filename: ['one.pdf'],
    })
    const form: any = await new Response(bytes, { headers }).formData()
    expect([...form].map(([field, part]) => [field, part.name ?? part, part.type])).toEqual([
      ['logo', 'logo.png', 'image/png'],
      ['logo_filename', "the form's own", undefined],
      ['data', '销量 "a"\r\n.csv', 'text/csv'],
      ['pages', 'one.pdf', 'application/pdf'],
      ['pages', 'pages.bin', 'application/octet-stream'],
    ])
  })

  test('a multipart form takes its files in base64', async () => {
    const { input, sent } = await post(
      body(object({ note: string, file: { ...string, format: 'binary' } }), 'multipart/form-data'),
    )
    expect(input.properties.file).toEqual({ ...string, contentEncoding: 'base64' })
    const { bytes, headers } = await sent({ note: 'é\r\n--', file: 'AP8=' })
    const form: any = await new Response(bytes, { headers }).formData()
    expect([form.get('note'), ...new Uint8Array(await form.get('file').arrayBuffer())]).toEqual(['é\r\n--', 0, 255])
    await expect(sent({ file: 'not base64!' })).rejects.toThrow('"file" must be base64')
  })

  test.for<[string, object, string]>([
    ["FastAPI's optional file", { anyOf: [{ ...string, format: 'binary' }, { type: 'null' }] }, 'AP8='],
    [
      'the same in its later releases',
      { anyOf: [{ ...string, contentMediaType: 'application/octet-stream' }, { type: 'null' }] },
      'AP8=',
    ],
    [
      'an optional list of files',
      { anyOf: [{ type: 'array', items: { ...string, format: 'binary' } }, { type: 'null' }] },
      ['AP8='] as any,
    ],
    ["3.1's empty schema", { description: 'The picture.' }, 'AP8='],
  ])('%s is sent as a file', async ([, file, value]) => {
    const { input, sent } = await post(body(object({ file }), 'multipart/form-data'), {}, { openapi: '3.1.0' })
    expect(accepts(input, { file: value })).toBe(true)
    expect(JSON.stringify(input.properties.file)).toContain('base64')
    const { bytes, headers } = await sent({ file: value })
    const form: any = await new Response(bytes, { headers }).formData()
    expect([...new Uint8Array(await form.get('file').arrayBuffer())]).toEqual([0, 255])
  })

  test("each of Kubernetes' kinds of patch can be sent", async () => {
    const types = ['apply-patch+yaml', 'json-patch+json', 'merge-patch+json', 'strategic-merge-patch+json']
    const content = Object.fromEntries(types.map((type) => [`application/${type}`, { schema: { type: 'object' } }]))
    const { input, sent } = await post({ required: true, content })
    const calls = [
      { body: { spec: {} } },
      { body: [{ op: 'remove', path: '/a' }] },
      { body: { spec: {} }, content_type: 'application/apply-patch+yaml' },
    ]
    const used = []
    for (const args of calls) used.push(accepts(input, args) && (await sent(args)).headers['content-type'])
    expect(used).toEqual([types[3], types[1], types[0]].map((type) => `application/${type}`))
  })

  test('a GET may have a body, and needs none', async () => {
    const { input, sent } = await mount(
      documentOf({ '/': { get: { requestBody: body(object({ q: string }, { required: ['q'] })) } } }),
    )
    expect(accepts(input, {})).toBe(true)
    expect([await sent({ q: 'a' }), await sent({})]).toMatchObject([
      { method: 'GET', body: '{"q":"a"}' },
      { method: 'GET', body: '' },
    ])
  })

  test('recursive schemas go under $defs, and unused ones stay out', async () => {
    const Node = object({ name: ref('Name'), children: { type: 'array', items: ref('Node') } })
    const { input } = await post(body(ref('Node')), { Node, Name: string, Unused: string })
    expect(Object.keys(input.$defs).sort()).toEqual(['Name', 'Node'])
    expect(['a', 1].map((name) => accepts(input, { children: [{ children: [{ name }] }] }))).toEqual([true, false])
  })

  test("3.0's schema language becomes JSON Schema", async () => {
    const properties = {
      a: { ...string, enum: ['x'], nullable: true, example: 'x', xml: {}, 'x-go-name': 'A' },
      b: { minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false },
      c: { ...ref('C'), nullable: true },
      d: { pattern: '(?i)java' },
      nullable: { default: { $ref: 'data' } },
    }
    expect((await post(body(object(properties)), { C: string })).input.properties).toEqual({
      a: { type: ['string', 'null'], enum: ['x', null], examples: ['x'] },
      b: { exclusiveMinimum: 0, maximum: 9 },
      c: { anyOf: [string, { type: 'null' }] },
      d: {},
      nullable: { default: { $ref: 'data' } },
    })
  })
})

describe('tools', () => {
  const paths = {
    '/pets/{id}': { get: { tags: ['read'] }, delete: { operationId: 'pets/remove' } },
    '/admin/users': { get: { operationId: 'listUsers', tags: ['read'] } },
  }

  test.for([
    [{}, ['get_pets_by_id', 'pets_remove', 'listUsers']],
    [{ include: ['tag:read'], exclude: ['/admin/*'] }, ['get_pets_by_id']],
    [{ include: ['list*', 'pets/remove'] }, ['pets_remove', 'listUsers']],
    [{ exclude: ['DELETE *'] }, ['get_pets_by_id', 'listUsers']],
  ])('names with %j', async ([filters, expected]) => {
    expect(await (await mount(documentOf(paths), filters)).names()).toEqual(expected)
  })

  test('operations that share an id get names that do not depend on their order', async () => {
    const twin = { get: { operationId: 'same' } }
    const names = await (await mount(documentOf({ '/a': twin, '/b': twin }))).names()
    expect(new Set(names).size).toBe(2)
    expect(await (await mount(documentOf({ '/b': twin, '/a': twin }))).names()).toEqual(names.toReversed())
  })

  test('an unusable part does not cost the tool, and a remote $ref is not fetched', async () => {
    const other = await startService()
    const { tools, problems } = await mount(
      documentOf({
        '/remote': { post: { requestBody: body({ $ref: `${other.url}/a.json` }) } },
        '/dangling': { post: { requestBody: body(ref('Gone')) } },
        '/loop': { $ref: '#/paths/~1loop' },
        '/nameless': { get: { parameters: [null] } },
        '/good': { get: {} },
      }),
    )
    expect(tools.map(({ name }) => name)).toEqual(['post_remote', 'post_dangling', 'get_nameless', 'get_good'])
    expect(tools[1].inputSchema.properties).toEqual({ body: {} })
    expect(problems).toMatchObject([{ name: '/loop', message: expect.stringContaining('refers to itself') }])
    expect(other.requests).toEqual([])
  })

  test("an operation's own server is followed on the document's host, and nowhere else", async () => {
    const at = (url) => ({ get: { servers: [{ url }] } })
    const paths = { '/a': at('https://api.test/v1'), '/b': at('http://api.test/oauth'), '/c': at('http://files.test') }
    const { sent, problems } = await mount(documentOf(paths, { servers: [{ url: '//api.test/v1' }] }))
    expect([(await sent({})).url, (await sent({}, {}, 'get_b')).url]).toEqual(['/a', '/oauth/b'])
    expect(problems).toMatchObject([{ name: 'get_c', message: expect.stringContaining('another server') }])
  })

  test('output schemas are taken on request', async () => {
    const User = object({ name: string, password: { writeOnly: true } }, { required: ['name', 'password'] })
    const text = documentOf(
      { '/': { get: { responses: { 200: body(ref('User')), 404: {} } } } },
      { components: { schemas: { User } } },
    )
    expect((await mount(text)).tools[0].outputSchema).toBeUndefined()
    expect((await mount(text, { outputSchemas: true })).tools[0].outputSchema).toEqual(
      object({ name: string }, { required: ['name'] }),
    )
  })
})

describe('documents', () => {
  test('YAML reads like JSON, with exact integers', async () => {
    const yaml = [
      '\ufeffopenapi: 3.1.0',
      'info: { title: Twice, title: Twice }',
      'x-pasted: {',
      '  "maximum": .inf',
      '}',
      'paths:',
      '  /a:',
      '    get:',
      '      parameters:',
      '        - { name: "no", in: query, schema: { minimum: 1, maximum: 9223372036854775807, default: 2020-01-01 } }',
    ]
    expect((await mount(yaml.join('\r\n'))).input.properties).toEqual({
      no: { minimum: 1, maximum: 2n ** 63n - 1n, default: '2020-01-01' },
    })
  })

  test('what only YAML can say becomes JSON Schema', async () => {
    const schemas = [
      '{ type: [string, null], description: , default: }',
      '{ type: number, maximum: .inf }',
      '{ type: array, items:  }',
    ]
    const parameters = schemas.map((schema, index) => `{ name: p${index}, in: query, schema: ${schema} }`)
    const { input } = await mount(`openapi: 3.1.0\npaths: { /a: { get: { parameters: [${parameters.join()}] } } }`)
    expect(input.properties).toEqual({
      p0: { type: ['string', 'null'], default: null },
      p1: { type: 'number' },
      p2: { type: 'array' },
    })
  })

  test.for<[string | Buffer, string]>([
    [Buffer.from('\ufeffopenapi: 3.0.0', 'utf16le'), 'Save it as UTF-8'],
    ['{"swagger":"1.2"}', 'not an OpenAPI document'],
    ['<html>', 'not an OpenAPI document'],
    ['openapi: 3.0.0', 'no "paths"'],
    ['a: [', 'line 1'],
    ['{"openapi":', 'JSON'],
  ])('%s fails the listing, and the last good one still runs', async ([text, message]) => {
    const { source, baseDir, sent } = await mount(documentOf({ '/a': { get: {} } }))
    writeFileSync(`${baseDir}/spec`, text)
    await expect(source.list!()).rejects.toThrow(message)
    expect([source.health.state, (await sent({})).url]).toEqual(['up', '/a'])
  })

  test('Swagger 2.0 keeps its forms, lists and shared parameters', async () => {
    const parameters = [
      { $ref: 'shared.json#/tags' },
      { name: 'ids', in: 'query', type: 'array', items: { type: 'integer' } },
      { name: 'file', in: 'formData', type: 'file' },
      { name: 'nowhere' },
    ]
    const consumes = ['application/x-www-form-urlencoded', 'multipart/form-data']
    const text = JSON.stringify({ swagger: '2.0', paths: { '/a': { post: { consumes, parameters } } } })
    const tags = { name: 'tag', in: 'formData', type: 'string', enum: ['x'] }
    const { input, sent } = await mount(text, {}, {}, { 'shared.json': JSON.stringify({ tags }) })
    expect([{ tag: 'x' }, { tag: 'y' }].map((args) => accepts(input, args))).toEqual([true, false])
    const { url, bytes, headers } = await sent({ ids: [1, 2], tag: 'x', file: 'aGk=' })
    const form: any = await new Response(bytes, { headers }).formData()
    expect([url, form.get('tag'), await form.get('file').text()]).toEqual(['/a?ids=1,2', 'x', 'hi'])
  })

  test("a required field of a Swagger 2.0 form is required, be it the path's or the operation's", async () => {
    const field = (name: string, required: boolean) => ({ name, in: 'formData', type: 'string', required })
    const item = { parameters: [field('token', true)], post: { parameters: [field('to', true), field('text', false)] } }
    const { input } = await mount(JSON.stringify({ swagger: '2.0', paths: { '/a': item } }))
    expect([Object.keys(input.properties), input.required]).toEqual([
      ['token', 'to', 'text'],
      ['token', 'to'],
    ])
  })

  test('a document may be in several files, and is read again when any of them changes', async () => {
    const files = {
      'ops/add pet.yml':
        'operationId: addPet\nrequestBody: { content: { application/json: { schema: { $ref: ../pet.yml } } } }',
      'pet.yml': 'properties: { name: { $ref: "#/name" }, friend: { $ref: pet.yml } }\nname: { type: string }',
    }
    const { source, baseDir, tools } = await mount(
      documentOf({ '/': { post: { $ref: 'ops/add%20pet.yml' } } }),
      {},
      {},
      files,
    )
    const takesNumber = ([{ inputSchema }]: any) => accepts(inputSchema, { body: { friend: { name: 1 } } })
    expect([tools[0].name, takesNumber(tools)]).toEqual(['addPet', false])
    writeFileSync(`${baseDir}/pet.yml`, files['pet.yml'].replace('string', 'number'))
    expect(takesNumber((await source.list!()).tools)).toBe(true)
  })

  test("a reference does not leave the document's folder, even by a link", async () => {
    const schemas = ['../outside.yml', '%2e%2e/outside.yml', 'link.yml'].map(($ref) => ({ $ref }))
    const parameters = schemas.map((schema, index) => ({ name: `p${index}`, in: 'query', schema }))
    const baseDir = scratchFolder({
      'outside.yml': 'const: private',
      'api/spec': documentOf({ '/': { get: { parameters } } }),
    })
    symlinkSync('../outside.yml', `${baseDir}/api/link.yml`)
    const { source } = mountSource({ openapi: { spec: 'api/spec', url: 'http://127.0.0.1:1' } }, { baseDir })
    const { tools }: any = await source.list!()
    expect(tools[0].inputSchema.properties).toEqual({ p0: {}, p1: {}, p2: {} })
  })

  test('a file of a fetched document that fails for a moment changes no tool', async () => {
    let status = 200
    const first = documentOf({ '/a': { get: { parameters: [{ $ref: 'parts/q.json' }] } } })
    const { url } = await startService((request, response) =>
      request.url === '/parts/q.json'
        ? reply(response, status, {}, '{"name":"q","in":"query"}')
        : reply(response, 200, {}, first),
    )
    const { source } = mountSource({ openapi: { spec: `${url}/api.json` } })
    expect((await source.list!()).tools).toMatchObject([{ inputSchema: { properties: { q: {} } } }])
    status = 503
    await expect(source.list!()).rejects.toThrow('HTTP 503 for /parts/q.json')
  })

  test('a source with no document is down', async () => {
    const { source } = mountSource({ openapi: { spec: 'absent.yaml' } }, { baseDir: scratchFolder() })
    await expect(source.list!()).rejects.toThrow('absent.yaml')
    expect(source.health.state).toBe('down')
  })

  const serve = (servers) =>
    startService((_, response) => reply(response, 200, {}, documentOf({ '/a': { get: {} } }, { servers })))
  const headers = { 'x-key': 'secret' }

  test('a fetched document can name its server relative to itself, and loads for the first call', async () => {
    const { url, requests } = await serve([{ url: '/{v}', variables: { v: { default: 'v2' } } }])
    await mountSource({ openapi: { spec: `${url}/docs/api.json`, headers } }).call('get_a')
    expect(requests).toMatchObject([
      { url: '/docs/api.json', headers },
      { url: '/v2/a', headers },
    ])
  })

  test('a fetched document cannot send calls elsewhere', async () => {
    const other = await startService()
    const { url } = await serve([{ url: other.url }])
    await expect(mountSource({ openapi: { spec: url } }).names()).rejects.toThrow('Set openapi.url')
  })

  test("a document's host is not given the credentials of the API", async () => {
    const host = await serve([])
    const api = await startService((_, response) => reply(response, 302, { location: host.url }))
    for (const spec of [host.url, api.url])
      expect(await mountSource({ openapi: { spec, url: api.url, headers } }).names()).toEqual(['get_a'])
    expect(host.requests.map((request) => request.headers['x-key'])).toEqual([undefined, undefined])
  })
})
