import { describe, expect, test, vi } from 'vitest'
import { load, openCrib, takes } from '../support/crib.ts'

const id = 'orders.get'
const echo = (version: string, ...keys: string[]) => ({ id, version, inputSchema: takes(...keys), run: (args) => args })
const BIND = { tools: ['orders.*'], bind: { customer_id: 'caller.subject' } }

describe('bind', () => {
  test('hides the argument, sets it over what the model sent, and fails without an identity', async () => {
    const crib = await openCrib({ policies: [BIND] })
    await crib.register([echo('1.0.0', 'order_id', 'customer_id'), { ...echo('1.0.0'), id: 'orders.products' }])
    expect(crib.resolve(id).definition.inputSchema).toEqual(takes('order_id'))
    const call = await load(crib.task({ subject: 'user-7' }), 'orders.*')
    expect((await call({ order_id: '1', customer_id: 'user-8' })).text).toBe('{"order_id":"1","customer_id":"user-7"}')
    expect((await call({}, { name: 'orders__products' })).text).toBe('{}')
    expect((await call({ customer_id: 'user-8' }, { name: 'orders__products' })).text).toBe('{"customer_id":"user-7"}')
    for (const subject of [undefined, '']) {
      expect((await (await load(crib.task({ subject }), id))({ order_id: '1', customer_id: 'user-8' })).code).toBe(
        'forbidden',
      )
    }
  })

  test.each([
    ['a pattern', [BIND], '1.0.0'],
    ['a range that ends before it', [{ ...BIND, tools: ['orders.*@^1'] }], '1.0.0'],
    ['an unrelated condition', [BIND, { tools: ['orders.*@^2'], require: 'true' }], '1.0.0'],
    ['a bind of another identity', [BIND, { tools: ['orders.*@^2'], bind: { account: 'caller.consumer' } }], '1.0.0'],
    ['a bind of the new name', [BIND, { tools: ['orders.*@^2'], bind: { account: 'caller.subject' } }], '2.0.0'],
    ['both names', [{ ...BIND, bind: { ...BIND.bind, account: 'caller.subject' } }], '2.0.0'],
    ['an empty bind for that range', [BIND, { tools: ['orders.get@^2'], bind: {} }], '2.0.0'],
  ])('a version that renames the argument, under %s', async (_, policies: any, served) => {
    const crib = await openCrib({ policies })
    await crib.register([echo('1.0.0', 'customer_id'), echo('2.0.0', 'account')])
    expect(crib.resolve(id).version).toBe(served)
  })

  test.each([
    ['42', '{"customer_id":42}'],
    ['9007199254740993', '{"customer_id":9007199254740993}'],
    ['042', expect.stringMatching(/^forbidden: This tool cannot take the caller.subject/)],
    ['-1', expect.stringMatching(/^forbidden: /)],
  ])('the subject %s for an integer argument', async (subject, text) => {
    const crib = await openCrib({ policies: [BIND] })
    const properties = { customer_id: { type: 'integer', minimum: 0 } }
    await crib.register({ ...echo('1.0.0'), inputSchema: { type: 'object', properties } })
    expect((await (await load(crib.task({ subject }), id))({ customer_id: 7 })).text).toEqual(text)
  })

  test('a policy that names the tool expects its key with no earlier version on record', async () => {
    const crib = await openCrib({ policies: [{ ...BIND, tools: [id] }] })
    await crib.register(echo('2.0.0', 'account'))
    expect(() => crib.resolve(id)).toThrow(/uncovered/)
  })

  test("a policy for some consumers does not show in another's definitions", async () => {
    const all = { tools: { '*': '*' } }
    const crib = await openCrib({ consumers: { bot: all, staff: all }, policies: [{ ...BIND, consumers: ['bot'] }] })
    await crib.register(echo('1.0.0', 'customer_id'))
    const shown = ['bot', 'staff', 'bot'].map((consumer) =>
      Object.keys(crib.resolve(id, { consumer }).definition.inputSchema.properties as object),
    )
    expect(shown).toEqual([[], ['customer_id'], []])
  })
})

describe('require', () => {
  const refund = (version: string, key: string) => ({
    id,
    version,
    inputSchema: { type: 'object', properties: { [key]: {} } },
    run: () => 'done',
  })

  test.each([
    [{ amount: 100 }, 'done'],
    [{ amount: 5, extra: { $typeName: 'x', constructor: null } }, 'done'],
    [{ amount: 100.01 }, 'forbidden: Ask a person.'],
    [{ amount: 2n ** 70n }, 'forbidden: Ask a person.'],
    [{ amount: '5' }, 'forbidden: Ask a person.'],
    [{}, 'forbidden: Ask a person.'],
  ])('fails closed (%#)', async (args, text) => {
    const crib = await openCrib({
      policies: [
        { tools: [id], require: 'args.amount <= 100.0 && caller.tags.tier == "gold"', message: 'Ask a person.' },
      ],
    })
    await crib.register(refund('1.0.0', 'amount'))
    expect((await (await load(crib.task({ tags: { tier: 'gold' } }), id))(args)).text).toBe(text)
  })

  test('a version that renames what a condition reads is not served', async () => {
    const crib = await openCrib({ policies: [{ tools: ['orders.*'], require: '!has(args.force)' }] })
    await crib.register([refund('1.0.0', 'force'), refund('2.0.0', 'override')])
    expect(crib.resolve(id).version).toBe('1.0.0')
  })

  test.each([
    ['args.amount <=', /not a valid CEL/],
    ['arg.amount < 1', /"arg" is unknown/],
    ['caller.user == "a"', /caller has no "user"/],
    ['len(args.items) < 3', /no function "len"/],
  ])('%s is refused when it is written', async (require, message) => {
    await expect(openCrib({ policies: [{ tools: ['*'], require }] })).rejects.toThrow(message)
  })
})

test.each([
  [() => true, '{"order_id":"1"}'],
  [async () => 'That order is not yours.', 'forbidden: That order is not yours.'],
  [() => undefined, 'forbidden: This call is not allowed.'],
  [() => Promise.reject(new Error('postgres://secret')), 'forbidden: This call is not allowed.'],
])('only true from authorize allows a call (%#)', async (hook: any, text) => {
  const authorize = vi.fn(hook)
  const crib = await openCrib({ authorize })
  await crib.register(echo('1.0.0', 'order_id'))
  expect((await (await load(crib.task({ subject: 'user-7', context: 'db' }), id))({ order_id: '1' })).text).toBe(text)
  expect(authorize.mock.calls).toMatchObject([
    [{ caller: { subject: 'user-7' }, tool: { id }, args: { order_id: '1' }, context: 'db' }],
  ])
})

describe('limits', () => {
  test('a rate holds for each subject apart, and a concurrency slot is freed by any ending', async () => {
    const limits = [
      { tools: [id], rate: '2/h', per: ['subject' as const] },
      { tools: ['orders.slow'], concurrency: 1 },
    ]
    const crib = await openCrib({ consumers: { agent: { tools: { '*': '*' }, limits } } })
    await crib.register([
      echo('1.0.0'),
      { ...echo('1.0.0'), id: 'orders.slow', run: () => new Promise((_, reject) => setTimeout(reject, 5)) },
    ])
    const [one, two] = await Promise.all(
      ['one', 'two'].map((subject) => load(crib.task({ consumer: 'agent', subject }), 'orders.*')),
    )
    expect([await one({}), await one({}), await one({}), await two({})].map(({ code }) => code)).toEqual([
      undefined,
      undefined,
      'rate_limited',
      undefined,
    ])
    const slow = async () => (await one({}, { name: 'orders__slow' })).code
    expect([...(await Promise.all([slow(), slow()])), await slow()]).toEqual([
      'tool_error',
      'rate_limited',
      'tool_error',
    ])
  })
})
