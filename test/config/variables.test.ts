import fc from 'fast-check'
import { expect, test } from 'vitest'
import { escapeVariables, fillVariables } from '../../src/config/variables.ts'

const env = { A: 'a $& ${B}', EMPTY: '' }

test.for([
  ['x ${A} y', 'x a $& ${B} y', []],
  ['${B:-b}${EMPTY:-e}${B:-}', 'be', []],
  ['$${A} $A $$', '${A} $A $$', []],
  ['${B}${EMPTY}${B}${constructor}', '${B}${EMPTY}${B}${constructor}', ['B', 'EMPTY', 'constructor']],
] as const)('%s', ([text, filled, missing]) => {
  expect(fillVariables({ list: [text, 1] }, env)).toMatchObject({ value: { list: [filled, 1] }, missing })
})

test('any text comes back from its escape', () => {
  const texts = fc.string({ unit: fc.constantFrom('$', '{', '}', 'A', ':-') })
  fc.assert(
    fc.property(texts, (text) => {
      expect(fillVariables(escapeVariables(text), env)).toMatchObject({ value: text, missing: [] })
    }),
    { seed: 1, numRuns: 1000 },
  )
})
