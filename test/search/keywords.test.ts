import { describe, expect, test, vi } from 'vitest'
import { find, indexOf, SHOP, tool } from './catalog.ts'

const shop = indexOf(SHOP)

describe('the best tool', () => {
  test.each([
    ['a stem', 'cancelling orders', 'orders.cancel_order'],
    ['a camelCase name', 'track', 'orders.trackShipment'],
    ['an example', 'parcel', 'orders.trackShipment'],
    ['an enum value', 'voucher', 'billing.refund'],
    ["a parameter's description", 'reimbursement', 'billing.refund'],
    ['a nested parameter', 'postal code', 'sky.forecast'],
    ['a namespace', 'sky', 'sky.forecast'],
    ['a particle in the name', 'turn on the lamp', 'home.turn_on'],
    ['the other particle', 'turn off the lamp', 'home.turn_off'],
    ['a synonym', 'photo', 'art.resize'],
    ['a kind of value', 'notify bob@example.com', 'mail.send_email'],
    ['a generic word that is a whole name', 'add 3 apples to 5', 'math.add'],
    ['only a generic word', 'list', 'billing.list_invoices'],
    ['accents and full-width letters', 'ＷÉＡＴＨＥＲ', 'sky.forecast'],
    ['swapped letters', 'emial', 'mail.send_email'],
    ['a missing letter', 'wether in Paris', 'sky.forecast'],
    ['a wrong letter', 'list invoixes', 'billing.list_invoices'],
    ['an extra letter', 'refundd', 'billing.refund'],
    ['two misspelt words', 'cancle ordr', 'orders.cancel_order'],
  ])('by %s', async (_, query, id) => {
    expect((await find(shop, query))[0]).toBe(id)
  })

  test('has the word in its name rather than its description or parameters', async () => {
    const index = indexOf([
      tool('a.third', 'Does work.', { properties: { x: { description: 'The ledger.' } } }),
      tool('a.second', 'Reads the ledger.'),
      tool('a.ledger', 'Does work.'),
    ])
    expect(await find(index, 'ledgers')).toEqual(['a.ledger', 'a.second', 'a.third'])
  })

  test('is the same under a namespace that all tools share, even one that is a word of the request', async () => {
    const under = async (namespace) => {
      const index = indexOf(
        SHOP.map(({ definition }) => tool(`${namespace}.${definition.name}`, definition.description)),
      )
      return (await find(index, 'weather for a customer', { limit: 3 })).map((id) => id.split('.')[1])
    }
    expect(await under('weather')).toEqual(await under('zz'))
  })
})

describe('an exact name comes first', () => {
  const index = indexOf([
    tool('a.get_order_status', 'Get order status: get the order, any order.'),
    tool('a.get_order', 'Nothing of note, at some length, so that its score is low.'),
    tool('b.get_order', 'Get an order.', { wireName: 'legacy_fetch' }),
    tool('a.do_it'),
  ])
  test.each([
    ['a.get_order', 'a.get_order'],
    ['A.Get_Order', 'a.get_order'],
    ['a__get_order', 'a.get_order'],
    ['a.get_order@1.0.0', 'a.get_order'],
    ['legacy_fetch', 'b.get_order'],
    ['use `a.get_order` for the order status.', 'a.get_order'],
    ['do_it', 'a.do_it'],
  ])('%s', async (query, id) => expect((await find(index, query))[0]).toBe(id))

  test('in every namespace that has it', async () => {
    expect(await find(index, 'get_order')).toEqual(['b.get_order', 'a.get_order', 'a.get_order_status'])
  })
})

test.each([
  '',
  ' \n',
  '?!',
  'can you please help me with this',
  'launch a rocket to Mars',
  'get horoscope',
  'cook pasta',
  'stock lost',
  '__proto__ constructor',
  '请帮我',
])('nothing fits %j', async (query) => expect(await find(shop, query)).toEqual([]))

test('each part of a request gets a tool, though one family could fill the list', async () => {
  const family = Array.from({ length: 60 }, (_, n) =>
    tool(`w${n}.weather_forecast`, 'The weather forecast for a city.'),
  )
  const others = Array.from({ length: 2000 }, (_, n) => tool(`x.thing${n}`, n < 100 ? 'Send an email.' : 'Other.'))
  const found = await find(indexOf([...family, ...others]), 'get the city weather forecast and then send an email')
  expect(found[0]).toMatch(/weather_forecast/)
  expect(found.some((id) => id.startsWith('x.'))).toBe(true)
})

test("a file that a result goes to asks for a tool that writes it, and a path's folders ask for nothing", async () => {
  const index = indexOf([...SHOP, tool('fs.read_file', 'Reads a file.'), tool('fs.write_file', 'Writes a file.')])
  expect(await find(index, 'put it into /srv/invoices/today.md')).toEqual(['fs.write_file', 'fs.read_file'])
  expect((await find(index, 'what is in notes.txt'))[0]).toBe('fs.read_file')
})

describe('a category', () => {
  test('is listed by an empty query, in any case', async () => {
    expect(await find(shop, '', { category: 'BILLING' })).toEqual(['billing.list_invoices', 'billing.refund'])
    expect(await find(shop, '', { category: 'orders', limit: 1 })).toEqual(['orders.cancel_order'])
    expect(await find(shop, '', { category: 'none' })).toEqual([])
  })

  test('filters a search, exact names included', async () => {
    expect(await find(shop, 'order invoices', { category: 'Billing' })).toEqual(['billing.list_invoices'])
    expect(await find(shop, 'cancel_order', { category: 'Billing' })).toEqual([])
  })
})

test('a huge query is read at both ends', async () => {
  const pasted = 'lorem ipsum, dolor '.repeat(400_000)
  expect(await find(shop, `refund ${pasted}`)).toEqual(['billing.refund'])
  expect(await find(shop, `${pasted} refund`)).toEqual(['billing.refund'])
  expect(await find(shop, 'a'.repeat(8_000_000))).toEqual([])
})

test('a huge or cyclic definition is indexed in part', async () => {
  const properties = Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`p${n.toString(36)}q`, {}]))
  properties.self = { properties }
  const index = indexOf([tool('a.big', `Ledger ${Object.keys(properties).join(' ')}`, { properties }), ...SHOP])
  expect(await find(index, 'ledger')).toEqual(['a.big'])
})

test.each([
  [0, 0],
  [Number.NaN, 0],
  [1, 1],
  [Infinity, 2],
])('a limit of %d gives %d', async (limit, count) => expect(await find(shop, 'lamp', { limit })).toHaveLength(count))

describe('Chinese, Japanese and Korean', () => {
  const index = indexOf([
    tool('t.zh', '查询城市的天气预报'),
    tool('t.book', '购买图书'),
    tool('t.ja', 'メールを送信します'),
    tool('t.ko', '주문을 취소합니다'),
  ])
  test.each([
    ['请问北京明天的天气怎么样？', ['t.zh']],
    ['书', ['t.book']],
    ['メールを書く', ['t.ja']],
    ['주문 취소', ['t.ko']],
    ['今天吃饺子', []],
  ])('%s', async (query, ids) => expect(await find(index, query)).toEqual(ids))
})

describe('a dictionary', () => {
  const text =
    '\uFEFF# CC-CEDICT\r\n天氣 天气 [tian1 qi4] /weather/\r\n發票 发票 [fa1 piao4] /invoice (for a lamp)/CL:張|张[zhang1]/\r\n'

  test('is read once, at the first Chinese query, and finds English tools', async () => {
    const dictionary = vi.fn(async () => text)
    const index = indexOf(SHOP, { dictionary })
    await index.warm()
    await find(index, 'weather メール天気')
    expect(dictionary).not.toHaveBeenCalled()
    expect(index.status.dictionary).toEqual({ state: 'unused' })

    const found = await Promise.all([find(index, '北京的天气怎么样'), find(index, '我的發票')])
    expect(found).toEqual([['sky.forecast'], ['billing.list_invoices']])
    expect(dictionary).toHaveBeenCalledOnce()
    expect(index.status.dictionary).toEqual({ state: 'ready' })
  })

  test.each([
    [async () => 'not a dictionary', /no CC-CEDICT entry/],
    [() => Promise.reject(new Error('cedict.txt is missing')), /is missing/],
  ])('that cannot be read leaves keywords working', async (dictionary, error) => {
    const index = indexOf(SHOP, { dictionary })
    expect(await find(index, '天气 refund')).toEqual(['billing.refund'])
    expect(index.status.dictionary).toEqual({ state: 'failing', error: expect.stringMatching(error) })
  })
})
