import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { openCrib, takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { REMOTE_WAYS, taskLoader } from '../support/ways-in.ts'

const id = 'orders.get'
const DEPLOYMENTS = { '1.0.0': takes('customer_id'), '1.1.0': takes('customer_id', 'note?'), '2.0.0': takes('account') }

/** Three versions side by side, reached through one way in. */
async function registryFor(way: string, policies: object[] = []) {
  const upstreams = await Promise.all(
    Object.values(DEPLOYMENTS).map((inputSchema) =>
      startUpstream({ transport: 'http', tools: [{ name: 'get', inputSchema }] }),
    ),
  )
  const sources = Object.keys(DEPLOYMENTS).map((version, index) => [
    `s${index}`,
    { mcp: upstreams[index].mcp, namespace: 'orders', version, release: 'auto' },
  ])
  const consumer = (token, constraint) => ({ token, tools: { 'orders.*': constraint }, asserts: ['subject'] })
  const config: any = {
    sources: Object.fromEntries(sources),
    consumers: { one: consumer('one', '^1'), any: consumer('any', '*') },
    policies,
  }
  const folder = scratchFolder()

  async function start() {
    if (way === 'library') {
      const crib = await openCrib({ ...config, store: join(folder, 'crib.db') })
      return {
        api: crib.api,
        stop: () => crib.close(),
        as: async (consumer, statement = {}) => taskLoader(crib.task({ consumer, ...statement })),
      }
    }
    const { api, stop, url, writeConfig } = await startServer(config, { folder })
    const reload = (consumers) => writeConfig({ ...config, consumers: { ...config.consumers, ...consumers } })
    return { api, stop, reload, as: async (consumer, statement = {}) => REMOTE_WAYS[way](url, consumer, statement) }
  }
  return {
    ...(await start()),
    start,
    callsTo: () => upstreams.map((upstream) => upstream.received('tools/call').length),
    upstreams,
  }
}

describe.each(['library', ...Object.keys(REMOTE_WAYS)])('%s', (way) => {
  test('the next call obeys a rollback, a retirement and a revocation, and a restart undoes none', async () => {
    const { api, as, stop, start, callsTo } = await registryFor(way)
    const one = await (await as('one'))(id)
    const any = await (await as('any'))(id)
    expect([(await one.call({ customer_id: '7' })).version, (await any.call({ account: '7' })).version]).toEqual([
      '1.1.0',
      '2.0.0',
    ])

    await api('POST /v1/rollback', { target: `${id}@1.1.0` })
    expect((await one.call({ customer_id: '7', note: 'x' })).code).toBe('stale_definition')
    await api('POST /v1/retire', { target: `${id}@2.0.0`, force: true })
    expect((await any.call({ account: '7' })).code).toBe('stale_definition')
    await api('POST /v1/consumers/{name}/revoke', { name: 'one' })
    expect((await one.call({ customer_id: '7' })).code).toBe('forbidden')
    expect(callsTo()).toEqual([0, 1, 1])

    await stop()
    const again = await start()
    expect((await (await (await again.as('any'))(id)).call({ customer_id: '7' })).version).toBe('1.0.0')
    await expect(again.as('one').then((loader) => loader(id))).rejects.toThrow(/revoked|403/)
  })

  test('a contract for ^1 reaches no version 2, whatever it asks for', async () => {
    const { as, callsTo } = await registryFor(way)
    for (const constraint of ['canary', '*', 'latest-stable', '^2', '2.0.0']) {
      const loaded = await (await as('one', { tools: { 'orders.*': constraint } }))(id).catch(() => undefined)
      expect(loaded?.shown?.name).toBe(constraint.includes('2') ? undefined : 'orders__get')
    }
    expect((await (await (await as('one'))(id)).call({ account: '7' })).code).toBe('stale_definition')
    expect(callsTo()).toEqual([0, 0, 0])
  })

  test('a version that renames a bound argument is never handed to the model', async () => {
    const { as, upstreams, callsTo } = await registryFor(way, [
      { tools: ['orders.*'], bind: { customer_id: 'caller.subject' } },
    ])
    const { shown, call } = await (await as('any', { subject: 'Zoë, 7' }))(id)
    expect(shown.inputSchema).toEqual(takes('note?'))
    expect((await call({ account: 'user-8' })).code).toBe('stale_definition')
    await call({ customer_id: 'user-8' })
    expect(callsTo()).toEqual([0, 1, 0])
    expect(upstreams[1].received('tools/call')[0].params.arguments).toEqual({ customer_id: 'Zoë, 7' })
  })
})

test.each(Object.keys(REMOTE_WAYS).slice(0, 3))(
  "%s: another consumer's name or handle for version 2 runs nothing",
  async (way) => {
    const { api, as, callsTo } = await registryFor(way)
    const { handle, name } = await api('POST /v1/resolve', { tool: `${id}@2.0.0` })
    const loaded = await (await as('one'))(id)
    Object.assign(loaded.shown, { handle, name })
    expect((await loaded.call({ account: '7' })).code).toBe('stale_definition')
    expect(callsTo()).toEqual([0, 0, 0])
  },
)

test.each(Object.keys(REMOTE_WAYS))('%s: a reload binds what was loaded before, and lifts no mark', async (way) => {
  const { api, as, reload, callsTo } = await registryFor(way)
  await api('POST /v1/rollback', { target: `${id}@1.1.0` })
  const [asOne, asAny] = [await as('one'), await as('any')]
  const [one, any] = [await asOne(id), await asAny(id)]

  // The two swap their contracts.
  reload!({ one: { token: 'one', tools: { 'orders.*': '^2' } }, any: { token: 'any', tools: { 'orders.*': '^1' } } })
  await expect
    .poll(async () => (await api('GET /v1/consumers/{name}', { name: 'one' })).spec.tools)
    .toEqual({ 'orders.*': '^2' })
  expect((await one.call({ customer_id: '7' })).code).toBe('stale_definition')
  expect((await any.call({ account: '7' })).code).toBe('stale_definition')
  expect(callsTo()).toEqual([0, 0, 0])
  expect((await (await asOne(id)).call({ account: '7' })).version).toBe('2.0.0')
  expect((await (await asAny(id)).call({ customer_id: '7' })).version).toBe('1.0.0')
})
