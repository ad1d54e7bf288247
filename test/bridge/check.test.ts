import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import { manifest, repository, SCHEMAS, toolList } from '../check/repository.ts'
import { runCli } from '../support/cli.ts'
import { scratchFolder } from '../support/scratch.ts'

const SHOP = { tool: 'orders.get_order', from: '^1', to: '^2', arguments: [{ set: 'shop', value: 'main' }] }
const withBridges = (...bridges) => ({ 'registry.yaml': stringify({ name: 'orders', bridges }) })

test('a break that comes with its bridge passes the check, but still needs its new major', async () => {
  const { check, commit } = repository(
    { 'order.yaml': manifest('1.0.0') },
    { 'order.yaml': manifest('2.0.0', SCHEMAS.broken) },
  )
  expect((await check()).rules).toEqual(['break_not_approved'])
  commit(withBridges(SHOP))
  expect(await check()).toMatchObject({
    code: 0,
    tools: [{ verdict: 'compatible', bump: 'major', bridge: { lossy: false } }],
  })
  commit(withBridges({ ...SHOP, arguments: [{ set: 'shop', value: 7 }] }))
  expect((await check()).rules).toEqual(['break_not_approved'])
  commit(withBridges({ ...SHOP, arguments: [{ set: 'shpo', value: 'main' }] }))
  expect(await check()).toMatchObject({ code: 2, error: { message: expect.stringContaining('missing path') } })
  commit({ ...withBridges({ ...SHOP, from: '=1.0.0', to: '^1.1' }), 'order.yaml': manifest('1.1.0', SCHEMAS.broken) })
  expect((await check()).rules).toEqual(['bump_too_small'])
})

test('a tool that is renamed in a list passes the check with a bridge, and not with that of another namespace', async () => {
  const file = 'orders.tools.json'
  const { check, commit } = repository(
    { [file]: toolList({ get: SCHEMAS.first }) },
    { [file]: toolList({ find: SCHEMAS.wider }) },
  )
  commit(withBridges({ tool: 'other.get', from: '^1', to: 'other.find@^1' }))
  expect((await check()).rules).toEqual(['break_not_approved'])
  commit(withBridges({ tool: 'orders.get', from: '^1', to: 'orders.find@^1' }))
  expect((await check()).code).toBe(0)
})

test('diff judges a change through the steps in a file', async () => {
  const cwd = scratchFolder({
    'old.json': toolList({ get: SCHEMAS.first }),
    'new.json': toolList({ get: SCHEMAS.broken }),
    'bridge.yaml': stringify({ arguments: SHOP.arguments }),
  })
  const { code, stdout } = await runCli(['diff', 'old.json', 'new.json', '--bridge', 'bridge.yaml'], { cwd })
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/^bridged +get \(major\) through a bridge.*Tools: 1 bridged/s),
  ])
})
