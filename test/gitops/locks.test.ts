import { expect, test } from 'vitest'
import { takes } from '../support/crib.ts'
import { manifest, openRegistry } from './support.ts'

async function locked(range = 'latest-stable') {
  const consumers = { agent: { tools: { 'orders.get': range } }, other: { tools: { 'orders.list': '*' } } }
  const registry = await openRegistry({ consumers })
  const manifests = [
    manifest('1.0.0'),
    manifest('1.1.0', takes('id', 'note?')),
    manifest('2.0.0', takes('order')),
    manifest('1.0.0', takes(), { id: 'orders.list' }),
  ]
  await registry.api('POST /v1/tools', { manifests })
  const agent = registry.consumer('agent')
  const act = (verb: string, version: string, rest = {}) =>
    registry.api(`POST /v1/${verb}`, { target: `orders.get@${version}`, ...rest })
  return { ...registry, agent, act, lock: await agent('POST /v1/lock') }
}

test('a lock holds while the consumer gets its version, or one that accepts it', async () => {
  const { agent, act, lock } = await locked()
  const check = async (asked = lock) => {
    const { holds, tools } = await agent('POST /v1/lock/check', { lock: asked })
    return [holds, tools[0].status]
  }
  expect(lock).toEqual({ consumer: 'agent', tools: { 'orders.get': { version: '1.0.0', digest: expect.any(String) } } })
  expect(await check()).toEqual([true, 'same'])
  await act('release', '1.1.0')
  expect(await check()).toEqual([true, 'compatible'])
  await act('release', '2.0.0')
  expect(await check()).toEqual([false, 'breaking'])
  expect(await check({ ...lock, only: ['orders.*@^1'] })).toEqual([true, 'compatible'])
  expect(await check({ ...lock, only: ['orders.*@^3'] })).toEqual([false, 'missing'])
  const tools = { 'orders.get': { version: '2.0.0', digest: '0'.repeat(64) } }
  expect(await check({ ...lock, tools })).toEqual([false, 'foreign'])
})

test('a consumer has only its own locks, and learns nothing of tools that it may not see', async () => {
  const { agent, consumer, operator, api, lock } = await locked()
  const theirs = await api('POST /v1/lock', { consumer: 'other' })
  await expect(agent('POST /v1/lock', { consumer: 'other' })).rejects.toMatchObject({ kind: 'forbidden' })
  await expect(agent('POST /v1/lock', { only: ['orders.list'] })).rejects.toMatchObject({ code: 'nothing_to_lock' })
  await expect(agent('GET /v1/locks')).rejects.toMatchObject({ kind: 'forbidden' })
  for (const asker of [consumer('other'), operator('publisher', ['orders'])])
    await expect(asker('PUT /v1/locks/{label}', { label: 'x', lock })).rejects.toMatchObject({ kind: 'forbidden' })

  const entry = theirs.tools['orders.list']
  const probe = { consumer: 'agent', tools: { 'orders.list': entry, 'orders.none': entry } }
  const [hidden, absent] = (await agent('POST /v1/lock/check', { lock: probe })).tools
  expect({ ...hidden, tool: '' }).toEqual({ ...absent, tool: '' })
  await expect(agent('PUT /v1/locks/{label}', { label: 'x', lock: probe })).rejects.toMatchObject({
    code: 'lock_broken',
  })
})

test('registering is idempotent and bounded', async () => {
  const { agent, api, lock } = await locked()
  const register = (label: string) => agent('PUT /v1/locks/{label}', { label, lock })
  expect([await register('l0'), await register('l0')]).toEqual([{ changed: true }, { changed: false }])
  for (let index = 1; index < 20; index++) await register(`l${index}`)
  await expect(register('more')).rejects.toMatchObject({ code: 'too_many_locks' })
  await agent('DELETE /v1/locks/{label}', { label: 'l7' })
  await expect(agent('DELETE /v1/locks/{label}', { label: 'l7' })).rejects.toMatchObject({ code: 'unknown_lock' })
  const { items } = await api('GET /v1/locks')
  expect([items.length, items[0].registered.actor]).toEqual([19, 'consumer:agent'])
})

test('retire, unrelease and apply object where a lock would break; rollback and release say so', async () => {
  const { agent, api, act } = await locked()
  await act('release', '1.1.0')
  await agent('PUT /v1/locks/{label}', { label: 'prod', lock: await agent('POST /v1/lock') })
  const needed = 'The lock "prod" of agent needs orders.get@1.1.0'
  await expect(act('retire', '1.1.0')).rejects.toThrow(needed)
  await expect(act('unrelease', '1.1.0')).rejects.toThrow(needed)
  const repository = { name: 'shop', pools: { stable: ['orders.get@2.0.0'] } }
  await expect(api('POST /v1/apply', { repository })).rejects.toThrow(needed)
  expect((await act('release', '2.0.0', { dryRun: true })).notes).toEqual([expect.stringContaining(needed)])
  expect((await act('retire', '1.0.0', { dryRun: true })).objections).toEqual([])

  expect(await act('rollback', '1.1.0')).toMatchObject({ changed: true, notes: [expect.stringContaining(needed)] })
  const { items } = await api('GET /v1/locks')
  expect(items[0].problems).toMatchObject([{ status: 'breaking', message: expect.stringContaining('rolled-back') }])
})

test("an older deployment's lock guards a version that the contract alone would let go", async () => {
  const { consumer, api, act } = await locked()
  await act('release', '2.0.0')
  const older = consumer('agent', { narrowedTo: [{ 'orders.*': '^1' }] })
  await older('PUT /v1/locks/{label}', { label: 'old', lock: await older('POST /v1/lock') })
  await expect(act('retire', '1.0.0')).rejects.toThrow('The lock "old" of agent needs orders.get@1.0.0')
  await api('POST /v1/consumers/{name}/revoke', { name: 'agent' })
  expect((await act('retire', '1.0.0')).changed).toBe(true)
})
