import { expect, onTestFinished, test, vi } from 'vitest'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { Limiter } from '../../src/call/limits/limiter.ts'
import { LimitCounts } from '../../src/store/limit-counts.ts'
import { openStore } from '../../src/store/store.ts'
import { onBothDatabases, usePostgres } from '../store/support.ts'
import { desk, startDesk } from './support.ts'

/** A node's limiter. `call` makes one call, and says whether it ran and whether it waited for the store. */
function nodeOf(counts, limits, nodes = 3) {
  const limiter = new Limiter({ counts, nodeCount: () => nodes })
  const scope: any = { caller: { consumer: 'desk' }, spec: { limits } }
  const node = { limiter, waits: 0, enter, passes }
  async function enter(cost?: number) {
    const entering = limiter.enter(scope, { tool: 'a.b', cost, isCounted: false })
    if (entering instanceof Promise) node.waits++
    const taken = await entering
    return typeof taken === 'string'
      ? undefined
      : (charged = cost ?? 0) => Promise.all(taken.map(async (each) => each.end(charged)))
  }
  async function passes(calls: number, declared?: number, charged = declared) {
    let passed = 0
    for (let call = 0; call < calls; call++) {
      const end = await enter(declared)
      await end?.(charged)
      if (end) passed++
    }
    return passed
  }
  return node
}

const sum = (numbers) => numbers.reduce((a, b) => a + b)

onBothDatabases(usePostgres(), (place) => {
  async function cluster(limits) {
    const store = await openStore(place.location, { logger })
    onTestFinished(() => store.close())
    return [1, 2, 3].map(() => nodeOf(new LimitCounts(store), limits))
  }

  test('a small rate is exact on three nodes, on one of them alone, and after a restart', async () => {
    expect(sum(await Promise.all((await cluster([{ rate: '1/24h' }])).map((node) => node.passes(3))))).toBe(1)
    const limits = [{ rate: '30/24h' }]
    expect(await (await cluster(limits))[0].passes(20)).toBe(20)
    const restarted = await cluster(limits)
    const racing = restarted.flatMap((node) => Array.from({ length: 10 }, () => node.passes(1)))
    expect(sum(await Promise.all(racing))).toBe(10)
  })

  test('a large rate holds within 5%, and few calls wait for the store', async () => {
    const [sticky, ...others] = await cluster([{ rate: '2000/24h' }])
    for (const node of others) await node.passes(1)
    let passed = 2
    // Real calls take time, in which the next tokens arrive.
    for (let round = 0; round < 300; round++) {
      passed += await sticky.passes(7)
      await new Promise((resolve) => setTimeout(resolve, 1))
    }
    expect(passed).toBeGreaterThanOrEqual(1900)
    for (const node of others) await node.limiter.close()
    passed += await (await cluster([{ rate: '2000/24h' }]))[0].passes(100)
    expect(passed).toBe(2000)
    expect(sticky.waits).toBeLessThan(200)
  })

  test('a call that one limit refuses takes nothing from another', async () => {
    const [one, two] = await cluster([{ rate: '2/h' }, { cost: '10/d' }])
    expect([await one.passes(1, 8), await one.passes(3, 8), await two.passes(3, 1)]).toEqual([1, 0, 1])
  })

  test('a budget counts what a tool declares, or what it states afterwards, and gets back what was not charged', async () => {
    const [one, two] = await cluster([{ cost: '0.3/d' }])
    expect([
      await one.passes(5, 0.1, 0),
      await one.passes(2, 0.1),
      await two.passes(5, 0.1),
      await two.passes(2, 0),
    ]).toEqual([5, 2, 1, 2])
    const [three, four] = await cluster([{ cost: '50/d' }])
    expect([await three.passes(3, undefined, 10), await four.passes(5, undefined, 10), await three.passes(1)]).toEqual([
      3, 2, 0,
    ])
  })

  test('concurrency is counted over all nodes, and one node may have all of it', async () => {
    const [one, two] = await cluster([{ concurrency: 2 }])
    const running = await Promise.all([one.enter(), one.enter(), one.enter()])
    expect([running.filter(Boolean).length, await two.passes(1)]).toEqual([2, 0])
    await running.find(Boolean)()
    expect(await two.passes(2)).toBe(2)
  })
})

test('with no store a bucket refills with time, and while the store fails each node takes its share', async () => {
  vi.useFakeTimers({ toFake: ['performance'] })
  onTestFinished(() => void vi.useRealTimers())
  const failing = { exchange: vi.fn((..._: any[]): Promise<any> => Promise.reject(new Error('down'))) }
  const nodes = [nodeOf(undefined, [{ rate: '3/m' }], 1), nodeOf(failing, [{ rate: '6/m' }], 2)]
  const passed = []
  for (const step of [0, 19_000, 2000, 600_000]) {
    vi.advanceTimersByTime(step)
    passed.push(await Promise.all(nodes.map((node) => node.passes(10))))
  }
  expect(passed).toEqual([3, 0, 1, 3].map((count) => [count, count]))
  // What it used meanwhile is paid for when the store is back.
  vi.advanceTimersByTime(10_000)
  failing.exchange.mockResolvedValue({ taken: 1, tokens: 0 })
  await nodes[1].passes(1)
  expect(failing.exchange.mock.lastCall[2].back).toBeCloseTo(-2.5)
})

test("a consumer's budget is kept for each subject", async () => {
  const { refund } = await startDesk(
    { consumers: desk({ limits: [{ cost: '50/d', per: ['subject'] }] }) },
    { tool: { cost: 20 } },
  )
  const texts = []
  for (const subject of ['ada', 'ada', 'ada', 'bob'])
    texts.push((await refund({}, { 'toolcrib-subject': subject })).text)
  expect(texts).toEqual([
    'refund 1',
    'refund 2',
    expect.stringMatching(/^rate_limited: The budget of 50\/d is spent/),
    'refund 3',
  ])
})
