import { execFileSync, spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { sql } from 'kysely'
import { expect, test } from 'vitest'
import { startDatabaseProxy } from '../store/database-proxy.ts'
import { call, openNode, sqliteFile, usePostgres } from '../store/support.ts'
import { needs } from '../support/needs.ts'
import { callOn, LONG, manifest, post, report, scale, startNode, startShop, underLoad } from './support.ts'

const postgres = usePostgres()
const PATIENCE = { timeout: 60_000 }

const publish = ({ api }, id: string, description?: string) =>
  api('POST /v1/tools', { manifests: [manifest(id, '1.0.0', description)] })

test('while the database is stopped or hangs calls go on, and the nodes recover by themselves', async (context) => {
  const database = await postgres(context)
  const location = await database.createDatabase()
  const proxy = await startDatabaseProxy(location)
  const config = { ...(await startShop()).config, operators: { ada: { role: 'viewer', token: 'viewer' } } }
  const [node, strict] = await Promise.all([
    startNode(config, proxy.url),
    startNode({ ...config, limits: { maxStale: '2s' } }, proxy.url),
  ])
  const status = () => node.api('GET /v1/status', {})
  await publish(node, 'shop.get')
  const outageMs = scale(0, 30_000)
  const bound = scale(1000, 500_000)
  const { calls, ledger } = await openNode(location, LONG ? {} : { maxQueued: bound })

  const answers = await underLoad(node.url, async () => {
    await database.stop()
    await expect(publish(node, 'shop.lost')).rejects.toMatchObject({
      kind: 'unavailable',
      message: expect.stringMatching(/^The store postgres:\/\/127.* is unavailable/),
    })
    for (let index = 0; index < bound + 100; index++) calls.add(call({ id: `call_${index}` }))
    await Promise.all([sleep(outageMs), expect.poll(status).toMatchObject({ state: 'degraded' })])
    expect(await callOn(strict.url)).toBe('unavailable')
    expect((await fetch(`${strict.url}/readyz`)).status).toBe(503)
    const read = { jsonrpc: '2.0', id: 1, method: 'resources/read', params: { uri: 'file:///a' } }
    expect(await (await post(`${strict.url}/mcp`, read)).text()).toContain('cannot confirm your access')
    await expect(strict.apiAs('viewer')('GET /v1/tools', {})).rejects.toMatchObject({ kind: 'unavailable' })
    await strict.apiAs('viewer')('GET /v1/status', {})
    await strict.api('GET /v1/tools', {})
    report('Past maxStale', 'calls, resources and operators refused; /readyz 503')
    await database.start()
    let began = performance.now()
    await expect.poll(status).toMatchObject({ state: 'ok' })
    report('Recovery after the database is back', `${(performance.now() - began).toFixed(0)} ms`)
    await publish(node, 'shop.after_stop')

    proxy.hang()
    await expect.poll(status).toMatchObject({ state: 'degraded' })
    proxy.faults.hangs = false
    began = performance.now()
    await expect.poll(status, PATIENCE).toMatchObject({ state: 'ok' })
    report('Recovery from connections that hang', `${(performance.now() - began).toFixed(0)} ms`)
  })

  expect(Object.keys(answers)).toEqual(['1.0.0'])
  await expect
    .poll(() => calls.usage({ tool: 'shop.get' }), PATIENCE)
    .toMatchObject([{ calls: 1, errors: { unavailable: 1 } }, { calls: answers['1.0.0'] }])
  await ledger.catchUp()
  expect([...ledger.catalog.tools.keys()]).toEqual(['shop.get', 'shop.after_stop'])
  await expect.poll(() => calls.usage({ tool: 'orders.get' }), PATIENCE).toMatchObject([{ calls: bound }])
  expect(calls.dropped).toBe(100)
  report('Call records past their bound', `of ${bound + 100}, ${bound} written later and 100 counted as dropped`)
  await expect.poll(() => callOn(strict.url), PATIENCE).toBe('1.0.0')
  report(
    `Database stopped for ${Math.max(outageMs / 1000, 5)} s, then hanging`,
    `${answers['1.0.0']} calls, none failed, all recorded once`,
  )
})

test('a disk that takes no more refuses writes, corrupts nothing, and fails no call', async (context) => {
  needs(context, spawnSync('prlimit', ['--version']).status === 0, 'prlimit')
  const file = sqliteFile()
  const node = await startNode((await startShop()).config, file)
  const limitFilesTo = (bytes) => execFileSync('prlimit', [`--pid=${node.child.pid}`, `--fsize=${bytes}:`])
  const acknowledged = ['shop.get']
  await publish(node, 'shop.get')

  const answers = await underLoad(node.url, async () => {
    limitFilesTo(statSync(`${file}-wal`).size + 300_000)
    const refusals: unknown[] = []
    for (let index = 0; refusals.length < 5 && index < 200; index++) {
      await publish(node, `shop.t${index}`, 'long '.repeat(4000)).then(
        () => acknowledged.push(`shop.t${index}`),
        (error) => refusals.push(error.code),
      )
    }
    expect(refusals).toEqual(Array(5).fill('store_unavailable'))
    await expect.poll(node.log).toContain('call records are queued')
    limitFilesTo('unlimited')
    await publish(node, 'shop.after')
  })
  await node.stop()

  const { store, ledger, calls } = await openNode(file)
  expect(Object.keys(answers)).toEqual(['1.0.0'])
  expect([...ledger.catalog.tools.keys()]).toEqual([...acknowledged, 'shop.after'])
  expect(await calls.usage()).toMatchObject([{ calls: answers['1.0.0'] }])
  expect((await sql`pragma integrity_check`.execute(store.db)).rows).toEqual([{ integrity_check: 'ok' }])
  report('Files that cannot grow, SQLite', `${answers['1.0.0']} calls, none failed; writes refused; store intact`)
})
