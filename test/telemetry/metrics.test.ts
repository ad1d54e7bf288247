import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { takes } from '../support/crib.ts'
import { needsProgram, ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startUpstream } from '../support/upstream.ts'
import { openServer, tool } from './support.ts'

const SUPPORT = { consumers: { support: { token: 'support-token-for-tests', tools: { 'orders.*': '^1.0.0' } } } }
const ODD_NAME = 'a"b\\c\nd\te\u00e9'

function samplesOf(text: string): Record<string, number> {
  const lines = text.split('\n').filter((line) => line && !line.startsWith('#'))
  return Object.fromEntries(lines.map((line) => [line.slice(0, line.lastIndexOf(' ')), Number(line.split(' ').at(-1))]))
}

test('/metrics is for operators', async () => {
  const { url } = await openServer(SUPPORT)
  const headers = { authorization: `Bearer ${SUPPORT.consumers.support.token}` }
  expect((await fetch(`${url}/metrics`)).status).toBe(401)
  expect((await fetch(`${url}/metrics`, { headers })).status).toBe(403)
})

test('spread, contract and health are counted by version', async () => {
  const { register, call, api, scrape } = await openServer(SUPPORT)
  const outputSchema = takes('status')
  await register(
    tool('orders.get@1.0.0', { cost: 0.25, inputSchema: takes('id') }),
    tool('orders.get@2.0.0', { inputSchema: takes('number') }),
    tool('orders.get@2.1.0', { inputSchema: takes('number') }),
    tool('orders.list@1.0.0', { outputSchema, run: () => ({}) }),
  )
  await call('support', 'orders.get', { id: '1' })
  await scrape()
  await api('POST /v1/deprecate', { target: 'orders.get@1.0.0', sunset: '2030-01-01' })
  await api('POST /v1/rollback', { target: 'orders.get@2.1.0' })
  await call('support', 'orders.get', { id: '1' })
  await call('support', 'orders.get', {})
  await call('support', 'orders.list')
  for (const invented of ['orders.a', 'orders.b']) await call('support', invented)

  const get = 'tool="orders.get",version="1.0.0"'
  expect(samplesOf(await scrape())).toMatchObject({
    [`toolcrib_calls_total{consumer="support",${get},result="ok"}`]: 2,
    [`toolcrib_calls_total{consumer="support",${get},result="invalid_arguments"}`]: 1,
    'toolcrib_calls_total{consumer="support",tool="orders.list",version="1.0.0",result="invalid_output"}': 1,
    'toolcrib_calls_total{consumer="support",result="unknown_tool"}': 2,
    [`toolcrib_deprecated_calls_total{consumer="support",${get}}`]: 2,
    [`toolcrib_call_cost_total{consumer="support",${get}}`]: 0.5,
    [`toolcrib_call_duration_seconds_bucket{${get},le="+Inf"}`]: 3,
    [`toolcrib_version_lag{${get}}`]: 1,
    [`toolcrib_version_sunset_timestamp_seconds{${get}}`]: Date.parse('2030-01-01') / 1000,
    toolcrib_resolve_duration_seconds_count: 4,
    toolcrib_rollbacks_total: 1,
    'toolcrib_versions{standing="rolled-back"}': 1,
  })
})

test('a source that breaks in place shows as drift', async () => {
  const upstream = await startUpstream({ tools: [{ name: 'get', inputSchema: takes('id') }] })
  const { api, scrape } = await openServer({ sources: { orders: { mcp: upstream.mcp } } })
  expect(await scrape()).not.toContain('toolcrib_version_drifted{')
  upstream.update({ tools: [{ name: 'get', inputSchema: takes('number') }] })
  await api('POST /v1/sources/{name}/sync', { name: 'orders' })
  expect(samplesOf(await scrape())).toMatchObject({
    'toolcrib_version_drifted{tool="orders.get",version="1.0.0",source="orders"}': 1,
    'toolcrib_source_up{source="orders"}': 1,
  })
})

test('a rollout shows its intended split, its actual one and its difference rate', async () => {
  const { register, call, api, scrape } = await openServer(SUPPORT)
  await register(tool('orders.get@1.0.0'), tool('orders.get@1.1.0', { release: false, run: () => 'other' }))
  const { id } = await api('POST /v1/rollouts', {
    target: 'orders.get@1.1.0',
    steps: ['shadow', 25],
    advance: 'manual',
  })
  const labels = `{rollout="${id}",target="orders.get@1.1.0"}`
  await scrape()
  await call('support', 'orders.get')
  await expect
    .poll(async () => samplesOf(await scrape())[`toolcrib_rollout_difference_ratio${labels}`], { timeout: 20_000 })
    .toBe(1)

  await api('POST /v1/rollouts/{id}/promote', { id })
  let candidate = 0
  for (let user = 0; user < 60; user++)
    if ((await call('support', 'orders.get', {}, `user-${user}`)).offer?.version === '1.1.0') candidate++
  expect(samplesOf(await scrape())).toMatchObject({
    [`toolcrib_rollout_intended_ratio${labels}`]: 0.25,
    [`toolcrib_rollout_calls_total{rollout="${id}",side="candidate"}`]: candidate,
    [`toolcrib_rollout_calls_total{rollout="${id}",side="baseline"}`]: 61 - candidate,
    'toolcrib_copies_total{tool="orders.get",version="1.1.0",result="ok"}': 1,
  })
})

test('a search is followed once, and only by its own caller', async () => {
  const { core, register, call, scrape } = await openServer(SUPPORT)
  await register(
    tool('orders.track@1.0.0', { description: 'Tracks a parcel.' }),
    ...Array.from({ length: 10 }, (_, index) => tool(`orders.t${index}@1.0.0`)),
  )
  const view = core.gateway.view({ consumer: 'support', subject: 'ann' })
  const { offers } = await view.search({ query: 'parcel' })
  await view.search({ query: 'xylophone' })
  const followed = 'toolcrib_searches_followed_total{consumer="support"}'
  await call('support', 'orders.track', {}, 'bob')
  await call('support', 'orders.t1', {}, 'ann')
  expect(samplesOf(await scrape())[followed]).toBe(0)
  await call('support', 'orders.track', {}, 'ann')
  await call('support', 'orders.track', {}, 'ann')

  const tokens = (some) =>
    some.reduce((sum, { definition }) => sum + Math.round(JSON.stringify(definition).length / 4), 0)
  expect(samplesOf(await scrape())).toMatchObject({
    [followed]: 1,
    'toolcrib_searches_total{consumer="support",outcome="found"}': 1,
    'toolcrib_searches_total{consumer="support",outcome="no_fit"}': 1,
    'toolcrib_definition_tokens_saved_total{consumer="support"}': 2 * tokens(view.list()) - tokens(offers),
  })
})

test('label sets are bounded, and no call goes uncounted', async () => {
  const { core, scrape } = await openServer()
  for (let index = 0; index < 20_000; index++) {
    const named = { consumer: `c${index}`, tool: `many.t${index % 2000}`, version: '1.0.0' }
    core.gateway.deployment.record({ id: 'c', time: Date.now(), durationMs: 1, resolveMs: 0, via: 'mcp', ...named })
  }
  const calls = Object.entries(samplesOf(await scrape())).filter(([name]) => name.startsWith('toolcrib_calls_total'))
  expect(calls.length).toBeLessThanOrEqual(6001)
  expect(calls.map(([name]) => name).join()).toContain('consumer="(other)",tool="(other)",version="(other)"')
  expect(calls.reduce((sum, [, count]) => sum + count, 0)).toBe(20_000)
})

test("a label's text is escaped as the format asks", async () => {
  const { call, scrape } = await openServer()
  await call(ODD_NAME, 'orders.get')
  expect(await scrape()).toContain('toolcrib_calls_total{consumer="a\\"b\\\\c\\nd\teé",result="forbidden"} 1\n')
})

const DEPLOY = `${ROOT}deploy/`
const dashboard = JSON.parse(readFileSync(`${DEPLOY}grafana/toolcrib.json`, 'utf8'))
const queries: string[] = [
  ...dashboard.panels.flatMap(({ targets = [] }) => targets),
  ...dashboard.annotations.list,
].map(({ expr }) => expr)
const alerts = parse(readFileSync(`${DEPLOY}prometheus/alerts.yml`, 'utf8')).groups.flatMap(({ rules }) => rules)

test('the dashboard, the alerts and the manual name only metrics that exist, and the manual names all', async () => {
  const types = [...(await (await openServer()).scrape()).matchAll(/^# TYPE (toolcrib_\w+) (\w+)/gm)]
  const series = types.map(([, name, type]) => (type === 'histogram' ? `${name}_bucket` : name))
  const namedIn = (text: string) => [...new Set(text.match(/\btoolcrib_\w+/g))]
  const queried = namedIn([...queries, ...alerts.map(({ expr }) => expr)].join(' '))
  expect(queried.length).toBeGreaterThan(20)
  expect(series).toEqual(expect.arrayContaining(queried))
  expect(namedIn(readFileSync(`${ROOT}docs/observability.md`, 'utf8')).sort()).toEqual(
    types.map(([, name]) => name).sort(),
  )
})

test("promtool accepts /metrics, the alerts and the dashboard's queries", async (context) => {
  needsProgram(context, 'promtool')
  const { core, register, call, scrape } = await openServer(SUPPORT)
  await register(tool('orders.get@1.0.0', { cost: 1e-7 }))
  await core.gateway.view({}).search({ query: 'order' })
  for (const consumer of ['support', undefined, ODD_NAME]) await call(consumer, 'orders.get')
  const rules = queries.map((query) => ({ record: 'panel', expr: query.replaceAll('$__rate_interval', '5m') }))
  const folder = scratchFolder({ 'panels.json': JSON.stringify({ groups: [{ name: 'panels', rules }] }) })

  for (const [args, input] of [
    [['check', 'metrics'], await scrape()],
    [['check', 'config', '--syntax-only', 'prometheus.yml']],
    [['check', 'rules', 'alerts.yml']],
    [['test', 'rules', 'alerts.test.yml']],
    [['check', 'rules', '--lint=none', `${folder}/panels.json`]],
  ] as [string[], string?][]) {
    const { status, stdout, stderr } = spawnSync('promtool', args, {
      cwd: `${DEPLOY}prometheus`,
      input,
      encoding: 'utf8',
    })
    expect(status, `promtool ${args.join(' ')}\n${stdout}${stderr}`).toBe(0)
  }
})
