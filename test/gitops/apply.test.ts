import { join } from 'node:path'
import { expect, test } from 'vitest'
import { takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { manifest, openRegistry } from './support.ts'

const V1 = manifest('1.0.0')
const V11 = manifest('1.1.0', takes('id', 'note?'))
const V2 = manifest('2.0.0', takes('order'))
const SHOP = {
  name: 'shop',
  manifests: [V1],
  pools: { stable: ['orders.get@1.0.0'] },
  consumers: { agent: { tools: { 'orders.*': '^1' } } },
  policies: [{ name: 'known', tools: ['orders.*'], require: 'caller.consumer != ""' }],
}
const NEXT = { ...SHOP, manifests: [V11], pools: { stable: ['orders.get@1.0.0', 'orders.get@1.1.0'] } }

const stepsOf = ({ steps }) => steps.map(({ action, kind, name }) => `${action} ${kind} ${name}`)

async function applied(repository: object = SHOP, config?: object) {
  const registry = await openRegistry(config)
  const apply = (repository: object, rest = {}) => registry.api('POST /v1/apply', { repository, ...rest })
  await apply(repository, { commit: 'abc1234' })
  const plan = (repository: object, rest = {}) => registry.api('POST /v1/plan', { repository, ...rest })
  return { ...registry, apply, plan }
}

test('a plan changes nothing, and its apply is one revision that records the commit', async () => {
  const { api, core, gets } = await openRegistry()
  const { revision } = core.catalog
  const plan = await api('POST /v1/plan', { repository: SHOP })
  expect(stepsOf(plan)).toEqual([
    'add consumer agent',
    'add policy known',
    'add version orders.get@1.0.0',
    'add release orders.get@1.0.0',
  ])
  expect(plan.moves).toEqual([{ consumer: 'agent', pool: 'stable', tool: 'orders.get', to: '1.0.0' }])
  expect(core.catalog.revision).toBe(revision)

  const { lastApplied } = await api('POST /v1/apply', { repository: SHOP, plan: plan.id, commit: 'abc1234' })
  expect([core.catalog.revision, gets('agent')]).toEqual([revision + 1, '1.0.0'])
  expect(lastApplied).toMatchObject({ commit: 'abc1234', revision: revision + 1 })
  const { items } = await api('GET /v1/audit', { type: 'applied' })
  expect(items).toMatchObject([{ reason: 'apply shop at abc1234', changes: [{ commit: 'abc1234' }] }])

  for (const again of [{ commit: 'def5678' }, { plan: plan.id }, { prune: true }])
    expect(await api('POST /v1/apply', { repository: SHOP, ...again })).toMatchObject({ changed: false, steps: [] })
  expect(core.catalog.revision).toBe(revision + 1)
})

test.for([
  ['too small a bump', { manifests: [manifest('1.1.0', takes('order'))] }, 'bump_too_small'],
  ['a version edited in place', { manifests: [{ ...V1, description: 'Other.' }] }, 'version_taken'],
  ['a pool with no such version', { pools: { stable: ['orders.get@1.7.0'] } }, 'unknown_version'],
  ['a bad condition', { policies: [{ name: 'bad', tools: ['orders.*'], require: '1 +' }] }, expect.any(String)],
  ['an unknown replacement', { deprecations: { 'orders.get@1.0.0': { replacement: 'a.b' } } }, 'unknown_tool'],
  ["the config file's consumer", { consumers: { extra: {}, filed: {} } }, 'other_owner'],
  ['a consumer left with nothing', { consumers: { agent: { tools: { 'orders.*': '^3' } } } }, 'force_needed'],
] as const)('%s stops all of an apply', async ([, change, code]) => {
  const { apply, core } = await applied(SHOP, { consumers: { filed: {} } })
  const { revision } = core.catalog
  await expect(apply({ ...SHOP, consumers: { ...SHOP.consumers, extra: {} }, ...change })).rejects.toMatchObject({
    code,
  })
  expect([core.catalog.revision, core.catalog.consumers.get('extra')]).toEqual([revision, undefined])
})

test.for([
  ['POST /v1/rollback', { target: 'orders.get@1.0.0', force: true }, true],
  ['POST /v1/tools', { manifests: [V11] }, true],
  ['PUT /v1/consumers/{name}', { name: 'agent', spec: { tools: { '*': '*' } } }, true],
  ['PUT /v1/consumers/{name}', { name: 'moved', spec: { tools: { '*': '*' } } }, true],
  ['PUT /v1/consumers/{name}', { name: 'unmoved', spec: { tools: { 'billing.*': '*' } } }, false],
  ['POST /v1/tools', { manifests: [{ ...V1, id: 'orders.list' }] }, false],
] as const)('%s %j makes a plan stale: %s', async ([route, input, isStale]) => {
  const { api, apply, plan } = await applied()
  const { id } = await plan(NEXT)
  await api(route, input)
  const outcome = await apply(NEXT, { plan: id }).catch(({ code }) => code)
  expect(outcome).toEqual(isStale ? 'stale_plan' : expect.objectContaining({ changed: true }))
})

test('of two nodes that apply rival plans, one wins, and a restart remembers what is managed', async () => {
  const store = join(scratchFolder(), 'store.db')
  const nodes = [await openRegistry({}, store), await openRegistry({}, store)]
  const rivals = ['^1', '^2'].map((range) => ({ name: 'shop', consumers: { agent: { tools: { 'orders.*': range } } } }))
  const plans = await Promise.all(nodes.map(({ api }, at) => api('POST /v1/plan', { repository: rivals[at] })))
  const outcomes = await Promise.allSettled(
    nodes.map(({ api }, at) => api('POST /v1/apply', { repository: rivals[at], plan: plans[at].id })),
  )
  expect(outcomes.map((each) => (each.status === 'rejected' ? String(each.reason.code) : 'won')).sort()).toEqual([
    'stale_plan',
    'won',
  ])
  const { api } = await openRegistry({}, store)
  const { leftovers } = await api('POST /v1/plan', { repository: { name: 'shop' } })
  expect(leftovers).toEqual([{ kind: 'consumer', name: 'agent' }])
})

test('only --prune removes, and only what this repository applied', async () => {
  const { api, apply, core } = await applied()
  await api('PUT /v1/consumers/{name}', { name: 'by-hand', spec: {} })
  await apply({ name: 'other', consumers: { theirs: {} } })
  const kept = await apply({ name: 'shop' })
  expect([kept.changed, kept.leftovers.length]).toEqual([false, 4])

  expect(stepsOf(await apply({ name: 'shop' }, { prune: true }))).toEqual([
    'remove consumer agent',
    'remove policy known',
    'remove version orders.get@1.0.0',
    'remove release orders.get@1.0.0',
  ])
  expect([...core.catalog.consumers.keys()]).toEqual(['by-hand', 'theirs'])
  expect(core.catalog.tools.get('orders.get')?.versions[0]?.retired).toBeDefined()
  expect([...core.catalog.managed.keys()]).toEqual(['consumer theirs'])
})

test('a manifest that is edited to the next number leaves the old version to roll back to', async () => {
  const { api, apply, gets } = await applied({ ...SHOP, pools: {} })
  const { steps, moves } = await apply({ ...NEXT, pools: { stable: ['orders.get@1.1.0'] } }, { prune: true })
  expect(steps.map(({ action }) => action)).toEqual(['add', 'add'])
  expect(moves).toMatchObject([{ consumer: 'agent', from: '1.0.0', to: '1.1.0' }])
  await api('POST /v1/rollback', { target: 'orders.get@1.1.0' })
  expect(gets('agent')).toBe('1.0.0')
})

test('a removal is staged: deprecated, then retired once nobody needs it', async () => {
  const { apply, plan, core, gets } = await applied()
  const deprecated = { replacement: 'orders.get@^2' }
  const pools = { stable: ['orders.get@1.0.0', 'orders.get@2.0.0'] }
  await apply({ ...SHOP, manifests: [{ ...V1, deprecated }, V2], pools })
  expect(core.gateway.resolve({ consumer: 'agent' }, 'orders.get').deprecation).toEqual(deprecated)

  const gone = { ...SHOP, manifests: [V2], pools: { stable: ['orders.get@2.0.0'] } }
  await expect(apply(gone, { prune: true })).rejects.toThrow('agent would be left with no version of orders.get')
  const moved = { ...gone, consumers: { agent: { tools: { 'orders.*': '^2' } } } }
  await apply(moved)
  const call = { id: '1', time: Date.now(), durationMs: 1, resolveMs: 0, via: 'mcp' } as const
  core.calls.add({ ...call, consumer: 'agent', tool: 'orders.get', version: '1.0.0' })
  expect((await plan(moved, { prune: true })).objections).toEqual([
    expect.stringContaining('agent called orders.get@1.0.0'),
  ])
  await expect(apply(moved, { prune: true })).rejects.toMatchObject({ code: 'force_needed' })
  expect(stepsOf(await apply(moved, { prune: true, force: true }))).toContain('remove version orders.get@1.0.0')
  expect(gets('agent')).toBe('2.0.0')
})

test('a deprecation that leaves the repository is lifted only by --prune', async () => {
  const { apply } = await applied({ ...SHOP, deprecations: { 'orders.*@1.0.0': true } })
  expect((await apply(SHOP)).changed).toBe(false)
  expect(stepsOf(await apply(SHOP, { prune: true }))).toEqual(['remove deprecation orders.get@1.0.0'])
})

test('no apply lifts a rollback, a retirement or a revocation, even when forced', async () => {
  const { api, apply, core, gets } = await applied({ ...NEXT, manifests: [V1, V11] })
  await api('POST /v1/rollback', { target: 'orders.get@1.1.0', reason: 'errors' })
  const fixed = {
    ...NEXT,
    manifests: [manifest('1.1.1', V11.inputSchema, { description: 'Fixed.' })],
    pools: { stable: [...NEXT.pools.stable, 'orders.get@1.1.1'] },
  }
  expect((await apply(fixed, { prune: true, force: true })).marks).toEqual([
    expect.stringContaining('orders.get@1.1.0 was rolled back by admin (errors)'),
    expect.stringContaining('1.1.1 waits for "toolcrib release orders.get@1.1.1"'),
  ])
  expect(gets('agent')).toBe('1.0.0')

  await api('POST /v1/retire', { target: 'orders.get@1.0.0', force: true })
  await api('POST /v1/consumers/{name}/revoke', { name: 'agent' })
  await apply({ ...SHOP, consumers: {} }, { prune: true, force: true })
  expect((await apply(SHOP, { force: true })).marks).toEqual([
    expect.stringContaining('agent was revoked'),
    expect.stringContaining('orders.get@1.0.0 was retired'),
  ])
  expect(() => gets('agent')).toThrow('revoked')
  expect(core.catalog.tools.get('orders.get')?.versions.at(-1)?.retired).toBeDefined()
})

test('drift is told from a change in the repository', async () => {
  const { api, apply, plan, gets } = await applied()
  expect((await plan({ ...SHOP, consumers: { agent: { tools: { 'orders.*': '*' } } } })).drift).toEqual([])
  await api('PUT /v1/consumers/{name}', { name: 'agent', spec: { tools: { '*': '*' } } })
  await api('DELETE /v1/policies/{name}', { name: 'known' })
  await api('POST /v1/tools', { manifests: [V11] })
  await api('POST /v1/release', { target: 'orders.get@1.1.0' })
  await expect(apply(SHOP)).rejects.toThrow('The release orders.get@1.1.0 in stable was made outside the repository')
  expect((await apply(SHOP, { force: true })).drift).toEqual([
    expect.stringContaining('consumer agent was changed outside'),
    expect.stringContaining('policy known was removed outside'),
  ])
  expect(await plan(SHOP)).toMatchObject({ steps: [], drift: [], objections: [] })
  expect(gets('agent')).toBe('1.0.0')
})

test.for([
  ['listed the older version', SHOP, NEXT],
  ['replaced the older version', SHOP, { ...NEXT, pools: { stable: ['orders.get@1.1.0'] } }],
  ['brought the first pool', { ...SHOP, pools: {} }, NEXT],
] as const)('reverting a commit that %s moves consumers back', async ([, before, after]) => {
  const { apply, gets } = await applied(before)
  const served: string[] = []
  for (const repository of [after, before, after]) {
    await apply(repository)
    served.push(gets('agent'))
  }
  expect(served).toEqual(['1.1.0', '1.0.0', '1.1.0'])
})

test('an apply fails while a mark keeps a listed version out, or a consumer gets one that is not listed', async () => {
  const { api, apply } = await applied({ ...NEXT, manifests: [V1, V11] })
  await api('POST /v1/rollback', { target: 'orders.get@1.1.0' })
  await expect(apply(NEXT)).rejects.toThrow('The pool stable would not be as listed: orders.get@1.1.0 was rolled back')
  expect((await apply(SHOP)).objections).toEqual([])

  const other = await applied({ ...SHOP, pools: {} })
  const major = { ...SHOP, manifests: [V1, V2], pools: { stable: ['orders.get@2.0.0'] } }
  await expect(other.apply(major)).rejects.toThrow('The release orders.get@1.0.0 in stable was made outside')
})

test("another repository's item is taken only by force", async () => {
  const { apply } = await applied()
  const rival = { name: 'rival', consumers: SHOP.consumers }
  await expect(apply(rival)).rejects.toThrow('belongs to the repository "shop"')
  expect(stepsOf(await apply(rival, { force: true }))).toEqual(['adopt consumer agent'])
  expect((await apply({ ...SHOP, consumers: {} }, { prune: true })).changed).toBe(false)
})

test('each step needs the role that it needs by hand', async () => {
  const { operator, plan } = await applied()
  const apply = (api, repository) => api('POST /v1/apply', { repository, force: true })
  const publisher = operator('publisher', ['orders'])
  await operator('viewer')('POST /v1/plan', { repository: NEXT })
  await expect(apply(operator('viewer'), NEXT)).rejects.toThrow('role publisher')
  await expect(apply(operator('publisher', ['billing']), NEXT)).rejects.toThrow('namespace orders')
  await expect(apply(publisher, { ...NEXT, consumers: { agent: {} } })).rejects.toThrow('consumer agent needs')
  await expect(apply(publisher, { name: 'mine', consumers: SHOP.consumers })).rejects.toThrow('role admin')
  expect((await apply(publisher, NEXT)).changed).toBe(true)

  const major = { ...NEXT, manifests: [V11, V2], pools: { stable: [...NEXT.pools.stable, 'orders.get@2.0.0'] } }
  expect((await plan(major)).steps.map(({ role }) => role)).toEqual(['publisher', 'admin'])
  await expect(apply(publisher, major)).rejects.toThrow('a new major')
})

test('a first version goes only to the pools that list it, and moves follow pools and policies', async () => {
  const beta = { ...SHOP, pools: { beta: ['orders.get@1.0.0'] } }
  const { core, plan, apply } = await applied(beta)
  expect(core.catalog.tools.get('orders.get')?.versions[0]?.pools).toEqual(['beta'])
  const joined = { ...beta, consumers: { agent: { ...SHOP.consumers.agent, pool: 'beta' } } }
  expect((await apply(joined)).moves).toEqual([{ consumer: 'agent', pool: 'beta', tool: 'orders.get', to: '1.0.0' }])
  const policies = [{ name: 'known', tools: ['orders.get'], bind: { absent: 'caller.subject' } }]
  expect((await plan({ ...joined, policies })).objections).toEqual([
    'agent would be left with no version of orders.get.',
  ])
})

test('what cannot be decided is applied as a minor only on the word of an admin, with a reason', async () => {
  const matching = (pattern: string) => ({ type: 'object', properties: { id: { type: 'string', pattern } } })
  const { apply, operator, gets } = await applied({ ...SHOP, manifests: [manifest('1.0.0', matching('^(a+)\\1$'))] })
  const repository = { ...NEXT, manifests: [manifest('1.1.0', matching('^(a+)\\1{1}$'))] }
  const accepted = { acceptUnknown: true, reason: 'the same strings' }

  await expect(apply(repository, { force: true })).rejects.toMatchObject({ code: 'bump_too_small' })
  await expect(apply(repository, { acceptUnknown: true })).rejects.toMatchObject({ code: 'reason_needed' })
  await expect(operator('publisher')('POST /v1/apply', { repository, ...accepted })).rejects.toThrow('role admin')
  await expect(apply({ ...NEXT, manifests: [manifest('1.1.0', takes('order'))] }, accepted)).rejects.toMatchObject({
    code: 'bump_too_small',
  })
  expect(gets('agent')).toBe('1.0.0')

  await apply(repository, accepted)
  expect(gets('agent')).toBe('1.1.0')
  expect((await apply(repository)).changed).toBe(false)
})

test("a plan and an apply warn of the repository's patterns that match no tool", async () => {
  const { apply, plan } = await applied(SHOP, { consumers: { filed: { deny: ['other.*'] } } })
  const slipped = {
    ...SHOP,
    manifests: [V1, { ...V1, id: 'orders.refund' }],
    consumers: { agent: { ...SHOP.consumers.agent, deny: ['orders.refund', 'orders.refnud'] } },
    policies: [{ ...SHOP.policies[0], tools: ['order.*'] }],
  }
  const warnings = ['consumers.agent.deny: "orders.refnud" matches no tool.', 'known: "order.*" matches no tool.']
  expect(await plan(slipped)).toMatchObject({ warnings })
  expect(await apply(slipped)).toMatchObject({ warnings })
})
