import { expect, test } from 'vitest'
import { ANY_LATENCY } from '../../rollout/shop.ts'
import { usePostgres } from '../../store/support.ts'
import { openServer, tool } from '../../telemetry/support.ts'
import { useSharedConsole } from '../shared-console.ts'
import { signIn, textOf } from '../support.ts'

const openConsole = useSharedConsole({ rollouts: ANY_LATENCY })
const postgres = usePostgres()
const fail = () => Promise.reject(new Error('It broke.'))

test('calls that end after the verdict count, and no gate waits after the end', async (context) => {
  const { page, api, register, consumer, open, visit, main, region, soon } = await openConsole(context)
  let letGo = () => {}
  const slow = new Promise<void>((resolve) => (letGo = resolve))
  let started = 0
  await register(
    tool('late.get@1.0.0'),
    tool('late.get@1.1.0', { release: false, run: () => (++started <= 18 ? slow.then(fail) : fail()) }),
  )
  const app = await consumer('app', { tools: { 'late.*': '^1' } })
  const { id } = await api('POST /v1/rollouts', { target: 'late.get@1.1.0', steps: [50, 100] })
  const calls: Promise<unknown>[] = []
  const callThenLook = async () => {
    calls.push(...Array.from({ length: 20 }, () => app('POST /v1/calls', { tool: 'late.get' })))
    return (await api('GET /v1/rollouts/{id}', { id })).state
  }
  await expect.poll(callThenLook).toBe('rolled-back')
  await open(`/rollouts/${id}`)
  await textOf(region('Gates')).toMatch(/Availability pass.*Errors fail/)

  letGo()
  await Promise.all(calls)
  await soon(region('Gates')).toContain(`${started} of ${started}`)
  await textOf(page.getByRole('alert')).toContain(`With the calls that were counted later: ${started} of ${started}`)
  await textOf(region('Gates')).not.toContain('wait')
  for (const list of ['/rollouts', '/']) {
    await visit(list)
    await textOf(main.locator('tbody tr, li[data-row]')).toContain(`counted later: ${started} of ${started}`)
  }
})

test('failures on canary are in the chart, and copies that failed are no agreement', async (context) => {
  const { page, api, register, consumer, open, region } = await openConsole(context)
  let answers = 0
  await register(
    tool('half.get@1.0.0'),
    tool('half.get@1.1.0', { release: false, run: () => (++answers % 2 === 0 ? fail() : 'ok') }),
  )
  const app = await consumer('steady', { tools: { 'half.*': '^1' } })
  const early = await consumer('early', { tools: { 'half.*': 'canary' } })
  const { id } = await api('POST /v1/rollouts', { target: 'half.get@1.1.0', steps: ['shadow', 5, 100] })
  for (let call = 0; call < 4; call++) await app('POST /v1/calls', { tool: 'half.get' })
  await open(`/rollouts/${id}`)
  await textOf(region('Differences')).toContain('The candidate failed in 2 of 4 calls')
  await textOf(region('Differences')).not.toContain('agree')

  await api('POST /v1/rollouts/{id}/promote', { id })
  for (let call = 0; call < 2; call++) await early('POST /v1/calls', { tool: 'half.get' })
  const { timeline } = await api('GET /v1/rollouts/{id}', { id })
  expect(timeline.points.reduce((sum, { candidate }) => sum + candidate.errors, 0)).toBe(3)
  await page.getByRole('img', { name: 'Error rate, baseline against candidate' }).locator('canvas').waitFor()
})

test('a rollout on two PostgreSQL nodes is shown, and steered, with the calls of both', async (context) => {
  const { page, button, region, soon } = await openConsole(context)
  const store = await (await postgres(context)).createDatabase()
  const config = { consumers: { app: { tools: { 'orders.*': '^1' } } }, rollouts: ANY_LATENCY }
  const [first, second] = [await openServer(config, { store }), await openServer(config, { store })]
  for (const node of [first, second])
    await node.register(tool('orders.get@1.0.0'), tool('orders.get@1.1.0', { release: false }))
  const { id } = await second.api('POST /v1/rollouts', { target: 'orders.get@1.1.0', steps: ['shadow', 50, 100] })
  await expect.poll(() => first.core.rollouts.controllerOf(id)).toBeDefined()
  await signIn(page, `${first.url}/rollouts/${id}`, first.token)

  for (const node of [first, first, second, second, second]) await node.call('app', 'orders.get')
  await soon(page.getByRole('list', { name: 'Steps' })).toContain('shadow current 5 of 200 calls')
  await button('Promote…').click()
  await button('Promote').click()
  await expect.poll(() => second.api('GET /v1/rollouts/{id}', { id })).toMatchObject({ percent: 50 })
  await second.api('POST /v1/rollouts/{id}/abort', { id, reason: 'Wrong totals' })
  await soon(region('History')).toMatch(/rolled back by admin Aborted by hand: Wrong totals.*promoted by admin/)
})
