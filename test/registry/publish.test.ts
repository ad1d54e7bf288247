import { describe, expect, test } from 'vitest'
import { DEFAULT_LIMITS } from '../../src/base/limits.ts'
import { emptyCatalog } from '../../src/registry/catalog.ts'
import { digestOf } from '../../src/registry/digest.ts'
import { Draft } from '../../src/registry/draft.ts'
import { upgradeChain } from '../../src/registry/graph.ts'
import { versionOf } from '../../src/registry/model.ts'
import { toolIdProblem } from '../../src/registry/names.ts'
import { publish } from '../../src/registry/publish.ts'
import { submissionOf } from '../../src/registry/submission.ts'
import { takes } from '../support/crib.ts'

function registry() {
  const base = emptyCatalog()
  const draft = new Draft(base, { actor: 'test', time: 0 })
  const add = (version, inputSchema, { id = 'orders.get', acceptUnknown = false, ...more }: any = {}) =>
    publish(draft, submissionOf({ id, version, inputSchema, ...more }, { kind: 'function' }), {
      limits: DEFAULT_LIMITS,
      acceptUnknown,
    })
  return { base, draft, add }
}

// A back-reference is beyond what regular languages can decide.
const undecidable = (pattern: string) => ({ type: 'object', properties: { code: { type: 'string', pattern } } })
const [REPEATED, ALSO_REPEATED] = [undecidable('^(a+)\\1$'), undecidable('^(a{1,})\\1$')]

describe('the gate', () => {
  test.each([
    ['1.0.0', '1.0.1', takes('id', 'note?'), 'minor', '1.1.0'],
    ['1.0.0', '1.1.0', takes('id', 'note'), 'major', '2.0.0'],
    ['1.0.0', '1.9.0', takes(), 'major', '2.0.0'],
    ['0.3.0', '0.3.1', takes('key'), 'major', '0.4.0'],
    ['1.0.0', '1.1.0-rc.1', takes('key'), 'major', '2.0.0'],
  ])('refuses %s → %s as too small, and says what would do', (first, second, schema, bump, enough) => {
    const { add, draft } = registry()
    add(first, takes('id'))
    expect(() => add(second, schema)).toThrow(new RegExp(`needs a ${bump} bump.*Publish it as ${enough} or higher`))
    expect(draft.changes).toHaveLength(1)
    expect(add(enough, schema).created).toBe(true)
  })

  test('a 0.x patch covers a compatible addition, and a pre-release may break its own kind', () => {
    const { add } = registry()
    add('0.3.0', takes('id'))
    add('0.3.1', takes('id', 'note?'))
    add('2.0.0-rc.1', takes('a'))
    expect(add('2.0.0-rc.2', takes('b')).comparison?.verdict).toBe('breaking')
  })

  test('a pre-release between two versions does not hide a break from the stable one', () => {
    const { add } = registry()
    add('1.0.0', takes('id'))
    add('1.1.0-rc.1', takes('id'))
    expect(() => add('1.1.0', takes('key'))).toThrow(/from 1.0.0 to 1.1.0 needs a major bump/)
  })

  test('a backport is held to the version above it too', () => {
    const { add } = registry()
    add('1.0.0', takes('id'))
    add('1.2.0', takes('id', 'note?'))
    expect(() => add('1.1.0', takes('id', 'coupon?'))).toThrow(/from 1.1.0 to 1.2.0 needs a major bump/)
    expect(add('1.1.0', takes('id', 'note?')).name).toBe('orders__get')
  })

  test('the same content is a no-op in any key order, and other content under that number is refused', () => {
    const { add } = registry()
    add('1.0.0', { type: 'object', properties: {} })
    expect(add('1.0.0', { properties: {}, type: 'object' }).created).toBe(false)
    expect(() => add('1.0.0', { type: 'object', properties: {} }, { description: 'New.' })).toThrow(
      /never changes.*1\.0\.1/,
    )
    expect(() => add('1.0.0', { type: 'object', properties: {} }, { effect: 'read' })).toThrow(/never changes/)
  })

  test.for([
    ['1.0.0', takes('id', 'coupon?'), '3.0.0'],
    ['1.0.1', takes('id', 'coupon?'), '3.0.0'],
    ['2.0.0-rc.1', takes('code'), '2.0.0-rc.2'],
  ])('a refusal of %s names a number that is free and passes', ([version, schema, advised]) => {
    const { add } = registry()
    add('1.0.0', takes('id'))
    add('1.1.0', takes('id', 'note?'))
    add('2.0.0-rc.1', takes('key'))
    expect(() => add(version, schema)).toThrow(`as ${advised as string} or higher`)
    expect(add(advised, schema).created).toBe(true)
  })

  test('a read that becomes a write, also by leaving the effect out, is a major', () => {
    const { add } = registry()
    add('1.0.0', takes('id'), { effect: 'read' })
    expect(add(undefined, takes('id')).version).toBe('2.0.0')
  })

  test('unknown counts as breaking unless an admin accepts it', () => {
    const { add, draft } = registry()
    add('1.0.0', REPEATED)
    expect(() => add('1.1.0', ALSO_REPEATED)).toThrow(/--accept-unknown/)
    expect(add('1.1.0', ALSO_REPEATED, { acceptUnknown: true }).name).toBe('orders__get')
    expect(draft.catalog.tools.get('orders.get')?.edges).toMatchObject([
      { verdict: 'unknown', accepted: { actor: 'test' } },
    ])
    expect(() => add('1.2.0', takes('id'), { acceptUnknown: true })).toThrow(/major/)
  })

  test.each([
    [{ type: 'array' }, /of type "object"/],
    [{ type: 'object', properties: { a: { $ref: 'https://example.com/a.json' } } }, /inputSchema at .*\/a/],
    [{ type: 'object', properties: { a: { $ref: '#/$defs/gone' } } }, /gone/],
    [{ type: 'object', description: 'x'.repeat(2 ** 20) }, /limits\.definitionBytes/],
    [Array.from({ length: 200 }).reduce((inner) => ({ type: 'object', not: inner }), {}), /limits\.nesting/],
  ])('refuses a bad schema by name (%#)', (schema, message) => {
    expect(() => registry().add('1.0.0', schema)).toThrow(message)
  })

  test('a draft leaves the Catalog alone', () => {
    const { add, base } = registry()
    add('1.0.0', takes())
    expect([...base.tools.keys(), ...base.wireNames.keys()]).toEqual([])
  })
})

test('without a number, a version is numbered by its verdict', () => {
  const { add } = registry()
  const steps = [
    [takes('id')],
    [takes('id'), { description: 'Now described.' }],
    [takes('id', 'note?')],
    [takes('key')],
    [takes('id')],
  ]
  expect(steps.map(([schema, more]) => add(undefined, schema, more).version)).toEqual([
    '1.0.0',
    '1.0.1',
    '1.1.0',
    '2.0.0',
    '1.0.0',
  ])
})

test('a digest is the SHA-256 of key-sorted JSON', () => {
  expect(digestOf({ b: 1, a: [true] })).toBe('708747538ba81fd60b5aac8c646370de5e24abf70ab1872f67458a5a4f3af05d')
})

describe('wire names', () => {
  test('change at a break and only then', () => {
    const { add } = registry()
    const names = [
      ['1.0.0', takes('id')],
      ['2.0.0', takes('id', 'note?')],
      ['3.0.0', takes('key')],
      ['3.1.0', takes('key')],
    ].map(([version, schema]) => add(version, schema).name)
    expect(names).toEqual(['orders__get', 'orders__get', 'orders__get__v3', 'orders__get__v3'])
  })

  test('a version that is published below its line shares its name, unless one that it breaks has that name', () => {
    const { add } = registry()
    add('1.0.0', takes('id'))
    expect([add('2.1.0', takes('key', 'note?')).name, add('2.0.0', takes('key')).name]).toEqual([
      'orders__get__v2',
      'orders__get__v2',
    ])
    expect(add('4.0.0', takes('key', 'note?')).name).toBe('orders__get__v2')
    expect(add('3.0.0', takes('key')).name).toBe('orders__get__v3')
  })

  test('each line has one name of its own, in whatever order its versions are published', () => {
    const ordersOf = (left: string[]): string[][] =>
      left.length === 0
        ? [[]]
        : left.flatMap((first, at) => ordersOf(left.toSpliced(at, 1)).map((rest) => [first, ...rest]))
    for (const order of ordersOf(['1.0.0', '1.1.0', '2.0.0', '2.1.0', '3.0.0'])) {
      const { add } = registry()
      const nameOf = (version) => add(version, takes(`key${version[0]}`, ...(version[2] === '1' ? ['note?'] : []))).name
      const names = order.map(nameOf)
      const linesAndNames = order.map((version, at) => `${version[0]} ${names[at]}`)
      expect([new Set(names).size, new Set(linesAndNames).size], order.join()).toEqual([3, 3])
    }
  })

  test('only the newcomer to a collision, or a name that is cut, gets a hash', () => {
    const { add } = registry()
    const ids = [
      'a.get-x',
      'a.get_x',
      'a.get.x',
      `a.${'long'.repeat(20)}1`,
      `a.${'long'.repeat(20)}2`,
      '9a.查询',
      '9a.删除',
    ]
    const names = ids.map((id) => add('1.0.0', takes(), { id }).name)
    expect(names[0]).toBe('a__get-x')
    expect(names[1]).toMatch(/^a__get_x_[\da-f]{6}$/)
    expect(names.slice(-2)).toEqual(['_9a__ChaXun', '_9a__ShanChu'])
    expect(new Set(names.map((name) => name.replaceAll('-', '_'))).size).toBe(ids.length)
    for (const name of names) expect(name).toMatch(/^[A-Za-z_][\w-]{0,47}$/)
  })

  test('a break does not take the name of another tool', () => {
    const { add } = registry()
    add('1.0.0', takes(), { id: 'orders.get__v2' })
    add('1.0.0', takes('id'))
    expect(add('2.0.0', takes('key')).name).toMatch(/^orders__get_[\da-f]{6}__v2$/)
  })
})

test('an upgrade chain joins compatible steps and shows each break alone', () => {
  const { add, draft } = registry()
  for (const [version, ...keys] of [
    ['1.0.0', 'a'],
    ['1.1.0', 'a', 'b?'],
    ['1.2.0', 'a', 'b?', 'c?'],
    ['2.0.0', 'x'],
    ['2.1.0', 'x', 'y?'],
  ])
    add(version, takes(...keys))
  const tool = draft.catalog.tools.get('orders.get')!
  const chain = upgradeChain(tool, versionOf(tool, '1.0.0')!, versionOf(tool, '2.1.0')!)
  expect(chain.map((step) => step.map(({ version }) => version).join(' '))).toEqual([
    '1.0.0 1.2.0',
    '1.2.0 2.0.0',
    '2.0.0 2.1.0',
  ])
})

test('a name with half a surrogate pair is no tool id, since no store or metric could tell two such apart', () => {
  expect(toolIdProblem('a.x\ud842')).toContain('is not a tool id')
  expect(toolIdProblem('a.x\ud842\udfb7')).toBeUndefined()
})
