import { join } from 'node:path'
import { expect, test } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { CallLog } from '../../src/store/call-log.ts'
import { recordingOf } from '../../src/store/recordings.ts'
import { load, openCrib, takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { manifest, openRegistry } from './support.ts'

const DAY = 86_400_000
const text = { type: 'string' }
const address = (...keys: string[]) => ({ ...takes(...keys), additionalProperties: false })
const PROPERTIES = { id: text, coupon: text, size: { type: 'integer', default: 1 }, to: address('city?', 'zip?') }

/** The published schema, with these properties replaced or, where undefined, removed. */
function schema(changed: object = {}, required = ['id']) {
  return { type: 'object', properties: JSON.parse(JSON.stringify({ ...PROPERTIES, ...changed })), required }
}

const recordOf = (args: object, daysAgo: number, consumer = 'agent', version = '1.0.0') => ({
  ...({ id: 'c', via: 'mcp', durationMs: 1, resolveMs: 0, tool: 'orders.get' } as const),
  time: Date.now() - daysAgo * DAY,
  keys: Object.keys(args),
  consumer,
  version,
})

async function used(calls: object[], { old = true, recorded = 0, config = {}, store = undefined as any } = {}) {
  const registry = await openRegistry({ consumers: { agent: { tools: { 'orders.*': '^1' } } }, ...config }, store)
  const { core, api } = registry
  await api('POST /v1/tools', { manifests: [manifest('1.0.0', schema())] })
  if (old) core.calls.add(recordOf({ id: 1, coupon: 1 }, 45))
  for (const args of calls) core.calls.add(recordOf(args, 2))
  const recordings = calls.slice(0, recorded).map((args, index) => {
    const redacted = JSON.stringify(args).includes('[redacted]')
    const call = { version: '1.0.0', consumer: 'agent', arguments: args, redacted, failed: false }
    return recordingOf({ id: String(index), tool: 'orders.get', kind: 'call' }, call, DAY)
  })
  await core.store.recordings.add(recordings)
  const predict = async (inputSchema?: object, rest: object = {}, change: object = { version: '2.0.0' }) => {
    const definition = inputSchema && { name: 'get', description: 'One order.', inputSchema, ...rest }
    return (await api('POST /v1/impact', { changes: [{ id: 'orders.get', definition, ...change }] })).tools[0]
  }
  const impact = async (...args: Parameters<typeof predict>) => (await predict(...args)).consumers[0]
  return { ...registry, predict, impact }
}

const times = (count: number, args: object) => Array.from({ length: count }, () => ({ id: 'a', ...args }))
const NO_COUPON = schema({ coupon: undefined })
const NO_ZIP = schema({ to: address('city?') })
const SMALL = schema({ size: { ...PROPERTIES.size, maximum: 10 } })

test('a break that nobody meets is told from one that many do', async () => {
  expect(await (await used(times(9, {}))).impact(NO_COUPON)).toMatchObject({
    verdict: 'unused',
    message: 'Breaking in theory, but agent has not sent "coupon" in 30d (calls: 9).',
  })
  expect(await (await used([...times(41, { coupon: 'x' }), ...times(59, {})])).impact(NO_COUPON)).toMatchObject({
    verdict: 'breaks',
    share: 0.41,
    message: "Breaks 41% of agent's calls (41 of 100 in 30d).",
  })
})

test.for([
  ['an optional key', schema({ note: text }), 'compatible', undefined, []],
  ['a key that all send is required', schema({}, ['id', 'to']), 'unused', 0, []],
  ['a key that some send is required', schema({}, ['id', 'size']), 'breaks', 0.75, []],
  ['a new required key', schema({ note: text }, ['id', 'note']), 'breaks', 1, []],
  ['another default', schema({ size: { type: 'integer', default: 2 } }), 'breaks', 0.75, []],
  ['narrower values of an unsent key', schema({ coupon: { ...text, maxLength: 3 } }), 'unused', 0, []],
  ['narrower values of a sent key', SMALL, 'unknown', undefined, ['values', 'not_recorded']],
  ['a nested key is removed', NO_ZIP, 'unknown', undefined, ['nested_keys', 'not_recorded']],
  ['a rule on the whole', { ...schema(), maxProperties: 2 }, 'unknown', undefined, ['values', 'not_recorded']],
  ['the tool is removed', undefined, 'breaks', 1, []],
] as const)('from counts alone: %s', async ([, next, verdict, share, gaps]) => {
  const { impact } = await used([...times(3, { to: {} }), ...times(1, { to: {}, size: 5 })])
  const found = await impact(next)
  expect([found.verdict, found.share, found.gaps]).toEqual([verdict, share, gaps])
})

test('missing data is never safe', async () => {
  const gapsOf = async ({ impact }) => {
    const { verdict, gaps } = await impact(NO_COUPON)
    return [verdict, ...gaps]
  }
  expect(await gapsOf(await used([]))).toEqual(['unknown', 'no_traffic'])
  expect(await gapsOf(await used(times(9, {}), { old: false }))).toEqual(['unknown', 'short_history'])
  const nobody = await used([], { old: false, config: { consumers: {} } })
  expect(await nobody.predict(NO_COUPON)).toMatchObject({ verdict: 'unknown', consumers: [] })

  const registry = await used(times(9, {}), { store: join(scratchFolder(), 'store.db') })
  const otherNode = new CallLog(registry.core.store, { logger: silentLogger, maxQueued: 0 })
  otherNode.add(recordOf({ id: 1, coupon: 1 }, 0))
  await otherNode.close()
  expect(await gapsOf(registry)).toEqual(['unknown', 'dropped_records'])
})

test('a change of effect is not settled by arguments, however many were recorded', async () => {
  const { impact } = await used(times(2, {}), { recorded: 2 })
  const found = await impact(schema(), {}, { version: '2.0.0', traits: { effect: 'destructive' } })
  expect(found).toMatchObject({ verdict: 'unknown', gaps: ['behaviour'] })
})

test('an argument that a policy binds counts as sent', async () => {
  const policies = [{ tools: ['orders.*'], bind: { coupon: 'caller.consumer' } }]
  const { impact } = await used(times(4, {}), { config: { policies }, recorded: 4 })
  expect(await impact(NO_COUPON)).toMatchObject({ verdict: 'breaks', share: 1 })
  expect((await impact(schema({}, ['id', 'coupon']))).verdict).toBe('unused')
})

test.for([
  ['values that fail', SMALL, [{ size: 50 }, { size: 5 }], 2, 'breaks', []],
  ['a nested key that is gone', schema({ to: takes('city?') }), [{ to: { zip: '1' } }, { to: {} }], 2, 'breaks', []],
  ['all calls, passing', SMALL, [{ size: 1 }, { size: 5 }], 2, 'unused', []],
  ['a call that was invalid already', SMALL, [{ size: 'x' }, { size: 5 }], 2, 'unused', []],
  ['a sample, passing', SMALL, [{ size: 1 }, { size: 50 }], 1, 'unknown', ['values', 'sampled']],
  ['a redacted value that matters', SMALL, [{ size: '[redacted]' }], 1, 'unknown', ['values', 'redacted']],
  ['a redacted value that does not', SMALL, [{ size: 2, to: '[redacted]' }], 1, 'unused', []],
  ['a failure beside a redacted value', SMALL, [{ size: 50, to: '[redacted]' }, {}], 2, 'breaks', expect.any(Array)],
] as const)('replay: %s', async ([, next, calls, recorded, verdict, gaps]) => {
  const { impact } = await used(
    calls.map((args) => ({ id: 'a', ...args })),
    { recorded },
  )
  const found = await impact(next)
  expect([found.verdict, found.gaps]).toEqual([verdict, gaps])
  if (verdict === 'breaks') expect(found.message).toContain("50% of agent's recorded calls (1 of 2)")
})

test('contracts say who is exposed, and locks are named', async () => {
  const consumers = { agent: { tools: { '*': '^1' } }, eager: { tools: { '*': '*' } }, blind: {} }
  const { predict, consumer } = await used(times(1, { coupon: 'x' }), { config: { consumers } })
  const agent = consumer('agent')
  await agent('PUT /v1/locks/{label}', { label: 'prod', lock: await agent('POST /v1/lock') })
  expect((await predict(NO_COUPON)).consumers).toMatchObject([
    { consumer: 'agent', verdict: 'breaks', exposed: false, locks: ['prod'] },
    { consumer: 'eager', verdict: 'unknown', exposed: true, locks: [] },
  ])
  expect((await predict(NO_COUPON, {}, {})).consumers[0].exposed).toBe(true)
})

test('calls to earlier compatible versions count, and those who stay on an older line are left out', async () => {
  const consumers = { agent: { tools: { '*': '^1' } }, eager: { tools: { '*': '*' } } }
  const { api, impact, predict } = await used(times(2, { coupon: 'x' }), { config: { consumers } })
  await api('POST /v1/tools', { manifests: [manifest('1.1.0', schema({ note: text })), manifest('3.0.0', NO_COUPON)] })
  await api('POST /v1/release', { target: 'orders.get@1.1.0' })
  expect(await impact(NO_COUPON)).toMatchObject({ version: '1.1.0', calls: 2, share: 1 })
  await api('POST /v1/release', { target: 'orders.get@3.0.0' })
  const next = await predict(schema({ coupon: undefined, gift: text }), {}, { version: '3.1.0' })
  expect(next).toMatchObject({ verdict: 'compatible', consumers: [{ consumer: 'eager' }] })
})

test('real calls are counted, also those of the host', async () => {
  const crib = await openCrib()
  await crib.register({ id: 'orders.get', description: 'One.', inputSchema: takes('id', 'coupon?'), run: () => 'ok' })
  const call = await load(crib.task(), 'orders.get')
  for (const args of [{ id: 'a' }, { id: 'b', coupon: 'c' }]) await call(args)
  const definition = { name: 'get', inputSchema: takes('id') }
  const { tools } = await crib.api('POST /v1/impact', { changes: [{ id: 'orders.get', definition }] })
  expect(tools[0]?.consumers).toMatchObject([{ message: "Breaks 50% of the host's calls (1 of 2 in 30d)." }])
})

test.for([
  [undefined, 'breaks', 1, 0],
  [['size'], 'unknown', 0, 2],
  [['**'], 'unknown', 0, 2],
] as const)('real recordings are replayed, with %j redacted', async ([redact, verdict, rejected, undecided]) => {
  const crib = await openCrib({ recording: [{ tools: ['orders.*'], sample: 1, redact }] })
  await crib.register({ id: 'orders.get', description: 'One.', effect: 'read', inputSchema: schema(), run: () => 'ok' })
  const call = await load(crib.task(), 'orders.get')
  for (const size of [5, 98_765]) await call({ id: 'a', size })
  const definition = { name: 'get', inputSchema: SMALL }
  const { tools } = await crib.api('POST /v1/impact', { changes: [{ id: 'orders.get', definition }] })
  expect(tools[0]?.consumers).toMatchObject([{ verdict, replay: { calls: 2, rejected, undecided } }])
  expect(JSON.stringify(tools)).not.toContain('98765')
})
