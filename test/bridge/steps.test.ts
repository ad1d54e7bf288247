import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compareTools } from '../../src/bridge/compare.ts'
import { PreparedBridge } from '../../src/bridge/prepared-bridge.ts'
import { BridgeFailure } from '../../src/bridge/translation.ts'
import { multiply } from '../../src/schema/decimal.ts'
import { independent, object } from '../compat/support.ts'

const [text, number, integer] = ['string', 'number', 'integer'].map((type) => ({ type }))
const listOf = (items) => ({ type: 'array', items })
const needs = (properties) => object(properties, { required: Object.keys(properties) })
const tool = (inputSchema, outputSchema?) => ({ inputSchema, outputSchema })
const through = (before, after, steps) => compareTools(tool(before), tool(after), { bridge: { arguments: steps } })
const prepare = (before, after, steps) => new PreparedBridge(tool(before), tool(after), { arguments: steps })

// prettier-ignore
const PROVED = [
  ['a rename', needs({ q: text }), needs({ query: text }), [{ move: 'q', to: 'query' }], { q: 'x' }, { query: 'x' }],
  ['a swap', needs({ a: text, b: integer }), needs({ a: integer, b: text }),
    [{ move: 'a', to: 't' }, { move: 'b', to: 'a' }, { move: 't', to: 'b' }], { a: 'x', b: 1 }, { a: 1, b: 'x' }],
  ['nesting', needs({ lat: number, lon: number }), needs({ at: needs({ lat: number, lon: number }) }),
    [{ move: 'lat', to: 'at.lat' }, { move: 'lon', to: 'at.lon' }], { lat: 1, lon: 2 }, { at: { lat: 1, lon: 2 } }],
  ['flattening', object({ page: object({ size: integer }) }), object({ size: integer }),
    [{ move: 'page.size', to: 'size' }], { page: {} }, {}],
  ['an envelope', needs({ id: text }), needs({ body: needs({ id: text }) }), [{ move: '', to: 'body' }], { id: '7' }, { body: { id: '7' } }],
  ['a rename in each item', object({ items: listOf(needs({ sku: text })) }), object({ items: listOf(needs({ id: text })) }),
    [{ move: 'items[].sku', to: 'items[].id' }], { items: [{ sku: 'a' }, { sku: 'b' }] }, { items: [{ id: 'a' }, { id: 'b' }] }],
  ['each member of a map', object({ env: { type: 'object', additionalProperties: integer } }), object({ env: { type: 'object', additionalProperties: text } }),
    [{ convert: 'env.*', to: 'string' }], { env: { A: 1 } }, { env: { A: '1' } }],
  ['an odd key', needs({ 'a.b': text }), needs({ c: text }), [{ move: '["a.b"]', to: 'c' }], { 'a.b': 'x' }, { c: 'x' }],
  ['dollars to cents', needs({ amount: { type: 'number', multipleOf: 0.01 } }), needs({ amount: integer }),
    [{ scale: 'amount', by: 100 }], { amount: 19.99 }, { amount: 1999 }],
  ['a constant', object({}), needs({ currency: { enum: ['EUR', 'USD'] } }), [{ set: 'currency', value: 'EUR' }], {}, { currency: 'EUR' }],
  ['a constant that is sent', object({ n: integer }), needs({ n: integer }), [{ set: 'n', value: 1 }], { n: 0 }, { n: 0 }],
  ['a constant in a new object', object({}), needs({ o: needs({ n: integer }) }), [{ set: 'o.n', value: 1 }], {}, { o: { n: 1 } }],
  ['enum case, with its default', object({ state: { enum: ['open', 'all'], default: 'open' } }), object({ state: { enum: ['OPEN', 'all'], default: 'OPEN' } }),
    [{ map: 'state', values: { open: 'OPEN' } }], { state: 'open' }, { state: 'OPEN' }],
  ['a flag to an enum', object({ diff: { type: 'boolean' } }), object({ diff: { enum: ['full', 'none'] } }),
    [{ map: 'diff', values: { true: 'full', false: 'none' } }], { diff: false }, { diff: 'none' }],
  ['one value to a list', needs({ file: text }), needs({ file: listOf(text) }), [{ wrap: 'file' }], { file: 'a' }, { file: ['a'] }],
  ['a list of one', needs({ file: { ...listOf(text), minItems: 1, maxItems: 1 } }), needs({ file: text }), [{ unwrap: 'file' }], { file: ['a'] }, { file: 'a' }],
  ['a long id to text', needs({ id: integer }), needs({ id: text }), [{ convert: 'id', to: 'string' }], { id: 1e21 }, { id: '1000000000000000000000' }],
  ['a dropped key', needs({ id: text, reason: text }), needs({ id: text }), [{ drop: 'reason' }], { id: '7', reason: 'x' }, { id: '7' }],
  ['one use of a shared definition',
    { ...needs({ from: { $ref: '#/$defs/P' }, to: { $ref: '#/$defs/P' } }), $defs: { P: needs({ zip: text }) } },
    needs({ from: needs({ code: text }), to: needs({ zip: text }) }),
    [{ move: 'from.zip', to: 'from.code' }], { from: { zip: '1' }, to: { zip: '2' } }, { from: { code: '1' }, to: { zip: '2' } }],
  ['an object that may be null', object({ f: { anyOf: [needs({ a: text }), { type: 'null' }] } }), object({ f: { anyOf: [needs({ b: text }), { type: 'null' }] } }),
    [{ move: 'f.a', to: 'f.b' }], { f: null }, { f: null }],
] as const

test.for(PROVED)('a bridge is proved for %s', ([, before, after, steps, call, expected]) => {
  expect(through(before, after, undefined).verdict).toBe('breaking')
  expect(through(before, after, steps).verdict).toBe('compatible')
  expect(prepare(before, after, steps).arguments(call)).toEqual(expected)
})

test('scale is exact in decimals, and keeps integers that a double would round', () => {
  const scaled = (by, n) => prepare(object({ n: number }), object({ n: number }), [{ scale: 'n', by }]).arguments({ n })
  expect([scaled(100, 1.1), scaled(100, 0.07), scaled(0.01, 57), scaled(100, 2n ** 62n)]).toEqual(
    [110, 7, 0.57, 2n ** 62n * 100n].map((n) => ({ n })),
  )
})

test('the quick way to multiply agrees with whole-number arithmetic', () => {
  const decimal = fc.tuple(fc.integer({ min: -(10 ** 9), max: 10 ** 9 }), fc.integer({ min: -11, max: 0 }))
  const property = fc.property(decimal, decimal, ([a, m], [b, n]) => {
    const exact = Number(`${BigInt(a) * BigInt(b % 1000)}e${m + n}`)
    expect(Number(multiply(Number(`${a}e${m}`), Number(`${b % 1000}e${n}`))) + 0).toBe(exact + 0)
  })
  fc.assert(property, { seed: 1, numRuns: 2000 })
})

test('a key named __proto__ is moved like any other', () => {
  const before = JSON.parse('{"type":"object","properties":{"__proto__":{"type":"object"},"a":{}}}')
  const moved = prepare(before, object({ b: {}, c: {} }), [
    { move: 'a', to: 'c' },
    { move: '__proto__', to: 'b' },
  ])
  expect(JSON.stringify(moved.arguments(JSON.parse('{"a":1,"__proto__":{"x":1}}')))).toBe('{"c":1,"b":{"x":1}}')
})

// prettier-ignore
test.for([
  ['a fraction of a cent', needs({ amount: number }), needs({ cents: integer }), [{ move: 'amount', to: 'cents' }, { scale: 'cents', by: 100 }]],
  ['a longer list', needs({ file: listOf(text) }), needs({ file: text }), [{ unwrap: 'file' }]],
  ['text that is no number', needs({ id: text }), needs({ id: integer }), [{ convert: 'id', to: 'integer' }]],
  ['a value that is not mapped', needs({ why: text, s: { enum: ['a', 'b'] } }), needs({ s: { enum: ['A'] } }), [{ drop: 'why' }, { map: 's', values: { a: 'A' } }]],
  ['a key that no step takes', object({ q: text, page: integer }), object({ query: text }), [{ move: 'q', to: 'query' }]],
] as const)('a partial bridge shows an old call that fails: %s', ([, before, after, steps]) => {
  const { verdict, input } = through(before, after, steps)
  const outcome = prepare(before, after, steps).arguments(input.witness as never)
  expect([verdict, independent(before)(input.witness)]).toEqual(['breaking', true])
  expect(outcome instanceof BridgeFailure || !independent(after)(outcome)).toBe(true)
})

test('a result goes from the new shape to the old one', () => {
  const before = tool(object({}), needs({ total: number }))
  const after = tool(object({}), needs({ total: needs({ cents: integer, currency: text }) }))
  const result = [
    { move: 'total.cents', to: 'total' },
    { scale: 'total', by: 0.01 },
  ]
  expect(compareTools(before, after, { bridge: { result } })).toMatchObject({ verdict: 'compatible', bump: 'major' })
  expect(new PreparedBridge(before, after, { result }).result({ total: { cents: 1999, currency: 'EUR' } })).toEqual({
    total: 19.99,
  })
  const whole = compareTools(tool(object({}), needs({ total: integer })), after, { bridge: { result } })
  expect(whole.output).toMatchObject({ verdict: 'breaking', witness: { total: { cents: expect.any(Number) } } })
})

test('compute is checked at each call, and never proved', () => {
  const steps = [{ compute: 'name', cel: "args.first + ' ' + args.last" }, { drop: 'first' }, { drop: 'last' }]
  const [before, after] = [needs({ first: text, last: text }), needs({ name: text })]
  const bridge = prepare(before, after, steps)
  expect(through(before, after, steps).verdict).toBe('unknown')
  expect(bridge.coverage).toMatchObject({ extent: 'unproved', lossy: true })
  expect(bridge.arguments({ first: 'a', last: 'b' })).toEqual({ name: 'a b' })
  expect(bridge.arguments({ first: 'a' })).toMatchObject({ step: expect.stringContaining('arguments[0] { compute') })
  expect(bridge.keys[0]).toMatchObject({ reads: ['first', 'last'], writes: ['name'] })
})

test('an old default that the new version would not apply is filled in, wherever its key went', () => {
  const limit = (value) => ({ type: 'integer', default: value })
  const before = object({ limit: limit(10), kind: { ...text, default: 'png' }, rows: listOf(object({ n: limit(1) })) })
  const after = object(
    { page: object({ limit: limit(50) }), kind: text, rows: listOf(object({ n: limit(2) })) },
    { required: ['kind'] },
  )
  const bridge = prepare(before, after, [{ move: 'limit', to: 'page.limit' }])
  expect(bridge.arguments({ rows: [{}] })).toEqual({ page: { limit: 10 }, kind: 'png', rows: [{ n: 1 }] })
  expect([bridge.comparison.verdict, bridge.coverage.extent]).toEqual(['breaking', 'proved'])
})

test('a key that the old version does not declare is never taken for the moved one', () => {
  const steps = [
    { move: 'amount', to: 'cents' },
    { scale: 'cents', by: 100 },
  ]
  const bridge = prepare(object({ amount: integer }), object({ cents: integer }), steps)
  expect(bridge.arguments({ cents: 500 })).toBeInstanceOf(BridgeFailure)
})

// prettier-ignore
test.for([
  [[{ move: 'amont', to: 'cents' }], /arguments\[0\] { move: amont, to: cents } names a missing path.*Did you mean "amount"/],
  [[{ move: 'amount', to: 'cent' }], /names a missing path: the new version takes no "cent". Did you mean "cents"/],
  [[{ drop: 'note' }, { scale: 'note', by: 2 }], /arguments\[1\].*missing path/],
  [[{ move: 'amount', to: 'note' }], /would overwrite a value at "note".*Witness: {.*"amount".*"note"/],
  [[{ compute: 'note', cel: '"x"' }], /would overwrite a value at "note"/],
  [[{ move: 'amount', to: 'amount' }], /makes a circle/],
  [[{ move: 'amount', to: 'cents' }, { move: 'cents', to: 'amount' }], /arguments\[1\].*makes a circle|missing path/],
  [[{ compute: 'cents', cel: 'arg.amount' }], /not valid CEL: "arg" is unknown/],
  [[{ scale: 'amount', by: 0 }], /bridge.arguments\[0\].by: This must be more than 0/],
  [[{ mvoe: 'amount', to: 'cents' }], /mvoe: Unknown key. Did you mean "move"/],
  [[{ drop: 'a..b' }], /Write a path such as/],
] as const)('a bad step is refused: %j', ([steps, message]) => {
  const [before, after] = [object({ amount: number, note: text }), object({ cents: integer, note: text })]
  expect(() => through(before, after, steps)).toThrow(message)
})
