import { execFile } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { loadConfigFile } from '../../src/config/load.ts'
import { watchConfig } from '../../src/config/watch.ts'
import { withStore } from '../../src/store/backup.ts'
import { openStore } from '../../src/store/store.ts'
import { load, openCrib, takes } from '../support/crib.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'

const tool = { id: 'orders.get', inputSchema: takes(), run: () => 'ran' }
const all = { tools: { '*': '*' } }

test('a process with an unrelated config takes nothing away from one that runs on the store', async () => {
  const policies = [{ tools: ['orders.*'], bind: { customer: 'caller.subject' } }]
  const folder = scratchFolder({
    'a.yaml': JSON.stringify({ consumers: { first: all }, policies }),
    'b.yaml': JSON.stringify({ consumers: { second: all } }),
  })
  const [store, a, b] = ['crib.db', 'a.yaml', 'b.yaml'].map((name) => join(folder, name))
  const running = await openCrib({ store, configFile: a })
  const { revision } = await running.api('GET /v1/status', {})

  await Promise.all([
    expect(openCrib({ store, configFile: b })).rejects.toMatchObject({ code: 'store_in_use' }),
    expect(openCrib({ store, consumers: { mine: all } })).rejects.toThrow(/configFile/),
  ])
  for (const options of [{}, { configFile: a }]) {
    const guest = await openCrib({ store, ...options })
    expect(await guest.api('GET /v1/status', {})).toMatchObject({ revision, consumers: 1 })
    await guest.close()
  }

  // A new edition of the same file is taken, and any config once nothing runs.
  writeFileSync(a, JSON.stringify({ consumers: { first: all, third: all } }))
  const next = await openCrib({ store, configFile: a })
  expect((await next.api('GET /v1/status', {})).consumers).toBe(2)
  await Promise.all([running.close(), next.close()])
  const later = await openCrib({ store, configFile: b })
  expect((await later.api('GET /v1/consumers', {})).items).toMatchObject([{ name: 'second' }])
})

const newStore = () => join(scratchFolder(), 'crib.db')
const bound = [{ tools: ['orders.*'], require: 'has(args.customer)' }]
const consumersOf = async (crib) => (await crib.api('GET /v1/consumers', {})).items.map(({ name }) => name).sort()

test("a program takes nothing away from another that runs on the store, and a program's next release follows it", async () => {
  const store = newStore()
  const desk = await openCrib({ store, name: 'desk', consumers: { agent: all }, policies: bound })
  await Promise.all([
    expect(openCrib({ store, consumers: { agent: all } })).rejects.toMatchObject({ code: 'store_in_use' }),
    expect(openCrib({ store, name: 'mailer', consumers: { agent: all } })).rejects.toThrow(/with the config "desk"/),
  ])
  expect((await desk.api('GET /v1/audit', {})).items).toHaveLength(1)

  await openCrib({ store, name: 'desk', consumers: { agent: all, night: all } })
  await expect.poll(() => consumersOf(desk)).toEqual(['agent', 'night'])
  await desk.register(tool)
  expect((await (await load(desk.task({ consumer: 'agent' }), tool.id))({})).text).toBe('ran')
})

test('a running program takes a name while its settings stay, and its next release follows that name', async () => {
  const store = newStore()
  await openCrib({ store, consumers: { agent: all } })
  const named = await openCrib({ store, name: 'desk', consumers: { agent: all } })
  await openCrib({ store, name: 'desk', consumers: { agent: all, night: all } })
  await expect.poll(() => consumersOf(named)).toEqual(['agent', 'night'])
})

test('a program that died a moment ago does not keep its edited successor from starting', async () => {
  const store = newStore()
  await (await openCrib({ store, consumers: { agent: all } })).close()
  await withStore(await openStore(store, { logger: silentLogger }), async (opened) => {
    const { digest } = JSON.parse((await opened.db.selectFrom('revisions').selectAll().executeTakeFirst()).config)
    await opened.db
      .insertInto('vouchers')
      .values({ topic: `has ${digest}`, node: 'dead' })
      .execute()
    await opened.db
      .insertInto('leases')
      .values({ name: 'process dead', holder: 'dead', expires: Date.now() + 500 })
      .execute()
  })
  expect(await consumersOf(await openCrib({ store, consumers: { night: all } }))).toEqual(['night'])
})

test('of two programs that start together, one gets the store', async () => {
  const store = newStore()
  const starts = await Promise.allSettled(['a', 'b'].map((name) => openCrib({ store, consumers: { [name]: all } })))
  expect(starts.map((start) => (start.status === 'rejected' ? String(start.reason.code) : 'started')).sort()).toEqual([
    'started',
    'store_in_use',
  ])
})

test("a program that was taken for gone runs no call under another's config, and gets its own back", async () => {
  const store = newStore()
  const desk = await openCrib({ store, consumers: { agent: all }, policies: bound })
  await desk.register(tool)
  const call = await load(desk.task({ consumer: 'agent' }), tool.id)
  await withStore(await openStore(store, { logger: silentLogger }), ({ db }) => db.deleteFrom('vouchers').execute())

  const mailer = await openCrib({ store, consumers: { agent: all } })
  await expect.poll(async () => (await call({})).text).toMatch(/^unavailable: .*another program's config/)
  await mailer.close()
  await expect.poll(async () => (await call({})).code).toBe('forbidden')
  expect((await call({ customer: 'c' })).text).toBe('ran')
})

test('a script that never closes its crib ends, and keeps its call records', async () => {
  const store = join(scratchFolder(), 'crib.db')
  const script = `
    const { createCrib } = await import('toolcrib')
    const crib = await createCrib({ store: process.argv[1] })
    await crib.register({ id: 'orders.get', inputSchema: { type: 'object' }, run: () => 'ran' })
    await crib.api('POST /v1/calls', { tool: 'orders.get' })`
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, store], { cwd: ROOT })
  const crib = await openCrib({ store })
  expect((await crib.api('GET /v1/calls', {})).items).toMatchObject([{ tool: 'orders.get' }])
  expect((await crib.api('GET /v1/usage', {})).total.calls).toBe(1)
})

test('a process that was suspended confirms its revision and serves; a closed one runs nothing', async () => {
  const crib = await openCrib({ store: join(scratchFolder(), 'crib.db') })
  await crib.register(tool)
  const call = await load(crib.task(), tool.id)
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000 })
  onTestFinished(() => void vi.useRealTimers())
  expect((await call({})).text).toBe('ran')
  await crib.close()
  expect((await call({})).text).toMatch(/^unavailable: The registry is closed/)
})

test('a setting that is read, edited and put back takes effect', async () => {
  const crib = await openCrib()
  await crib.register(tool)
  await crib.api('PUT /v1/consumers/{name}', { name: 'agent', spec: all })
  const call = await load(crib.task({ consumer: 'agent' }), tool.id)
  const { spec } = await crib.api('GET /v1/consumers/{name}', { name: 'agent' })
  spec.deny = [tool.id]
  expect((await crib.api('PUT /v1/consumers/{name}', { name: 'agent', spec })).changed).toBe(true)
  expect((await call({})).code).toBe('unknown_tool')
})

test('a manifest is picked up in a folder that was empty, and after it is mended in place', async () => {
  const folder = scratchFolder({ 'toolcrib.yaml': 'manifests: ["tools/**/*.yaml"]' })
  mkdirSync(join(folder, 'tools/a/b'), { recursive: true })
  const [taken, refuse] = [[] as string[], vi.fn()]
  const take = async ({ manifests }) => void taken.push(manifests.map(({ id }) => id).join())
  onTestFinished(watchConfig((await loadConfigFile(join(folder, 'toolcrib.yaml'))) as any, { take, refuse }))
  await expect.poll(() => taken).toEqual([''])

  const file = join(folder, 'tools/a/b/get.yaml')
  const http = { source: 'orders', method: 'GET', path: '/' }
  writeFileSync(file, 'id: orders.get')
  await expect.poll(() => refuse).toHaveBeenCalled()
  writeFileSync(file, JSON.stringify({ id: 'orders.get', version: '1.0.0', inputSchema: takes(), http }))
  await expect.poll(() => taken.at(-1)).toBe('orders.get')
})
