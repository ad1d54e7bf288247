import { expect, test } from 'vitest'
import { runCli } from '../../support/cli.ts'
import { takes } from '../../support/crib.ts'
import { reply, startService } from '../../support/http-service.ts'
import { ADMIN_TOKEN } from '../../support/server.ts'
import { tool } from '../../telemetry/support.ts'
import { useSharedConsole } from '../shared-console.ts'
import { manifest, textOf } from '../support.ts'

const openConsole = useSharedConsole()

test("a failed call shows its status and the upstream's words, to those who may read them", async (context) => {
  const { page, url, api, apiAs, consumer, open, visit, dialog, main, region } = await openConsole(context)
  const service = await startService((request, response) =>
    request.url.includes('A-401')
      ? reply(response, 401, {}, 'Unknown key')
      : reply(response, 500, {}, 'database password expired, reading A-17 for ann@example.com'),
  )
  await api('PUT /v1/sources/{name}', { name: 'billing', spec: { http: { url: service.url } } })
  await api('POST /v1/tools', { manifests: [manifest('billing.get', '1.0.0', { number: { type: 'string' } })] })
  const app = await consumer('app', { tools: { 'billing.*': '^1' } })
  for (const number of ['A-401', 'A-17', 'A-17'])
    await app('POST /v1/calls', { tool: 'billing.get', arguments: { number } })
  const said = 'HTTP 500 Internal Server Error database password expired, reading [value] for [email]'

  await open('/calls?tool=billing.get@1.0.0+')
  await textOf(main.locator('tbody')).toMatch(/tool_error HTTP 500.*tool_error HTTP 500.*tool_error HTTP 401/)
  await page.locator('tbody button').first().click()
  await textOf(dialog).toContain(`tool_error ${said} 2`)
  await visit('/tools/billing.get')
  await textOf(region('Latest errors')).toMatch(/database password expired.*HTTP 401 Unauthorized Unknown key/)

  const tokenOf = async (grant) => (await api('POST /v1/tokens', { grant: { operator: 'someone', ...grant } })).token
  const viewer = await tokenOf({ role: 'viewer' })
  const readers = [
    viewer,
    await tokenOf({ role: 'publisher', namespaces: ['other'] }),
    await tokenOf({ role: 'publisher', namespaces: ['billing'] }),
  ]
  const reads = await Promise.allSettled(
    readers.map((each) => apiAs(each)('GET /v1/tools/{id}/errors', { id: 'billing.get' })),
  )
  expect(reads.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled'])
  const shown = await Promise.all(
    [ADMIN_TOKEN, viewer].map((token) =>
      runCli(['show', 'billing.get'], { env: { TOOLCRIB_URL: url, TOOLCRIB_TOKEN: token } }),
    ),
  )
  expect(shown.map(({ code, stdout }) => [code, stdout.includes(said)])).toEqual([
    [0, true],
    [0, false],
  ])
})

test('a refused call is under its tool, names its policy, and leads to the reason', async (context) => {
  const { page, api, apiAs, register, consumer, open, dialog, main, region } = await openConsole(context)
  await register(tool('vault.open@1.0.0'))
  await api('PUT /v1/policies/{name}', {
    name: 'staff-only',
    spec: { tools: ['vault.*'], require: 'caller.consumer == "staff"' },
  })
  const tools = { 'vault.*': '^1' }
  const [denied, gone, guest] = [
    await consumer('denied', { tools, deny: ['vault.open'] }),
    await consumer('gone', { tools }),
    await consumer('guest', { tools }),
  ]
  await api('POST /v1/consumers/{name}/revoke', { name: 'gone' })
  const hidden = await denied('POST /v1/calls', { name: 'vault__open' })
  expect(JSON.stringify(hidden)).not.toContain('vault.open')
  await expect(gone('POST /v1/calls', { tool: 'vault.open' })).rejects.toThrow('revoked')
  await expect(
    apiAs(guest.token, { 'toolcrib-subject': 'ann' })('POST /v1/calls', { tool: 'vault.open' }),
  ).rejects.toThrow('asserts')
  await guest('POST /v1/calls', { tool: 'vault.open' })

  await open('/calls?tool=vault.open')
  const rows = [
    ['forbidden by staff-only vault.open@1.0.0 guest', 'staff-only refuses this caller'],
    ['forbidden by consumers.guest.asserts vault.open guest ann', 'may not state "subject"'],
    ['forbidden vault.open gone', 'is revoked'],
    ['unknown_tool vault.open denied', 'A deny pattern matches it'],
  ]
  for (const [index, [row, reason]] of rows.entries()) {
    await textOf(main.locator('tbody tr').nth(index)).toContain(row)
    await page.locator('tbody button').nth(index).click()
    await dialog.getByRole('link', { name: 'Explain the route' }).click()
    await textOf(region('Explain')).toMatch(new RegExp(`Refused vault.open.*${reason}`))
    await page.goBack()
  }
})

test("Explain and the playground get what the consumer's own token gets", async (context) => {
  const { page, api, register, consumer, open, visit, button, dialog, main, region } = await openConsole(context)
  const run = (_, { caller }) => `for ${caller.tags.tenant}`
  await register(tool('rent.get@1.0.0', { run }), tool('rent.get@1.1.0', { run, release: false }))
  await register(tool('rent.mine@1.0.0', { inputSchema: takes('user') }))
  await api('POST /v1/release', { target: 'rent.get@1.1.0', pool: 'beta' })
  await api('PUT /v1/policies/{name}', {
    name: 'own',
    spec: { tools: ['rent.mine'], bind: { user: 'caller.subject' } },
  })
  const spec = { tags: { tenant: 'acme' }, asserts: ['tenant'], pools: [{ match: { ring: 'early' }, pool: 'beta' }] }
  const early = await consumer('tenant', { tools: { 'rent.*': '^1' }, ...spec }, { tags: { ring: 'early' } })

  await open('/playground?consumer=tenant&q=order&tool=rent.get&tags=tenant%3Dother')
  await button('Call').click()
  await textOf(region('Result')).toContain('for acme')
  await page.getByLabel('Subject').fill('ann')
  await textOf(main).toContain('may not state "subject"')
  expect(await button('Call').count()).toBe(0)

  await visit('/consumers/tenant?tool=rent.mine')
  await textOf(region('Explain')).toMatch(/Refused rent.mine .*own refuses this caller: This tool needs caller.subject/)
  await visit('/consumers/tenant?tool=rent.get')
  await textOf(region('Explain')).toContain('Gets rent.get@1.0.0')
  await page.getByLabel('Token id').fill(early.id)
  await textOf(region('Explain')).toContain('Gets rent.get@1.1.0')

  await early('POST /v1/calls', { tool: 'rent.get' })
  await visit('/calls?tool=rent.get@1.1.0')
  await textOf(main.locator('tbody')).toContain('rent.get@1.1.0')
  await page.locator('tbody button').click()
  await textOf(dialog).toContain('Tags ring=early Pool beta')
  await dialog.getByRole('link', { name: 'Explain the route' }).click()
  await textOf(region('Explain')).toMatch(/Gets rent.get@1.1.0.*The pool is beta/)
})
