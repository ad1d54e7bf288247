import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isNestedDeeperThan, parseJson } from '../../src/base/json.ts'
import { jsonParts, loadAll, skim } from '../../src/base/large-json/deferred.ts'
import { readLargeJson } from '../../src/base/large-json/read.ts'
import { Scanner } from '../../src/base/large-json/scanner.ts'

const read = (text: string | Buffer, nesting = 128): Promise<any> =>
  readLargeJson(Buffer.from(text), { nesting, defers: (path) => path.length > 1 })
const written = (value) => [jsonParts(value)].flat().join('')
const PAD = 'x'.repeat(70_000)

function succeeds(work: () => unknown): boolean {
  try {
    work()
    return true
  } catch {
    return false
  }
}

test('the scanner takes just the texts that JSON.parse takes, wherever its slices end', () => {
  const pieces = [...'{}[]:,"\\ \n\t01-+.eEu/aé\u0001'.split(''), 'true', 'null', 'false', '"a"', '\\u00e9', '12']
  const damaged = fc
    .tuple(fc.json({ maxDepth: 3 }), fc.nat(), fc.nat(2), fc.array(fc.constantFrom(...pieces), { maxLength: 2 }))
    .map(
      ([text, at, cut, added]) =>
        text.slice(0, at % text.length) + added.join('') + text.slice((at % text.length) + cut),
    )
  const texts = fc.oneof(damaged, fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 }))
  const agrees = (text: string, slice: number) => {
    const scanner = new Scanner(Buffer.from(text))
    const scan = () => {
      while (!scanner.advance(slice));
    }
    expect(succeeds(scan)).toBe(succeeds(() => JSON.parse(text)))
  }
  fc.assert(fc.property(texts, fc.integer({ min: 1, max: 20 }), agrees), { seed: 1, numRuns: 10_000 })
})

test('a large text is read, and written again, as the value that it is', async () => {
  const grow = (value) => {
    const times = Math.ceil(150_000 / (JSON.stringify(value).length + 1))
    const named = Object.fromEntries(Array.from({ length: times >> 3 }, (_, index) => [`k${index}`, value]))
    return {
      a: { list: Array(times).fill(value), named, text: JSON.stringify(value).concat('é🐢\n').repeat(times), value },
    }
  }
  const roundTrip = async (value, indent) => {
    const text = JSON.stringify([grow(value), 1], null, indent)
    const expected = JSON.stringify(JSON.parse(text))
    const { value: first } = await read(text)
    const again = written(first)
    expect(again.includes('\n')).toBe(false)
    expect([JSON.stringify(JSON.parse(again)) === expected, JSON.stringify(first) === expected]).toEqual([true, true])
  }
  const values = fc
    .jsonValue({ maxDepth: 2, stringUnit: 'binary' })
    .filter((value) => !/\d{16}/.test(JSON.stringify(value)))
  await fc.assert(fc.asyncProperty(values, fc.nat(1), roundTrip), { seed: 1, numRuns: 8 })
})

test('a member that nobody reads is written as it came, and one that is replaced is not', async () => {
  const { value, deferred } = await read(`{"a":{"rows":[1.0, 9007199254740993, "${PAD}"]}}`)
  expect(deferred).toHaveLength(1)
  expect(written(value)).toContain('[1.0, 9007199254740993, "x')
  expect(value.a.rows.slice(0, 2)).toEqual([1, 9007199254740993n])
  value.a.rows = []
  expect(written(value)).toBe('{"a":{"rows":[]}}')
})

test.for([
  `{"user":"bob","user":"ann","pad":"${PAD}"}`,
  `{"user":"bob","pad":"${PAD}","user":"ann"}`,
  `[{"user":"bob","user":"ann"},"${PAD}"]`,
])('a name that is given twice goes on only with the value that was read: %#', async (filter) => {
  const { value, deferred } = await read(`{"a":{"filter":${filter}}}`)
  await loadAll(deferred)
  expect([written(value).includes('ann'), written(value).includes('bob')]).toEqual([true, false])
})

test('__proto__ is a name like any other', async () => {
  const text = `{"__proto__":{"__proto__":"${PAD}"},"b":{"__proto__":{"c":1},"pad":"${PAD}"}}`
  const { value } = await read(text)
  expect([Object.getPrototypeOf(value), value.b.c, JSON.stringify(value) === text]).toEqual([
    Object.prototype,
    undefined,
    true,
  ])
})

test('text is found however it is escaped', async () => {
  const holds = async (inside, text) => (await read(`{"a":{"b":"${PAD}${inside}"}}`)).deferred[0].mayHold(text)
  for (const inside of ['k/é1', 'k\\/é1', '\\u006b/é1', 'k/\\u00e91']) expect(await holds(inside, 'k/é1')).toBe(true)
  expect(await holds('\\n\\"k/é2', 'k/é1')).toBe(false)
})

test('nothing is deferred where the usual checks must find a fault', async () => {
  expect((await read(`{"a":{"b":[1e999,"${PAD}"]}}`)).value.a.b[0]).toBe(Infinity)
  const { value, deferred } = await read(`{"a":{"b":${'['.repeat(100_000)}${']'.repeat(100_000)}}}`)
  expect([deferred, skim(() => isNestedDeeperThan(1024, value))[0]]).toEqual([[], true])
})

test('other work goes on while a large text is read', async () => {
  const text = `[${'{},'.repeat(500_000)}{}]`
  let turns = 0
  let timer = setImmediate(function count() {
    turns++
    timer = setImmediate(count)
  })
  const { value } = await read(text)
  clearImmediate(timer)
  expect([value.length, turns > 5]).toEqual([(parseJson(text) as unknown[]).length, true])
})
