import { createHmac } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { onBothDatabases, sqliteFile, usePostgres } from '../store/support.ts'
import { openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { startUpstream } from '../support/upstream.ts'
import { ANY_LATENCY, driverOf, openShop, PATIENT, TARGET, TOOL } from './shop.ts'

const get = (description: string, inputSchema = takes('id')) => ({ name: 'get', description, inputSchema })
const upstream = (...tools: object[]) => startUpstream({ transport: 'http', tools: tools as any })
const eventsAt = ({ requests }) => requests.map(({ body }) => JSON.parse(body))

async function twoDeployments({
  old = [get('Old.')],
  next = get('New.'),
  effect = 'read',
  sources = {},
  candidate = {},
  tools = '^1.0.0',
  asserts = [],
}: any = {}) {
  const [a, b] = await Promise.all([upstream(...old), upstream(next)])
  const shared = { namespace: 'orders', overrides: { '*': { effect } } }
  const crib = await openCrib({
    sources: {
      a: { mcp: a.mcp, version: '1.0.0', ...shared },
      b: { mcp: b.mcp, version: '1.1.0', refresh: '200ms', ...shared, ...candidate },
      ...sources,
    },
    consumers: { app: { tools: { 'orders.*': tools }, asserts } },
    rollouts: ANY_LATENCY,
  })
  return { a, b, crib, ...driverOf(crib) }
}

test('a deployment that joins a namespace is held, wherever it stands in the file, and none is renamed', async () => {
  const store = sqliteFile()
  const [a, b] = await Promise.all([upstream(get('Old.')), upstream(get('New.'))])
  const old = { mcp: a.mcp, namespace: 'orders', version: '1.0.0' }
  const next = { mcp: b.mcp, namespace: 'orders', version: '1.1.0' }
  const startWith = async (sources) => {
    const crib = await openCrib({ store, sources })
    const { items } = await crib.api('GET /v1/sources', {})
    const { versions } = await crib.api('GET /v1/tools/{id}', { id: TOOL })
    const released = versions.flatMap(({ version, pools }) => (pools.length > 0 ? [version] : [])).join()
    await crib.close()
    return { released, ...Object.fromEntries(items.map(({ name, release }) => [name, release])) }
  }
  await startWith({ old })
  expect(await startWith({ next, old })).toEqual({ released: '1.0.0', old: 'auto', next: 'manual' })
  expect(await startWith({ next, old })).toEqual({ released: '1.0.0', old: 'auto', next: 'manual' })
  await expect(startWith({ next, renamed: old })).rejects.toThrow(
    'Keep the name old, or give renamed a higher version.',
  )
  expect(await startWith({ next, renamed: { ...old, version: '1.0.1' } })).toEqual({
    released: '1.0.0',
    renamed: 'manual',
    next: 'manual',
  })
  expect(await startWith({ next })).toEqual({ released: '1.0.0', next: 'auto' })
})

describe('with two deployments', () => {
  test("a break under too low a number says to raise the source's", async () => {
    const { b, crib } = await twoDeployments({ candidate: { refresh: '1h' } })
    b.update({ tools: [get('Broken.', takes('key'))] })
    const problems = async () => (await crib.api('POST /v1/sources/{name}/sync', { name: 'b' })).problems
    await expect
      .poll(problems, PATIENT)
      .toMatchObject([{ message: expect.stringContaining('Set the version of the source b to 2.0.0 or higher.') }])
  })

  test('the plan names a tool that the new one lacks', async () => {
    const { start } = await twoDeployments({ old: [get('Old.'), { ...get('Dropped.'), name: 'find' }] })
    expect((await start({ target: 'orders.*@1.1.0', dryRun: true })).notes).toEqual([
      'Left on the old source, since the new one has no such version of them: orders.find.',
    ])
  })

  test('a write is copied to the sandbox, and never to the candidate', async () => {
    const sandbox = await upstream(get('New.'))
    const shop = await twoDeployments({
      effect: 'write',
      candidate: { sandbox: 'box' },
      sources: { box: { mcp: sandbox.mcp } },
    })
    await shop.start({ steps: ['shadow'] })
    await shop.calls(5)
    await expect.poll(async () => (await shop.status()).figures.compared, PATIENT).toBe(5)
    expect([shop.a, shop.b, sandbox].map((each) => each.received('tools/call').length)).toEqual([5, 0, 5])
  })

  test('a sandbox at the address of a live source is refused', async () => {
    const [a, b] = await Promise.all([upstream(get('Old.')), upstream(get('New.'))])
    const crib = await openCrib({
      sources: {
        a: { mcp: a.mcp, namespace: 'orders', version: '1.0.0' },
        b: { mcp: b.mcp, namespace: 'orders', version: '1.1.0', sandbox: 'box' },
        box: { mcp: b.mcp },
      },
    })
    await expect(driverOf(crib).start()).rejects.toThrow('The sandbox box has the same address as b')
  })

  test.for(['shadow', 50])('an image with no media type fails the rollout at the step %s', async (step) => {
    const answering = (block: object) => ({ result: { content: [{ type: 'image', data: 'AAAA', ...block }] } })
    const shop = await twoDeployments({
      old: [{ ...get('Old.'), does: answering({ mimeType: 'image/png' }) }],
      next: { ...get('New.'), does: answering({}) },
    })
    await shop.start({ steps: [step] })
    expect(await shop.drive()).toMatchObject({
      state: 'rolled-back',
      reason: expect.stringContaining('The invalidOutputs gate failed'),
    })
    expect(shop.crib.resolve(TOOL, { consumer: 'app' }).version).toBe('1.0.0')
  })

  test('a candidate that is down fails, with no traffic at all', async () => {
    const shop = await twoDeployments()
    await shop.start()
    await shop.b.stop()
    await expect
      .poll(async () => (await shop.status()).reason, PATIENT)
      .toBe('At step shadow: The availability gate failed: the source b is down.')
  })

  test('a candidate whose source drops it is cancelled', async () => {
    const shop = await twoDeployments()
    await shop.start()
    shop.b.update({ tools: [] })
    await expect
      .poll(shop.status, PATIENT)
      .toMatchObject({ state: 'cancelled', reason: `The source b no longer runs ${TARGET}.` })
  })

  test('a breaking candidate moves by tag only, or a plain release is advised', async () => {
    const shop = await twoDeployments({
      next: get('New.', takes('key')),
      candidate: { version: '2.0.0' },
      tools: '>=1',
      asserts: ['tenant'],
    })
    const target = `${TOOL}@2.0.0`
    await expect(shop.start({ target })).rejects.toThrow(`Use a plain release instead: toolcrib release ${target}`)
    await expect(shop.start({ target, match: { region: 'eu' } })).rejects.toMatchObject({ code: 'no_consumer' })
    const plan = await shop.start({ target, match: { tenant: 'acme' } })
    expect(plan.steps.filter(({ skipped }) => !skipped).map(({ name }) => name)).toEqual(['100%'])
    const versionFor = (tenant: string) => shop.crib.resolve(TOOL, { consumer: 'app', tags: { tenant } }).version
    expect([versionFor('acme'), versionFor('other')]).toEqual(['2.0.0', '1.0.0'])
  })
})

test('a source that changes in place cannot be rolled out or drilled, and its break is announced', async () => {
  const [source, hook] = await Promise.all([upstream(get('Old.')), startService()])
  const crib = await openCrib({
    sources: { orders: { mcp: source.mcp, release: 'manual', refresh: '200ms' } },
    webhooks: [{ url: hook.url }],
  })
  await crib.api('POST /v1/release', { target: `${TOOL}@1.0.0` })
  source.update({ tools: [get('New.', takes('id', 'more?'))] })
  await expect
    .poll(() => crib.api('POST /v1/rollouts', { target: TARGET }).catch(({ code }) => code), PATIENT)
    .toBe('same_deployment')
  expect((await crib.api('POST /v1/drill', { target: TARGET })).problems).toEqual([
    expect.stringContaining('would still run the code of 1.1.0'),
  ])
  source.update({ tools: [get('Newer.', takes('key'))] })
  await expect
    .poll(() => eventsAt(hook).map(({ type, data }) => [type, ...data.names]), PATIENT)
    .toEqual([
      // Under `release: manual`, a write with a new description waits for a person.
      ['source.drift', `${TOOL}@1.0.0`],
      ['drill.failed', TARGET],
      ['source.breaking-change', `${TOOL}@2.0.0`],
      ['source.drift', `${TOOL}@1.0.0`],
    ])
})

describe('a webhook', () => {
  test('gets at the next start what was committed and never queued, and nothing from before its time', async () => {
    const hook = await startService()
    const store = sqliteFile()
    const run = async (webhooks: any, name: string) => {
      const crib = await openCrib({ store, webhooks, consumers: { a: {}, b: {}, c: {}, d: {} } })
      await crib.api('POST /v1/consumers/{name}/revoke', { name })
      return crib
    }
    const heard = () => eventsAt(hook).flatMap(({ data }) => data.names)
    await (await run(undefined, 'a')).close()
    const second = await run([{ url: hook.url }], 'b')
    await expect.poll(heard, PATIENT).toEqual(['b'])
    await second.close()
    await (await run(undefined, 'c')).close()
    await run([{ url: hook.url }], 'd')
    await expect.poll(heard, PATIENT).toEqual(['b', 'c', 'd'])
  })

  test('sends nothing for as long as Retry-After says', async () => {
    const times: number[] = []
    const hook = await startService((_, response) => {
      response.writeHead(times.push(Date.now()) === 1 ? 429 : 200, { 'retry-after': '2' }).end()
    })
    const crib = await openCrib({ webhooks: [{ url: hook.url }], consumers: { a: {}, b: {} } })
    for (const name of ['a', 'b']) await crib.api('POST /v1/consumers/{name}/revoke', { name })
    await expect.poll(() => times.length, PATIENT).toBe(3)
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(2000)
    expect(eventsAt(hook).flatMap(({ data }) => data.names)).toEqual(['a', 'a', 'b'])
  })

  test('is signed, safe for Slack, and sent again after a failure and a restart', async () => {
    let status = 503
    const hook = await startService((_, response) => reply(response, status))
    const options = {
      store: sqliteFile(),
      webhooks: [{ url: hook.url, secret: 'shared', events: ['version.rolled-back' as const] }],
    }
    const { crib } = await openShop(options)
    await crib.api('POST /v1/consumers/{name}/revoke', { name: 'app' })
    await crib.api('POST /v1/rollback', { target: TARGET, reason: '<!channel>' })
    await expect.poll(() => hook.requests.length, PATIENT).toBeGreaterThan(0)
    await crib.close()
    const failures = hook.requests.length
    status = 200
    await openShop(options)
    await expect.poll(() => hook.requests.length, PATIENT).toBe(failures + 1)

    const { headers, body } = hook.requests.at(-1)
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`
    expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', 'shared').update(signed).digest('base64')}`)
    expect(new Set(eventsAt(hook).map(({ id }) => id))).toEqual(new Set([headers['webhook-id']]))
    expect(JSON.parse(body).text).toBe(`Rolled back: ${TARGET} (library: &lt;!channel&gt;).`)
  })
})

onBothDatabases(usePostgres(), (place) => {
  test('two nodes add up their calls, and take and announce each decision once', async () => {
    const hook = await startService()
    const options = { store: place.location, webhooks: [{ url: hook.url }] }
    const nodes = [await openShop(options), await openShop(options)] as const
    await nodes[0].calls(10)
    await nodes[0].start({ steps: [100] })
    await expect.poll(() => nodes[1].status().then(({ state }) => state), PATIENT).toBe('running')
    await Promise.all(nodes.map((node) => node.calls(10)))
    for (const node of nodes) await expect.poll(async () => (await node.status()).state, PATIENT).toBe('released')
    await expect.poll(() => hook.requests.length, PATIENT).toBeGreaterThanOrEqual(2)

    const { items } = await nodes[1].crib.api('GET /v1/audit', { type: 'rollout-set' })
    await Promise.all(nodes.map(({ crib }) => crib.close()))
    expect(items).toHaveLength(2)
    expect(
      eventsAt(hook)
        .map(({ type }) => type)
        .sort(),
    ).toEqual(['rollout.released', 'rollout.started'])
  })
})
