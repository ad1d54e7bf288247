import { afterEach, describe, expect, test, vi } from 'vitest'
import { DAY_MS, HOUR_MS } from '../../src/base/duration.ts'
import { openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { startUpstream } from '../support/upstream.ts'
import { ANY_LATENCY, driverOf, openShop, order, PATIENT, statuses, TARGET, TOOL, version } from './shop.ts'
import { seeded } from './simulation.ts'

// A rollout passes nothing that it has not checked.

afterEach(() => void vi.useRealTimers())

const waitsFor = (shop, text: string) => expect.poll(async () => (await shop.status()).waiting, PATIENT).toContain(text)

describe('text with noise in it', () => {
  let request = 0
  const random = seeded(1)
  const pause = () => ' and more'.repeat(Math.floor(3 * random()))

  test.each([
    ['plain text', (total) => `Total: $${total} (request ${++request})`],
    ['a field', (total) => ({ note: `Total: $${total} (request ${++request})` })],
    ['text whose length varies', (total) => `Request ${++request}${pause()}. Total: ${total}. Trace ${request}`],
  ])('hides no wrong number in %s, and fails no right one', async (_, answer) => {
    for (const [total, state] of [
      [9000, 'rolled-back'],
      [90, 'released'],
    ] as const) {
      const shop = await openShop({ old: () => answer(90), next: () => answer(total) })
      await shop.start({ steps: ['shadow', 50] })
      expect((await shop.drive()).state).toBe(state)
    }
  })

  test.each([
    ['replay', () => `${++request}`],
    ['shadow', () => ({ id: ++request })],
    ['shadow', () => 'x'.repeat(1_000_001)],
  ])('that leaves nothing to compare does not pass %s (%#)', async (step, run) => {
    const shop = await openShop({ old: run, next: run, recording: [{ tools: [TOOL], sample: 1 }] })
    await shop.calls(3)
    await shop.start({ steps: [step, 50], minCalls: 3 })
    await shop.calls(5)
    await waitsFor(shop, 'answers left nothing to compare')
    expect((await shop.status()).step).toBe(0)
  })
})

test('a replay whose few answers all differ does not pass them on to a percentage', async () => {
  const shop = await openShop({ next: () => ({ total: 1000 }), recording: [{ tools: [TOOL], sample: 1 }] })
  await shop.calls(3)
  await shop.start({ steps: ['replay', 100] })
  await waitsFor(shop, 'The differences gate cannot tell yet: 3 of 3 answers')
})

describe('a write', () => {
  test('waits for promote before its first live caller, and again before that step passes', async () => {
    const shop = await openShop({ more: { effect: 'write' } })
    const plan = await shop.start({ steps: [50, 100] })
    expect(statuses(plan)).toEqual(['hold current', '50% pending', '100% pending'])
    expect(new Set((await shop.calls(30)).map((answer) => answer.version))).toEqual(new Set(['1.0.0']))
    await waitsFor(shop, 'The first live caller waits for `promote`.')
    await shop.steer('promote')
    await shop.calls(120)
    await waitsFor(shop, 'Check what the candidate did in this step')
    await shop.steer('promote')
    expect((await shop.drive()).state).toBe('released')
  })

  test('goes on by itself if the rollout says so outright', async () => {
    const shop = await openShop({ more: { effect: 'write' } })
    await shop.start({ steps: [50], advance: 'auto' })
    expect(statuses(await shop.drive())).toEqual(['50% passed'])
  })

  /** Four deployments of a refund service, each with ids and a running total of its own. */
  async function openRefunds(factor: number, baselineSandbox?: string) {
    const totals = new Map<string, number>()
    const service = await startService(({ url = '' }, response) => {
      const amount = url.startsWith('/next') ? 5 * factor : 5
      totals.set(url, (totals.get(url) ?? 0) + amount)
      const refund = { id: `${url}/${totals.get(url)}`, amount, total: totals.get(url) }
      reply(response, 200, { 'content-type': 'application/json' }, JSON.stringify(refund))
    })
    const at = (path: string) => ({ http: { url: `${service.url}/${path}` } })
    const crib = await openCrib({
      sources: {
        old: { ...at('old'), namespace: 'orders', sandbox: baselineSandbox },
        next: { ...at('next'), namespace: 'orders', sandbox: 'next-box' },
        'old-box': at('old-box'),
        'next-box': at('next-box'),
      },
      consumers: { app: { tools: { 'orders.*': '^1' } } },
      rollouts: { minCalls: 20, ...ANY_LATENCY },
    })
    const manifest = (number: string, source: string) => {
      const http = { source, method: 'POST' as const, path: '/refunds' }
      return {
        id: TOOL,
        version: number,
        description: number,
        effect: 'write' as const,
        inputSchema: takes('id'),
        http,
      }
    }
    await crib.api('POST /v1/tools', { manifests: [manifest('1.0.0', 'old'), manifest('1.1.0', 'next')] })
    const shop = driverOf(crib)
    await shop.start({ steps: ['shadow', 50] })
    return { ...shop, refundedLive: () => totals.get('/next/refunds') }
  }

  test('is compared by value where both versions have a sandbox', async () => {
    const wrong = await openRefunds(100, 'old-box')
    expect((await wrong.drive()).reason).toContain('At step shadow: The differences gate failed')
    expect(wrong.refundedLive()).toBeUndefined()
    expect((await (await openRefunds(1, 'old-box')).drive()).state).toBe('released')
  })

  test.each([undefined, 'next-box'])("reaches no caller by itself if the baseline's sandbox is %s", async (sandbox) => {
    const shop = await openRefunds(100, sandbox)
    await shop.calls(25)
    await waitsFor(shop, 'The first live caller waits for `promote`.')
    expect(shop.refundedLive()).toBeUndefined()
  })
})

test("the start of a caller's process is not held against the candidate", async () => {
  const deployment = async (number: string) => {
    const { mcp } = await startUpstream({ tools: [{ name: 'get', description: number }] })
    return { mcp, namespace: 'orders', version: number, overrides: { '*': { effect: 'read' as const } } }
  }
  const sources = { old: await deployment('1.0.0'), next: await deployment('1.1.0') }
  const shop = driverOf(await openCrib({ sources, consumers: { app: { tools: { 'orders.*': '^1' } } } }))
  await shop.start({ steps: [100] })
  for (const subject of ['ann', 'bob']) await shop.calls(1, { subject })
  const { calls, p50Ms } = (await shop.status()).figures.candidate
  expect([calls, p50Ms]).toEqual([2, undefined])
  await shop.calls(1, { subject: 'bob' })
  expect((await shop.status()).figures.candidate.p50Ms).toBeDefined()
})

test('a rollout for some tags is released to everyone only by promote', async () => {
  const shop = await openShop()
  await shop.start({ steps: [50], match: { tenant: 'acme' }, advance: 'auto' })
  await shop.calls(120, { tags: { tenant: 'acme' } })
  await waitsFor(shop, 'Only `promote` releases it to all of the pool stable.')
  expect((await shop.call({ tags: { tenant: 'other' } })).version).toBe('1.0.0')
  expect((await shop.steer('promote')).state).toBe('released')
})

test('a rollout that fails in one pool leaves the others as they are, and names them', async () => {
  const tools = { 'orders.*': '^1' }
  const shop = await openShop({
    consumers: { app: { tools }, tester: { tools, pool: 'beta' } },
    next: (args, { caller }) => (caller.consumer === 'tester' ? Promise.reject(new Error('No.')) : order(args)),
  })
  await shop.crib.api('POST /v1/release', { target: `${TOOL}@1.0.0`, pool: 'beta' })
  await shop.crib.api('POST /v1/release', { target: TARGET })
  await shop.start({ steps: [50], pool: 'beta' })
  expect(await shop.drive({ consumer: 'tester' })).toMatchObject({
    state: 'rolled-back',
    reason: expect.stringContaining(`Still released: ${TARGET} in stable.`),
  })
  const gets = () => ['app', 'tester'].map((consumer) => shop.crib.resolve(TOOL, { consumer }).version)
  expect(gets()).toEqual(['1.1.0', '1.0.0'])
  await expect(shop.start({ pool: 'beta' })).rejects.toMatchObject({ code: 'rolled_back' })
  await shop.crib.register(version('1.2.0', order, { release: true }))
  expect(gets()).toEqual(['1.2.0', '1.0.0'])
})

describe('at 20 calls a day from five users', () => {
  async function openQuietShop() {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.UTC(2030, 0, 1), shouldAdvanceTime: true })
    const shop = await openShop({ rollouts: ANY_LATENCY })
    const live = async (days: number) => {
      for (let made = 0; made < 20 * days; made++) {
        vi.setSystemTime(Date.now() + 1.2 * HOUR_MS)
        await shop.calls(1, { subject: `user-${made % 5}`, tags: { tenant: made % 2 ? 'acme' : 'other' } })
      }
    }
    await live(5)
    return { ...shop, live }
  }

  test('the plan chooses steps that can end, and they end about when it says', async () => {
    const shop = await openQuietShop()
    const planned = await shop.start({ dryRun: true })
    const { steps } = await shop.start()
    expect(statuses({ steps })).toEqual(statuses(planned))
    const days = steps.flatMap(({ skipped, estimatedMs }) => (skipped ? [] : estimatedMs / DAY_MS))
    expect([days[0], days.at(-1)].map(Math.round)).toEqual([10, 10])
    expect(Math.max(...days)).toBeLessThanOrEqual(30)
    await shop.live(days.reduce((sum, each) => sum + each + 1, 0))
    await expect.poll(async () => (await shop.status()).state, PATIENT).toBe('released')
  })

  test('with --match, the estimates count only the callers that it matches', async () => {
    const shop = await openQuietShop()
    const daysFor = async (match?: object) =>
      Math.round((await shop.start({ steps: [100], match, dryRun: true })).steps[0].estimatedMs / DAY_MS)
    expect([await daysFor(), await daysFor({ tenant: 'acme' })]).toEqual([10, 20])
  })

  test('steps that were asked for are kept, and one that stalls says so once', async () => {
    const shop = await openQuietShop()
    expect((await shop.start({ steps: [5, 100] })).notes).toEqual([
      expect.stringContaining('5% would not get 200 calls within 30 days'),
    ])
    expect((await shop.status()).stalled).toBe(false)
    vi.setSystemTime(Date.now() + 3 * DAY_MS)
    await expect
      .poll(async () => (await shop.status()).history.map(({ event }) => event), PATIENT)
      .toEqual(['started', 'stalled'])
    expect(await shop.status()).toMatchObject({
      stalled: true,
      waiting: expect.stringContaining('Stalled for 3 days. The candidate has had 0 of 200 calls.'),
    })
  })
})
