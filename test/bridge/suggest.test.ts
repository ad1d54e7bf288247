import { expect, test } from 'vitest'
import { compareTools, suggestBridge } from '../../src/index.ts'
import { object } from '../compat/support.ts'

const [text, number, integer] = ['string', 'number', 'integer'].map((type) => ({ type }))
const listOf = (items) => ({ type: 'array', items })
const needs = (properties) => object(properties, { required: Object.keys(properties) })
const about = (schema, description) => ({ ...schema, description })
const suggest = (before, after) => suggestBridge({ inputSchema: before }, { inputSchema: after })

// prettier-ignore
test.for([
  ['another spelling', object({ userId: text }), object({ user_id: text }), [{ move: 'userId', to: 'user_id' }]],
  ['the only required key', needs({ ref: text }), needs({ target: text }), [{ move: 'ref', to: 'target' }]],
  ['the same description', object({ n: about(integer, 'How many rows to return'), x: text }), object({ limit: about(integer, 'How many rows to return.'), x: text }), [{ move: 'n', to: 'limit' }]],
  ['nesting', needs({ city: text, zip: text }), needs({ address: needs({ city: text, zip: text }) }), [{ move: 'city', to: 'address.city' }, { move: 'zip', to: 'address.zip' }]],
  ['flattening', needs({ address: needs({ city: text }) }), needs({ address_city: text }), [{ move: 'address.city', to: 'address_city' }]],
  ['a renamed object', object({ opts: object({ a: text, b: text }) }), object({ settings: object({ a: text, b: text }) }), [{ move: 'opts', to: 'settings' }]],
  ['a value that became an object', needs({ total: integer }), needs({ total: object({ value: integer, note: text }) }), [{ move: 'total', to: 'total.value' }]],
  ['a key in each item', needs({ items: listOf(needs({ sku: text })) }), needs({ items: listOf(needs({ sku_code: text })) }), [{ move: 'items[].sku', to: 'items[].sku_code' }]],
  ['enum case', object({ state: { enum: ['open', 'in-review'] } }), object({ state: { enum: ['OPEN', 'IN_REVIEW'] } }), [{ map: 'state', values: { open: 'OPEN', 'in-review': 'IN_REVIEW' } }]],
  ['one value to a list', needs({ file: text }), needs({ files: listOf(text) }), [{ move: 'file', to: 'files' }, { wrap: 'files' }]],
  ['a list of another type', needs({ id: integer }), needs({ id: listOf(text) }), [{ wrap: 'id' }, { convert: 'id[]', to: 'string' }]],
  ['a type', needs({ id: integer }), needs({ id: text }), [{ convert: 'id', to: 'string' }]],
  ['a changed default', object({ mode: { ...text, default: 'dry' } }), object({ mode: { ...text, default: 'live' } }), [{ set: 'mode', value: 'dry' }]],
  ['a new key with a default', object({}), needs({ mode: { ...text, default: 'live' } }), [{ set: 'mode', value: 'live' }]],
  ['two named units', object({ timeout_seconds: integer }), object({ timeout_ms: integer }), [{ move: 'timeout_seconds', to: 'timeout_ms' }, { scale: 'timeout_ms', by: 1000 }]],
  ['a key that is gone', object({ id: text, reason: text }), object({ id: text }), [{ drop: 'reason' }]],
  ['keys that only look alike', object({ min_price: number }), object({ max_price: number }), [{ drop: 'min_price' }]],
  ['a page and its size', object({ page: about(integer, 'Which page') }), object({ page_size: about(integer, 'Rows at once') }), [{ drop: 'page' }]],
] as const)('the suggestion for %s is proved', ([, before, after, steps]) => {
  const bridge = suggest(before, after)
  expect(bridge.arguments).toEqual(steps)
  expect(compareTools({ inputSchema: before }, { inputSchema: after }, { bridge }).verdict).toBe('compatible')
})

test('a suggestion leaves a blank where only a person knows, and marks a drop as lossy', () => {
  const [before, after] = [object({ note: listOf(text) }), needs({ pageId: number })]
  const bridge = suggest(before, after)
  expect(bridge.arguments).toEqual([{ drop: 'note' }, { set: 'pageId' }])
  expect(bridge.warnings).toEqual([
    expect.stringMatching(/"note" is lossy/),
    expect.stringMatching(/"pageId" needs a value/),
  ])
  expect(compareTools({ inputSchema: before }, { inputSchema: after }, { bridge }).verdict).toBe('breaking')
})

test('a suggestion warns where a name hints at a unit, or a description changed', () => {
  const renamed = suggest(object({ amount: number }), object({ amount_cents: integer }))
  expect(renamed.arguments).toEqual([{ move: 'amount', to: 'amount_cents' }])
  expect(renamed.warnings.join('\n')).toMatch(
    /"amount_cents" hints at a unit.*\nNot covered: .*Witness: {"amount":1.5}/,
  )
  const reworded = suggest(
    object({ amount: about(number, 'In dollars') }),
    object({ amount: about(number, 'In cents') }),
  )
  expect(reworded).toMatchObject({
    arguments: [],
    warnings: [expect.stringMatching(/description of "amount".*another unit/)],
  })
})

test('a suggestion takes a result back to its old shape', () => {
  const tool = (outputSchema) => ({ inputSchema: object({}), outputSchema })
  const before = tool(needs({ total: number, orderId: text }))
  const after = tool(needs({ total: needs({ cents: integer, currency: text }), order_id: text, added: text }))
  const bridge = suggestBridge(before, after)
  expect(bridge.result).toEqual([
    { move: 'order_id', to: 'orderId' },
    { move: 'total.cents', to: 'total' },
  ])
  expect(bridge.warnings.join()).toContain('"total.cents" hints at a unit')
  expect(compareTools(before, after, { bridge }).verdict).toBe('compatible')
})
