import { expect, test } from 'vitest'
import { takes } from '../../support/crib.ts'
import { inDays, tool } from '../../telemetry/support.ts'
import { useSharedConsole } from '../shared-console.ts'
import { textOf } from '../support.ts'

const openConsole = useSharedConsole()

test('a held fix of an older major waits too, and search reads the description that is shown', async (context) => {
  const { register, open, visit, main, region } = await openConsole(context)
  const next = { inputSchema: takes('account'), description: 'Tracks a parcel.' }
  await register(
    tool('line.get@1.0.0'),
    tool('line.get@2.0.0', next),
    tool('line.get@1.0.1', { release: false }),
    tool('line.ask@1.0.0', { description: 'Translates a sentence.' }),
    tool('line.ask@1.0.1', { description: 'Answers a question.', release: false }),
  )
  await open('/')
  await textOf(region('Waiting for a decision')).toContain('compatible line.get@1.0.1 Held; it would replace 1.0.0.')
  await visit('/tools?standing=held')
  await textOf(main).toContain('line.get 2.0.0 released 1.0.1')
  await visit('/tools?q=translate+a+sentence')
  await textOf(main.locator('tbody')).toBe('line.ask 1.0.0 released 1.0.1 read Translates a sentence.')
  await visit('/tools?q=line.get@2.0.0+')
  await textOf(main.locator('tbody tr').first()).toContain('line.get')
  await visit('/tools/line.get')
  await textOf(main).toContain('1.0.1 is held')
})

test('the parameter table has the limits under anyOf, in arrays and in allOf', async (context) => {
  const { register, open, region } = await openConsole(context)
  const optional = (schema: object) => ({ anyOf: [schema, { type: 'null' }], default: null })
  const inputSchema = {
    type: 'object',
    properties: {
      size: optional({ type: 'integer', minimum: 1, maximum: 50 }),
      state: optional({ $ref: '#/$defs/State' }),
      tags: optional({ type: 'array', maxItems: 3, items: { type: 'string', enum: ['new', 'old'] } }),
      code: { allOf: [{ type: 'string', maxLength: 8 }], description: 'The code.' },
      either: {
        anyOf: [
          { type: 'string', minLength: 2 },
          { type: 'integer', minimum: 0 },
        ],
      },
      lines: optional({ type: 'array', items: { properties: { sku: { type: 'string' } }, required: ['sku'] } }),
    },
    allOf: [{ required: ['code'], properties: { code: { minLength: 4 } } }],
    $defs: { State: { type: 'string', enum: ['open', 'paid'] } },
  }
  await register(tool('table.get@1.0.0', { inputSchema }))
  await open('/tools/table.get')
  await textOf(region('Arguments').locator('tbody')).toBe(
    [
      'size integer | null – default null · minimum 1 · maximum 50',
      'state string | null – default null · one of "open", "paid"',
      'tags string[] | null – default null · maxItems 3 · each item: one of "new", "old"',
      'code string required The code. maxLength 8 · minLength 4',
      'either string | integer – as string: minLength 2 · as integer: minimum 0',
      'lines object[] | null – default null',
      'sku string required –',
    ].join(' '),
  )
})

test("a very long id leaves the catalog's other columns in view", async (context) => {
  const { page, register, open, main } = await openConsole(context)
  await register(tool(`long.${'get_the_order_'.repeat(9)}id@1.0.0`))
  await open('/tools?q=long.*')
  await textOf(main).toContain('Finds an order.')
  const { x, width } = (await page.getByRole('columnheader', { name: 'Description' }).boundingBox())!
  expect(x + width).toBeLessThanOrEqual(page.viewportSize()!.width)
})

test('audit rows say what was done, and their filters take what the rows show', async (context) => {
  const { api, core, register, consumer, open, visit, main } = await openConsole(context)
  await register(tool('log.get@1.0.0'), tool('log.get@1.1.0', { release: false }))
  const { id } = await consumer('reader', { tools: { 'log.*': '1.0.0' } })
  const next = await api('POST /v1/tokens/{id}/rotate', { id, grace: '1h' })
  await api('DELETE /v1/tokens/{id}', { id: next.id })
  for (const pool of ['beta', 'stable']) await api('POST /v1/release', { target: 'log.get@1.1.0', pool })
  await api('POST /v1/deprecate', { target: 'log.get@1.0.0', sunset: inDays(9) })
  await api('POST /v1/retire', { target: 'log.get@1.0.0', force: true })
  await core.ledger.commit({ actor: 'sync:log' }, (draft) => draft.add({ type: 'thawed', tool: 'log.get' }))
  const changes = main.locator('tbody li')

  await open('/audit?name=reader&type=token-set')
  await textOf(changes).toMatch(
    new RegExp(
      `^token revoked reader ${next.id} token shortened reader ${id}, until \\S+ token issued reader ${next.id}, until \\S+ token issued reader ${id}, until`,
    ),
  )
  await visit('/audit?name=log.get@1.1.0+')
  await textOf(changes).toBe('released log.get@1.1.0 stable released log.get@1.1.0 beta published log.get@1.1.0')
  await visit('/audit?name=log.get@1.0.0&actor=admin')
  await textOf(changes).toBe(`retired log.get@1.0.0 forced deprecated log.get@1.0.0 ends on ${inDays(9)}`)
  await visit('/audit?actor=sync:*')
  await textOf(changes).toBe('thawed log.get')
})

test("the scorecard's advice for a stated version makes its rule pass", async (context) => {
  const { page, register, open, main } = await openConsole(context)
  await register(tool('score.get'))
  await open('/scorecard')
  const rule = main.locator('tbody tr').first()
  await textOf(rule).toMatch(/^1 fail .*score.get@1.0.0 toolcrib chose this number. Fix: State a version/)
  await register(tool('score.get@1.0.0'))
  await page.reload()
  await textOf(rule).toMatch(/^1 pass/)
})

test('the playground shows preloaded tools, says how a call ended, and keeps apart what it should', async (context) => {
  const { page, api, register, consumer, open, button, dialog, region, soon } = await openConsole(context)
  const refund = { description: 'Refunds a payment.', effect: 'write', run: (_, { caller }) => `for ${caller.subject}` }
  await register(tool('play.refund@1.0.0', refund), tool('play.whoami@1.0.0', { description: 'Names the user.' }))
  await consumer('player', {
    tools: { 'play.*': '^1' },
    expose: 'search',
    preload: ['play.whoami'],
    asserts: ['subject'],
  })
  await api('PUT /v1/policies/{name}', { name: 'small', spec: { tools: ['play.refund'], require: 'args.id != "big"' } })
  await open('/playground?consumer=player&q=refund&subject=ann')
  await textOf(region('What the model is shown')).toMatch(/play.refund@1.0.0.*play.whoami@1.0.0 preloaded/)
  const call = async (id: string) => {
    await page.getByLabel('Arguments').fill(JSON.stringify({ id }))
    await button('Call…').click()
    await dialog.getByRole('button', { name: 'Call' }).click()
  }

  await call('big')
  await textOf(page.locator('.announcer')).toBe('The call to play.refund ended with forbidden.')
  await call('small')
  await textOf(region('Result')).toContain('for ann')
  await page.getByLabel('Subject').fill('bob')
  await region('Result').waitFor({ state: 'detached' })
  await register(tool('play.refund@1.0.1', refund))
  await soon(region('Call')).toContain('play.refund@1.0.1')
  expect(await page.getByLabel('Arguments').inputValue()).toBe('{"id":"small"}')
})

test('a tool is blocked and unblocked from its page', async (context) => {
  const { register, open, main, dialog, button, consumer } = await openConsole(context)
  await register(tool('mail.send@1.0.0'))
  const mailer = await consumer('mailer', { tools: { 'mail.*': '^1' } })
  await open('/tools/mail.send')
  await button('Block…').click()
  await textOf(dialog).toContain('mailer')
  await button('Block').click()
  await textOf(main).toContain('No version is served: admin blocked mail.send.')
  await expect(mailer('POST /v1/resolve', { tool: 'mail.send' })).rejects.toMatchObject({ code: 'blocked' })
  await button('Unblock…').click()
  await button('Unblock').click()
  await button('Block…').waitFor()
  expect((await mailer('POST /v1/resolve', { tool: 'mail.send' })).version).toBe('1.0.0')
})
