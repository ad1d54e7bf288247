import { describe, expect, test } from 'vitest'
import { emptyCatalog } from '../../src/registry/catalog.ts'
import { applyRevision } from '../../src/registry/fold.ts'
import { UnacceptedChanges } from '../../src/registry/meaning.ts'
import { answerOf, openCrib } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'

const id = 'billing.refund'
const object = (properties, required = []) => ({ type: 'object', properties, required })
const number = (description?) => ({ type: 'number', description })
const text = { type: 'string' }
const CONSUMERS = { range: '^1', pinned: '=1.0.0', latest: 'latest-stable' }

/** One deployment of one tool, a turn for each consumer that saw it as it first was, and a way to upgrade it. */
async function deploy(first, { source = {}, script = {}, ...config }: any = {}) {
  const upstream = await startUpstream({ transport: 'http', tools: [{ name: 'refund', ...first }], ...script })
  const consumers = Object.fromEntries(
    Object.entries(CONSUMERS).map(([name, range]) => [name, { tools: { 'billing.*': range } }]),
  )
  const crib = await openCrib({ sources: { billing: { mcp: upstream.mcp, ...source } }, consumers, ...config })
  if (source.release === 'manual') await crib.api('POST /v1/release', { target: `${id}@1.0.0` })
  const turnOf = (consumer) => crib.task({ consumer, subject: 'ann' }).turn({ format: 'mcp', preload: [id] })
  const turns = Object.fromEntries(
    await Promise.all(Object.keys(CONSUMERS).map(async (name) => [name, await turnOf(name)])),
  )
  const run = async (consumer, args) => (await turns[consumer].run([{ name: 'billing__refund', arguments: args }]))[0]
  return {
    crib,
    run,
    call: async (consumer, args) => answerOf(await run(consumer, args)),
    shownTo: async (consumer) => (await turnOf(consumer)).loaded.map(({ version }) => version),
    sent: () => upstream.received('tools/call').map(({ params }) => params.arguments),
    standings: async () =>
      (await crib.api('GET /v1/tools/{id}', { id })).versions.map(({ version, standing }) => `${version} ${standing}`),
    upgrade: async (next, more = {}) => {
      upstream.update({ tools: [{ name: 'refund', ...next }], ...more })
      await crib.api('POST /v1/sources/{name}/sync', { name: 'billing' })
    },
  }
}

const READS = { overrides: { '*': { effect: 'read' } } }

describe('a call that fits both versions', () => {
  const limit = (more = {}) => ({ inputSchema: object({ limit: { type: 'integer', ...more } }) })
  const BOUNDED = limit({ minimum: -(2 ** 53 - 1), maximum: 2 ** 53 - 1 })

  test.for([{}, { release: 'manual' }, { version: '1.0.0' }])(
    'runs with no person, for a source with %j',
    async (source) => {
      const { upgrade, call, shownTo, standings, sent } = await deploy(limit(), { source })
      await upgrade(BOUNDED)
      for (const consumer of Object.keys(CONSUMERS)) {
        const answer = await call(consumer, { limit: 5 })
        expect(answer).toMatchObject({ version: '1.0.0', servedBy: expect.any(String) })
        expect(answer.code).toBeUndefined()
      }
      expect(await shownTo('range')).toEqual(['1.0.0'])
      expect(await standings()).toContain('1.0.0 partly-served')

      const refused = await call('range', { limit: 2n ** 60n })
      expect(refused).toMatchObject({
        code: 'stale_definition',
        text: expect.stringMatching(/limit.*Nothing was run.*operator/s),
      })
      expect(refused.text).not.toMatch(/later/)
      expect(sent()).toEqual([{ limit: 5 }, { limit: 5 }, { limit: 5 }])
    },
  )

  test('gets the old default where that changed or the key became required, and loses no key', async () => {
    const { upgrade, call, sent } = await deploy({
      inputSchema: object({
        mode: { ...text, default: 'dry' },
        page: { type: 'integer', default: 1 },
        amount: number(),
      }),
    })
    await upgrade({
      inputSchema: object({ mode: { ...text, default: 'live' }, page: { type: 'integer' }, amount_cents: number() }, [
        'page',
      ]),
    })
    expect((await call('range', {})).code).toBeUndefined()
    expect((await call('range', { amount: 5 })).text).toMatch(/^stale_definition.*no longer takes "amount"/)
    expect((await call('range', { amuont: 5 })).text).toMatch(/^stale_definition.*does not take "amuont"/)
    expect((await call('latest', { amount: 5 })).text).toContain('Call billing__refund__v2 again')
    expect(sent()).toEqual([{ mode: 'dry', page: 1 }])
  })

  test('does not run once a safety hint is weaker, and the refusal says so', async () => {
    const { upgrade, call, standings } = await deploy({ ...limit(), annotations: { readOnlyHint: true } })
    await upgrade(limit())
    const answer = await call('range', { limit: 5 })
    expect(answer).toMatchObject({ code: 'unavailable', text: expect.stringContaining('no longer marked read-only') })
    expect(answer.text).not.toMatch(/later/)
    expect(await standings()).toContain('1.0.0 drifted')
  })

  test('gets an error that says what changed if the result no longer fits what it was promised', async () => {
    const total = (schema, value) => ({
      outputSchema: object({ total: schema }, ['total']),
      does: { result: { content: [], structuredContent: { total: value } } },
    })
    const { upgrade, call } = await deploy(total(number(), 500))
    await upgrade(total(object({ cents: number() }), { cents: 50_000 }))
    expect((await call('range', {})).text).toMatch(/^invalid_output.*has changed.*"total"/s)
  })
})

describe('words', () => {
  const amount = (unit, more = {}) => ({ inputSchema: object({ amount: number(`In ${unit}.`), note: text, ...more }) })

  test('hold a pinned write that sends the argument, until an admin accepts them', async () => {
    const { crib, upgrade, call } = await deploy(amount('dollars'))
    await upgrade(amount('cents'))
    expect((await call('pinned', { amount: 50 })).text).toMatch(/"amount".*toolcrib accept billing.refund@1.0.1/s)
    expect((await call('pinned', { note: 'Sorry.' })).code).toBeUndefined()
    expect((await call('range', { amount: 50 })).code).toBeUndefined()
    await crib.api('POST /v1/accept', { target: `${id}@1.0.1`, reason: 'Only the words changed.' })
    expect((await call('pinned', { amount: 50 })).code).toBeUndefined()

    await upgrade(amount('cents', { more: text }))
    expect((await call('pinned', { amount: 50 })).code).toBeUndefined()
    await upgrade(amount('pence'))
    expect((await call('pinned', { amount: 50 })).code).toBe('stale_definition')
  })

  test.for([
    ['under release: manual', { release: 'manual' }, amount('cents'), 'latest'],
    ['under an unchanged stated version', { version: '1.0.0' }, amount('cents'), 'pinned'],
    ['across a break, under any constraint', {}, amount('cents', { note: number() }), 'range'],
  ] as const)('hold a write %s, and no read', async ([, source, next, consumer]) => {
    for (const [more, code] of [
      [{}, 'stale_definition'],
      [READS, undefined],
    ] as const) {
      const { upgrade, call } = await deploy(amount('dollars'), { source: { ...source, ...more } })
      await upgrade(next)
      expect((await call(consumer, { amount: 50 })).code).toBe(code)
    }
  })

  test.for([
    ['compatible', undefined],
    ['breaking', { argument: 'amount', version: '2.0.0' }],
  ] as const)(
    'that the first release logged with a %s change count only if it refused the calls',
    ([verdict, expected]) => {
      const catalog = emptyCatalog()
      const published = (version, unit, edges = []) => ({
        type: 'published',
        tool: id,
        version,
        wireName: 'refund',
        definition: amount(unit),
        binding: { kind: 'listed', source: 'billing' },
        edges,
      })
      const changes = [
        published('1.0.0', 'dollars'),
        published('2.0.0', 'cents', [{ from: '1.0.0', to: '2.0.0', verdict }]),
      ]
      applyRevision(catalog, { revision: 1, time: 0, actor: 'sync:billing', changes })
      const tool = catalog.tools.get(id)
      expect(new UnacceptedChanges(tool, ...tool.versions).rewordingFor({ amount: 5 })).toEqual(expected)
    },
  )

  test('of an exact lock are not kept when other code serves its version', async () => {
    const { crib, upgrade } = await deploy(amount('dollars'))
    const statusOf = async (lock) => (await crib.api('POST /v1/lock/check', { lock })).tools[0].status
    const lock = await crib.api('POST /v1/lock', { consumer: 'pinned' })
    expect(await statusOf(lock)).toBe('same')
    await upgrade(amount('dollars', { more: text }))
    expect(await statusOf(lock)).toBe('compatible')
    await upgrade(amount('cents'))
    expect(await statusOf(lock)).toBe('breaking')
  })

  test('are reported at any depth, and not for an argument that is gone', async () => {
    const lines = (unit) => ({ lines: { type: 'array', items: amount(unit).inputSchema } })
    const { crib, upgrade } = await deploy({ inputSchema: object({ ...lines('dollars'), why: number('A code.') }) })
    const lock = await crib.api('POST /v1/lock', { consumer: 'pinned' })
    const reported = async () =>
      (await crib.api('GET /v1/breaks', {})).items.map(({ state, accept }) => [state, accept])
    await upgrade({ inputSchema: object({ ...lines('cents'), why: number('A code.') }) })
    expect(await reported()).toEqual([['reworded', `${id}@1.0.1`]])
    expect((await crib.api('POST /v1/lock/check', { lock })).tools[0].status).toBe('breaking')

    await crib.api('POST /v1/accept', { target: `${id}@1.0.1`, reason: 'Only the words changed.' })
    await upgrade({ inputSchema: object(lines('cents')) })
    expect(await reported()).toEqual([
      ['partly-served', undefined],
      ['partly-served', undefined],
    ])
  })

  describe('with a major that the server states', () => {
    const upgraded = async (from, to, source = {}) => {
      const deployed = await deploy(amount('dollars'), { source, script: { version: from } })
      await deployed.upgrade(amount('cents'), { version: to })
      return deployed
    }

    test('are a break, so that a write needs a bridge or an admin', async () => {
      const { crib, call, standings, sent } = await upgraded('1.4.0', '2.0.0')
      expect(await standings()).toEqual(['2.0.0 released', '1.0.0 drifted'])
      for (const consumer of Object.keys(CONSUMERS)) expect((await call(consumer, { amount: 50 })).code).toBeDefined()
      expect((await call('range', {})).text).toMatch(/new major.*toolcrib accept billing.refund@2.0.0/s)
      expect(sent()).toEqual([])
      await crib.api('POST /v1/accept', { target: `${id}@2.0.0`, reason: 'Only the words changed.' })
      expect((await call('pinned', { amount: 50 })).code).toBeUndefined()
    })

    test('let a read go on, with a notice', async () => {
      const { run } = await upgraded('1.4.0', '2.0.0', READS)
      const { content, isError } = await run('range', { amount: 50 })
      expect([isError, content.length]).toEqual([undefined, 2])
      expect(content[1].text).toMatch(/new major version/)
    })

    test.for([
      ['2025.12.1', '2026.1.4'],
      ['1.4.0', '1.5.0'],
      ['3fa9c1', '7bd2e0'],
    ])('are none from %s to %s', async ([from, to]) => {
      expect(await (await upgraded(from, to)).standings()).toEqual(['1.0.1 released', '1.0.0 released'])
    })

    test('are none if the tool changed only after it', async () => {
      const { upgrade, standings } = await deploy(amount('dollars'), { script: { version: '1.4.0' } })
      await upgrade(amount('dollars'), { version: '2.0.0' })
      await upgrade(amount('US dollars'), { version: '2.0.1' })
      expect(await standings()).toEqual(['1.0.1 released', '1.0.0 released'])
    })
  })
})

describe('a bridge', () => {
  const answering = (value) => ({
    result: { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value },
  })
  const OLD = { inputSchema: object({ amount: number(), customer: text }), outputSchema: object({ total: number() }) }
  const NEW = {
    inputSchema: object({ amount_cents: { type: 'integer' }, customerId: text }),
    outputSchema: object({ total: object({ cents: { type: 'integer' } }, ['cents']) }),
    does: answering({ total: { cents: 1999 } }),
  }
  const bridge = {
    tool: id,
    from: '^1',
    to: '^2',
    arguments: [
      { move: 'amount', to: 'amount_cents' },
      { scale: 'amount_cents', by: 100 },
      { move: 'customer', to: 'customerId' },
    ],
    result: [
      { move: 'total.cents', to: 'total' },
      { scale: 'total', by: 0.01 },
    ],
  }

  test('translates the call, and the result in both of its forms, and refuses only what it cannot carry', async () => {
    const { upgrade, run, call, sent, standings } = await deploy(OLD, { bridges: [bridge] })
    await upgrade(NEW)
    for (const consumer of Object.keys(CONSUMERS)) {
      expect(await run(consumer, { amount: 19.99 })).toMatchObject({
        ...answering({ total: 19.99 }).result,
        _meta: { 'dev.toolcrib/call': { version: '1.0.0', servedBy: '2.0.0', bridged: true } },
      })
    }
    expect((await call('range', { amount: 0.001 })).code).toBe('stale_definition')
    expect(sent()).toEqual([{ amount_cents: 1999 }, { amount_cents: 1999 }, { amount_cents: 1999 }])
    expect(await standings()).toContain('1.0.0 bridged')
  })

  test('is used although the shapes alone would let the call through', async () => {
    const amount = (unit) => ({ inputSchema: object({ amount: number(`In ${unit}.`) }) })
    const bridges = [{ tool: id, from: '=1.0.0', to: '>=1.0.1', arguments: [{ scale: 'amount', by: 100 }] }]
    const { upgrade, call, sent } = await deploy(amount('dollars'), { bridges })
    await upgrade(amount('cents'))
    for (const consumer of ['pinned', 'range']) await call(consumer, { amount: 5 })
    expect(sent()).toEqual([{ amount: 500 }, { amount: 500 }])
  })

  test('holds a pinned write when the words change again after its end, and then leads on through the next', async () => {
    const amount = (unit) => ({ inputSchema: object({ amount: number(`In ${unit}.`) }) })
    const scale = (from, to, by) => ({ tool: id, from, to, arguments: [{ scale: 'amount', by }] })
    const { crib, upgrade, call, sent } = await deploy(amount('dollars'), { bridges: [scale('=1.0.0', '=1.0.1', 100)] })
    await upgrade(amount('cents'))
    await upgrade(amount('mills'))
    expect((await call('pinned', { amount: 5 })).text).toMatch(/"amount".*toolcrib accept billing.refund@1.0.2/s)
    expect((await crib.api('GET /v1/status', {})).breaks).toMatchObject([
      { version: '1.0.0', state: 'reworded', suggestion: { bridge: { from: '=1.0.1', to: '=1.0.2' } } },
    ])
    await crib.api('POST /v1/bridges', { bridges: [scale('=1.0.1', '=1.0.2', 10)] })
    await call('pinned', { amount: 5 })

    // The range of this one covers the pinned version too, whose calls still need the first two.
    await upgrade({ inputSchema: object({ mills: number() }) })
    const moved = { tool: id, from: '^1', to: '^2', arguments: [{ move: 'amount', to: 'mills' }] }
    await crib.api('POST /v1/bridges', { bridges: [moved] })
    await call('pinned', { amount: 5 })
    expect(sent()).toEqual([{ amount: 5000 }, { mills: 5000 }])
  })

  test('that starts at a later version does not carry a pinned write past the words of that version', async () => {
    const amount = (unit) => ({ inputSchema: object({ amount: number(`In ${unit}.`) }) })
    const bridges = [{ tool: id, from: '=1.0.1', to: '^2', arguments: [{ move: 'amount', to: 'cents' }] }]
    const { upgrade, call, sent } = await deploy(amount('dollars'), { bridges })
    await upgrade(amount('cents'))
    await upgrade({ inputSchema: object({ cents: number() }) })
    expect((await call('pinned', { amount: 5 })).text).toContain('toolcrib accept billing.refund@1.0.1')
    expect(sent()).toEqual([])
  })

  test('holds only the writes that send a reworded argument, when the tool breaks again after its end', async () => {
    const version = (unit, more) => ({
      inputSchema: object({ fee: object({ amount: number(`In ${unit}.`) }), ...more }),
    })
    const bridges = [{ tool: id, from: '^1', to: '^2', arguments: [{ move: 'q', to: 'query' }] }]
    const { upgrade, call, sent } = await deploy(version('dollars', { q: text, page: number('From 1.') }), { bridges })
    await upgrade(version('dollars', { query: text, page: number('From 1.') }))
    await upgrade(version('cents', { query: text }))
    expect((await call('range', { fee: { amount: 5 } })).text).toMatch(/^stale_definition.*"fee.amount"/)
    await call('range', { q: 'x' })
    expect(sent()).toEqual([{ query: 'x' }])
  })

  test('carries what a policy binds, and is held to the conditions of both sides', async () => {
    const policies = [
      { tools: [id], bind: { customer: 'caller.subject' } },
      { tools: [id], require: 'args.amount <= 100.0', message: 'Old side.' },
      { tools: [`${id}@^2`], require: 'args.amount_cents != 1300', message: 'New side.' },
    ]
    const { upgrade, call, sent } = await deploy(OLD, { bridges: [bridge], policies })
    await upgrade(NEW)
    expect((await call('range', { amount: 101 })).text).toBe('forbidden: Old side.')
    expect((await call('range', { amount: 13 })).text).toBe('forbidden: New side.')
    expect((await call('range', { amount: 5, customer: 'bob' })).code).toBeUndefined()
    expect((await call('range', { amount: 5, customerId: 'bob' })).code).toBe('stale_definition')
    expect(sent()).toEqual([{ amount_cents: 500, customerId: 'ann' }])
  })

  test('runs nothing once a later policy guards a key that it drops', async () => {
    const bridges = [{ ...bridge, arguments: [...bridge.arguments.slice(0, 2), { drop: 'customer' }] }]
    const { crib, upgrade, call, sent } = await deploy(OLD, { bridges })
    await upgrade(NEW)
    await crib.api('PUT /v1/policies/{name}', {
      name: 'own',
      spec: { tools: [id], bind: { customer: 'caller.subject' } },
    })
    expect((await call('range', { amount: 5 })).text).toMatch(/^forbidden.*get round a policy/)
    expect(sent()).toEqual([])
  })

  test('leads to a renamed tool, under the effect of that tool, unless the caller is denied it', async () => {
    const bridges = [{ tool: id, from: '^1', to: 'billing.refund_payment@^1' }]
    const source = { overrides: { refund: { effect: 'read' } } }
    const { crib, upgrade, call } = await deploy({ inputSchema: OLD.inputSchema }, { bridges, source })
    await upgrade({ name: 'refund_payment', inputSchema: OLD.inputSchema })
    const answer = await call('range', { amount: 5 })
    expect(answer).toMatchObject({ servedBy: 'billing.refund_payment@1.0.0', bridged: true })
    expect(JSON.parse(answer.text)).toEqual({ tool: 'refund_payment', arguments: { amount: 5 } })
    expect(crib.resolve(id, { consumer: 'range' }).effect).toBe('write')

    await crib.api('PUT /v1/consumers/{name}', { name: 'wary', spec: { tools: { [id]: '^1' }, deny: ['*_payment'] } })
    expect(() => crib.resolve(id, { consumer: 'wary' })).toThrow(/No version/)
  })
})
