import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { startMcpService } from '../support/mcp-service.ts'
import { mountSource } from '../support/sources.ts'
import { startUpstream } from '../support/upstream.ts'

const refund = (...keys: string[]) => ({ name: 'refund', inputSchema: takes('order', ...keys) })
const LOOK = { name: 'look', inputSchema: takes(), annotations: { readOnlyHint: true } }
const PART = { order: '7', amount: '5' }

/** Moves the clock by which a list ages, and leaves timers alone. */
function agingClock() {
  const real = performance.now.bind(performance)
  let aheadMs = 0
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => real() + aheadMs)
  onTestFinished(() => spy.mockRestore())
  return (milliseconds: number) => void (aheadMs += milliseconds)
}

async function open(source: object) {
  const age = agingClock()
  const sources = { pay: { refresh: '1h', trustHints: true, ...source } }
  const crib = await openCrib({ sources, consumers: { shop: { tools: { 'pay.*': '*' } } } })
  const call = (tool: string, args = {}, subject?: string) =>
    crib
      .task({ consumer: 'shop', subject })
      .call(`pay.${tool}@^1`, args)
      .then(
        () => 'ok',
        (error) => error.message,
      )
  return { crib, call, age }
}

async function openService(settings = {}, options = {}) {
  const service = await startMcpService([refund('amount?'), LOOK], options)
  return { service, ...(await open({ mcp: { url: service.url }, ...settings })) }
}

describe('a server without sessions', () => {
  test.for([true, false])(
    'gets no write with an argument that it has renamed (newest revision: %s)',
    async (modern) => {
      const { service, call, age } = await openService({}, { modern })
      service.tools = [refund('amount_cents?'), LOOK]
      age(1001)
      const answers = await Promise.all(Array.from({ length: 57 }, () => call('refund', PART)))
      expect([answers.includes('ok'), service.calls, service.lists]).toEqual([false, [], 2])
    },
  )

  test('gets the write after a harmless change, and is not asked again for a read or within the window', async () => {
    const { service, call, age } = await openService({ confirm: '1m' })
    service.tools = [refund('amount?', 'note?'), LOOK]
    age(61_000)
    expect([await call('look'), service.lists]).toEqual(['ok', 1])
    expect([await call('refund', PART), await call('refund', PART), service.lists]).toEqual(['ok', 'ok', 2])
  })

  test('that cannot confirm gets reads, and no write until it can', async () => {
    const { service, call, age } = await openService()
    service.onList = () => 500
    age(1001)
    expect([await call('refund', PART), await call('look')]).toEqual([expect.stringContaining('not sent'), 'ok'])
    service.onList = () => {}
    expect([await call('refund', PART), service.calls]).toEqual(['ok', [{}, PART]])
  })

  test('is asked ahead of time under steady writes, which do not wait for the answer', async () => {
    const { service, call, age } = await openService({ confirm: '1m' })
    let answer = () => {}
    service.onList = () => new Promise<void>((resolve) => (answer = resolve))
    age(50_000)
    await call('refund', PART)
    await expect.poll(() => service.lists).toBe(2)
    expect(await call('refund', PART)).toBe('ok')
    answer()
  })

  test('with a large list is asked less often', async () => {
    const long = Array.from({ length: 20 }, (_, index) => ({ ...LOOK, name: `t${index}`, title: 'x'.repeat(600_000) }))
    const service = await startMcpService([refund('amount?'), ...long])
    const { call, age } = await open({ mcp: { url: service.url } })
    age(1001)
    expect([await call('refund', PART), service.lists]).toEqual(['ok', 1])
    age(13_000)
    expect([await call('refund', PART), service.lists]).toEqual(['ok', 2])
  })

  test('that is half deployed gets only the writes that fit both of its lists', async () => {
    const { service, crib, call, age } = await openService()
    const [before, after] = [service.tools, [refund('amount?', 'dry_run?'), LOOK]]
    const sync = () => crib.api('POST /v1/sources/{name}/sync', { name: 'pay' }).catch(() => {})
    service.tools = after
    await sync()
    service.onList = () => void (service.tools = service.tools === after ? before : after)
    await sync()
    service.onList = () => void (service.tools = before)
    age(1001)
    expect(await call('refund', { ...PART, dry_run: 'yes' })).toContain('not sent')
    expect(await call('refund', PART)).toBe('ok')
  })

  test.for([
    ['by a bridge', 'cents', [{ tool: 'pay.refund', from: '^1', to: '^2', arguments: [{ scale: 'amount', by: 100 }] }]],
    ['by its words', 'dollars', []],
  ] as const)(
    'that is half deployed gets no write whose meaning differs between its lists, %s',
    async ([, unit, bridges]) => {
      const version = (description, more = {}) => [
        {
          name: 'refund',
          inputSchema: { type: 'object', properties: { amount: { type: 'number', description }, ...more } },
        },
      ]
      const [before, after] = [
        version('In cents.', { note: { type: 'string' } }),
        version(`In ${unit}.`, { note: { type: 'number' } }),
      ]
      const service = await startMcpService(before)
      const { crib, age } = await open({ mcp: { url: service.url } })
      const sync = () => crib.api('POST /v1/sources/{name}/sync', { name: 'pay' }).catch(() => {})
      const call = () =>
        crib.task({ consumer: 'shop' }).call(`pay.refund@${bridges.length > 0 ? '^1' : '^2'}`, { amount: 5 })
      service.tools = after
      await sync()
      if (bridges.length > 0) await crib.api('POST /v1/bridges', { bridges })
      await call()
      service.onList = () => void (service.tools = service.tools === after ? before : after)
      await sync()
      service.onList = () => void (service.tools = before)
      age(1001)
      await expect(call()).rejects.toThrow('not sent')
      expect(service.calls).toHaveLength(1)
    },
  )

  test('gets no write that waited in its queue while the tool changed', async () => {
    const { service, call, age } = await openService({ concurrency: 1 })
    const { promise, resolve } = withResolvers()
    service.onCall = () => promise
    const answers = [call('look'), call('refund', PART)]
    await expect.poll(() => service.calls).toHaveLength(1)
    service.tools = [refund('amount_cents?'), LOOK]
    age(1001)
    resolve({ content: [] })
    expect([await answers[0], (await answers[1]) === 'ok', service.calls]).toEqual(['ok', false, [{}]])
  })

  test('that names a new version in a result is listed at once', async () => {
    const { service, call } = await openService()
    service.version = '2.0.0'
    await call('look')
    await expect.poll(() => service.lists).toBe(2)
  })

  test.for([true, false])('has its present version in its list (newest revision: %s)', async (modern) => {
    const service = await startMcpService([refund()], { modern })
    const { source } = mountSource({ mcp: { url: service.url } })
    expect((await source.list!()).version).toBe('1.0.0')
    Object.assign(service, { version: '2.0.0', tools: [refund('note?')] })
    expect((await source.list!()).version).toBe('2.0.0')
  })
})

function withResolvers() {
  let resolve
  return { promise: new Promise((given) => (resolve = given)), resolve }
}

describe('a process or a session', () => {
  test('is not asked again while it lives', async () => {
    const upstream = await startUpstream({ tools: [refund('amount?')] })
    const { call, age } = await open({ mcp: upstream.mcp })
    age(60_000)
    expect([await call('refund', PART), upstream.received('tools/list').length]).toEqual(['ok', 1])
  })

  test.for([{}, { transport: 'http', revision: 'legacy', stateful: true }] as const)(
    "that is a later caller's gets no write for the release before: %j",
    async (kind) => {
      const upstream = await startUpstream({ ...kind, tools: [refund('amount?')], announce: [] })
      const { call, crib } = await open({ mcp: upstream.mcp })
      await call('refund', PART, 'ann')
      upstream.update({ tools: [refund('amount_cents?')] })
      expect(await call('refund', PART, 'bob')).not.toBe('ok')
      expect([upstream.received('tools/call').length, crib.resolve('pay.refund').version]).toEqual([1, '2.0.0'])
    },
  )

  test('that comes back with a harmless change gets the call that waited for it', async () => {
    const kind = { transport: 'http', revision: 'legacy', stateful: true, announce: [] } as const
    const upstream = await startUpstream({ ...kind, tools: [refund('amount?')] } as any)
    const { call } = await open({ mcp: upstream.mcp })
    await call('refund', PART)
    upstream.update({ epoch: 1, tools: [refund('amount?', 'note?')] })
    expect(await call('refund', PART)).toBe('ok')
  })
})

describe('an OpenAPI document', () => {
  async function serveDocument() {
    const state = { key: 'amount', status: 200 }
    const service = await startService(({ url, headers }, response) => {
      if (url !== '/openapi.json') return reply(response, 204)
      if (state.status !== 200) return reply(response, state.status)
      if (headers['if-none-match'] === `"${state.key}"`) return reply(response, 304)
      const requestBody = { content: { 'application/json': { schema: takes('order', `${state.key}?`) } } }
      const paths = { '/refunds': { post: { operationId: 'refund', requestBody } } }
      const document = { openapi: '3.1.0', info: { version: '1.4.0' }, servers: [{ url: '/' }], paths }
      return reply(response, 200, { etag: `"${state.key}"` }, JSON.stringify(document))
    })
    return { ...service, state, spec: `${service.url}/openapi.json` }
  }

  test('on the service is asked for with its ETag, and stops a write when it has changed or cannot be read', async () => {
    const { state, spec, requests } = await serveDocument()
    const { call, age } = await open({ openapi: { spec } })
    age(1001)
    expect([await call('refund', PART), requests[1].headers['if-none-match']]).toEqual(['ok', '"amount"'])
    for (const change of [{ status: 503 }, { status: 200, key: 'amount_cents' }]) {
      Object.assign(state, change)
      age(1001)
      expect(await call('refund', PART)).not.toBe('ok')
    }
    expect(requests.filter(({ method }) => method === 'POST')).toHaveLength(1)
  })

  test('on another host stops no call when that is down, and gives its version', async () => {
    const [{ state, spec }, api] = [await serveDocument(), await startService()]
    const openapi = { spec, url: api.url }
    expect((await mountSource({ openapi }).source.list!()).version).toBe('1.4.0')
    const { call, age } = await open({ openapi })
    state.status = 503
    age(60_000)
    expect(await call('refund', PART)).toBe('ok')
  })
})
