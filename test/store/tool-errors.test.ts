import { expect, test } from 'vitest'
import { maskedErrorText } from '../../src/store/error-text.ts'
import { travel } from '../telemetry/support.ts'
import { call, onBothDatabases, openNode, usePostgres } from './support.ts'

test.for([
  ['database password expired', { word: 'pass' }, 'database password expired'],
  ['No order "A/7 x" at /orders/A%2F7%20x', { id: 'A/7 x' }, 'No order "[value]" at /orders/[value]'],
  ['Card 4111 1111 1111 1111 of ann@example.com', {}, 'Card [number] of [email]'],
  ['postgres://app:hunter2@db/orders?sslkey=a refused', {}, 'postgres://[secret]@db/orders?[query] refused'],
  ['Bad header Bearer abc.def.ghi, api_key=hunter2', {}, 'Bad header Bearer [secret], api_key=[secret]'],
  ["No login with {'password': 'open sesame', 'port': 1}", {}, "No login with {'password': [secret], 'port': 1}"],
  [String.raw`"sent {\"api_key\":\"open sesame\"}"`, {}, String.raw`"sent {\"api_key\":[secret]}"`],
  ['Unknown sk_live_4eC39HqLyjWDarjtT1zd', {}, 'Unknown [id]'],
  [`Too long: ${'word '.repeat(900)}`, { note: ['word '.repeat(900)] }, 'Too long: [value]'],
  ['Line one\n\u001b[31m two', {}, 'Line one [31m two'],
] as const)('an error text is masked: %#', ([text, args, masked]) => {
  expect(maskedErrorText(text, args)).toBe(masked)
})

onBothDatabases(usePostgres(), (place) => {
  test("each version keeps all nodes' latest five distinct texts, short, for a day", async () => {
    const [a, b] = [await openNode(place.location), await openNode(place.location)]
    const fail = async ({ calls }, text: string, version = '1.0.0') => {
      travel(1 / 86_400)
      calls.add(call({ code: 'tool_error', version }), { text, arguments: {} })
      await calls.flush()
    }
    await fail(a, 'long '.repeat(1000), '2.0.0')
    for (const text of ['one', 'two', 'three', 'four', 'five', 'row 17 is locked']) await fail(a, text)
    await fail(b, 'row 18 is locked')
    const kept = await a.calls.errorsOf('orders.get')
    expect(kept.slice(0, 5).map(({ text, calls }) => `${calls} ${text}`)).toEqual([
      '2 row 18 is locked',
      '1 five',
      '1 four',
      '1 three',
      '1 two',
    ])
    expect(kept.slice(5).map(({ version, text }) => [version, text.length])).toEqual([['2.0.0', 301]])

    travel(1.01)
    expect(await a.calls.errorsOf('orders.get')).toEqual([])
    await a.calls.prune()
    expect(await a.store.db.selectFrom('tool_errors').selectAll().execute()).toEqual([])
  })
})
