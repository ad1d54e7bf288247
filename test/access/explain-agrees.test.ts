import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createApi } from '../../src/client/api.ts'
import { statementHeaders } from '../../src/client/statement-headers.ts'
import { answerOf } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'
import { openServer, tool } from '../telemetry/support.ts'

const sometimes = <Value>(...values: Value[]) => fc.constantFrom<Value | undefined>(undefined, undefined, ...values)
const tags = sometimes<Record<string, string>>({ tenant: 'acme' }, { tenant: 'other' }, { ring: 'early' })
const contract = sometimes<Record<string, string>>({ 'shop.*': '~1.0' }, { 'shop.get': '*' })

const situations = fc.record({
  spec: fc.record({
    tools: fc.constantFrom('^1', '^1', '*', 'canary', '^3').map((constraint) => ({ 'shop.*': constraint })),
    deny: sometimes(['shop.staff']),
    tags,
    asserts: fc.constantFrom([], ['subject'], ['subject', 'tenant', 'ring'], ['subject', 'tenant', 'ring']),
    pools: sometimes([{ match: { ring: 'early' }, pool: 'beta' }]),
    stages: fc.constant({ reading: ['shop.get'] }),
  }),
  grant: fc.record({ subject: sometimes('7', 'cat'), tags, tools: contract }),
  statement: fc.record({ subject: sometimes('8', 'bob'), tags, stage: sometimes('reading'), tools: contract }),
  id: fc.constantFrom('shop.get', 'shop.get', 'shop.mine', 'shop.staff', 'shop.old', 'shop.next'),
  block: fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, fc.constantFrom('shop.*', 'shop.get', 'shop.n*')),
})

test("Explain, an operator's call and the explanation of a record all agree with a token's own call", async () => {
  const {
    url,
    api,
    register,
    token: admin,
  } = await openServer({
    policies: [
      { tools: ['shop.mine'], bind: { user: 'caller.subject' } },
      { tools: ['shop.staff'], require: 'caller.tags.tenant == "acme"' },
    ],
  })
  const run = (_, { caller }) => caller
  const mine = { inputSchema: { type: 'object', properties: { user: { type: 'integer' } } } }
  await register(
    ...['get@1.0.0', 'get@1.1.0', 'get@2.0.0', 'staff@1.0.0', 'old@1.0.0', 'next@1.0.0'].map((name) =>
      tool(`shop.${name}`, { run }),
    ),
    ...['get@1.2.0', 'next@1.1.0'].map((name) => tool(`shop.${name}`, { run, release: false })),
    tool('shop.mine@1.0.0', { run, ...mine }),
  )
  await api('POST /v1/release', { target: 'shop.get@1.2.0', pool: 'beta' })
  await api('POST /v1/retire', { target: 'shop.old@1.0.0' })
  await api('PUT /v1/consumers/{name}', { name: 'app', spec: { tools: { '*': '*' } } })
  await api('POST /v1/rollouts', {
    target: 'shop.next@1.1.0',
    steps: [50, 100],
    advance: 'manual',
    gates: { latency: 1e6 },
  })

  const call = (token: string, statement: object, id: string) =>
    createApi({ url, token, headers: statementHeaders(statement) })('POST /v1/calls', { tool: id }).then(
      ({ result, code }) => ({
        code,
        version: code ? undefined : answerOf(result).version,
        ranFor: result.structuredContent,
      }),
      (error) => ({ code: error.kind, version: undefined, ranFor: undefined }),
    )
  const explain = async (input) => {
    const { code, version, steps } = await api('POST /v1/explain', input)
    expect(steps.every(({ ok }) => ok)).toBe(code === undefined)
    return { code, version }
  }
  const endings = new Set<string>()

  const property = fc.asyncProperty(situations, async ({ spec, grant, statement, id, block }) => {
    // Without a subject, chance splits the calls of a rollout.
    fc.pre(id !== 'shop.next' || (grant.subject ?? statement.subject) !== undefined)
    await api('PUT /v1/consumers/{name}', { name: 'app', spec })
    if (block) await api('POST /v1/block', { pattern: block })
    const issued = await api('POST /v1/tokens', { grant: { consumer: 'app', ...grant } })
    const real = await call(issued.token, statement, id)
    const outcome = { code: real.code, version: real.version }
    endings.add(real.code ?? real.version)

    const [record] = (await api('GET /v1/calls', { limit: 1 })).items
    const { tool: recorded, consumer, subject, stage, narrowedTo, policy } = record
    const proven = !policy?.endsWith('.asserts')
    expect(await explain({ tool: recorded, consumer, subject, tags: record.tags, stage, narrowedTo, proven })).toEqual(
      outcome,
    )

    const isPlain = Object.values(grant).every((part) => part === undefined)
    const acting = { ...statement, ...(isPlain ? { consumer: 'app' } : { tokenId: issued.id }) }
    expect(await explain({ tool: id, ...acting })).toEqual(outcome)
    expect(await call(admin, acting, id)).toEqual(real)
    if (block) await api('POST /v1/unblock', { pattern: block })
  })
  await fc.assert(property, { seed: 25, numRuns: 150 })
  expect([...endings].sort()).toEqual([
    '1.0.0',
    '1.1.0',
    '1.2.0',
    '2.0.0',
    'blocked',
    'forbidden',
    'retired',
    'unavailable',
    'unknown_tool',
  ])
})

test('Explain agrees with calls after a source has changed in place', async () => {
  const taking = (name: string, key: string, schema: object = {}, description = 'Refunds dollars.') => ({
    name,
    description,
    inputSchema: { type: 'object', properties: { [key]: { type: 'integer', ...schema } }, required: [key] },
  })
  const names = ['bridged', 'guarded', 'narrowed', 'reworded', 'broken']
  const upstream = await startUpstream({ transport: 'http', tools: names.map((name) => taking(name, 'amount')) })
  const { api, call } = await openServer({
    sources: { pay: { mcp: upstream.mcp } },
    consumers: { range: { tools: { 'pay.*': '^1' } }, pinned: { tools: { 'pay.*': '=1.0.0' } } },
    policies: [{ tools: ['pay.guarded@^2'], require: 'caller.consumer == "pinned"' }],
    bridges: names
      .slice(0, 2)
      .map((name) => ({ tool: `pay.${name}`, from: '^1', to: '^2', arguments: [{ move: 'amount', to: 'sum' }] })),
  })
  const renamed = ['bridged', 'guarded', 'broken'].map((name) => taking(name, 'sum'))
  upstream.update({
    tools: [
      ...renamed,
      taking('narrowed', 'amount', { maximum: 9 }),
      taking('reworded', 'amount', {}, 'Refunds cents.'),
    ],
  })
  await api('POST /v1/sources/{name}/sync', { name: 'pay' })

  const explained: Record<string, unknown[]> = {}
  for (const name of names) {
    for (const consumer of ['range', 'pinned']) {
      const { code, version, served } = await api('POST /v1/explain', { tool: `pay.${name}`, consumer })
      const real = await call(consumer, `pay.${name}`, { amount: 5 })
      expect([name, code, version]).toEqual([name, real.code, real.code ? undefined : real.offer?.version])
      ;(explained[name] ??= []).push(code ?? served ?? version)
    }
  }
  expect(explained).toEqual({
    bridged: ['bridged', 'bridged'],
    guarded: ['forbidden', 'bridged'],
    narrowed: ['partly-served', 'partly-served'],
    reworded: ['1.0.1', 'stale_definition'],
    broken: ['unavailable', 'unavailable'],
  })
})

test('Explain says that a call waits for an approval', async () => {
  const { api, register, call } = await openServer({ policies: [{ tools: ['shop.*'], approve: true, by: 'operator' }] })
  await register(tool('shop.get@1.0.0'))
  const { steps } = await api('POST /v1/explain', { tool: 'shop.get' })
  expect(steps.find(({ step }) => step === 'policy')?.message).toBe("Each call waits for an operator's approval.")
  expect((await call(undefined, 'shop.get')).code).toBe('approval_required')
})
