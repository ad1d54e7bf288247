import { describe, expect, test, vi } from 'vitest'
import { takes } from '../../support/crib.ts'
import { inDays, tool } from '../../telemetry/support.ts'
import { useSharedConsole } from '../shared-console.ts'
import { textOf } from '../support.ts'

const openConsole = useSharedConsole()
const HELD = { release: false }
const BREAKING = { inputSchema: takes('account') }

describe('a verdict', () => {
  test('is between the versions that consumers move from and to, for rollbacks too', async (context) => {
    const { api, register, consumer, open, button, dialog, main, region } = await openConsole(context)
    await register(
      tool('pay.get@1.0.0'),
      ...['2.0.0', '2.0.1'].map((v) => tool(`pay.get@${v}`, { ...BREAKING, ...HELD })),
    )
    await consumer('shop', { tools: { 'pay.*': 'latest-stable' } })
    await api('POST /v1/release', { target: 'pay.get@2.0.0', pool: 'beta' })
    await open('/tools/pay.get?version=2.0.1&tab=changes')

    await textOf(main).toContain('2.0.1 breaks callers of 1.0.0.')
    await textOf(region('Consumers')).toBe('Consumers On 1.0.0 now shop On 2.0.1 now no consumer')
    await button('Release…').click()
    await textOf(dialog.getByRole('alert')).toBe('2.0.1 breaks callers of 1.0.0. This concerns shop.')
    await textOf(dialog).not.toContain('Proved')
    await button('Release').click()
    await button('Roll back…').click()
    await textOf(dialog.getByRole('alert')).toBe('1.0.0 breaks callers of 2.0.1. This concerns shop.')
  })

  test('that was accepted no longer counts as a break', async (context) => {
    const { page, register, open, button, main } = await openConsole(context)
    const matching = (pattern) => ({ inputSchema: { type: 'object', properties: { id: { type: 'string', pattern } } } })
    await register(
      tool('code.check@1.0.0', matching(String.raw`^(a+)b\1$`)),
      tool('code.check@2.0.0', { ...matching(String.raw`^(a*)b\1$`), ...HELD }),
    )
    await open('/tools/code.check?version=2.0.0&tab=changes')
    await textOf(main).toContain('so it counts as a break')
    await button('Accept…').click()
    await page.getByLabel('Reason').fill('The second admits more.')
    await button('Accept').click()
    await textOf(main).toContain('an admin has accepted it as compatible')
    await textOf(main).not.toMatch(/counts as a break|needs a major/)
  })
})

describe('a request carries what the person saw', () => {
  test.for([
    ['Roll back', 'race1.get'],
    ['Deprecate', 'race2.get'],
  ])('%s keeps its version while a colleague rolls that back', async ([verb, id], context) => {
    const { api, register, open, button, dialog, main, soon } = await openConsole(context)
    await register(...['1.0.0', '1.1.0', '1.1.1'].map((version) => tool(`${id}@${version}`)))
    await open(`/tools/${id}`)
    await button(`${verb}…`).click()
    await textOf(dialog).toContain('No consumer would')

    await api('POST /v1/rollback', { target: `${id}@1.1.1` })
    await soon(main.locator('.version-head h2').first()).toBe('1.1.0')
    await textOf(dialog).toMatch(new RegExp(`^${verb} ${id}@1.1.1 .*Something changed while this dialog was open`))
    expect(await button(verb).isDisabled()).toBe(true)
  })

  test('Revoke does not turn into Restore when a colleague is quicker', async (context) => {
    const { api, consumer, open, button, dialog, main, soon } = await openConsole(context)
    await consumer('leaky', {})
    await open('/consumers/leaky')
    await button('Revoke…').click()
    await api('POST /v1/consumers/{name}/revoke', { name: 'leaky' })
    await soon(main).toContain('by admin.')
    await textOf(dialog).toMatch(/^Revoke leaky/)
  })

  test('and is refused if that has changed before the page has heard of it', async (context) => {
    const { page, api, register, consumer, open, button, dialog } = await openConsole(context)
    await register(tool('late.get@1.0.0'), tool('late.get@1.1.0'))
    await open('/tools/late.get')
    await button('Roll back…').click()
    await textOf(dialog).toContain('No consumer would')
    await page.route('**/v1/status', () => {})
    await consumer('newcomer', { tools: { 'late.*': '^1' } })
    await button('Roll back').click()
    await textOf(dialog).toMatch(/newcomer stable 1.1.0 → 1.0.0.*has changed since you looked/)
    expect((await api('GET /v1/tools/{id}', { id: 'late.get' })).current).toBe('1.1.0')
    await button('I have read it').click()
    await button('Roll back').click()
    await expect.poll(() => api('GET /v1/tools/{id}', { id: 'late.get' })).toMatchObject({ current: '1.0.0' })
  })

  test('the tick clears when the objections change, and not when traffic goes on', async (context) => {
    const { page, api, register, consumer, open, button, dialog, soon } = await openConsole(context)
    await register(tool('tick.get@1.0.0'))
    const first = await consumer('first', { tools: { 'tick.*': '^1' } })
    await first('POST /v1/calls', { tool: 'tick.get' })
    await open('/tools/tick.get')
    await button('Retire…').click()
    const tick = page.getByLabel('Go ahead in spite of this')
    await tick.check()

    await consumer('second', { tools: { 'tick.*': '^1' } })
    await soon(dialog).toContain('second gets tick.get@1.0.0 now')
    expect([await tick.isChecked(), await button('Retire').isDisabled()]).toEqual([false, true])
    await tick.check()
    await first('POST /v1/calls', { tool: 'tick.get' })
    await button('Retire').click()
    await dialog.waitFor({ state: 'detached' })
    expect((await api('GET /v1/audit', { limit: 1 })).items[0].changes).toMatchObject([
      { type: 'retired', forced: true },
    ])
  })

  test('Promote is for the step and the state that were shown, and says that it ends a pause', async (context) => {
    const { page, api, register, consumer, open, button, dialog, main, soon } = await openConsole(context)
    await register(tool('step.get@1.0.0'), tool('step.get@1.1.0', HELD))
    await consumer('stepper', { tools: { 'step.*': '^1' } })
    const { id } = await api('POST /v1/rollouts', { target: 'step.get@1.1.0', steps: [50, 100] })
    await open(`/rollouts/${id}`)
    await button('Promote…').click()
    await textOf(dialog).toContain('from 50% of callers to 100%')
    await page.route(
      '**/promote',
      async (route) => {
        await api('POST /v1/rollouts/{id}/promote', { id })
        await route.continue()
      },
      { times: 1 },
    )
    await button('Promote').click()
    await textOf(dialog).toContain('has moved since you looked, and is now running at 100%')
    await button('Back').click()

    await soon(main).toContain('100% current')
    await button('Promote…').click()
    await api('POST /v1/rollouts/{id}/pause', { id })
    await soon(dialog).toContain('is now paused at 100%')
    expect(await button('Promote').isDisabled()).toBe(true)
    await expect(api('POST /v1/rollouts/{id}/promote', { id, state: 'running' })).rejects.toThrow('has moved')
    await button('Back').click()
    await button('Promote…').click()
    await textOf(dialog).toContain('Promoting it also resumes it.')
    expect((await api('GET /v1/rollouts/{id}', { id })).state).toBe('paused')
  })
})

test('a double click or a double Enter confirms once', async (context) => {
  const { page, api, register, consumer, open, visit, button, dialog, region } = await openConsole(context)
  const [refund, read] = [vi.fn(() => 'paid'), vi.fn(() => 'read')]
  await register(
    tool('twice.get@1.0.0', { run: read }),
    tool('twice.get@1.1.0', HELD),
    tool('twice.refund@1.0.0', { effect: 'write', run: refund }),
  )
  await consumer('hasty', { tools: { 'twice.*': '^1' } })
  await open('/playground?consumer=hasty&q=order&tool=twice.get')
  await button('Call').dblclick()
  await textOf(region('Result')).toContain('read')
  await visit('/playground?consumer=hasty&q=order&tool=twice.refund')
  await button('Call…').click()
  // Both come in one task, so that no render can lie between them.
  await dialog.locator('form').evaluate((form: any) => [form.requestSubmit(), form.requestSubmit()])
  await textOf(region('Result')).toContain('paid')
  expect([read.mock.calls.length, refund.mock.calls.length]).toEqual([1, 1])

  const { id } = await api('POST /v1/rollouts', { target: 'twice.get@1.1.0', steps: [5, 25, 100] })
  const promotions: string[] = []
  page.on('request', (request) => request.url().endsWith('/promote') && promotions.push(request.url()))
  await visit(`/rollouts/${id}`)
  await button('Promote…').click()
  await button('Promote').evaluate((confirm: any) => [confirm.click(), confirm.click()])
  await textOf(page.getByRole('list', { name: 'Steps' })).toContain('25% current')
  expect(promotions).toHaveLength(1)
})

test('a deprecation is checked, can be edited, reaches narrowed tokens, and warns an early retirement', async (context) => {
  const { page, api, register, consumer, open, button, dialog, main } = await openConsole(context)
  await register(tool('old.get@1.0.0'), tool('old.get@2.0.0', BREAKING))
  await consumer('narrow', { tools: { 'old.*': '*' } }, { tools: { 'old.*': '^1' } })
  await open('/tools/old.get?version=1.0.0')
  await button('Deprecate…').click()
  await textOf(dialog).toMatch(/1 consumer would be told.*narrow stable gets it/)
  for (const past of [inDays(-2), '0027-06-30']) {
    await page.getByLabel('Ends on').fill(past)
    await textOf(dialog.getByRole('alert')).toContain(`The date ${past} has passed.`)
  }
  await page.getByLabel('Ends on').fill(inDays(30))
  await page.getByLabel('Replacement').fill('old.get@^1')
  await textOf(dialog.getByRole('alert')).toContain('a version cannot replace itself')
  await page.getByLabel('Replacement').fill('old.get@^2')
  await page.getByLabel('Message to consumers').fill('Send an account.')
  await button('Deprecate').click()

  await button('Edit deprecation…').click()
  await page.getByLabel('Ends on').fill(inDays(60))
  await button('Deprecate').click()
  await textOf(main).toContain(`ends on ${inDays(60)}. Use old.get@^2 instead. Send an account.`)
  await button('Retire…').click()
  await textOf(dialog).toContain(`were told that it lasts until ${inDays(60)}`)

  await api('POST /v1/deprecate', { target: 'old.get@1.0.0', sunset: inDays(90), message: '' })
  const { deprecation } = await api('GET /v1/tools/{id}/versions/{version}', { id: 'old.get', version: '1.0.0' })
  expect(deprecation).toEqual({ sunset: inDays(90), replacement: 'old.get@^2' })
})

test('a publisher is offered what it may do, with drill, unrelease and a pool for a rollout', async (context) => {
  const { page, api, register, consumer, open, visit, button, dialog, main, region } = await openConsole(context)
  await register(tool('team.get@1.0.0'), tool('team.get@1.1.0'), tool('team.get@2.0.0', { ...BREAKING, ...HELD }))
  await consumer('steady', { tools: { 'team.*': '^1' } })
  await consumer('eager', { tools: { 'team.*': '^1' }, pool: 'beta' })
  await api('POST /v1/release', { target: 'team.get@1.0.0', pool: 'beta' })
  const { token } = await api('POST /v1/tokens', {
    grant: { operator: 'team', role: 'publisher', namespaces: ['team'] },
  })
  await open('/tools/team.get?version=2.0.0', token)
  await textOf(main.locator('.version-head')).toMatch(/Only an admin can release a new major. Retire…$/)

  await visit('/tools/team.get?version=1.1.0')
  await button('Drill…').click()
  await button('Drill').click()
  await textOf(dialog).toMatch(/It can be rolled back.*steady stable 1.1.0 → 1.0.0/)
  await button('Back').click()
  await button('Unrelease…').click()
  await button('Unrelease').click()
  await button('Roll out…').click()
  await page.getByLabel('Pool').fill('beta')
  await textOf(region('Plan')).toMatch(/Consumers eager/)
  await button('Start rollout').click()
  await textOf(region('Scope')).toContain('Pool beta')
})

test('a dialog keeps its reason and its error, and comes back with the server', async (context) => {
  const { page, register, open, button, dialog, main, soon } = await openConsole(context)
  await register(tool('net.get@1.0.0'), tool('net.get@1.1.0'))
  await open('/tools/net.get')
  await page.route('**/v1/rollback', (route) => route.abort())
  await button('Roll back…').click()
  await textOf(dialog).toContain('No toolcrib server answers')
  await page.getByLabel('Reason').fill('Wrong totals')
  await page.mouse.click(5, 5)
  await page.unroute('**/v1/rollback')
  await soon(dialog).toContain('No consumer would get another version.')
  expect(await page.getByLabel('Reason').inputValue()).toBe('Wrong totals')

  const saving = new Promise<any>((resolve) => void page.route('**/v1/rollback', resolve))
  await button('Roll back').click()
  const route = await saving
  await page.keyboard.press('Escape')
  await dialog.waitFor({ state: 'detached' })
  await route.abort()
  await textOf(main.getByRole('alert')).toContain('Roll back net.get@1.1.0: No toolcrib server answers')
})

test('Enter in the jump box opens what fits the text, and not the answer before', async (context) => {
  const { page, register, open } = await openConsole(context)
  await register(tool('jump.apple@1.0.0'), tool('jump.pear@1.0.0'))
  await open('/sources')
  await page.keyboard.press('Control+k')
  const box = page.getByRole('combobox', { name: /a tool/ })
  await box.fill('apple')
  await textOf(page.getByRole('listbox')).toContain('jump.apple')
  await box.fill('pear')
  await page.keyboard.press('Enter')
  await textOf(page.locator('h1')).toBe('jump.pear')
})

test('a session that is replaced ends, and signing out never only seems to work', async (context) => {
  const { page, url, api, apiAs, open, button, main } = await openConsole(context)
  const session = () => page.evaluate<string>('localStorage.getItem("toolcrib.session/")')
  const isAlive = (token: string) => apiAs(token)('GET /v1/me', {}).then(Boolean, () => false)
  await open('/sources')
  const first = await session()
  await page.goto(`${url}/sources#code=${(await api('POST /v1/sign-in-links', {})).code}`)
  await expect.poll(() => isAlive(first)).toBe(false)

  await page.route('**/v1/session', (route) => route.abort(), { times: 1 })
  await button('Sign out').click()
  await textOf(main.getByRole('alert')).toContain('You are still signed in.')
  const second = await session()
  expect(await isAlive(second)).toBe(true)
  await button('Sign out').click()
  await page.getByLabel('Token').waitFor()
  expect(await isAlive(second)).toBe(false)
})
