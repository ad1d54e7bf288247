import { afterEach, expect, test, vi } from 'vitest'
import { DAY_MS } from '../../src/base/duration.ts'
import { ConsumerLessons } from '../../src/search/learning/consumer-lessons.ts'
import { onBothDatabases, usePostgres } from '../store/support.ts'
import { runCli } from '../support/cli.ts'
import { scratchFolder } from '../support/scratch.ts'
import { needsModel } from './models.ts'
import { idsOf, openShop } from './shop.ts'

afterEach(() => void vi.useRealTimers())

const LEARNING = { search: { learn: true } }
const PARCEL = 'orders.get_shipment'

async function teach(crib, subject: string | undefined, query: string, tool = PARCEL) {
  const task = crib.task({ consumer: 'support', subject })
  await task.search(query)
  await task.call(tool, {})
}

const found = async (crib, subject: string | undefined, query: string, consumer = 'support') =>
  idsOf((await crib.task({ consumer, subject }).search(query)).tools)

test('nothing is learned or kept by default', async () => {
  const crib = await openShop()
  await teach(crib, 'ann', 'track my parcel')
  expect(await found(crib, 'ann', 'track my parcel')).toEqual([])
  for (const route of ['GET /v1/search/learned', 'GET /v1/search/misses'] as const)
    expect(await crib.api(route, {})).toEqual({ items: [], total: 0, learning: false })
})

test('one user teaches only themselves, however often, two teach their consumer, and none another', async () => {
  const crib = await openShop(LEARNING)
  for (let n = 0; n < 30; n++) await teach(crib, 'ann', `track my parcel ${n}`)
  expect(await found(crib, 'ann', 'my parcel is late')).toEqual([PARCEL])
  expect(await found(crib, 'cy', 'track my parcel')).toEqual([])
  expect(await found(crib, undefined, 'track my parcel')).toEqual([])
  expect((await crib.api('GET /v1/search/learned', {})).total).toBe(10)

  await teach(crib, 'bo', 'track a parcel')
  expect(await found(crib, 'cy', 'track my parcel')).toEqual([PARCEL])
  expect(await found(crib, 'ann', 'track my parcel', 'sales')).toEqual([])
  const narrowed = crib.task({ consumer: 'support', subject: 'ann', tools: { 'sky.*': '*' } })
  expect((await narrowed.search('track my parcel')).tools).toEqual([])
})

test("a call teaches the search that found its tool and the misses just before, but no failed call or other user's does", async () => {
  const crib = await openShop(LEARNING)
  const task = crib.task({ consumer: 'support', subject: 'ann' })
  for (const query of ['umbrella', 'weather', 'refund']) await task.search(query)
  await task.call('billing.refund', { id: 7 }).catch(() => {})
  await crib.task({ consumer: 'support', subject: 'bo' }).call('billing.refund', {})
  await task.call('sky.forecast', {})
  const { items } = await crib.api('GET /v1/search/learned', {})
  expect(items.map(({ query, tool }) => `${query}: ${tool}`).sort()).toEqual([
    'umbrella: sky.forecast',
    'weather: sky.forecast',
  ])
})

test('a new request teaches a tool that an earlier one found, and a repeated call teaches nothing more', async () => {
  const crib = await openShop(LEARNING)
  await teach(crib, 'ann', 'shipment')
  await teach(crib, 'ann', 'parcel')
  const task = crib.task({ consumer: 'support', subject: 'bo' })
  for (const query of ['weather', 'refund']) await task.search(query)
  for (const tool of ['sky.forecast', 'sky.forecast', 'billing.refund']) await task.call(tool, {})
  const { items } = await crib.api('GET /v1/search/learned', {})
  expect(Object.fromEntries(items.map(({ query, tool }) => [query, tool]))).toEqual({
    shipment: PARCEL,
    parcel: PARCEL,
    weather: 'sky.forecast',
    refund: 'billing.refund',
  })
})

onBothDatabases(usePostgres(), (place) => {
  test('lessons outlive a restart, expire, and can be forgotten', async () => {
    const store = place.location
    const first = await openShop({ store, ...LEARNING })
    await teach(first, 'ann', 'track my parcel\0')
    await teach(first, 'bo', 'umbrella', 'sky.forecast')
    await first.close()

    const crib = await openShop({ store, ...LEARNING })
    await crib.indexed()
    expect(await found(crib, 'ann', 'parcel')).toEqual([PARCEL])
    await teach(crib, 'bo', 'Umbrella', 'sky.forecast')
    await found(crib, 'bo', 'play jazz')
    const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT/)
    expect((await crib.api('GET /v1/search/learned', { subject: 'bo' })).items).toMatchObject([
      { query: 'umbrella', time },
    ])
    expect((await crib.api('GET /v1/search/misses', {})).items).toMatchObject([{ query: 'play jazz', users: 1, time }])
    await expect(crib.api('DELETE /v1/search/learned', {})).rejects.toThrow(/ask for all/)
    expect(await crib.api('DELETE /v1/search/learned', { subject: 'ann' })).toEqual({ forgotten: 2 })
    expect(await found(crib, 'ann', 'parcel')).toEqual([])
    expect(await found(crib, 'bo', 'umbrella')).toEqual(['sky.forecast'])

    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 91 * DAY_MS })
    expect((await crib.api('GET /v1/search/learned', {})).items).toEqual([])
  })
})

test('requests that found nothing are listed, the commonest first, without their users', async () => {
  const crib = await openShop(LEARNING)
  await teach(crib, 'ann', 'track my parcel')
  for (const [subject, query] of [
    ['ann', 'book a flight'],
    ['bo', 'Book a flight'],
    ['bo', 'play jazz'],
    ['bo', 'weather'],
  ])
    await found(crib, subject, query)
  expect((await crib.api('GET /v1/search/misses', {})).items).toEqual([
    { consumer: 'support', query: expect.stringMatching(/book a flight/i), users: 2, time: expect.any(String) },
    { consumer: 'support', query: 'play jazz', users: 1, time: expect.any(String) },
  ])
})

const lesson = (subject: string, query: string, tool: string, time = Date.now()) => {
  return { id: [subject, query, tool].join(), consumer: '', subject, query, tool, time }
}

test('a lesson counts half after 30 days', () => {
  const lessons = new ConsumerLessons()
  lessons.add(lesson('ann', 'parcel', 'a.old', Date.now() - 30 * DAY_MS))
  lessons.add(lesson('ann', 'parcel', 'a.new'))
  const scores = lessons.scoresFor('parcel', 'ann', undefined)
  expect(scores.get('a.old')! / scores.get('a.new')!).toBeCloseTo(0.5)
})

test('when a consumer is full, the user with the most lessons gives way', () => {
  const lessons = new ConsumerLessons()
  const flood = Array.from({ length: 2999 }, (_, n) => lesson('mallory', 'spam', `a.t${n}`))
  lessons.replaceAll([...flood.toReversed(), lesson('ann', 'parcel', PARCEL)])
  expect(lessons.add(lesson('mallory', 'more', 'a.more'))).toEqual([flood[0].id])
  expect(lessons.all).toHaveLength(3000)
})

test('with a model, a lesson also helps a request in other words', async (context) => {
  const crib = await openShop({ search: { learn: true, model: await needsModel(context) } })
  await crib.indexed()
  expect((await found(crib, 'ann', 'the coffee mug arrived broken'))[0]).not.toBe('billing.refund')
  await teach(crib, 'ann', 'my cup came smashed and damaged', 'billing.refund')
  await crib.indexed()
  expect((await found(crib, 'ann', 'the coffee mug arrived broken'))[0]).toBe('billing.refund')
})

test('the command lists misses and forgets them', async () => {
  const cwd = scratchFolder({ 'toolcrib.yaml': 'search: { learn: true }\n' })
  const run = async (...args: string[]) => (await runCli(args, { cwd })).stdout
  await run('search', 'book a flight')
  expect(await run('learned', 'misses')).toMatch(/^1 .*book a flight/m)
  expect(await run('learned', 'forget', '--all')).toContain('Forgot 1 request.')
  expect(await run('learned', 'list')).toContain('There are none.')
})
