import { expect, test } from 'vitest'
import { findConfusable } from '../../src/search/confusable.ts'
import { tool } from './catalog.ts'

const CLOSE = 'Close the account of a customer today.'
const pairsOf = (tools) =>
  findConfusable(tools).map(({ first, second, differences }) => [first.id, second.id, differences])

test('near descriptions with different effects or inputs are paired, effects first', () => {
  const tools = [
    tool('a.find', 'Search the orders of a shop.', { properties: { query: { type: 'string' } } }),
    tool('b.find', 'Searches orders in the shop.', { properties: { sql: { type: 'string' } } }),
    tool('a.close', CLOSE, { effect: 'write' }),
    tool('a.erase', 'Close the account of a customer today, forever.', { effect: 'destructive' }),
    tool('a.weather', 'The weather in a city.', { effect: 'read' }),
  ]
  expect(pairsOf(tools)).toEqual([
    ['a.close', 'a.erase', ['effect']],
    ['a.find', 'b.find', ['inputs']],
  ])
})

test.each([
  ['the same inputs in other words', tool('b.close', CLOSE, { properties: { id: { description: 'Which.' } } })],
  ['another version', tool('a.close', CLOSE, { version: '2.0.0' })],
  ['a description that tells them apart', tool('a.open', 'Open a new account for a customer.')],
])('%s is not confusable', (_, other) => {
  expect(pairsOf([tool('a.close', CLOSE, { properties: { id: {} } }), other])).toEqual([])
})

test('among 10,000 tools with one boilerplate description, the pairs are bounded and a rare pair is found', () => {
  const tools = Array.from({ length: 10_000 }, (_, n) =>
    tool(`a.t${n}`, 'Calls the API.', { properties: { [`p${n}`]: {} } }),
  )
  const pairs = pairsOf([
    tool('a.close', CLOSE, { effect: 'read' }),
    ...tools,
    tool('b.close', CLOSE, { effect: 'write' }),
  ])
  expect(pairs[0]).toEqual(['a.close', 'b.close', ['effect']])
  expect(pairs.length).toBeLessThanOrEqual(50_000)
})
