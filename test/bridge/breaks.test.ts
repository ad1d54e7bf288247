import { expect, test } from 'vitest'
import { reply, startService } from '../support/http-service.ts'
import { ADMIN_TOKEN, startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { billingConfig, deployBilling, integer, REFUND, REFUND_IN_CENTS, text, TO_CENTS, tool } from './support.ts'

test('operators hear of a change in place, a dropped tool and a removed source', async () => {
  const service = await startService((_, response) => reply(response, 204))
  const upstream = await startUpstream({ transport: 'http', tools: [REFUND, tool('invoice', { id: text })] })
  const config = billingConfig(upstream, { webhooks: [{ url: service.url, events: ['source.drift'] }] })
  config.consumers.finance = { tools: { 'billing.refund': 'latest-stable' } }
  const { url, api, apiAs, cli, writeConfig } = await startServer(config)
  const support = apiAs((await api('POST /v1/tokens', { grant: { consumer: 'support' } })).token)
  const refund = async (args) =>
    (await support('POST /v1/calls', { tool: 'billing.refund', arguments: { order: 'A', ...args } })).code
  const event = async (index) => {
    await expect.poll(() => service.requests.length).toBeGreaterThan(index)
    return JSON.parse(service.requests[index].body)
  }
  await refund({ amount: 5 })
  expect(await api('GET /v1/status', {})).toMatchObject({ state: 'ok', breaks: [] })

  upstream.update({ tools: [REFUND_IN_CENTS] })
  await api('POST /v1/sources/{name}/sync', { name: 'billing' })
  for (const args of [{ amount: 5 }, {}, {}, {}]) await refund(args)
  const suggestion = { bridge: { tool: 'billing.refund', from: '^1', to: '^2', arguments: [TO_CENTS.arguments[0]] } }
  const dropped = {
    tool: 'billing.invoice',
    state: 'absent',
    consumers: ['support'],
    cause: 'The source billing no longer lists it.',
  }
  const changed = {
    tool: 'billing.refund',
    version: '1.0.0',
    state: 'partly-served',
    consumers: ['support'],
    suggestion,
  }
  expect(await api('GET /v1/status', {})).toMatchObject({
    state: 'degraded',
    breaks: [
      { ...dropped, share: 1 },
      { ...changed, calls: 4, refused: 1, share: 0.25 },
    ],
  })
  expect((await cli('status')).stdout).toMatch(
    /partly served.*"amount" was removed.*Hits support.*1 of 4 calls \(25%\).*move: amount.*--apply/s,
  )
  expect((await api('GET /v1/tools', { standing: 'drifted' })).items.map(({ id }) => id)).toEqual(['billing.refund'])
  const metrics = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).text()
  expect(metrics).toContain(
    'toolcrib_version_broken{tool="billing.invoice",version="1.0.0",state="absent",consumer="support"} 1',
  )
  expect(await event(0)).toMatchObject({
    text: expect.stringContaining('hit: support'),
    data: { breaks: [dropped, changed] },
  })

  await api('POST /v1/bridges', { bridges: [TO_CENTS] })
  await api('POST /v1/retire', { target: 'billing.invoice@1.0.0', force: true })
  expect(await refund({ amount: 5 })).toBeUndefined()
  expect(upstream.received('tools/call').at(-1).params.arguments).toEqual({ order: 'A', amount_cents: 500 })
  expect(await api('GET /v1/status', {})).toMatchObject({ state: 'ok', breaks: [] })
  expect((await api('GET /v1/breaks', {})).items).toMatchObject([{ state: 'bridged', calls: 1, share: 0 }])

  writeConfig({ ...config, sources: {} })
  expect((await event(1)).data).toMatchObject({
    consumers: ['finance', 'support'],
    breaks: [{ cause: 'Its source billing was removed.' }, {}],
  })
  expect((await api('GET /v1/status', {})).state).toBe('degraded')
})

test('a pinned consumer whose writes wait for accept is reported, and a bridge serves it in the old unit', async () => {
  const inUnit = (description) => tool('refund', { amount: { ...integer, description } })
  const consumers = { pinned: { tools: { 'billing.*': '=1.0.0' } }, range: { tools: { 'billing.*': '^1' } } }
  const { crib, upgrade, upstream, suggest, set } = await deployBilling([inUnit('In dollars')], { consumers })
  await upgrade([inUnit('In cents')])
  expect((await crib.api('GET /v1/status', {})).breaks).toMatchObject([
    { state: 'reworded', consumers: ['pinned'], accept: 'billing.refund@1.0.1' },
  ])
  const [{ bridge, warnings }] = await suggest('billing.refund')
  expect(warnings.join()).toContain('another unit')
  await set({ ...bridge, arguments: [{ scale: 'amount', by: 100 }] })
  for (const consumer of Object.keys(consumers)) await crib.task({ consumer }).call('billing.refund', { amount: 5 })
  expect(upstream.received('tools/call').map(({ params }) => params.arguments.amount)).toEqual([500, 5])
})

test('a version that nobody is on any more is no news', async () => {
  const { crib, upgrade } = await deployBilling([REFUND], { consumers: { all: { tools: { '*': 'latest-stable' } } } })
  await upgrade([REFUND_IN_CENTS])
  expect(await crib.api('GET /v1/status', {})).toMatchObject({ state: 'ok', totalBreaks: 0 })
})
