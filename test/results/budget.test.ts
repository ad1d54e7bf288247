import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { describe, expect, test } from 'vitest'
import { previewOf } from '../../src/results/preview.ts'
import { readPart } from '../../src/results/read.ts'
import { exceeds } from '../../src/results/tokens.ts'
import { connectHttp, MODERN, textOf, tokenOf } from '../mcp/support.ts'
import { answerOf, openCrib } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'

const ORDERS = Array.from({ length: 3000 }, (_, n) => ({
  id: `order-${n}`,
  total: n / 2,
  state: n % 1000 === 7 ? 'lost' : 'sent',
  items: [{ sku: `sku-${n}` }],
  ...(n === 2999 && { coupon: 'LAST' }),
}))
const LOG = Array.from({ length: 9000 }, (_, n) => `${n === 4321 ? 'ERROR disk full' : 'INFO all is well'} (${n})`)
const VALUES = { orders: { page: 1, orders: ORDERS }, log: LOG.join('\n'), line: LOG.join(' '), small: { ok: true } }
const everything = { tools: { '*': '*' } }

async function open(options = {}) {
  const crib = await openCrib({ consumers: { app: everything, other: everything }, ...options })
  await crib.register({
    id: 'shop.get',
    description: 'Gets.',
    inputSchema: { type: 'object' },
    run: ({ what }) => VALUES[what],
  })
  return crib
}

async function converse(crib, caller = {}, options = {}) {
  const task = crib.task({ consumer: 'app', subject: 'ann', ...caller })
  const turn = () => task.turn({ format: 'mcp', preload: ['shop.get'], ...options })
  const run = async (name, args) => answerOf((await (await turn()).run([{ name, arguments: args }]))[0]) as any
  const names = async () => (await turn()).tools.map(({ name }) => name)
  return { task, names, run, get: (what) => run('shop__get', { what }) }
}

test('a large result becomes a preview, and read_result is offered from then on', async () => {
  const { task, names, get } = await converse(await open())
  expect(await get('small')).toMatchObject({ text: '{"ok":true}' })
  expect(await names()).toEqual(['search_tools', 'shop__get'])

  const { text, result } = await get('orders')
  expect(countTokens(text)).toBeLessThanOrEqual(1000)
  expect(JSON.parse(text)).toMatchObject({
    handle: result,
    counts: { orders: '3000 items' },
    shape:
      '{ page: number; orders: { id: string; total: number; state: string; items: { sku: string }[]; coupon?: string }[] }',
    preview: {
      page: 1,
      orders: expect.arrayContaining([ORDERS[0], expect.stringMatching(/^\[cut: 29\d\d more items\]$/)]),
    },
  })
  expect(await names()).toEqual(['search_tools', 'shop__get', 'read_result'])
  expect(await task.call('shop.get', { what: 'orders' })).toEqual(VALUES.orders)
})

test('a conversation that is taken up from its history has read_result too', async () => {
  const crib = await open()
  const { text } = await (await converse(crib)).get('orders')
  const { names } = await converse(crib, {}, { history: [{ role: 'tool', content: text }] })
  expect(await names()).toContain('read_result')
})

describe('read_result', () => {
  async function reader(what, options = {}) {
    const { get, run } = await converse(await open(), {}, options)
    const { result: handle } = await get(what)
    return async (args) => {
      const { text, code } = await run('read_result', { handle, ...args })
      expect(countTokens(text)).toBeLessThanOrEqual(options.maxResultTokens ?? 8000)
      return code ? text : JSON.parse(text)
    }
  }

  test('filters, picks and follows paths in JSON', async () => {
    const read = await reader('orders')
    expect(await read({ where: 'item.state == "lost" && item.total > 100', fields: ['id', 'items[].sku'] })).toEqual({
      path: 'orders',
      total: 3000,
      matched: 2,
      items: [1007, 2007].map((n) => ({ id: `order-${n}`, 'items[].sku': [`sku-${n}`] })),
    })
    expect((await read({ grep: 'last' })).items).toEqual([ORDERS[2999]])
    expect((await read({ path: 'orders[].total', offset: 4, limit: 2 })).items).toEqual([2, 2.5])
    expect(await read({ path: 'orders[7].total' })).toEqual({ path: 'orders[7].total', value: 3.5 })
    expect(await read({ where: 'item.total < 10', limit: 0 })).toMatchObject({ matched: 20, items: [] })
  })

  test('names what is wrong with a request, where an empty answer would mislead', async () => {
    const read = await reader('orders')
    expect(await read({ path: 'order[0]' })).toMatch(/^invalid_arguments.*has the keys page, orders/)
    expect(await read({ where: 'item.totl > 1' })).toMatch(/^invalid_arguments.*totl/)
    expect(await read({ fields: ['name'] })).toMatch(/No item has the field "name". They have: id, total/)
    expect(await read({ filter: 'lost' })).toMatch(/no such key as "filter"/)
  })

  test.for(['log', 'line'])('greps text, also where it is one %s', async (what) => {
    const read = await reader(what)
    for (const grep of ['error DISK', 'ERR.R disk (full|empty)']) {
      const { matches } = await read({ grep })
      expect(matches[0]).toMatch(new RegExp(`^${what === 'log' ? 4322 : 1}: .*ERROR disk full \\(4321\\)`))
      expect(matches.length).toBeLessThanOrEqual(2)
    }
  })

  test.for(['log', 'line'])('gives all of a %s in pages that keep to the budget', async (what) => {
    const read = await reader(what, { maxResultTokens: 20_000 })
    let whole = ''
    for (let offset = 0; offset !== undefined;) {
      const page = await read({ offset })
      whole += page.text
      offset = page.nextOffset
    }
    expect(whole).toBe(VALUES[what])
  })
})

test('whatever the value, a preview and a page are JSON within the budget, and the estimate lets no large text pass', async () => {
  const text = fc.oneof(
    fc.string({ size: 'xlarge' }),
    fc.base64String({ minLength: 2000 }),
    fc.string({ unit: 'grapheme', size: 'large' }),
  )
  const value = fc.oneof(
    text,
    fc.array(fc.oneof(fc.jsonValue(), text), { minLength: 1 }),
    fc.dictionary(fc.string(), fc.oneof(fc.jsonValue(), text)),
  )
  await fc.assert(
    fc.asyncProperty(value, fc.constantFrom(200, 700), async (data, budget) => {
      const [preview, page] = [
        await previewOf(data, 'res_123456789012', budget),
        JSON.stringify(await readPart(data, {}, budget)),
      ]
      expect(JSON.parse(preview)).toHaveProperty('preview')
      expect(Math.max(countTokens(preview), countTokens(page))).toBeLessThanOrEqual(budget)
      const json = JSON.stringify(data)
      if (countTokens(json) > budget * 1.1) expect(await exceeds(json, budget)).toBe(true)
    }),
    { seed: 22, numRuns: 60 },
  )
})

test('a kept result works on another node, for its caller alone, and the store does not show it', async () => {
  const store = join(scratchFolder(), 'store.db')
  const [first, second] = [await open({ store }), await open({ store })]
  const { result: handle } = await (await converse(first)).get('orders')
  const readAs = async (caller) =>
    (await (await converse(second, caller)).run('read_result', { handle, grep: 'LAST' })).text
  expect(await readAs({})).toContain('order-2999')
  for (const caller of [{ subject: 'bob' }, { consumer: 'other' }, { tags: { tenant: 'b' } }])
    expect(await readAs(caller)).toMatch(/no such result/)
  expect(Buffer.concat([store, `${store}-wal`].map((file) => readFileSync(file))).includes('order-2999')).toBe(false)
})

test('over MCP and HTTP a plain call stays whole unless its consumer sets a budget, and call_tool does not', async () => {
  const outputSchema = { type: 'object', required: ['orders'] }
  const result = { content: [{ type: 'text', text: JSON.stringify(VALUES.orders) }], structuredContent: VALUES.orders }
  const { mcp } = await startUpstream({ transport: 'http', tools: [{ name: 'list', outputSchema, does: { result } }] })
  const consumer = (name, more = {}) => ({ [name]: { token: tokenOf(name), ...everything, ...more } })
  const { url } = await startServer({
    sources: { shop: { mcp } },
    consumers: {
      ...consumer('plain'),
      ...consumer('seeker', { expose: 'search' }),
      ...consumer('thrifty', { maxResultTokens: 500 }),
    },
  })
  const [plain, seeker, thrifty] = await Promise.all(
    ['plain', 'seeker', 'thrifty'].map((name) => connectHttp(url, MODERN, name)),
  )
  const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name)
  await expect.poll(() => namesOf(plain)).toEqual(['shop__list'])
  expect((await plain.callTool({ name: 'shop__list' })).structuredContent).toEqual(VALUES.orders)

  for (const [client, call] of [
    [seeker, { name: 'call_tool', arguments: { handle: 'shop__list' } }],
    [thrifty, { name: 'shop__list' }],
  ] as const) {
    expect(await namesOf(client)).toContain('read_result')
    const preview = await client.callTool(call)
    expect(preview).not.toHaveProperty('structuredContent')
    const { handle } = JSON.parse(textOf(preview))
    expect(textOf(await client.callTool({ name: 'read_result', arguments: { handle, grep: 'LAST' } }))).toContain(
      'order-2999',
    )
  }

  const post = async (name, body) => {
    const headers = { authorization: `Bearer ${tokenOf(name)}`, 'content-type': 'application/json' }
    return (await (await fetch(`${url}/v1/calls`, { method: 'POST', headers, body: JSON.stringify(body) })).json())
      .result
  }
  expect((await post('plain', { tool: 'shop.list' })).structuredContent).toEqual(VALUES.orders)
  expect((await post('thrifty', { tool: 'shop.list', whole: true })).structuredContent).toEqual(VALUES.orders)
  const { handle } = JSON.parse(textOf(await post('thrifty', { tool: 'shop.list' })))
  expect(
    (await post('thrifty', { name: 'read_result', arguments: { handle, limit: 1 } })).structuredContent.items,
  ).toEqual([ORDERS[0]])
})
