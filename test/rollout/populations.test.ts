import { afterEach, describe, expect, test, vi } from 'vitest'
import { takes } from '../support/crib.ts'
import {
  ANY_LATENCY,
  driverOf,
  openShop,
  order,
  PATIENT,
  priced,
  statuses,
  TOOL,
  version,
  WITH_CANARY,
} from './shop.ts'

const EARLY = { consumer: 'early' }
const WRITE = { more: { effect: 'write' }, rollouts: { minCalls: 20, advance: 'auto' as const, ...ANY_LATENCY } }

/** Fails where `isBad` says so. */
const failing = (isBad) => (args, context) => {
  if (isBad(context.caller, args)) throw new Error('No such order.')
  return order(args)
}

afterEach(() => void vi.useRealTimers())

describe('consumers on canary', () => {
  const staffErr = failing(({ consumer }) => consumer === 'early')

  test('whose calls fail on either version do not fail a percentage', async () => {
    const shop = await openShop({ consumers: WITH_CANARY, old: staffErr, next: staffErr })
    await shop.calls(30, EARLY)
    await shop.start({ steps: [25, 50] })
    expect((await shop.drive({}, EARLY)).state).toBe('released')
  })

  test('whose writes fail on either version do not fail compare', async () => {
    const shop = await openShop({ consumers: WITH_CANARY, old: staffErr, next: staffErr, ...WRITE })
    await shop.calls(20, EARLY)
    await shop.calls(200)
    await shop.start({ steps: ['compare', 50] })
    expect((await shop.drive({}, EARLY)).state).toBe('released')
  })

  test('do not pass a percentage for the others', async () => {
    const shop = await openShop({ consumers: WITH_CANARY })
    await shop.start({ steps: [5, 50] })
    await shop.calls(60, EARLY)
    expect(await shop.status()).toMatchObject({
      percent: 5,
      waiting: 'The candidate has had 0 of 20 calls, those of consumers on canary aside.',
    })
  })

  test('whom the candidate alone fails roll it back', async () => {
    const shop = await openShop({ consumers: WITH_CANARY, next: staffErr })
    await shop.calls(30, EARLY)
    await shop.start({ steps: [5] })
    expect((await shop.drive({}, EARLY)).reason).toContain(
      'At step 5%: The errors gate failed: for consumers on canary',
    )
  })

  test('roll nothing back when their writes fail along with everyone’s', async () => {
    let isOut = false
    const run = failing(() => isOut)
    const shop = await openShop({ consumers: WITH_CANARY, old: run, next: run, ...WRITE })
    await shop.calls(100, EARLY)
    await shop.start({ steps: ['compare', 50] })
    isOut = true
    for (let round = 0; round < 40; round++) await Promise.all([shop.calls(1), shop.calls(1, EARLY)])
    expect(await shop.status()).toMatchObject({ state: 'running', waiting: expect.stringContaining('cannot tell yet') })
  })

  test('that are the only ones are judged in compare', async () => {
    const shop = await openShop({ consumers: { early: WITH_CANARY.early } })
    expect(statuses(await shop.start({ steps: [5, 100] }))).toEqual(['compare current', '5% skipped', '100% skipped'])
    expect((await shop.drive(EARLY)).state).toBe('released')
  })
})

test('callers that cannot get a breaking candidate are not its baseline', async () => {
  const shop = await openShop({ consumers: { app: { tools: { 'orders.*': '>=1' } } } })
  await shop.crib.register(version('2.0.0', order, { inputSchema: takes('key') }))
  await shop.start({ target: `${TOOL}@2.0.0`, steps: [50] })
  await shop.calls(10)
  expect((await shop.status()).figures.baseline.calls).toBe(0)
})

test.each([
  { failsToo: true, state: 'running' },
  { failsToo: false, state: 'rolled-back' },
])('a split that gives the baseline few calls is $state if they fail too: $failsToo', async ({ failsToo, state }) => {
  let isOut = false
  const shop = await openShop({ old: failing(() => isOut && failsToo), next: failing(() => true), ...WRITE })
  await shop.calls(100)
  await shop.start({ steps: [50, 100] })
  const callers = Array.from({ length: 60 }, (_, user) => ({ consumer: 'app', subject: `u${user}` }))
  const on = (number) => callers.find((caller) => shop.crib.resolve(TOOL, caller).version === number)
  const [kept, moved] = [on('1.0.0'), on('1.1.0')]
  isOut = true
  await shop.calls(3, kept)
  await shop.calls(40, moved)
  expect(await shop.status()).toMatchObject({ state, step: 0 })
})

describe('at 100%', () => {
  test('a fault in what both versions use sends the rollout back to a split, and then on', async () => {
    let isOut = false
    const run = failing(() => isOut)
    const shop = await openShop({ old: run, next: run, ...WRITE })
    await shop.calls(100)
    await shop.start({ steps: [100] })
    await shop.steer('pause')
    isOut = true
    await shop.calls(60)
    await expect.poll(shop.status, PATIENT).toMatchObject({ state: 'paused', percent: 50 })
    await shop.steer('promote')
    await shop.calls(5)
    isOut = false
    const end = await shop.drive()
    expect(end.state).toBe('released')
    expect(end.history[2]).toMatchObject({ event: 'stepped-back', reason: expect.stringContaining('errors gate') })
  })

  test('a fault that shows only under the full load is rolled back the second time', async () => {
    const users = Array.from({ length: 40 }, (_, user) => `u${user}`)
    const hasAll = () =>
      users.every((subject) => shop.crib.resolve(TOOL, { consumer: 'app', subject }).version === '1.1.0')
    const shop = await openShop({ next: failing(hasAll) })
    await shop.calls(100)
    await shop.start({ steps: [100] })
    expect(statuses(await shop.drive())).toEqual(['100% stopped', '50% passed', '100% failed'])
  })

  test('a baseline that nobody has called gets calls, so that cost is judged', async () => {
    const shop = await openShop({ old: () => priced(0.01), next: () => priced(0.05) })
    await shop.start({ steps: [100], minCalls: 60 })
    expect((await shop.drive()).reason).toContain('At step 50%: The cost gate failed')
  })

  test('a rollout that is advanced by hand stays while nothing fails', async () => {
    const shop = await openShop()
    await shop.start({ steps: [100], advance: 'manual' })
    await shop.calls(30)
    expect(statuses(await shop.status())).toEqual(['100% current'])
  })

  test('a breaking candidate that fails is rolled back with no split', async () => {
    const shop = await openShop({ consumers: { app: { tools: { 'orders.*': '>=1' } } } })
    const run = failing(() => true)
    await shop.crib.register(version('2.0.0', run, { inputSchema: takes('id', 'key') }))
    const acme = { tags: { tenant: 'acme' } }
    await shop.calls(50, acme)
    await shop.start({ target: `${TOOL}@2.0.0`, steps: [100], match: acme.tags })
    for (let made = 0; made < 10; made++) await shop.call(acme, { id: 'A', key: 'k' }).catch(() => {})
    await expect.poll(async () => statuses(await shop.status()), PATIENT).toEqual(['100% failed'])
  })
})

describe('a namespace', () => {
  async function startWithRareTool(next = order, rareCalls = 2) {
    const shop = await openShop()
    for (const id of ['orders.rare', 'orders.idle'])
      await shop.crib.register([version('1.0.0', order, { id }), version('1.1.0', next, { id })])
    const rare = driverOf(shop.crib, 'orders.rare')
    await rare.calls(rareCalls)
    await shop.calls(50)
    await shop.start({ target: 'orders.*@1.1.0', steps: [100] })
    await shop.calls(30)
    return { shop, rare }
  }

  test('waits for a tool that is seldom called, and names those that nobody called', async () => {
    const { shop, rare } = await startWithRareTool()
    expect(await shop.status()).toMatchObject({
      waiting: 'orders.rare is in use, and its candidate has had 0 of 2 calls.',
      untried: 'No call has tried the candidate of orders.rare, orders.idle.',
    })
    expect(await rare.drive()).toMatchObject({
      state: 'released',
      reason: expect.stringContaining('No call has tried the candidate of orders.idle.'),
    })
  })

  test('is not released over a rare tool whose calls failed', async () => {
    const { shop, rare } = await startWithRareTool(failing(() => true))
    await rare.calls(2)
    await shop.calls(10)
    expect((await shop.status()).waiting).toContain('cannot tell yet: orders.rare: 2 of 2 calls')
  })

  test('tries a rare tool afresh after its failures made the rollout step back', async () => {
    const { shop, rare } = await startWithRareTool(
      failing(() => true),
      12,
    )
    while ((await shop.status()).percent === 100) await rare.calls(1)
    while ((await shop.status()).percent === 50) await shop.calls(10)
    await shop.calls(30)
    expect((await shop.status()).waiting).toBe('orders.rare is in use, and its candidate has had 0 of 10 calls.')
  })

  test('waits no longer once that tool has had no call for a day', async () => {
    const { shop } = await startWithRareTool()
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 86_400_000, shouldAdvanceTime: true })
    await expect.poll(async () => (await shop.status()).state, PATIENT).toBe('released')
  })
})
