import { expect, test } from 'vitest'
import { ABOVE_100, refundTool } from '../approvals/support.ts'
import { answerOf } from '../support/crib.ts'
import { useSharedConsole } from './shared-console.ts'

const start = useSharedConsole({ policies: [ABOVE_100] })

test('the inbox counts what waits, shows the arguments as text, and decides', async (context) => {
  const { page, main, dialog, button, register, consumer, open, soon } = await start(context)
  const { tool, paid } = refundTool()
  await register(tool)
  const api = await consumer('desk', { tools: { '*': '*' } })
  const refund = async (amount) =>
    answerOf((await api('POST /v1/calls', { tool: tool.id, arguments: { amount, note: '<img src=x>' } })).result) as any
  const [first] = [await refund(500), await refund(600)]
  await open(new URL(first.url).pathname)
  const inbox = page.locator('aside').getByRole('link', { name: /^Approvals/ })
  await soon(inbox).toBe('Approvals 2')
  await soon(main.locator('pre')).toContain('"note": "<img src=x>"')
  await button('Approve…').click()
  await button('Approve').click()
  await soon(inbox).toBe('Approvals 1')
  expect((await refund(500)).text).toBe('refund 1')

  await inbox.click()
  await main.getByRole('link', { name: 'billing.refund' }).click()
  await button('Reject…').click()
  await dialog.getByLabel('Reason').fill('No receipt.')
  await button('Reject').click()
  await soon(main).toContain('No receipt.')
  expect([(await refund(600)).text, paid.length]).toEqual([expect.stringContaining('No receipt.'), 1])
})

test('an open dialog keeps its reason through an outage, and says that a colleague has decided', async (context) => {
  const { page, api, main, dialog, button, register, consumer, open, soon } = await start(context)
  const { tool } = refundTool()
  await register(tool)
  const app = await consumer('till', { tools: { '*': '*' } })
  const { result } = await app('POST /v1/calls', { tool: tool.id, arguments: { amount: 700 } })
  const path = new URL((answerOf(result) as any).url).pathname
  await open(path)
  await button('Reject…').click()
  await dialog.getByLabel('Reason').fill('No receipt.')
  await page.route('**/v1/approvals/*', (route) => route.abort())
  await soon(main).toContain('No toolcrib server answers')
  await page.unroute('**/v1/approvals/*')

  await api('POST /v1/approvals/{id}/approve', { id: path.split('/').at(-1)! })
  await soon(dialog).toContain('admin has approved this call since you opened this.')
  expect([await dialog.getByLabel('Reason').inputValue(), await button('Reject').isDisabled()]).toEqual([
    'No receipt.',
    true,
  ])
})
