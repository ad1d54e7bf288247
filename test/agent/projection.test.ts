import { readFileSync } from 'node:fs'
import { toStrictJsonSchema } from 'openai/lib/transform'
import { describe, expect, test } from 'vitest'
import { anthropicSchemas as anthropic } from '../../src/agent/formats/anthropic-schema.ts'
import { openaiSchemas as openaiChat } from '../../src/agent/formats/openai-schema.ts'
import { violationsOf } from '../../src/call/validators.ts'
import { sharedData } from '../support/needs.ts'
import { object, string } from './shop.ts'

const strict = openaiChat.strict.project
const tree = { ...object({ name: string, children: { type: 'array', items: { $ref: '#' } } }, ['name']) }

describe('for every provider', () => {
  test('a union at the root becomes one object that admits each branch', () => {
    const { schema } = openaiChat.project({
      $schema: 'http://json-schema.org/draft-07/schema#',
      oneOf: [object({ by: { const: 'id' }, id: string }), { $ref: '#/definitions/mail' }],
      definitions: { mail: object({ by: { const: 'mail' }, mail: { $ref: '#/oneOf/0/properties/id' } }) },
    })
    expect(Object.keys(schema).sort()).toEqual(['$defs', 'description', 'properties', 'required', 'type'])
    expect(schema.required).toEqual(['by'])
    expect(violationsOf(schema, { by: 'id', id: 'a' })).toEqual([])
    expect(violationsOf(schema, { by: 'mail', mail: 'a' })).toEqual([])
    expect(violationsOf(schema, { by: 'mail', mail: 1 })).toHaveLength(1)
  })

  test('arrays say what they hold, and keywords are not confused with property names', () => {
    const pair = { type: 'array', items: [string], additionalItems: false }
    const { schema } = openaiChat.project(
      object({ any: { type: 'array' }, pair, $ref: string, $schema: { default: { $ref: 'x' } } }),
    )
    expect(schema.properties).toEqual({
      any: { type: 'array', items: {} },
      pair: { type: 'array', prefixItems: [string], items: false },
      $ref: string,
      $schema: { default: { $ref: 'x' } },
    })
  })

  test('references by anchor or id, and under older keywords, still lead to their schemas', () => {
    const { schema } = openaiChat.project({
      ...object({ a: { $ref: '#count' }, b: { $ref: 'name.json' } }, []),
      dependencies: { a: { $ref: '#/definitions/withB' } },
      definitions: {
        n: { $anchor: 'count', type: 'integer' },
        s: { $id: 'name.json', ...string },
        withB: { required: ['b'] },
      },
    })
    expect(schema.$defs).toEqual({ count: { type: 'integer' }, 'name.json': string, withB: { required: ['b'] } })
    expect(violationsOf(schema, { a: 1, b: 'x' })).toEqual([])
  })

  test("draft-04's exclusive bounds become numbers", () => {
    const n = { type: 'number', minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false }
    expect(anthropic.project(object({ n })).schema.properties.n).toEqual({
      type: 'number',
      exclusiveMinimum: 0,
      maximum: 9,
    })
  })

  test('a schema too tangled to reshape is shown as any object', () => {
    const links = Array.from({ length: 20_000 }, (_, n) => [`d${n}`, { $ref: `#/$defs/d${n + 1}` }])
    const { schema } = openaiChat.project({ $ref: '#/$defs/d0', $defs: Object.fromEntries(links) })
    expect(schema).toEqual({ type: 'object', properties: {} })
  })

  test('keys that Anthropic refuses are renamed and mapped back', () => {
    const { schema, restore } = anthropic.project(object({ $top: string, _top: string, 'filter[name]': string }))
    expect(schema.required).toEqual(['_top_2', '_top', 'filter_name_'])
    expect(restore({ _top_2: 'a', _top: 'b', filter_name_: 'c' })).toEqual({
      $top: 'a',
      _top: 'b',
      'filter[name]': 'c',
    })
  })
})

describe('strict', () => {
  const nullable = { type: ['string', 'null'] }
  const shapes = {
    oneOf: [object({ kind: { const: 'a' }, note: string }, ['kind']), object({ kind: { const: 'b' }, note: nullable })],
  }

  test.for([
    [
      'recursion',
      tree,
      { name: 'a', children: [{ name: 'b', children: null }] },
      { name: 'a', children: [{ name: 'b' }] },
    ],
    [
      'a null that is a value',
      object({ a: nullable, b: { ...nullable, default: null } }, ['a']),
      { a: null, b: null },
      { a: null, b: null },
    ],
    ['an optional enum', object({ a: { enum: ['x'] } }, []), { a: null }, {}],
    ['allOf', { allOf: [object({ a: string }), object({ b: string }, [])] }, { a: 'x', b: null }, { a: 'x' }],
    [
      'a union',
      object({ all: { type: 'array', items: shapes } }),
      {
        all: [
          { kind: 'a', note: null },
          { kind: 'b', note: null },
        ],
      },
      { all: [{ kind: 'a' }, { kind: 'b', note: null }] },
    ],
    [
      'a union whose discriminators are references',
      {
        ...object({
          one: {
            anyOf: [
              object({ kind: { $ref: '#/$defs/a' }, note: string }, ['kind']),
              object({ kind: { $ref: '#/$defs/b' }, note: nullable }),
            ],
          },
        }),
        $defs: { a: { const: 'a' }, b: { const: 'b' } },
      },
      { one: { kind: 'b', note: null } },
      { one: { kind: 'b', note: null } },
    ],
    [
      '__proto__',
      object(JSON.parse('{"__proto__":{"type":"string"},"b":{"type":"string"}}'), []),
      JSON.parse('{"__proto__":"x","b":null}'),
      JSON.parse('{"__proto__":"x"}'),
    ],
  ])('%s goes there and back', ([, original, sent, received]) => {
    const { schema, restore, strict: size } = strict(original)
    expect(size).toBeDefined()
    expect(violationsOf(schema, sent)).toEqual([])
    expect(JSON.stringify(restore(sent))).toBe(JSON.stringify(received))
    expect(violationsOf(original, received)).toEqual([])
  })

  test.for([
    ['a free-form object', { type: 'object' }],
    ['a map', { type: 'object', additionalProperties: string }],
    ['any value', {}],
    ['a field that null clears and absence leaves alone', object({ assignee: nullable }, [])],
    ['a reference to itself alone', { $ref: '#/properties/value', minLength: 1 }],
    ['too many choices', { enum: Array.from({ length: 1001 }, (_, n) => n) }],
  ])('%s is sent without it, since it would forbid valid calls', ([, value]) => {
    expect(strict(object({ value })).strict).toBeUndefined()
  })

  test.for([[['a "b"']], [['a\nb']], [Array.from({ length: 251 }, (_, n) => String(n).padEnd(60, 'x'))]])(
    'choices that OpenAI refuses move into the description: %#',
    ([values]) => {
      const { schema } = strict(object({ value: { enum: values } }))
      expect(schema.properties.value).toEqual({ ...string, description: JSON.stringify({ enum: values }) })
    },
  )

  test('choices of several types become a union, with one type in each branch', () => {
    const value = { type: ['string', 'integer', 'null'], enum: ['a', 1, null], description: 'Size.' }
    expect(anthropic.strict.project(object({ value })).schema.properties.value).toEqual({
      description: 'Size.',
      anyOf: [{ type: 'string', enum: ['a'] }, { type: 'integer', enum: [1] }, { type: 'null' }],
    })
  })

  test('Anthropic keeps optional keys, is told of bounds in words, and takes no recursion', () => {
    const { schema } = anthropic.strict.project(
      object({ n: { type: 'integer', minimum: 1, description: 'Count.' } }, []),
    )
    expect(schema).toEqual({
      ...object({ n: { type: 'integer', description: 'Count. {"minimum":1}' } }, []),
      additionalProperties: false,
    })
    expect(anthropic.strict.project(tree).strict).toBeUndefined()
  })

  test("OpenAI's own converter finds nothing to change in the strict forms of real tools", (context) => {
    const schemas = ['livemcp', 'bfcl']
      .flatMap((set) =>
        readFileSync(sharedData(context, `retrieval/${set}/tools.jsonl`), 'utf8')
          .trim()
          .split('\n'),
      )
      .map((line) => strict(JSON.parse(line).inputSchema))
    const converted = schemas.filter((projection) => projection.strict)
    expect(converted.length / schemas.length).toBeGreaterThan(0.85)
    for (const { schema } of converted) expect(toStrictJsonSchema(structuredClone(schema))).toEqual(schema)
  })
})
