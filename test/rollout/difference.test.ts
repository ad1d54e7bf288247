import { expect, test } from 'vitest'
import { stringifyJson } from '../../src/base/json.ts'
import { compareResults, rulesOf } from '../../src/rollout/traffic/difference.ts'
import { PathSet } from '../../src/rollout/traffic/paths.ts'

const text = (...values: unknown[]) => ({
  content: values.map((value) => ({ type: 'text', text: typeof value === 'string' ? value : stringifyJson(value) })),
})
const structured = (value: object, ...more: unknown[]) => ({ ...text(value, ...more), structuredContent: value })
const labels = (baseline, candidate, spec = {}, shapeOnly = false) =>
  compareResults(baseline, candidate, { ...rulesOf(spec), shapeOnly }).differences.map(({ label }) => label)

test.each<[string, unknown, unknown, object, string[]]>([
  ['spacing and order of keys', '{"a":1,"b":2}', '{ "b": 2, "a": 1.0 }', {}, []],
  ['an added field', { a: { b: 1 } }, { a: { b: 1, c: 2 } }, {}, []],
  ['a removed field', { a: 1, constructor: 2 }, { a: 1 }, {}, ['$.constructor']],
  ['a changed type', { a: 1 }, { a: '1' }, {}, ['$.a']],
  ['items, as one group', { items: [{ n: 1 }, { n: 2 }] }, { items: [{ n: 3 }, { n: 4 }] }, {}, ['$.items[].n']],
  ['a longer list', [1], [1, 2], {}, ['$.length']],
  ['numbers within the tolerance', { a: 1 }, { a: 1.01 }, { tolerance: 0.01 }, []],
  ['numbers past it', { a: 1 }, { a: 1.02 }, { tolerance: 0.01 }, ['$.a']],
  ['large integers', { a: 9007199254740993n }, { a: 9007199254740992n }, {}, ['$.a']],
  ['another order', { a: [1, 2] }, { a: [2, 1] }, {}, ['$.a[]']],
  ['another order where it is free', { a: [1, 2, 2] }, { a: [2, 1, 2] }, { unordered: ['a'] }, []],
  ['other items in a free order', [1, 1, 2], [2, 2, 1], { unordered: ['$'] }, ['$[]']],
  [
    'a free order with noise',
    [
      { id: 1, at: 1 },
      { id: 2, at: 2 },
    ],
    [
      { id: 2, at: 3 },
      { id: 1, at: 4 },
    ],
    { unordered: ['$'] },
    ['$[].at'],
  ],
  [
    'ignored paths',
    { a: { b: [{ made_at: 1 }] }, c: 1 },
    { a: { b: [{ made_at: 2 }] }, c: 2 },
    { ignore: ['**.*_at'] },
    ['$.c'],
  ],
  ['keys that are data', { 'ann@example.com': 1 }, { 'ann@example.com': 2 }, {}, ['$.*']],
  ['plain text', 'Shipped.', 'Lost.', {}, ['$']],
  ['each place in a text', 'Total: $90 (request 17)', 'Total: $9000 (request 18)', {}, ['$', '$']],
  ['texts of other lengths', 'Took 1 s. Paid 5. Done', 'Took 2 min 3 s. Paid 5. Not Done', {}, ['$', '$']],
  ['a number in a text within the tolerance', 'Total: 1.00', 'Total: 1.01', { tolerance: 0.01 }, []],
  ['the spacing of a text', 'a b', 'a\nb', {}, ['$']],
])('compares %s', (_, baseline, candidate, spec, expected) => {
  expect(labels(text(baseline), text(candidate), spec)).toEqual(expected)
})

test('takes structured content and its text as one', () => {
  expect(labels(structured({ a: 1 }), structured({ a: 2 }))).toEqual(['$.a'])
  expect(labels(text({ a: 1 }), structured({ a: 1 }))).toEqual([])
  expect(labels(structured({ a: 1 }, 'One.'), structured({ a: 1 }, 'Two.'))).toEqual(['$2'])
})

test("of a sandbox's answer, compares only fields and types", () => {
  const real = text({ id: 1, note: null, total: 5, items: [1] })
  expect(labels(real, text({ id: 2, note: 'x', total: '5', items: [] }), {}, true)).toEqual(['$.total'])
})

test.each(['cards.number', 'cards[].number', 'cards[*].number', 'cards.*.number', '$.cards[0].number', '**.number'])(
  'redacts by the path %s',
  (path) => {
    const paths = new PathSet([path])
    expect(paths.redact({ cards: [{ number: 4111, kind: 'visa' }] })).toEqual({
      cards: [{ number: '[redacted]', kind: 'visa' }],
    })
  },
)

test('redacts a key with dots in it', () => {
  expect(new PathSet(['user.email']).redact({ 'user.email': 'a', user: 'b' })).toEqual({
    'user.email': '[redacted]',
    user: 'b',
  })
})
