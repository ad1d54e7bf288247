import { expect, test } from 'vitest'
import { openShop, TARGET, TOOL } from '../rollout/shop.ts'

test.each([
  [TOOL, `Name a version: ${TOOL}@VERSION. It has 1.1.0, 1.0.0.`],
  ['orders.*', 'Name a version: orders.*@VERSION. They have 1.1.0, 1.0.0.'],
  ['orders.*@1.2.0', 'No tool that matches orders.* has a version 1.2.0. They have 1.1.0, 1.0.0.'],
  ['order.*@1.1.0', 'No tool matches "order.*".'],
  ['orders@1.1.0', 'There is no tool "orders". For the tools of that namespace, write "orders.*".'],
  ['get@1.1.0', `There is no tool "get". Did you mean "${TOOL}"?`],
])('the target %s is answered with what could be meant', async (target, message) => {
  const { crib } = await openShop()
  await expect(crib.api('POST /v1/release', { target })).rejects.toThrow(message)
})

test('a misspelt pool is pointed out, in a release and in a contract', async () => {
  const { crib } = await openShop()
  const notesOf = async (verb: 'release' | 'unrelease', pool: string) =>
    (await crib.api(`POST /v1/${verb}`, { target: TARGET, pool })).notes
  expect(await notesOf('release', 'stabel')).toEqual(['No consumer is in the pool stabel. Did you mean "stable"?'])
  expect(await notesOf('unrelease', 'stable')).toEqual([`${TARGET} is not in the pool stable, but in stabel.`])

  const spec = { tools: { 'orders.*': '^1' }, pools: [{ match: { tenant: 'acme' }, pool: 'lts' }] }
  const warnings = ['consumers.slow: no version is released in the pool "lts".']
  expect(await crib.api('PUT /v1/consumers/{name}', { name: 'slow', spec })).toEqual({ changed: true, warnings })
  expect((await crib.api('GET /v1/status', {})).config.warnings).toEqual(warnings)
  expect(await notesOf('release', 'lts')).toEqual([])
  expect((await crib.api('GET /v1/status', {})).config.warnings).toEqual([])
})
