import { copyFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { exportStore } from '../../src/store/backup.ts'
import { ANY_LATENCY } from '../rollout/shop.ts'
import { takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startUpstream } from '../support/upstream.ts'
import { inDays, openServer, tool, travel } from './support.ts'

const CONFIG = { consumers: { app: { tools: { 'orders.*': '^1' } } }, rollouts: { minCalls: 3, ...ANY_LATENCY } }
const BREAKING = { inputSchema: takes('number') }

async function open(id: string, config: object = {}, store = '') {
  const server = await openServer({ ...CONFIG, ...config }, { store })
  const rule = async () => (await server.api('GET /v1/scorecard', {})).rules.find((each) => each.id === id)!
  return {
    ...server,
    /** Checks that the rule fails and gives this advice, follows it for the first offender, and gives the status then. */
    follow: async (advice: RegExp, steps: (target: string) => Promise<unknown>) => {
      const { status, fix, offenders } = await rule()
      expect([status, fix]).toEqual(['fail', expect.stringMatching(advice)])
      await steps(offenders[0].name)
      return (await rule()).status
    },
    rule,
  }
}

test.for(['1.0.0', '3.0.0'])('1: stating the version %s in register()', async (version) => {
  const { register, follow } = await open('own-versions')
  await register(tool('orders.get'))
  expect(await follow(/in register\(\)/, () => register(tool(`orders.get@${version}`)))).toBe('pass')
})

test("1: stating a source's version", async () => {
  const { mcp } = await startUpstream()
  const { reload, follow } = await open('own-versions', { sources: { orders: { mcp } } })
  expect(
    await follow(/source's `version`/, () => reload({ ...CONFIG, sources: { orders: { mcp, version: '3.2.0' } } })),
  ).toBe('pass')
})

test('2: restoring a backup', async () => {
  const folder = scratchFolder()
  const edited = await open('traceable-changes', {}, `${folder}/store.db`)
  await exportStore(edited.core.store, `${folder}/backup.db`)
  await edited.core.store.db.updateTable('revisions').set({ actor: '' }).execute()
  expect(await edited.rule()).toMatchObject({ status: 'fail', fix: expect.stringContaining('from a backup') })
  copyFileSync(`${folder}/backup.db`, `${folder}/restored.db`)
  expect((await (await open('traceable-changes', {}, `${folder}/restored.db`)).rule()).status).toBe('pass')
})

test('3: publishing a version that can be proved, and retiring the other', async () => {
  const { register, api, follow } = await open('proved-verdicts')
  const at = (version, pattern) =>
    tool(`orders.get@${version}`, { inputSchema: { type: 'object', properties: { id: { type: 'string', pattern } } } })
  await register(at('1.0.0', String.raw`^(a+)b\1$`), at('2.0.0', String.raw`^(a*)b\1$`))
  const steps = async (target) => {
    await register(tool('orders.get@2.1.0'))
    await api('POST /v1/retire', { target })
  }
  expect(await follow(/can be proved, and retire/, steps)).toBe('pass')
})

test('4: holding the next major for an admin, once the last no longer counts', async () => {
  const { register, api, follow } = await open('approved-breaks')
  await register(tool('orders.get@1.0.0'), tool('orders.get@2.0.0', BREAKING))
  const steps = async () => {
    travel(91)
    await register(tool('orders.get@3.0.0', { inputSchema: takes('key'), release: false }))
    await api('POST /v1/release', { target: 'orders.get@3.0.0' })
  }
  expect(await follow(/`release: false`.*counts for 90 days/, steps)).toBe('pass')
})

test('5: releasing a version that fits', async () => {
  const { register, api, follow } = await open('constraints-resolve')
  await register(tool('orders.get@1.0.0', { release: false }))
  expect(
    await follow(/Release a version that fits/, () => api('POST /v1/release', { target: 'orders.get@1.0.0' })),
  ).toBe('pass')
})

test('6: moving the date', async () => {
  const { register, api, follow } = await open('no-overdue-consumers')
  await register(tool('orders.get@1.0.0'))
  await api('POST /v1/deprecate', { target: 'orders.get@1.0.0', sunset: inDays(1) })
  travel(3)
  expect(
    await follow(/toolcrib deprecate/, (target) => api('POST /v1/deprecate', { target, sunset: inDays(30) })),
  ).toBe('pass')
})

test('7: a day of quick calls', async () => {
  const { core, follow } = await open('fast-resolver')
  const add = (resolveMs) =>
    core.calls.add({ id: 'c', time: Date.now(), durationMs: 50, resolveMs, via: 'mcp', version: '1.0.0' })
  add(25)
  const steps = async () => {
    travel(1.01)
    add(0.02)
  }
  expect(await follow(/counts for 24 hours/, steps)).toBe('pass')
})

test('8: taking the version out, and rolling it out', async () => {
  const { register, api, call, follow } = await open('rolled-out-upgrades')
  await register(tool('orders.get@1.0.0'))
  await register(tool('orders.get@1.1.0'))
  const steps = async (target) => {
    await api('POST /v1/unrelease', { target })
    const { id } = await api('POST /v1/rollouts', { target, steps: [90, 100], advance: 'manual' })
    for (let count = 0; count < 30; count++) await call('app', 'orders.get')
    await api('POST /v1/rollouts/{id}/promote', { id, full: true })
  }
  expect(await follow(/toolcrib unrelease.*toolcrib rollout start/, steps)).toBe('pass')
})

test('9: drilling the version that it names, which a consumer gets', async () => {
  const { register, api, follow } = await open('drilled-rollback')
  await register(tool('orders.get@1.0.0'), tool('orders.get@1.1.0'), tool('orders.get@2.0.0', BREAKING))
  expect(await follow(/toolcrib drill/, (target) => api('POST /v1/drill', { target }))).toBe('pass')
})

test('10: naming a consumer, for a day', async () => {
  const { register, call, follow } = await open('calls-recorded')
  await register(tool('orders.get@1.0.0'))
  await call(undefined, 'orders.get')
  const steps = async () => {
    travel(1.1)
    await call('app', 'orders.get')
  }
  expect(await follow(/Name a consumer.*24 hours/, steps)).toBe('pass')
})

test('11: bringing the version back, and ending it in stages', async () => {
  const { register, api, follow } = await open('staged-removals')
  await register(tool('orders.get@1.0.0'), tool('orders.get@1.1.0'))
  await api('POST /v1/retire', { target: 'orders.get@1.0.0' })
  const steps = async (target) => {
    await api('POST /v1/unretire', { target })
    await api('POST /v1/deprecate', { target, sunset: inDays(1) })
    travel(2)
    await api('POST /v1/retire', { target })
  }
  expect(await follow(/toolcrib deprecate.*toolcrib unretire/, steps)).toBe('pass')
})

test('12: putting the old interface back, and retiring the newer version', async () => {
  const tools = [{ name: 'get', inputSchema: takes('id') }]
  const upstream = await startUpstream({ tools })
  const { api, follow } = await open('no-drift', { sources: { orders: { mcp: upstream.mcp } } })
  const change = (next) => {
    upstream.update({ tools: next })
    return api('POST /v1/sources/{name}/sync', { name: 'orders' })
  }
  await change([{ name: 'get', ...BREAKING }])
  const steps = async () => {
    await change(tools)
    await api('POST /v1/retire', { target: 'orders.get@2.0.0' })
  }
  expect(await follow(/Put the old interface back and retire/, steps)).toBe('pass')
})
