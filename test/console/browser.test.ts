import { expect, test } from 'vitest'
import { ADMIN_TOKEN } from '../support/server.ts'
import { manifest, signIn, startBilling, startProxy, textOf, useBrowser, visit } from './support.ts'

const newPage = useBrowser()
const TOOL = 'billing.get_invoice'

test('a link signs in once, a token signs in too, and the browser keeps neither', async (context) => {
  const page = await newPage(context)
  const { url, cli, apiAs } = await startBilling()
  const { url: link } = (await cli('console', '--json')).json
  const requests: string[] = []
  page.on('request', (request) => requests.push(request.url()))
  const kept = () => page.evaluate<string[]>('Object.values(localStorage)')

  await page.goto(link)
  await textOf(page.locator('main')).toContain('Waiting for a decision')
  expect(page.url()).toBe(`${url}/`)
  expect(requests.filter((each) => !each.startsWith(`${url}/`) || each.includes('tcl_'))).toEqual([])

  const [session] = await kept()
  await page.getByRole('button', { name: 'Sign out' }).click()
  await page.getByLabel('Token').waitFor()
  await expect(apiAs(session)('GET /v1/me', {})).rejects.toMatchObject({ kind: 'unauthenticated' })
  await page.goto(link)
  await textOf(page.getByRole('alert')).toContain('This link has been used')

  for (const [token, refusal] of Object.entries({ wrong: 'is unknown', support: "is a consumer's" })) {
    await page.getByLabel('Token').fill(token)
    await page.keyboard.press('Enter')
    await textOf(page.getByRole('alert')).toContain(refusal)
  }
  await signIn(page, `${url}/tools/${TOOL}?version=2.0.0`, ADMIN_TOKEN)
  await page.reload()
  await textOf(page.locator('.version-head')).toContain('2.0.0 held')
  expect(await kept()).toEqual([expect.stringMatching(/^tcs_/)])
})

test("under a proxy's path prefix every address keeps it, and two servers keep their sessions apart", async (context) => {
  const page = await newPage(context)
  const { url, api } = await startBilling()
  const proxy = await startProxy({ one: url, two: url })
  const { code } = await api('POST /v1/sign-in-links', {})

  await page.goto(`${proxy.url}/one/#code=${code}`)
  await page.getByRole('link', { name: `Review ${TOOL}@2.0.0` }).click()
  await page.reload()
  await textOf(page.locator('.version-head')).toContain('2.0.0 held')
  const links = await page.locator('a').evaluateAll((all) => all.map((link) => link.getAttribute('href')))
  expect(links.filter((href) => !href?.startsWith('/one/'))).toEqual([])
  await page.keyboard.type('gs')
  await textOf(page.locator('h1')).toBe('Sources')
  expect(page.url()).toBe(`${proxy.url}/one/sources`)
  expect(proxy.requests.filter((each) => !each.url.startsWith('/one/'))).toEqual([])

  await page.goto(`${proxy.url}/two/tools/`)
  await page.getByLabel('Token').waitFor()
})

test('a held breaking change is reviewed, released with its impact shown first, and rolled back', async (context) => {
  const page = await newPage(context)
  const { url, api, apiAs } = await startBilling()
  const gets = async (consumer) => (await apiAs(consumer)('POST /v1/resolve', { tool: TOOL })).version
  const dialog = page.getByRole('dialog')
  await signIn(page, url, ADMIN_TOKEN)

  await textOf(page.getByRole('region', { name: 'Waiting for a decision' })).toContain(`breaking ${TOOL}@2.0.0`)
  await page.getByRole('link', { name: `Review ${TOOL}@2.0.0` }).click()
  await textOf(page.getByRole('region', { name: 'What changed' })).toMatch(/"account" was added.* \{"number":"\w*"\}/)
  await textOf(page.locator('.diff td.good')).toContain('"account": {')

  await page.getByRole('button', { name: 'Release…' }).click()
  await textOf(dialog).toMatch(/breaks callers of 1.0.0.*finance stable 1.0.0 → 2.0.0.*support stable stays on 1.0.0/)
  expect(await gets('finance')).toBe('1.0.0')
  await dialog.getByLabel('Reason').fill('Finance is ready')
  await dialog.getByRole('button', { name: 'Release' }).click()
  await textOf(page.locator('.version-head')).toContain('2.0.0 released')
  expect([await gets('finance'), await gets('support')]).toEqual(['2.0.0', '1.0.0'])
  expect((await api('GET /v1/audit', { limit: 1 })).items).toMatchObject([
    { actor: 'admin', reason: 'Finance is ready' },
  ])

  await page.getByRole('button', { name: 'Roll back…' }).click()
  await textOf(dialog).toContain('finance stable 2.0.0 → 1.0.0')
  await dialog.getByRole('button', { name: 'Roll back' }).click()
  await textOf(page.locator('.version-head')).toContain('2.0.0 rolled back')
  expect(await gets('finance')).toBe('1.0.0')

  await page.goto(`${url}/tools/${TOOL}?version=1.0.0`)
  await page.getByRole('button', { name: 'Roll back…' }).click()
  await textOf(dialog).toContain('support would be left with no version')
  expect(await dialog.getByRole('button', { name: 'Roll back' }).isDisabled()).toBe(true)
  await dialog.getByLabel('Go ahead in spite of this').check()
  await dialog.getByRole('button', { name: 'Roll back' }).click()
  await textOf(page.locator('.version-head')).toContain('1.0.0 rolled back')
})

test('the tools of a namespace are rolled out and released together', async (context) => {
  const page = await newPage(context)
  const { url, api } = await startBilling()
  await api('POST /v1/tools', { manifests: ['1.0.0', '1.1.0'].map((version) => manifest('billing.list', version)) })
  const dialog = page.getByRole('dialog')
  await signIn(page, `${url}/tools/${TOOL}?version=1.1.0`, ADMIN_TOKEN)

  await page.getByRole('button', { name: 'Roll out…' }).click()
  await dialog.getByLabel('Every tool of billing').check()
  await textOf(dialog).toMatch(/Roll out billing\.\*@1\.1\.0.*Tools 2/)
  await page.keyboard.press('Escape')

  await page.getByRole('button', { name: 'Release…' }).click()
  await dialog.getByLabel('Every tool of billing').check()
  await textOf(dialog).toContain('support stable 1.0.0 → 1.1.0 for 2 tools')
  await dialog.getByRole('button', { name: 'Release' }).click()
  await textOf(page.locator('.version-head')).toContain('1.1.0 released')
  expect((await api('GET /v1/tools', {})).items.map(({ version }) => version)).toEqual(['1.1.0', '1.1.0'])

  await api('POST /v1/tools', { manifests: [manifest('billing.list', '2.0.0')] })
  await page.goto(`${url}/tools/billing.list?version=2.0.0`)
  await page.getByRole('button', { name: 'Release…' }).click()
  await dialog.getByLabel('Every tool of billing').check()
  await textOf(dialog).toMatch(/billing.get_invoice: 2.0.0 breaks callers of 1.1.0\. This concerns finance\./)
})

test('a rollout that is started here is seen to roll back, without a reload', async (context) => {
  const page = await newPage(context)
  const { url, apiAs } = await startBilling()
  const state = page.locator('.page-head').getByRole('status')
  await signIn(page, `${url}/tools/${TOOL}?version=1.1.0`, ADMIN_TOKEN)

  await page.getByRole('button', { name: 'Roll out…' }).click()
  await page.getByLabel('Steps').fill('50, 100')
  await textOf(page.getByRole('region', { name: 'Plan' })).toContain('Steps 50% → 100% Consumers')
  await page.getByRole('button', { name: 'Start rollout' }).click()
  await textOf(state).toBe('running')

  const callThenLook = async () => {
    for (let call = 0; call < 10; call++)
      await apiAs('support')('POST /v1/calls', { tool: TOOL, arguments: { number: '1' } })
    return state.innerText()
  }
  await expect.poll(callThenLook).toBe('rolled back')
  await textOf(page.getByRole('list', { name: 'Steps' })).toMatch(/^50% failed/)
  await textOf(page.getByRole('region', { name: 'History' })).toMatch(/rolled back by.*started by admin/)
  await page.getByRole('img', { name: 'Error rate, baseline against candidate' }).locator('canvas').waitFor()
  expect(await page.getByRole('button', { name: 'Promote…' }).count()).toBe(0)
})

test('a rollout is promoted and aborted by hand, each after saying what that does', async (context) => {
  const page = await newPage(context)
  const { url, api } = await startBilling()
  const { id } = await api('POST /v1/rollouts', { target: `${TOOL}@1.1.0`, steps: [5, 25, 100] })
  const dialog = page.getByRole('dialog')
  await signIn(page, `${url}/rollouts/${id}`, ADMIN_TOKEN)

  await page.getByRole('button', { name: 'Promote…' }).click()
  await textOf(dialog).toContain('from 5% of callers to 25%')
  await dialog.getByRole('button', { name: 'Promote' }).click()
  await textOf(page.getByRole('list', { name: 'Steps' })).toContain('25% current')
  await page.getByRole('button', { name: 'Abort…' }).click()
  await textOf(dialog).toContain('The 25% of callers on the candidate return to the baseline')
  await dialog.getByLabel('Reason').fill('Wrong totals')
  await page.keyboard.press('Enter')
  await textOf(page.getByRole('alert')).toContain('Wrong totals')
  expect((await api('GET /v1/rollouts/{id}', { id })).state).toBe('rolled-back')
})

test('a viewer sees every page, is offered no change, and its session can make none', async (context) => {
  const page = await newPage(context)
  const { url, api, apiAs } = await startBilling()
  const { id } = await api('POST /v1/rollouts', { target: `${TOOL}@1.1.0`, steps: [5, 100] })
  const { revision } = await api('GET /v1/status', {})
  await signIn(page, url, 'auditor')

  const pages = {
    [`/tools/${TOOL}?version=2.0.0`]: 'Wire name',
    [`/tools/${TOOL}?tab=use`]: 'finance latest-stable stable 1.0.0',
    [`/rollouts/${id}`]: 'started by admin',
    [`/consumers/support?tool=${TOOL}`]: 'It is outside the constraint.',
    '/playground?consumer=support&q=invoice': 'only an admin can make one',
    '/sources': 'billing',
    '/calls': 'No call is on record.',
    '/audit?type=published': `published ${TOOL}@2.0.0`,
    '/scorecard': 'No source has drifted',
  }
  for (const [path, text] of Object.entries(pages)) {
    await visit(page, path)
    await textOf(page.locator('aside')).toContain('read only')
    await textOf(page.locator('main')).toContain(text)
    expect([path, await page.locator('main button:not(.plain), main [role=alert]').allInnerTexts()]).toEqual([path, []])
  }

  const asViewer = apiAs(await page.evaluate<string>('localStorage.getItem("toolcrib.session/")'))
  const attempts = await Promise.allSettled([
    asViewer('POST /v1/release', { target: `${TOOL}@2.0.0` }),
    asViewer('POST /v1/rollouts/{id}/abort', { id }),
    asViewer('POST /v1/consumers/{name}/revoke', { name: 'support' }),
    asViewer('POST /v1/calls', { tool: TOOL }),
    asViewer('POST /v1/tokens', { grant: { operator: 'auditor', role: 'admin' } }),
  ])
  expect(attempts).toMatchObject(attempts.map(() => ({ reason: { kind: 'forbidden' } })))
  expect((await api('GET /v1/status', {})).revision).toBe(revision)
})

test('a hostile description, field or reason stays text on every page that shows it', async (context) => {
  const page = await newPage(context)
  const { url, api } = await startBilling()
  const hostile = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> [pay](javascript:window.ran=1)'
  const more = { description: `Pays. ${hostile}` }
  await api('POST /v1/tools', { manifests: [manifest('billing.pay', '1.0.0', {}, more)], reason: hostile })
  const properties = { [hostile]: { description: hostile, enum: [hostile] }, constructor: { $ref: '#' } }
  await api('POST /v1/tools', { manifests: [manifest('billing.pay', '2.0.0', properties, more)] })
  await signIn(page, url, ADMIN_TOKEN)

  const tool = '/tools/billing.pay?version=2.0.0'
  for (const path of ['/', tool, '/tools', `${tool}&tab=changes`, '/playground?q=pays', '/audit']) {
    await visit(page, path)
    await textOf(page.locator('main')).toContain('<script>window.ran=1</script>')
    const made = await page.locator('body :is(img, script, [href^=javascript])').count()
    expect([path, made, await page.evaluate('window.ran')]).toEqual([path, 0, undefined])
  }
})

test('the keyboard alone searches, pages and opens, and filters live in the address', async (context) => {
  const page = await newPage(context)
  const { url, api } = await startBilling()
  const many = Array.from({ length: 60 }, (_, index) => manifest(`billing.report_${100 + index}`, '1.0.0'))
  await api('POST /v1/tools', { manifests: many })
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key)
  }
  await signIn(page, url, ADMIN_TOKEN)

  await press('g', 't')
  await page.getByRole('link', { name: 'Next page' }).press('Enter')
  await textOf(page.getByRole('navigation', { name: 'Pages' })).toContain('11 of 61')
  await press('/')
  await page.keyboard.type('*get*')
  await textOf(page.locator('tbody a').first()).toBe(TOOL)
  expect(page.url()).toBe(`${url}/tools?q=*get*`)
  await press('Escape', 'j', 'Enter')
  await textOf(page.locator('h1')).toBe(TOOL)
  await page.locator('main:focus').waitFor()
  await page.goBack()
  await expect.poll(() => page.getByLabel('Search').inputValue()).toBe('*get*')

  await press('Control+k')
  await page.getByRole('combobox', { name: /a tool/ }).fill('report_142')
  await textOf(page.getByRole('option', { selected: true, name: /tool$/ })).toContain('billing.report_142')
  await press('Enter')
  await textOf(page.locator('h1')).toBe('billing.report_142')
})

test('the playground calls as a consumer, and a server that goes away is said to', async (context) => {
  const page = await newPage(context)
  const { url, api, stop } = await startBilling()
  await signIn(page, `${url}/playground?consumer=support&q=invoice`, ADMIN_TOKEN)
  await textOf(page.getByRole('region', { name: /Definition tokens/ })).toMatch(/All 1 tool \d+/)
  await page.getByRole('button', { name: 'Call', exact: true }).click()
  await textOf(page.getByRole('region', { name: 'Result' })).toContain('"total": 49')
  await expect.poll(() => api('GET /v1/calls', {})).toMatchObject({ items: [{ consumer: 'support', tool: TOOL }] })
  await stop()
  await textOf(page.locator('main')).toContain('The server does not answer')
})
