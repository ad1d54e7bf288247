import { expect, test } from 'vitest'
import { ByteBudget } from '../../src/base/byte-budget.ts'

const MB = 1e6

test('a consumer waits past its share, but for its oldest holding, and leaves room for another', async () => {
  const budget = new ByteBudget(100 * MB)
  const [first, second] = [budget.hold({ consumer: 'noisy' }), budget.hold({ consumer: 'noisy' })]
  expect([first.grow(20 * MB), second.grow(20 * MB)]).toEqual([undefined, undefined])
  const waiting = second.grow(10 * MB)
  expect([waiting, first.grow(MB), budget.hold({ consumer: 'quiet' }).grow(30 * MB)]).toEqual([
    expect.any(Promise),
    undefined,
    undefined,
  ])
  first.end()
  await waiting
})

test('past the bound of the node only the oldest holding of all goes on, and small ones', async () => {
  const budget = new ByteBudget(100 * MB)
  const holdings = ['a', 'b', 'c', 'd'].map((consumer) => budget.hold({ consumer }))
  for (const holding of holdings) holding.add(30 * MB)
  const waits = [...holdings, budget.hold({ consumer: 'e' })].map((holding) => holding.grow(1000))
  expect(waits.map(Boolean)).toEqual([false, true, true, true, false])
  const shared = budget.roomOnNode()
  holdings[3].end()
  await Promise.all([...waits, shared])
})

test("a new call waits for its own subject's bytes, and not for another's", async () => {
  const budget = new ByteBudget(100 * MB)
  const unread = budget.hold({ consumer: 'app', subject: 'ann' })
  unread.add(60 * MB)
  const turns = ['ann', 'bob'].map((subject) => budget.turnOf(budget.hold({ consumer: 'app', subject })))
  expect(turns.map(Boolean)).toEqual([true, false])
  unread.end()
  await turns[0]
})
