import { brotliCompressSync, gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.ts'
import { DEFAULT_LIMITS } from '../../src/base/limits.ts'
import { silentLogger } from '../../src/base/logger.ts'
import { httpPathProblem } from '../../src/registry/http-path.ts'
import { createHttpSource } from '../../src/sources/http/http-source.ts'
import { reply, startService } from '../support/http-service.ts'
import { mountSource } from '../support/sources.ts'

const JSON_TYPE = { 'content-type': 'application/json' }

async function mount(answer?, { base = '', headers = {}, ...context }: any = {}) {
  const service = await startService(answer)
  const ignore = () => {}
  const source = createHttpSource(
    { url: service.url + base, headers },
    {
      name: 'api',
      limits: DEFAULT_LIMITS,
      logger: silentLogger,
      onHealthChanged: ignore,
      onToolsChanged: ignore,
      redact: String,
      ...context,
    },
  )
  onTestFinished(() => source.close())
  const call = (route: string, args = {}, rest = {}): Promise<any> => {
    const [method, path] = route.split(' ')
    const binding: any = { kind: 'http', source: 'api', method, path }
    const definition = { name: 'tool', inputSchema: {} }
    return source.call({
      binding,
      definition,
      arguments: args,
      effect: 'write',
      owner: 'ann',
      cancellation: new Cancellation(),
      ...rest,
    })
  }
  return { ...service, source, call }
}

describe('requests', () => {
  test('a GET has its other arguments in the query, after the fixed ones', async () => {
    const { call, requests } = await mount(undefined, { base: '/v1/?key=k' })
    await call('GET /bücher/{id}?view={view}', {
      id: 2n ** 60n,
      view: 'a&b',
      tag: ['x', 'y z'],
      where: { n: 1 },
      none: null,
    })
    expect(requests[0].url).toBe('/v1/b%C3%BCcher/1152921504606846976?key=k&view=a%26b&tag=x&tag=y%20z&where%5Bn%5D=1')
  })

  test('a POST has them as JSON, unchanged', async () => {
    const { call, requests } = await mount()
    await call('POST /a/{id}', { id: 'x', big: 2n ** 60n + 1n, none: null, ['__proto__']: 1 })
    expect(requests[0]).toMatchObject({
      url: '/a/x',
      headers: JSON_TYPE,
      body: '{"big":1152921504606846977,"none":null,"__proto__":1}',
    })
  })

  test("carry the source's headers, the caller's identity and the trace context", async () => {
    const { call, requests } = await mount(undefined, { headers: { 'X-Key': 'secret\n', Accept: 'text/csv' } })
    const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'
    await call('GET /', {}, { headers: { 'X-User': 'ann' }, meta: { traceparent, baggage: 'a\r\nb: c', other: 'x' } })
    expect(requests[0].headers).toMatchObject({ 'x-key': 'secret', accept: 'text/csv', 'x-user': 'ann', traceparent })
    expect(Object.keys(requests[0].headers).filter((name) => ['baggage', 'b', 'other'].includes(name))).toEqual([])
  })
})

describe('an argument stays a value', () => {
  test('any text reaches the service as one segment and one parameter, or is refused', async () => {
    const { call, requests, url } = await mount(undefined, { base: '/v1' })
    const unit = fc.constantFrom(...'./\\?#&=%@:; a\r\n'.split(''), '..', '%2e', '%2f', '{q}', 'é')
    await fc.assert(
      fc.asyncProperty(fc.string({ unit, maxLength: 6 }), async (text) => {
        requests.length = 0
        const error = await call('GET /{id}/end', { id: text, q: text }).then(
          () => undefined,
          (refusal) => refusal,
        )
        if (error) {
          expect([error.code, requests.length, /^$|\./.test(text)]).toEqual(['invalid_arguments', 0, true])
          return
        }
        const { pathname, searchParams } = new URL(url + requests[0].url)
        expect(pathname.split('/').map(decodeURIComponent)).toEqual(['', 'v1', text, 'end'])
        expect([...searchParams]).toEqual([['q', text]])
      }),
      { seed: 3, numRuns: 300 },
    )
  })

  test.for([
    ['GET /a/{id}', { id: '..' }, '"id" must not have'],
    ['GET /a/{id}', { id: 'x/../../admin' }, '"id" must not have'],
    ['GET /a/{id}', { id: '..;x' }, '"id" must not have'],
    ['DELETE /a/{id}', { id: '' }, '"id" must not be empty'],
    ['GET /a/{constructor}', {}, '"constructor" is required'],
    ['GET /a/%2e%2e/admin', {}, '".." segment'],
    ['GET /a', { key: 'mine' }, '"key" would replace'],
    ['GET /a', { user: 'ann', 'user[]': 'bob' }, '"user[]" would replace'],
    ['GET /a', { user: 'ann', '[user]': 'bob' }, '"[user]" would replace'],
    ['GET /a', { q: '\ud800' }, 'surrogate'],
  ])('%s with %j is refused unsent', async ([route, args, message]) => {
    const { call, requests } = await mount(undefined, { base: '/v1?key=k' })
    await expect(call(route, args)).rejects.toMatchObject({
      code: 'invalid_arguments',
      sent: false,
      message: expect.stringContaining(message),
    })
    expect(requests).toEqual([])
  })
})

test.for([
  ['/stock/{sku}?from=../x', undefined],
  ['/stock/{id}', 'http.path has {id}, which is not a property of inputSchema'],
  ['/../admin', 'http.path must not have a "." or ".." segment'],
])('the path %s is judged before it is published', ([path, problem]) => {
  expect(httpPathProblem(path, { properties: { sku: {} } })).toBe(problem)
})

describe('redirects', () => {
  test.for([
    [301, 'POST', '{"a":1}'],
    [307, 'POST', '{"a":1}'],
    [302, 'GET', ''],
    [303, 'GET', ''],
  ])('a %i within the origin becomes a %s', async ([status, method, body]) => {
    const { call, requests } = await mount(({ url }, response) =>
      reply(response, url === '/old' ? status : 204, { location: 'new' }),
    )
    expect(await call('POST /old', { a: 1 })).toEqual({ content: [{ type: 'text', text: 'HTTP 204 No Content' }] })
    expect(requests[1]).toMatchObject({ url: '/new', method, body })
  })

  test('one to another origin is not followed', async () => {
    const other = await startService()
    const { call } = await mount((_, response) => reply(response, 307, { location: other.url }, other.url), {
      headers: { 'X-Key': 'secret' },
    })
    expect(await call('GET /')).toEqual({
      isError: true,
      content: [{ type: 'text', text: expect.stringMatching(/^HTTP 307[^/]*not followed[^/]*$/) }],
    })
    expect(other.requests).toEqual([])
  })

  test.for([
    [303, '/gone', true],
    [303, 'http://127.0.0.1:1/result', true],
    [307, '/gone', false],
  ])('after a %i to %s that fails, a write may be done: %s', async ([status, location, mayBeDone]) => {
    const { call } = await mount(({ url }, response) =>
      url === '/gone' ? reply(response, 404) : reply(response, status, { location }),
    )
    const { isError, content } = await call('POST /')
    expect([isError, content[0].text.includes('may have taken effect')]).toEqual([true, mayBeDone])
  })

  test('a loop ends', async () => {
    const { call, requests } = await mount((_, response) => reply(response, 302, { location: '/' }))
    expect([(await call('GET /')).isError, requests.length]).toEqual([true, 6])
  })
})

describe('results', () => {
  const text = (value) => [{ type: 'text', text: value }]
  const bytes = Buffer.from([137, 80, 0, 255])
  const blob = bytes.toString('base64')
  test.for([
    [
      'JSON',
      200,
      JSON_TYPE,
      '{"id":9007199254740993}',
      { content: text('{"id":9007199254740993}'), structuredContent: { id: 9007199254740993n } },
    ],
    [
      'a list after a BOM',
      200,
      { 'content-type': 'application/hal+json' },
      '\ufeff[1]',
      { content: text('[1]'), structuredContent: [1] },
    ],
    ['broken JSON', 200, JSON_TYPE, '{', { content: text('{') }],
    [
      'gzip',
      200,
      { ...JSON_TYPE, 'content-encoding': 'gzip' },
      gzipSync('1'),
      { content: text('1'), structuredContent: 1 },
    ],
    [
      'two codings, in any spelling',
      200,
      { 'content-type': 'text/plain', 'content-encoding': 'X-GZIP, br' },
      brotliCompressSync(gzipSync('twice')),
      { content: text('twice') },
    ],
    ['Latin-1', 200, { 'content-type': 'text/plain; charset=iso-8859-1' }, Buffer.from([233]), { content: text('é') }],
    [
      'an image',
      200,
      { 'content-type': 'image/png' },
      bytes,
      { content: [{ type: 'image', mimeType: 'image/png', data: blob }] },
    ],
    [
      'a file',
      200,
      { 'content-type': 'application/zip' },
      bytes,
      { content: [{ type: 'resource', resource: { uri: 'toolcrib:response', mimeType: 'application/zip', blob } }] },
    ],
    [
      'an error',
      429,
      { ...JSON_TYPE, 'retry-after': '3' },
      '{"e":1}',
      { isError: true, content: text('HTTP 429 Too Many Requests\nRetry-After: 3\n{"e":1}') },
    ],
  ])('%s', async ([, status, headers, body, result]) => {
    const { call } = await mount((_, response) => reply(response, status, headers, body))
    expect(await call('GET /')).toEqual(result)
  })

  test('one in a coding that was not asked for is not passed off as the content', async () => {
    const { call, requests } = await mount((_, response) => reply(response, 200, { 'content-encoding': 'zstd' }, bytes))
    await expect(call('GET /')).rejects.toMatchObject({
      code: 'invalid_output',
      message: expect.stringMatching(/zstd/),
    })
    expect(requests[0].headers['accept-encoding']).toBe('gzip, br')
  })

  test.for([
    ['announced', (response) => response.writeHead(200, { 'content-length': 5000 }).flushHeaders()],
    ['streamed', (response) => response.write('x'.repeat(5000))],
    ['compressed', (response) => reply(response, 200, { 'content-encoding': 'gzip' }, gzipSync('x'.repeat(5000)))],
  ])('one past the limit is refused when it is %s', async ([, answer]) => {
    const { call } = await mount((_, response) => answer(response), {
      limits: { ...DEFAULT_LIMITS, resultBytes: 1000 },
    })
    await expect(call('GET /')).rejects.toMatchObject({
      code: 'invalid_output',
      message: expect.stringContaining('limits.resultBytes'),
    })
  })
})

describe('faults', () => {
  test('a service that is gone was sent nothing, and its address is not told', async () => {
    const { call, stop } = await mount()
    stop()
    await expect(call('POST /')).rejects.toMatchObject({
      code: 'unavailable',
      sent: false,
      message: 'The service could not be reached.',
    })
  })

  test('a write whose connection breaks is not repeated', async () => {
    const { call, requests } = await mount((_, response) => response.destroy())
    await expect(call('PUT /')).rejects.toMatchObject({ code: 'unavailable', sent: true })
    expect(requests).toHaveLength(1)
  })

  test('cancelling closes the request', async () => {
    const cancellation = new Cancellation()
    let closed = false
    const { call } = await mount((_, response) => {
      response.on('close', () => (closed = true))
      cancellation.cancel()
    })
    await expect(call('GET /', {}, { cancellation })).rejects.toMatchObject({ code: 'cancelled', sent: true })
    await expect.poll(() => closed, { timeout: 10_000 }).toBe(true)
  })
})

describe('credentials', () => {
  const guarded = ({ headers }, response) => reply(response, headers.authorization === 'Bearer new' ? 204 : 401)

  test('are renewed once after a 401', async () => {
    let token = 'Bearer old'
    const credentials = {
      headers: async () => ({ authorization: token }),
      renew: async () => Boolean((token = 'Bearer new')),
    }
    const { call, requests } = await mount(guarded, { credentials })
    expect((await call('POST /')).isError).toBeUndefined()
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer old', 'Bearer new'])
  })

  test('are asked for the caller', async () => {
    const { call, requests } = await mount(undefined, {
      credentials: { headers: async ({ subject }) => ({ 'x-key': subject }) },
    })
    for (const subject of ['ann', 'bob']) await call('GET /', {}, { caller: { subject } })
    expect(requests.map(({ headers }) => headers['x-key'])).toEqual(['ann', 'bob'])
  })

  test('that a service repeats in an error are not shown to the model', async () => {
    const { url } = await startService(({ headers }, response) => reply(response, 401, {}, `Bad ${headers['x-key']}.`))
    const secrets = [['key-of-the-operator', '${KEY}']]
    const { call } = mountSource({ http: { url, headers: { 'X-Key': 'key-of-the-operator' } }, secrets })
    const { content } = await call('get', {}, { binding: { kind: 'http', method: 'GET', path: '/' } })
    expect(content[0].text).toBe('HTTP 401 Unauthorized\nBad ${KEY}.')
  })
})

test('a service that is gone behind its proxy is down until it answers again', async () => {
  let status = 503
  const { url, requests } = await startService((_, response) => reply(response, status))
  vi.useFakeTimers({ toFake: ['setTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const { call, source } = mountSource({ http: { url } })
  for (const name of 'aaaaa') await call(name, {}, { binding: { kind: 'http', method: 'GET', path: '/' } })
  const probes = () => (vi.advanceTimersByTime(500), requests.filter(({ method }) => method === 'HEAD').length)
  await expect.poll(probes).toBeGreaterThan(1)
  expect(source.health.state).toBe('down')
  status = 404
  await expect.poll(() => (probes(), source.health.state)).toBe('up')
})
