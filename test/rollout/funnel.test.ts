import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { SourceError } from '../../src/sources/source.ts'
import { load, openCrib, takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { openShop, order, PATIENT, priced, statuses, TARGET, TOOL, version, WITH_CANARY } from './shop.ts'

const RECORD_ALL = [{ tools: ['orders.*'], sample: 1 }]
const broken = () => Promise.reject(new Error('The database is gone.'))

describe('a good version', () => {
  test('passes every step in spite of noise and new fields, and is released', async () => {
    const noisy = (args) => ({ ...order(args), at: performance.now(), warm: Math.random() < 0.5 })
    const shop = await openShop({
      consumers: WITH_CANARY,
      recording: RECORD_ALL,
      old: noisy,
      next: (args) => ({ ...noisy(args), currency: 'EUR' }),
    })
    await shop.calls(20)
    await shop.start()
    const end = await shop.drive({}, { consumer: 'early' })

    expect(end.state).toBe('released')
    expect(statuses(end)).toEqual(
      ['replay', 'shadow', 'compare', '5%', '25%', '50%', '100%'].map((name) => `${name} passed`),
    )
    expect(end.differences.map(({ path, noise }) => [path, noise])).toEqual([
      ['$.at', true],
      ['$.warm', true],
    ])
    expect(end.steps[0].figures.compared).toBe(20)
    expect(end.timeline.points.reduce((sum, point) => sum + point.candidate.calls, 0)).toBeGreaterThanOrEqual(140)
    expect((await shop.call()).version).toBe('1.1.0')
  })

  test('waits while traffic is too little, and the caller’s own mistakes count for nothing', async () => {
    const shop = await openShop()
    await shop.start({ steps: [100] })
    await shop.calls(5)
    for (let made = 0; made < 30; made++) expect((await shop.call({}, { id: 7 })).code).toBe('invalid_arguments')
    expect(await shop.status()).toMatchObject({
      state: 'running',
      waiting: 'The candidate has had 5 of 20 calls.',
      figures: { candidate: { errors: 0 } },
    })
  })

  test('is not released by trial steps alone, until it is promoted', async () => {
    const shop = await openShop()
    await shop.start({ steps: ['shadow'] })
    await shop.calls(25)
    await expect.poll(async () => (await shop.status()).waiting, PATIENT).toContain('only `promote` releases it')
    expect((await shop.steer('promote')).state).toBe('released')
  })

  test('does not pass a step while calls to it hang', async () => {
    const stuck: ((error: Error) => void)[] = []
    const shop = await openShop({
      next: (args) => (args.id === 'stuck' ? new Promise((_, reject) => stuck.push(reject)) : order(args)),
    })
    await shop.calls(50)
    await shop.start({ steps: [100] })
    const hanging = Array.from({ length: 20 }, () => shop.call({}, { id: 'stuck' }))
    await expect.poll(() => stuck.length, PATIENT).toBe(20)
    await shop.calls(40)
    expect(await shop.status()).toMatchObject({ state: 'running', waiting: "The candidate's open calls must end." })
    for (const reject of stuck) reject(new Error('Too late.'))
    await Promise.all(hanging)
    await expect.poll(async () => (await shop.status()).reason, PATIENT).toContain('The errors gate failed')
  })
})

describe('a bad version', () => {
  test('that fails is withdrawn at 5% after a few calls, with the marks of a rollback', async () => {
    let hurt = 0
    const shop = await openShop({ next: () => (hurt++, broken()) })
    await shop.start({ steps: [5, 100] })
    const end = await shop.drive()
    expect(end).toMatchObject({
      state: 'rolled-back',
      percent: 0,
      reason: expect.stringContaining('At step 5%: The errors gate failed'),
    })
    expect(hurt).toBeLessThan(15)
    expect((await shop.crib.api('GET /v1/tools/{id}', { id: TOOL })).frozen).toBe(true)
    await expect(shop.start()).rejects.toMatchObject({ code: 'rolled_back' })

    await shop.crib.register(version('1.1.1'))
    await shop.start({ target: `${TOOL}@1.1.1`, steps: [50] })
    expect((await shop.drive()).state).toBe('released')
    expect((await shop.call()).version).toBe('1.1.1')
  })

  test('that answers wrongly is caught in shadow, and no caller gets its answer', async () => {
    const secret = (args) => ({ ...order(args), card: `4111-${args.id}` })
    const shop = await openShop({
      recording: [{ tools: [TOOL], sample: 0, redact: ['card'] }],
      old: secret,
      next: (args) => ({ ...secret(args), card: 'other', items: [{ price: 1000 }] }),
    })
    await shop.start()
    expect(new Set((await shop.calls(15)).map((answer) => answer.version))).toEqual(new Set(['1.0.0']))
    const end = await shop.drive()
    expect(end.reason).toContain('At step shadow: The differences gate failed')
    expect(end.differences.map(({ path, example }) => [path, example.baseline, example.candidate])).toEqual([
      ['$.items[].price', 10, 1000],
      ['$.card', '[redacted]', '[redacted]'],
    ])
  })

  test('that drops a field is caught, though the field is noise', async () => {
    const shop = await openShop({ old: (args) => ({ ...order(args), request: Math.random() }) })
    await shop.start({ steps: ['shadow', 100] })
    expect(await shop.drive()).toMatchObject({ state: 'rolled-back', differences: [{ path: '$.request' }] })
  })

  test('shows no redacted value of an embedded resource', async () => {
    const embedding = (card: string) => () => ({
      content: [{ type: 'resource', resource: { uri: 'orders://1', text: JSON.stringify({ card }) } }],
    })
    const recording = [{ tools: [TOOL], sample: 0, redact: ['card'] }]
    const shop = await openShop({ recording, old: embedding('secret-1'), next: embedding('secret-2') })
    await shop.start({ steps: ['shadow'] })
    expect((await shop.drive()).differences).toMatchObject([
      { path: '$.card', example: { baseline: '[redacted]', candidate: '[redacted]' } },
    ])
  })

  test('is caught in compare, with no example where nothing is recorded', async () => {
    const shop = await openShop({ consumers: WITH_CANARY, next: (args) => ({ ...order(args), total: 11 }) })
    await shop.start({ steps: ['compare', 100] })
    expect([(await shop.call()).version, (await shop.call({ consumer: 'early' })).version]).toEqual(['1.0.0', '1.1.0'])
    const end = await shop.drive({ consumer: 'early' })
    expect(end).toMatchObject({ state: 'rolled-back', differences: [{ path: '$.total' }] })
    expect(end.differences[0].example).toBeUndefined()
    expect((await shop.call({ consumer: 'early' })).version).toBe('1.0.0')
  })

  test.each([
    ['invalidOutputs', { more: { outputSchema: { type: 'object', required: ['total'] } }, next: () => ({}) }],
    ['cost', { old: () => priced(0.01), next: () => priced(0.05) }],
  ])('fails the %s gate', async (gate, options) => {
    const shop = await openShop(options)
    await shop.start({ steps: [50], minCalls: 200 })
    expect((await shop.drive()).reason).toContain(`The ${gate} gate failed`)
  })

  test('is rolled back while paused, too', async () => {
    const shop = await openShop({ next: broken })
    await shop.start({ steps: [50] })
    await shop.steer('pause')
    await shop.calls(80)
    await expect.poll(async () => (await shop.status()).state, PATIENT).toBe('rolled-back')
  })

  test('takes its whole namespace back with it', async () => {
    const shop = await openShop({ next: broken })
    await shop.crib.register([
      version('1.0.0', order, { id: 'orders.list' }),
      version('1.1.0', order, { id: 'orders.list' }),
    ])
    await shop.start({ target: 'orders.*@1.1.0', steps: [50] })
    expect((await shop.drive()).reason).toContain('orders.get: ')
    await expect(shop.start({ target: 'orders.list@1.1.0' })).rejects.toMatchObject({ code: 'rolled_back' })
  })
})

describe('a candidate that turns valid calls away', () => {
  const picky = ({ id }) => {
    if (Number(id.slice(2)) % 2 === 0) throw new SourceError('invalid_arguments', 'No such id.')
    return order({ id })
  }

  test.each(['shadow', 'compare'])('is rolled back in %s, where the baseline took them', async (step) => {
    const shop = await openShop({ consumers: WITH_CANARY, next: picky })
    await shop.start({ steps: [step, 100] })
    expect((await shop.drive({ consumer: 'early' })).reason).toContain(`At step ${step}: The errors gate failed`)
  })

  test('is held at a percentage', async () => {
    const shop = await openShop({ next: picky })
    await shop.calls(50)
    await shop.start({ steps: [100] })
    await shop.calls(100)
    expect(await shop.status()).toMatchObject({
      state: 'running',
      waiting: expect.stringContaining('answered 50 of 100 valid calls (50%) with invalid_arguments'),
    })
  })

  test('is released if the baseline turns them away too', async () => {
    const shop = await openShop({ old: picky, next: picky })
    await shop.start({ steps: ['shadow', 50] })
    expect((await shop.drive()).state).toBe('released')
  })
})

describe('copies', () => {
  test('count toward no limit, and do not ask the host again', async () => {
    let asked = 0
    const shop = await openShop({
      consumers: { app: { tools: { 'orders.*': '^1.0.0' }, limits: [{ rate: '10/h' }] } },
      authorize: () => ++asked > 0,
    })
    await shop.start({ steps: ['shadow'] })
    expect((await shop.calls(10)).filter(({ code }) => code)).toEqual([])
    await expect.poll(async () => (await shop.status()).figures.compared, PATIENT).toBe(10)
    expect(asked).toBe(10)
  })

  test('to a hung candidate are bounded, dropped and counted', async () => {
    let held = 0
    const shop = await openShop({ next: () => new Promise(() => held++) })
    await shop.start({ steps: ['shadow'] })
    expect((await shop.calls(100)).filter(({ code }) => code)).toEqual([])
    expect([held, (await shop.status()).figures.dropped]).toEqual([32, 68])
  })

  test('of a write are never made without a sandbox', async () => {
    let runs = 0
    const write = () => ({ run: ++runs })
    const shop = await openShop({
      consumers: WITH_CANARY,
      recording: RECORD_ALL,
      old: write,
      next: write,
      more: { effect: 'write' },
    })
    await shop.calls(3)
    const plan = await shop.start({ advance: 'auto' })
    expect(plan.steps.slice(0, 2).map(({ skipped }) => skipped)).toEqual(
      Array(2).fill('orders.get is not a read, and its candidate has no sandbox.'),
    )
    await shop.calls(5, { consumer: 'early' })
    await expect(shop.crib.api('POST /v1/replay', { target: TARGET })).rejects.toMatchObject({ code: 'no_traffic' })
    expect(runs).toBe(8)
  })
})

describe('routing', () => {
  test('keeps a subject on one side, and a higher step only adds subjects', async () => {
    const { crib, start, steer } = await openShop()
    await start({ steps: [25, 50], advance: 'manual' })
    const moved = () =>
      Array.from({ length: 400 }, (_, user) => `u${user}`).filter(
        (subject) => crib.resolve(TOOL, { consumer: 'app', subject }).version === '1.1.0',
      )
    const first = moved()
    expect(moved()).toEqual(first)
    await steer('promote')
    expect(moved()).toEqual(expect.arrayContaining(first))
    expect(moved().length).toBeGreaterThan(first.length)
  })

  test('moves only callers with the tags, and none outside its constraint', async () => {
    const shop = await openShop({ consumers: { ...WITH_CANARY, pinned: { tools: { [TOOL]: '=1.0.0' } } } })
    const plan = await shop.start({ steps: [100], match: { tenant: 'acme' } })
    expect(plan.consumers).toEqual(['app', 'early'])
    const callers = [
      { tags: { tenant: 'acme' } },
      { tags: { tenant: 'other' } },
      { consumer: 'pinned', tags: { tenant: 'acme' } },
    ]
    expect((await Promise.all(callers.map((caller) => shop.call(caller)))).map((answer) => answer.version)).toEqual([
      '1.1.0',
      '1.0.0',
      '1.0.0',
    ])
  })
})

describe('a person', () => {
  const on = (route: string, target: string) => (crib) =>
    crib.api(route, { target, ...(!route.endsWith('release') && { force: true }) })

  test.each([
    ['releases the candidate', on('POST /v1/release', TARGET), 'released'],
    ['rolls the candidate back', on('POST /v1/rollback', TARGET), 'rolled-back'],
    ['retires the candidate', on('POST /v1/retire', TARGET), 'cancelled'],
    ['rolls the baseline back', on('POST /v1/rollback', `${TOOL}@1.0.0`), 'paused'],
    ['releases a higher version', (crib) => crib.register(version('1.2.0', order, { release: true })), 'cancelled'],
  ])('who %s ends or stops the rollout', async (_, act, state) => {
    const shop = await openShop()
    await shop.start()
    await act(shop.crib)
    await expect.poll(async () => (await shop.status()).state, PATIENT).toBe(state)
  })

  test('can pause, resume, cancel, start again and abort', async () => {
    const shop = await openShop()
    await shop.start({ steps: [100] })
    await shop.steer('pause')
    await shop.calls(30)
    expect((await shop.status()).state).toBe('paused')
    await shop.steer('cancel')
    await shop.start({ steps: [100] })
    await shop.steer('pause')
    expect((await shop.steer('resume')).state).toBe('running')
    expect(await shop.steer('abort', { reason: 'wrong build' })).toMatchObject({
      state: 'rolled-back',
      reason: 'Aborted by hand: wrong build',
    })
    await expect(shop.steer('promote')).rejects.toMatchObject({ code: 'rollout_ended' })
    expect((await shop.crib.api('GET /v1/rollouts', {})).items.map(({ state }) => state)).toEqual([
      'rolled-back',
      'cancelled',
    ])
  })
})

describe('start', () => {
  test('with dryRun gives the plan and changes nothing', async () => {
    const shop = await openShop()
    const plan = await shop.start({ dryRun: true })
    expect(statuses(plan).slice(0, 4)).toEqual(['replay skipped', 'shadow current', 'compare skipped', '5% pending'])
    await expect(shop.status()).rejects.toMatchObject({ code: 'unknown_rollout' })
  })

  test.each([
    [{ steps: [25, 5] }, 'steps_do_not_rise'],
    [{ steps: [5, 5] }, 'steps_do_not_rise'],
    [{ steps: [5, 'shadow'] }, 'steps_do_not_rise'],
    [{ steps: [150] }, 'invalid_input'],
    [{ equality: { ignore: ['/total'] } }, 'invalid_input'],
    [{ steps: ['replay'] }, 'no_traffic'],
    [{ target: `${TOOL}@1.0.0` }, 'already_released'],
    [{ target: `${TOOL}@2.0.0` }, 'no_consumer'],
    [{ target: `${TOOL}@9.0.0` }, 'unknown_version'],
    [{ pool: 'lts' }, 'no_baseline'],
  ])('refuses %j as %s', async (input, code) => {
    const shop = await openShop()
    await shop.crib.register(version('2.0.0', order, { inputSchema: takes('key') }))
    await expect(shop.start(input)).rejects.toMatchObject({ code })
  })

  test('refuses a second rollout of a tool', async () => {
    const shop = await openShop()
    await shop.start()
    await expect(shop.start()).rejects.toMatchObject({ code: 'rollout_under_way' })
  })
})

test('a rollout and its counts survive a restart', async () => {
  const store = join(scratchFolder(), 'store.db')
  const first = await openShop({ store })
  await first.calls(10)
  await first.start({ steps: [100] })
  await first.calls(15)
  await first.crib.close()
  const second = await openShop({ store })
  expect(await second.status()).toMatchObject({ state: 'running', figures: { candidate: { calls: 15 } } })
  await second.calls(5)
  await expect.poll(async () => (await second.status()).state, PATIENT).toBe('released')
})

describe('replay', () => {
  test('reports on recorded calls, redacted, and changes nothing', async () => {
    const seen: string[] = []
    const shop = await openShop({
      recording: [{ ...RECORD_ALL[0], redact: ['id'] }],
      next: (args) => (seen.push(args.id), { ...order(args), total: 10.004, items: [] }),
    })
    await shop.calls(12)
    const report = await shop.crib.api('POST /v1/replay', { target: TARGET, equality: { tolerance: 0.01 } })
    expect(report).toMatchObject({
      verdict: 'fail',
      recorded: 12,
      differences: [{ path: '$.items.length', count: 12, example: { arguments: { id: '[redacted]' } } }],
    })
    expect(new Set(seen)).toEqual(new Set(['[redacted]']))
    expect(
      (await shop.crib.api('POST /v1/replay', { target: TARGET, equality: { ignore: ['items', 'total'] } })).verdict,
    ).toBe('pass')
  })

  test.each([[undefined], [[{ tools: ['billing.*'], sample: 1 }]], [[{ tools: [TOOL], sample: 1, keep: '0s' }]]])(
    'has nothing with the recording %j',
    async (recording) => {
      const shop = await openShop({ recording })
      await shop.calls(3)
      await expect(shop.crib.api('POST /v1/replay', { target: TARGET })).rejects.toMatchObject({
        code: 'no_recordings',
      })
    },
  )
})

describe('drill', () => {
  test('probes the fallback, moves no traffic and is logged', async () => {
    let works = true
    const shop = await openShop({ recording: RECORD_ALL, old: (args) => (works ? order(args) : broken()) })
    await shop.crib.api('POST /v1/release', { target: TARGET })
    await shop.calls(1)
    expect(await shop.crib.api('POST /v1/drill', { target: TARGET })).toMatchObject({
      ok: true,
      moves: [{ consumer: 'app', to: '1.0.0' }],
      probes: [{ version: '1.0.0', detail: expect.stringContaining('answered a recorded call') }],
    })
    works = false
    expect((await shop.crib.api('POST /v1/drill', { target: TARGET })).problems).toEqual([
      'The fallback orders.get@1.0.0 failed: recorded calls ended with tool_error.',
    ])
    expect((await shop.call()).version).toBe('1.1.0')
    const { items } = await shop.crib.api('GET /v1/audit', { type: 'drilled' })
    expect(items.map(({ changes }) => changes[0]?.ok)).toEqual([false, true])
  })

  test('of a version that nobody gets proves nothing, and is refused', async () => {
    const { crib } = await openShop()
    await crib.api('POST /v1/release', { target: TARGET })
    await expect(crib.api('POST /v1/drill', { target: `${TOOL}@1.0.0` })).rejects.toMatchObject({ code: 'no_consumer' })
  })

  test('names whoever would be left with nothing', async () => {
    const crib = await openCrib()
    await crib.register(version('1.0.0'))
    expect((await crib.api('POST /v1/drill', { target: `${TOOL}@1.0.0` })).problems).toEqual([
      'the host would be left with no version of orders.get.',
    ])
    expect((await (await load(crib.task(), TOOL))({ id: 'A-1' })).version).toBe('1.0.0')
  })
})
