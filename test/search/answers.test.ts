import { describe, expect, test } from 'vitest'
import { actionsAskedBy } from '../../src/search/requested-action.ts'
import { answerOf, takes } from '../support/crib.ts'
import { idsOf, openShop } from './shop.ts'

const NAMESPACES = 'Namespaces: billing, filesystem, orders, sky. Categories: Delivery.'

describe('browsing', () => {
  test('a namespace is a category, in any case', async () => {
    const task = (await openShop()).task()
    expect(idsOf((await task.search('read file', { category: 'FileSystem' })).tools)).toEqual(['filesystem.read_file'])
    expect(await task.search('', { category: 'orders', limit: 4 })).not.toHaveProperty('gap')
    const cut = await task.search('', { category: 'orders', limit: 2 })
    expect([idsOf(cut.tools), cut.gap]).toEqual([
      ['orders.add_note', 'orders.cancel_order'],
      expect.stringContaining('has more tools'),
    ])
  })

  test.each([
    ['an empty query', '', undefined, /^Namespaces/],
    ['an unknown category', 'read file', 'files', /^There is no category or namespace "files"\./],
    [
      'a query that matches nothing',
      'parcel',
      undefined,
      /^No word of this request matched a tool, but .* search again/,
    ],
    [
      'one that matches nothing in its category',
      'weather',
      'delivery',
      /matched a tool in delivery.*without the category/,
    ],
  ])('%s shows what there is', async (_, query, category, start) => {
    const { tools, gap } = await (await openShop()).task().search(query, { category })
    expect(tools).toEqual([])
    expect(gap).toMatch(start)
    expect(gap).toContain(NAMESPACES)
  })

  test('names no namespace or category of a tool that the caller may not see', async () => {
    const task = (await openShop()).task({ tools: { 'sky.*': '*' } })
    expect((await task.search('')).gap).toMatch(/^Namespaces: sky\. To list/)
    const [hidden, absent] = await Promise.all(['orders', 'nobody'].map((category) => task.search('', { category })))
    expect(hidden.gap?.replace('orders', 'nobody')).toBe(absent.gap)
  })

  test('search_tools takes an empty query, and a category alone', async () => {
    const turn = await (await openShop()).task().turn({ format: 'mcp' })
    const calls = [{ query: ' ' }, { category: 'sky' }].map((args) => ({ name: 'search_tools', arguments: args }))
    const [overview, listed] = (await turn.run(calls)).map((result) => answerOf(result).text)
    expect(overview).toContain(NAMESPACES)
    expect(listed).toContain('sky__forecast')
  })
})

describe('a query', () => {
  test('loads a destructive tool only when it asks for that, while a search finds it', async () => {
    const crib = await openShop()
    await crib.register({
      id: 'orders.delete_order',
      description: 'No effect is stated.',
      inputSchema: takes(),
      run() {},
    })
    const loadedBy = async (query) => idsOf((await crib.task().turn({ format: 'mcp', query })).loaded).sort()
    const harmless = ['orders.add_note', 'orders.get_order', 'orders.get_shipment']
    expect(await loadedBy('Where is the shipment of my order?')).toEqual(harmless)
    expect(await loadedBy('Please cancel my order')).toEqual([...harmless, 'orders.cancel_order'].sort())
    expect(idsOf((await crib.task().search('order')).tools)).toContain('orders.cancel_order')
  })

  test.each([
    ['I am cancelling this', 'order_cancel', '', true],
    ['get rid of the draft', 'deleteFile', '', true],
    ['use orders.cancel_order', 'cancel_order', '', true],
    ['go to the login page', 'browser_navigate', '', true],
    ['drain the node', 'node_drain', 'Drains a node.', true],
    ['请取消订单', 'order_op', '取消一个订单', true],
    ['which nodes are there?', 'node_drain', 'Drains a node.', false],
    ['why was my order cancelled?', 'cancel_order', '', false],
    ["don't cancel my order", 'cancel_order', '', false],
    ['what is my account balance', 'delete_account', 'Account removal.', false],
    ['我的订单在哪里', 'order_op', '取消一个订单', false],
  ])('%j asks for %s (%s): %s', (request, name, description, isAsked) => {
    expect(actionsAskedBy(request)({ name, description })).toBe(isAsked)
  })
})

test('effects limit what a turn shows, finds and runs', async () => {
  const task = (await openShop()).task()
  await task.search('cancel order')
  const options = { format: 'mcp', effects: ['read'] } as const
  const turn = await task.turn({ ...options, query: 'cancel my order', preload: ['billing.*'] })
  expect(idsOf(turn.loaded).sort()).toEqual(['orders.get_order', 'orders.get_shipment'])

  const calls = [{ name: 'search_tools', arguments: { query: 'refund' } }, { name: 'orders__cancel_order' }]
  for (const replies of [await turn.run(calls), await task.run(calls, options)]) {
    expect(replies[0].structuredContent).toMatchObject({ tools: [] })
    expect(answerOf(replies[1]).code).toBe('not_loaded')
  }
  await expect(task.turn({ format: 'mcp', effects: ['reads' as never] })).rejects.toThrow(/effects/)
})

test('a deprecated tool ranks below its replacement, if the caller may use that', async () => {
  const crib = await openShop()
  await crib.register({ id: 'meteo.outlook', description: 'The days ahead.', inputSchema: takes(), run() {} })
  await crib.api('POST /v1/deprecate', { target: 'sky.forecast@1.0.0', replacement: 'meteo.outlook' })
  expect(idsOf((await crib.task().search('weather')).tools)).toEqual(['meteo.outlook', 'sky.forecast'])
  expect(idsOf((await crib.task({ tools: { 'sky.*': '*' } }).search('weather')).tools)).toEqual(['sky.forecast'])
})
