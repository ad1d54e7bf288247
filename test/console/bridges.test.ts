import { expect, test } from 'vitest'
import { integer, REFUND, text, tool } from '../bridge/support.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { signIn, textOf, useBrowser } from './support.ts'

const newPage = useBrowser()

test('the overview shows a break, and one confirmation sets its bridge', { timeout: 60_000 }, async (context) => {
  const page = await newPage(context)
  const upstream = await startUpstream({ transport: 'http', tools: [REFUND] })
  const { url, api, apiAs } = await startServer({
    sources: { billing: { mcp: upstream.mcp } },
    consumers: { support: { token: 'the-token-of-support', tools: { 'billing.*': '^1' } } },
    operators: { ana: { token: 'the-token-of-ana', role: 'admin' } },
  })
  const refund = async () =>
    (await apiAs('the-token-of-support')('POST /v1/calls', { tool: 'billing.refund', arguments: { order: 'A-1' } }))
      .code
  upstream.update({
    tools: [tool('refund', { order_id: text, amount: integer, reason: text, shop: integer }, ['order_id', 'shop'])],
  })
  await api('POST /v1/sources/{name}/sync', { name: 'billing' })
  expect(await refund()).toBe('unavailable')

  await signIn(page, url, 'the-token-of-ana')
  const waiting = page.getByRole('region', { name: 'Waiting for a decision' })
  await textOf(waiting).toMatch(
    /drifted billing.refund@1.0.0 .*"order" was removed.* support 100% refused \(1 of 1 calls\)/,
  )
  await page.getByRole('button', { name: 'Bridge billing.refund@1.0.0' }).click()
  const dialog = page.getByRole('dialog')
  const confirm = dialog.getByRole('button', { name: 'Set the bridge' })
  expect(await confirm.isDisabled()).toBe(true)
  await dialog.getByLabel('The value of shop').fill('7')
  await textOf(dialog.getByRole('list', { name: 'Proof' })).toMatch(/^proved/)
  await confirm.click()
  await textOf(waiting).toContain('Nothing waits.')
  expect(await refund()).toBeUndefined()
  expect(upstream.received('tools/call')[0].params.arguments).toEqual({ order_id: 'A-1', shop: 7 })

  await page.goto(`${url}/bridges`)
  await textOf(page.locator('main')).toMatch(/bridged billing.refund@1.0.0 .*0% refused.*billing.refund@\^1.*proved/)
  const stored = async () => (await api('GET /v1/bridges', {})).items[0].spec
  const first = await stored()
  for (const [shop, opener, verb] of [
    [8, 'Edit…', 'Set the bridge'],
    [9, 'Remove…', 'Remove'],
  ] as const) {
    await page.getByRole('button', { name: opener }).click()
    const colleagues = {
      ...first,
      arguments: first.arguments!.map((step) => ('set' in step ? { ...step, value: shop } : step)),
    }
    await api('POST /v1/bridges', { bridges: [colleagues] })
    await dialog.getByRole('button', { name: verb }).click()
    await textOf(dialog.getByRole('alert')).toContain('edited or removed since you looked')
    expect(await stored()).toEqual(colleagues)
    await dialog.getByRole('button', { name: 'Back' }).click()
    await textOf(page.getByRole('region', { name: 'billing.refund@^1' })).toMatch(new RegExp(`shop.*${shop}`))
  }
  await page.getByRole('button', { name: 'Remove…' }).click()
  await dialog.getByRole('button', { name: 'Remove' }).click()
  await textOf(page.locator('main')).toContain('drifted billing.refund@1.0.0')
})
