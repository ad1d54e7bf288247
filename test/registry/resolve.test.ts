import { expect, test } from 'vitest'
import { compilePattern, PatternMap } from '../../src/registry/pattern.ts'
import { bucketOf } from '../../src/resolver/rollout-routing.ts'
import { openCrib, takes } from '../support/crib.ts'

const VERSIONS = ['0.1.0', '0.1.5', '0.2.0', '1.0.0', '1.2.3', '1.2.9', '1.10.0', '2.0.0', '2.1.0-rc.1']

async function withVersions(options = {}) {
  const crib = await openCrib(options)
  await crib.register(
    VERSIONS.map((version) => ({ id: 'orders.get', version, inputSchema: takes(), run: () => version })),
  )
  return crib
}

test.each([
  ['=1.2.3', '1.2.3', 'pinned'],
  ['1.2.3', '1.2.3', 'pinned'],
  ['2.1.0-rc.1', '2.1.0-rc.1', 'pinned'],
  ['^1.2.3', '1.10.0', 'range'],
  ['^0.1.0', '0.1.5', 'range'],
  ['~1.2.0', '1.2.9', 'range'],
  ['1.x', '1.10.0', 'range'],
  ['1.2', '1.2.9', 'range'],
  ['*', '2.0.0', 'range'],
  ['>=1.0.0 <1.2.9', '1.2.3', 'range'],
  ['0.1.0 - 1.0.0', '1.0.0', 'range'],
  ['^0.2.0 || ~1.0.0', '1.0.0', 'range'],
  ['^2.1.0-rc.0', '2.1.0-rc.1', 'range'],
  ['latest-stable', '2.0.0', 'latest-stable'],
  ['canary', '2.0.0', 'latest-stable'],
])('%s resolves to %s', async (constraint, version, reason) => {
  const crib = await withVersions({ consumers: { agent: { tools: { 'orders.*': constraint } } } })
  expect(crib.resolve('orders.get', { consumer: 'agent' })).toMatchObject({ version, reason })
  expect(crib.resolve(`orders.get@${constraint}`).version).toBe(version)
})

test.each(['', 'latest', '^1 ||', 'one'])('%j is refused when it is written', async (constraint) => {
  await expect(openCrib({ consumers: { agent: { tools: { 'a.*': constraint } } } })).rejects.toThrow(
    /not a version constraint/,
  )
})

test('a constraint or version of any type is refused by name', async () => {
  const cyclic = { self: {} }
  cyclic.self = cyclic
  for (const value of [12345678901234567890n, cyclic, null] as any[]) {
    await expect(openCrib({ consumers: { agent: { tools: { 'a.*': value } } } })).rejects.toThrow(
      /not a version constraint/,
    )
    await expect(openCrib({ sources: { a: { http: { url: 'http://127.0.0.1:9' }, version: value } } })).rejects.toThrow(
      /not a version/,
    )
  }
})

test('what is asked for only narrows the contract', async () => {
  const crib = await withVersions({
    consumers: { agent: { tools: { 'orders.*': '^1' }, stages: { none: ['other.*'] } } },
  })
  expect(crib.resolve('orders.get@~1.2', { consumer: 'agent' }).version).toBe('1.2.9')
  expect(crib.resolve('orders.get', { consumer: 'agent', tools: { '*': 'latest-stable' } }).version).toBe('1.10.0')
  expect(() => crib.resolve('orders.get@2', { consumer: 'agent' })).toThrow(/No version/)
  expect(() => crib.resolve('orders.get', { consumer: 'agent', tools: { 'other.*': '*' } })).toThrow(/no such tool/)
  expect(() => crib.resolve('orders.get', { consumer: 'agent', stage: 'none' })).toThrow(/no such tool/)
  expect(() => crib.resolve('orders.get', { consumer: 'agent', stage: 'constructor' })).toThrow(/no stage named/)
  expect(() => crib.resolve('orders.get', { consumr: 'agent' } as any)).toThrow(/Did you mean "consumer"/)
})

test("a pool is chosen by the caller's tags", async () => {
  const crib = await withVersions({
    consumers: { agent: { tools: { '*': '*' }, pools: [{ match: { tenant: 'acme' }, pool: 'lts' }] } },
  })
  const forTenant = (tenant) => crib.resolve('orders.get', { consumer: 'agent', tags: { tenant } }).version
  expect(() => forTenant('acme')).toThrow(/other-pool/)
  await crib.api('POST /v1/release', { target: 'orders.get@1.0.0', pool: 'lts' })
  expect([forTenant('acme'), forTenant('globex')]).toEqual(['1.0.0', '2.0.0'])
})

test('an exact id beats a pattern, then the longest literal prefix wins', () => {
  const map = new PatternMap(['*', 'a.*', 'a.get_*', 'a.get_one', '*_one'].map((pattern) => [pattern, pattern]))
  expect(['a.get_one', 'a.get_two', 'a.put_one', 'b.put_one', 'b.put'].map((id) => map.best(id)?.pattern)).toEqual([
    'a.get_one',
    'a.get_*',
    'a.*',
    '*_one',
    '*',
  ])
})

test.each([
  ['a.*', 'ab.x', false],
  ['a*a', 'a', false],
  ['a*b*b', 'ab', false],
  ['a*b*c', 'a.b.c', true],
  ['a.(x)+', 'a.(x)+', true],
])('%s against %s is %s', (pattern, name, fits) => expect(compilePattern(pattern)(name)).toBe(fits))

test('buckets are the same in every release', () => {
  expect(bucketOf('salt', 'user-7') * 2 ** 32).toBe(0xb83ccd7e)
})
