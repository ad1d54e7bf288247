import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import {
  billingConfig,
  deployBilling,
  integer,
  number,
  REFUND,
  REFUND_IN_CENTS,
  text,
  TO_CENTS,
  tool,
} from './support.ts'

test('a bridge that could not work is refused with its step and a witness, and nothing is set', async () => {
  const account = (definition) =>
    tool('refund', { ...definition.inputSchema.properties, account: text, note: text }, ['order'])
  const policies = [
    { tools: ['billing.*'], bind: { account: 'caller.subject' } },
    { tools: ['billing.*@^1'], require: '!has(args.amount) || args.amount < 100.0' },
  ]
  const { crib, upgrade, set } = await deployBilling([account(REFUND)], { policies })
  const refusalOf = (...steps) => set({ ...TO_CENTS, arguments: steps }).catch((error) => error)
  expect((await refusalOf({ drop: 'amont' })).message).toMatch(/missing path.*Did you mean "amount"/)
  await upgrade([account(REFUND_IN_CENTS)])

  const cases = [
    [[{ move: 'amount', to: 'cents' }], /arguments\[0\].*missing path/],
    [[{ move: 'note', to: 'reason' }], /arguments\[0\].*would overwrite/],
    [[{ drop: 'account' }], /arguments\[0\].*get round a policy: "account" is bound to caller.subject/],
    [[{ map: 'account', values: { ann: 'root' } }], /get round a policy/],
    [
      [
        { move: 'account', to: 't' },
        { move: 'note', to: 'account' },
        { move: 't', to: 'note' },
      ],
      /arguments\[1\].*get round a policy/,
    ],
    [[{ drop: 'amount' }], /get round a policy: the rule .* checks "amount"/],
    [[...TO_CENTS.arguments, { set: 'amount_cents', value: 999_999 }], /arguments\[2\].*a value that no rule checks/],
  ] as const
  for (const [steps, message] of cases) {
    const error = await refusalOf(...steps)
    expect(error).toMatchObject({ code: 'invalid_bridge', message: expect.stringMatching(message) })
    expect(error.details.witness).toHaveProperty('order')
  }
  await expect(set({ ...TO_CENTS, arguments: [{ set: 'note' }] })).rejects.toThrow(/value: This step needs a value/)
  await expect(set({ ...TO_CENTS, to: '^1.1' })).rejects.toThrow(/makes a circle/)
  await expect(set(TO_CENTS, { tool: 'billing.*', from: '^2', to: '^1' })).rejects.toThrow(
    'circle: billing.refund@^1 leads to billing.*@^2 leads to billing.refund@^1',
  )
  expect((await crib.api('GET /v1/bridges', {})).items).toEqual([])
  expect((await set(TO_CENTS)).bridges[0].uses).toMatchObject([{ to: 'billing.refund@2.0.0', state: 'proved' }])
})

test('a bridge that stops fitting is reported, and does not keep its config from loading', async () => {
  const { crib, upgrade, suggest } = await deployBilling([REFUND], { bridges: [{ ...TO_CENTS, to: '>=2' }] })
  const uses = async () => (await crib.api('GET /v1/bridges', {})).items[0].uses
  expect(await uses()).toEqual([])
  await upgrade([REFUND_IN_CENTS])
  expect(await uses()).toMatchObject([{ state: 'proved' }])
  expect(await suggest('billing.refund')).toEqual([])
  await upgrade([tool('refund', { order: text, minor: integer, reason: text }, ['order'])])
  expect(await uses()).toMatchObject([
    { state: 'misfit', gaps: [{ message: expect.stringContaining('takes no "amount_cents"') }] },
  ])
  await expect(crib.api('DELETE /v1/bridges/{name}', { name: 'billing.refund' })).rejects.toThrow(/config file/)
})

test('one bridge is suggested for a change that many tools share, and one for a renamed tool', async () => {
  const browsing = (more = {}) =>
    ['page_click', 'page_hover'].map((name) => tool(name, { uid: text, ...more }, ['uid', ...Object.keys(more)]))
  const described = { description: 'Gives money back for an order.' }
  const { upgrade, suggest, set } = await deployBilling([
    ...browsing(),
    tool('page_list', {}),
    { ...REFUND, ...described },
  ])
  await upgrade([
    ...browsing({ pageId: number }),
    tool('page_list', {}),
    { ...REFUND, ...described, name: 'refund_payment' },
  ])
  const [shared, renamed] = await suggest('billing.*')
  expect(shared).toMatchObject({
    bridge: { tool: 'billing.page_*', from: '^1', to: '^2', arguments: [{ set: 'pageId' }] },
    serves: ['billing.page_click@1.0.0', 'billing.page_hover@1.0.0'],
  })
  expect(renamed.bridge).toEqual({ tool: 'billing.refund', from: '^1', to: 'billing.refund_payment@^1' })
  const { bridges } = await set({ ...shared.bridge, arguments: [{ set: 'pageId', value: 1 }] }, renamed.bridge)
  expect(bridges.flatMap(({ uses }) => uses.map(({ state }) => state))).toEqual(['proved', 'proved', 'proved'])
  expect(await suggest('billing.*')).toEqual([])
})

test('no pattern is suggested where it would drop a key that another tool still takes', async () => {
  const list = (name, more) => tool(name, { q: text, ...more })
  const { upgrade, suggest } = await deployBilling(['a', 'b', 'c'].map((name) => list(name, { page: integer })))
  await upgrade([list('a', {}), list('b', {}), list('c', { page: { ...integer, minimum: 1 } })])
  expect((await suggest('billing.*')).map(({ bridge }) => bridge.tool)).toEqual(['billing.a', 'billing.b', 'billing.c'])
})

test('registry.yaml applies a bridge, and prunes it', async () => {
  const { crib, upgrade } = await deployBilling([REFUND])
  await upgrade([REFUND_IN_CENTS])
  const apply = async (bridges) =>
    (await crib.api('POST /v1/apply', { repository: { name: 'tools', bridges }, prune: true, force: true })).steps
  expect(await apply([TO_CENTS])).toMatchObject([
    { action: 'add', kind: 'bridge', name: 'billing.refund@^1', role: 'admin' },
  ])
  expect(await apply([TO_CENTS])).toEqual([])
  expect(await apply([])).toMatchObject([{ action: 'remove', kind: 'bridge' }])
})

test('the commands suggest, replay, set, list and remove a bridge, and impact counts it', async () => {
  const search = (properties, required) => tool('search', { limit: integer, ...properties }, required)
  const upstream = await startUpstream({ transport: 'http', tools: [search({ q: text }, ['q'])] })
  const { api, apiAs, cli, folder } = await startServer(
    billingConfig(upstream, { recording: [{ tools: ['billing.*'], sample: 1 }] }),
  )
  const { token } = await api('POST /v1/tokens', { grant: { consumer: 'support' } })
  for (const limit of [5, 500])
    await apiAs(token)('POST /v1/calls', { tool: 'billing.search', arguments: { q: 'x', limit } })

  const next = search({ query: text, shop: text, limit: { ...integer, maximum: 100 } }, ['query', 'shop'])
  const steps = [
    { move: 'q', to: 'query' },
    { set: 'shop', value: 'main' },
  ]
  const impactWith = async (bridges) =>
    (await api('POST /v1/impact', { changes: [{ id: 'billing.search', definition: next }], bridges })).tools[0]
      .consumers[0]
  expect(await impactWith([])).toMatchObject({ verdict: 'breaks', share: 1 })
  expect(await impactWith([{ tool: 'billing.search', from: '^1', to: '^2', arguments: steps }])).toMatchObject({
    share: 0.5,
    bridge: 'billing.search@^1',
  })

  upstream.update({ tools: [next] })
  await api('POST /v1/sources/{name}/sync', { name: 'billing' })
  expect(await cli('bridge', 'suggest', 'billing.search', '--apply')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--value shop=VALUE'),
  })
  writeFileSync(
    join(folder, 'bridge.yaml'),
    (await cli('bridge', 'suggest', 'billing.search', '--value', 'shop=main')).stdout,
  )
  expect(await cli('bridge', 'replay', 'bridge.yaml')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('1 of 2 get through'),
  })
  expect((await cli('bridge', 'set', 'bridge.yaml')).stdout).toMatch(
    /^set billing.search@\^1.*partial.*Witness: {"limit":101,"q":"example"}/s,
  )
  expect((await cli('bridge', 'list', '--json')).json.bridges[0].spec.arguments).toEqual(steps)
  expect((await cli('bridge', 'remove', 'billing.search@^1')).stdout).toBe('removed billing.search@^1\n')
})

test('a bridge is never passed by when the tool changes again: calls go on from its end, or through the next one', async () => {
  const search = (properties) => tool('search', { wait: integer, ...properties })
  const overrides = { '*': { effect: 'read' } }
  const { crib, upstream, upgrade, set, suggest } = await deployBilling([search({ q: text })], {}, { overrides })
  const call = (args) => crib.task({ consumer: 'support' }).call('billing.search', args)
  await upgrade([search({ query: text })])
  const steps = [
    { move: 'q', to: 'query' },
    { scale: 'wait', by: 1000 },
  ]
  await set({ tool: 'billing.search', from: '^1', to: '^2', arguments: steps })

  await upgrade([search({ text })])
  await call({ wait: 1 })
  await expect(call({ q: 'x' })).rejects.toMatchObject({ code: 'stale_definition' })
  expect((await crib.api('GET /v1/status', {})).breaks[0]).toMatchObject({
    version: '1.0.0',
    state: 'partly-served',
    cause: expect.stringContaining('"query" was removed'),
  })
  expect((await suggest('billing.search')).map(({ bridge }) => [bridge.from, bridge.to])).toEqual([['^2', '^3']])
  await set({ tool: 'billing.search', from: '^2', to: '^3', arguments: [{ move: 'query', to: 'text' }] })
  await call({ q: 'x', wait: 2 })
  expect(upstream.received('tools/call').map(({ params }) => params.arguments)).toEqual([
    { wait: 1000 },
    { text: 'x', wait: 2000 },
  ])
})
