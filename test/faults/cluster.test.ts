import { expect, test } from 'vitest'
import { percentile } from '../../bench/support/report.ts'
import { startDatabaseProxy } from '../store/database-proxy.ts'
import { usePostgres } from '../store/support.ts'
import { startUpstream } from '../support/upstream.ts'
import { callOn, LONG, manifest, post, report, scale, startNode, startShop } from './support.ts'

const postgres = usePostgres()

test('three nodes that start together behave as one registry', async (context) => {
  const proxy = await startDatabaseProxy(await (await postgres(context)).createDatabase())
  const { sources, consumers } = (await startShop()).config
  const config = {
    sources: { ...sources, listed: { mcp: (await startUpstream({ transport: 'http' })).mcp } },
    consumers: { ...consumers, metered: { token: 'metered', tools: { '*': '*' }, limits: [{ rate: '6/d' }] } },
  }
  const nodes = await Promise.all([1, 2, 3].map(() => startNode(config, proxy.url)))
  const [first, second] = nodes
  const onAll = (ask) => Promise.all(nodes.map(ask))

  // The config and the listed tool are each recorded once.
  await expect
    .poll(() => onAll(({ api }) => api('GET /v1/status', {})))
    .toMatchObject(nodes.map(() => ({ state: 'ok', revision: 2, nodes: 3 })))

  // Each node publishes other content under the same version.
  const races = scale(5, 100)
  for (let race = 0; race < races; race++) {
    const outcomes = await onAll(({ api }, node) =>
      api('POST /v1/tools', { manifests: [manifest(`shop.raced${race}`, '1.0.0', `from ${node}`)] }).then(
        () => 'won',
        (error) => error.kind,
      ),
    )
    expect(outcomes.map(String).sort()).toEqual(['refused', 'refused', 'won'])
  }
  const catalogs = () => onAll(async ({ api }) => JSON.stringify(await api('GET /v1/tools', { limit: 200 })))
  await expect.poll(async () => new Set(await catalogs()).size).toBe(1)
  report('Racing writers on three nodes', `${races} races, one winner each, one Catalog`)

  // A session of the older protocol revision is taken up by another node.
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
  const opened = await post(`${first.url}/mcp`, { jsonrpc: '2.0', id: 0, method: 'initialize', params })
  const session = { 'mcp-session-id': opened.headers.get('mcp-session-id') }
  expect(await callOn(second.url, 'listed__echo', session)).toBe('1.0.0')

  // The nodes share one limit.
  const metered: unknown[] = []
  for (let round = 0; round < 3; round++) {
    metered.push(...(await onAll(({ url }) => callOn(url, 'listed__echo', { authorization: 'Bearer metered' }))))
  }
  expect(metered).toEqual([...Array(6).fill('1.0.0'), ...Array(3).fill('rate_limited')])

  await first.api('POST /v1/tools', { manifests: [manifest('shop.get'), manifest('shop.get', '1.0.1')] })

  /** From a change's acknowledgement until the last node has answered a call by it. */
  async function spread(route, input, answer: RegExp) {
    await first.api(route, input)
    const began = performance.now()
    expect(await callOn(first.url)).toMatch(answer)
    await Promise.all(nodes.slice(1).map(({ url }) => expect.poll(() => callOn(url), { interval: 2 }).toMatch(answer)))
    return performance.now() - began
  }

  for (const cut of [false, true]) {
    proxy.faults.dropsNotifications = cut
    const times: number[] = []
    for (let round = 0; round < (cut ? scale(1, 15) : scale(2, 100)); round++) {
      await spread('POST /v1/release', { target: 'shop.get@1.0.1' }, /1\.0\.1/)
      times.push(await spread('POST /v1/rollback', { target: 'shop.get@1.0.1' }, /1\.0\.0/))
      times.push(await spread('POST /v1/consumers/{name}/revoke', { name: 'agent' }, /HTTP 40[13]/))
      await spread('POST /v1/consumers/{name}/restore', { name: 'agent' }, /1\.0\.0/)
    }
    const [median, p99, worst] = [0.5, 0.99, 1].map((fraction) => percentile(times, fraction).toFixed(0))
    report(
      `Rollback or revoke on every node${cut ? ', notifications cut' : ''}`,
      `p50 ${median} ms, p99 ${p99} ms, worst ${worst} ms of ${times.length}`,
    )
    if (LONG) expect.soft(Number(cut ? worst : p99)).toBeLessThan(cut ? 2000 : 100)
  }

  // A handle from a node that is ahead makes another catch up before it answers.
  await first.api('POST /v1/tools', { manifests: [manifest('shop.fresh', '1.0.0', 'Polishes kettles')] })
  const { tools } = await first.api('POST /v1/search', { query: 'polishes kettles' })
  expect((await second.api('POST /v1/calls', { handle: tools[0].handle, arguments: {} })).code).toBeUndefined()
})
