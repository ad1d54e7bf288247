import fc from 'fast-check'
import { expect, test } from 'vitest'
import { reachesOf } from '../../src/check/impact/reach.ts'
import { compareTools } from '../../src/schema/compare-tools.ts'
import { topLevelKeys } from '../../src/schema/declared-keys.ts'
import { createValidator } from '../../src/schema/validate.ts'

const KEYS = ['a', 'b', 'c.d']
const key = fc.constantFrom(...KEYS)
const member = fc.constantFrom<object>(
  { type: 'integer' },
  { const: 1 },
  { const: 2 },
  { type: 'integer', minimum: 2 },
  {},
)
const plain = fc.record(
  { properties: fc.dictionary(key, member, { noNullPrototype: true }), required: fc.subarray(KEYS, { maxLength: 2 }) },
  { requiredKeys: ['properties'], noNullPrototype: true },
)
const rule = fc.oneof(
  fc.constant({}),
  fc.constant({ additionalProperties: false }),
  fc.tuple(fc.constantFrom('anyOf', 'oneOf', 'allOf'), plain, plain).map(([keyword, ...all]) => ({ [keyword]: all })),
  fc.tuple(plain, plain).map((pair) => Object.fromEntries(['if', 'then'].map((keyword, at) => [keyword, pair[at]]))),
  fc.tuple(key, key).map(([one, other]) => ({ dependentRequired: { [one]: [other] } })),
)
const edits = fc.oneof(
  fc.tuple(plain, rule, plain).map(([was, same, is]) => [
    [was, same],
    [is, same],
  ]),
  fc.tuple(plain, rule, rule).map(([same, was, is]) => [
    [same, was],
    [same, is],
  ]),
)
const CALLS = KEYS.reduce<object[]>(
  (calls, name) => calls.flatMap((call) => [call, { ...call, [name]: 1 }, { ...call, [name]: 2 }]),
  [{}],
)

test('counts never clear a call that the new schema breaks, nor convict one that it takes', () => {
  const property = fc.property(edits, (pair) => {
    const [before, after] = pair.map(([base, more]) => ({ type: 'object', ...base, ...more })) as [any, any]
    const breaks = compareTools({ inputSchema: before }, { inputSchema: after }).changes.filter(
      ({ verdict }) => verdict !== 'compatible',
    )
    const [wasValid, isValid] = [createValidator(before), createValidator(after)]
    for (const call of CALLS) {
      if (wasValid(call).length > 0 || Object.keys(call).some((name) => !(name in before.properties))) continue
      const counts = { calls: 1, sent: (name: string) => Number(name in call) }
      const reaches = reachesOf(breaks, before, after, counts)
      const isBroken = isValid(call).length > 0 || Object.keys(call).some((name) => !topLevelKeys(after).has(name))
      const bound = isBroken ? reaches.some(({ most }) => most > 0) : reaches.every(({ least }) => least === 0)
      expect(bound, JSON.stringify({ call, isBroken, breaks })).toBe(true)
    }
  })
  fc.assert(property, { seed: 8, numRuns: 300 })
})
