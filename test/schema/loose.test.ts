import { Client, InMemoryTransport } from '@modelcontextprotocol/client'
import { Server } from '@modelcontextprotocol/server'
import { Ajv2020 } from 'ajv/dist/2020.js'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { FORMAT_NAMES } from '../../src/agent/formats/formats.ts'
import { SCHEMA_RULES } from '../../src/agent/formats/schema-rules.ts'
import { DEFAULT_LIMITS } from '../../src/base/limits.ts'
import { compareVersions } from '../../src/registry/acceptance.ts'
import { definitionProblem } from '../../src/registry/definition.ts'
import { abridgeSchema } from '../../src/schema/abridge.ts'
import { checkSchema } from '../../src/schema/check-schema.ts'
import { SHAPES } from '../../src/schema/keywords.ts'
import { presentableSchema, readSchema } from '../../src/schema/loose/read-schema.ts'
import { schemaAt } from '../../src/schema/schema-at.ts'
import { createValidator } from '../../src/schema/validate.ts'
import { listable } from '../../src/server/mcp/listable.ts'

const string = { type: 'string' }
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const accepts = (schema, value) => createValidator(schema)(value).length === 0

describe('a loose schema is shown as it was meant', () => {
  test.for<[object, object]>([
    [{ ...string, required: true }, string],
    [{ type: 'object', properties: [] }, object({})],
    [{ type: 'object', required: null, description: null, enum: null }, { type: 'object' }],
    [{ type: ['string', null] }, { type: ['string', 'null'] }],
    [{ required: ['a', 'a'] }, { required: ['a'] }],
    [{ examples: { one: { value: 1 } } }, { examples: [1] }],
    [{ examples: { city: 'Bern' } }, { examples: [{ city: 'Bern' }] }],
    [
      { type: 'INTEGER', minimum: '1' },
      { type: 'integer', minimum: 1 },
    ],
    [
      { type: 'array', items: [] },
      { type: 'array', items: {} },
    ],
    [{ ...string, $id: '#/properties/a' }, string],
    [{ type: 'file', description: 'A scan.' }, { description: 'A scan.' }],
    [{ ...string, pattern: '(' }, string],
    [{ $ref: 'https://example.com/a.json' }, {}],
    [{ not: { type: 'file' } }, {}],
  ])('%j', ([written, meant]) => {
    expect(presentableSchema(object({ a: written }))).toEqual(object({ a: meant }))
  })

  test('a valid schema is left as it is, whatever its dialect', () => {
    const schema = object(
      { a: string, b: { $ref: '#/properties/a' } },
      { $schema: 'http://json-schema.org/draft-07/schema#' },
    )
    expect(presentableSchema(schema)).toBe(schema)
  })

  test('definitions under a parameter are found, each by its own parameter', () => {
    const parameter = (type) => object({ at: { $ref: '#/$defs/Address' } }, { $defs: { Address: { type } } })
    const { schema, lost } = readSchema(object({ from: parameter('string'), to: parameter('number') }))
    const calls = [{ from: { at: 'a' }, to: { at: 1 } }, { from: { at: 1 } }, { to: { at: 'a' } }]
    expect([lost, calls.map((call) => accepts(schema, call))]).toEqual([[], [true, false, false]])
  })

  test('a reference into an older tuple still leads to its item', () => {
    const schema = presentableSchema(
      object({ pair: { items: [string] }, first: { $ref: '#/properties/pair/items/0' } }),
    )
    expect([{ first: 'a' }, { first: 1 }, { pair: [1] }].map((call) => accepts(schema, call))).toEqual([
      true,
      false,
      false,
    ])
  })
})

test('a verdict follows what can be read, and is unknown where the rest changed', () => {
  const verdict = (before, after) => {
    const [from, to] = [before, after].map((properties) => ({
      definition: { name: 'a', inputSchema: object(properties) },
      traits: {},
    }))
    return compareVersions(from, to).verdict
  }
  const file = { type: 'file' }
  const nested = (type) => ({ $ref: '#/$defs/A', $defs: { A: { type } } })
  expect([
    verdict({ a: file }, { a: file, b: string }),
    verdict({ a: string }, { a: file }),
    verdict({ a: nested('string') }, { a: nested('number') }),
  ]).toEqual(['compatible', 'unknown', 'breaking'])
})

describe('whatever the registry accepts', () => {
  const keywords = [
    ...SHAPES.keys(),
    '$anchor',
    '$id',
    '$schema',
    'const',
    'default',
    'deprecated',
    'description',
    'examples',
    'format',
    'id',
    'nullable',
    'title',
  ]
  const texts = [
    'a',
    'string',
    'object',
    'array',
    'file',
    '#',
    '#/$defs/a',
    '#/properties/a',
    '#/default',
    '(',
    '^\\w+$',
    '(?P<a>b)',
    '2',
    '',
  ]
  const { schema } = fc.letrec<{ schema: object; value: unknown }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom<unknown>(null, true, false, -1, 0, 1.5, 3, [], {}, ['a', 'a'], ['string', null], ...texts),
      tie('schema'),
      fc.array(tie('schema'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'b', '$ref', '('), tie('value'), { maxKeys: 2, noNullPrototype: true }),
    ),
    schema: fc.dictionary(fc.constantFrom(...keywords), tie('value'), { maxKeys: 4, noNullPrototype: true }),
  }))
  const accepted = fc
    .tuple(schema, schema, schema)
    .map(([root, a, outputSchema]) => ({ name: 'a', inputSchema: { properties: { a }, ...root }, outputSchema }))
    .filter((definition) => definitionProblem(definition, DEFAULT_LIMITS, true) === undefined)
  const ajv = new Ajv2020({ strict: false, validateFormats: false })
  const problemsIn = ({ $schema: _dialect, ...written }: any) =>
    ajv.validateSchema(written) ? checkSchema(written) : ajv.errors
  const shown = ({ inputSchema }) => ({ ...presentableSchema(inputSchema), type: 'object' })

  test('is valid JSON Schema 2020-12 in every format', () => {
    const projectors = FORMAT_NAMES.flatMap((name) => [SCHEMA_RULES[name], SCHEMA_RULES[name].strict ?? []].flat())
    fc.assert(
      fc.property(accepted, (definition) => {
        const input = shown(definition)
        for (const { project } of projectors) expect(problemsIn(project(input).schema)).toEqual([])
        expect(problemsIn(abridgeSchema(input, 60) ?? {})).toEqual([])
      }),
      { seed: 19, numRuns: Number(process.env.RUNS ?? 400) },
    )
  })

  test('is listed and compiled by the official client', async () => {
    const tools: any[] = fc
      .sample(accepted, { seed: 19, numRuns: Number(process.env.RUNS ?? 200) })
      .map((definition, index) =>
        listable({
          name: `t${index}`,
          inputSchema: shown(definition),
          outputSchema: { ...presentableSchema(definition.outputSchema as any), type: 'object' },
        }),
      )
    const server = new Server({ name: 'a', version: '1' }, { capabilities: { tools: {} } })
    server.setRequestHandler('tools/list', () => ({ tools }))
    const [near, far] = InMemoryTransport.createLinkedPair()
    const client = new Client({ name: 'a', version: '1' })
    await Promise.all([server.connect(far), client.connect(near)])
    expect((await client.listTools()).tools).toHaveLength(tools.length)
    await client.close()
    // Ajv takes these for names even under a keyword that it does not know.
    for (const { outputSchema = {} } of tools.filter((tool) => !/"\$(?:anchor|id)"/.test(JSON.stringify(tool))))
      expect(
        () => new Ajv2020({ strict: false, validateSchema: false, logger: false }).compile(outputSchema),
        JSON.stringify(outputSchema),
      ).not.toThrow()
  })
})

describe('a huge schema', () => {
  const clauses = Object.fromEntries(
    Array.from({ length: 40 }, (_, index) => [
      `clause${index}`,
      {
        description: 'A clause.',
        ...object({
          boost: { type: 'number', description: 'How much it counts. '.repeat(20) },
          inner: { $ref: '#/$defs/Query' },
        }),
      },
    ]),
  )
  const whole = object(
    { index: string, queries: { type: 'array', items: { $ref: '#/$defs/Query' } } },
    { required: ['index'], $defs: { Query: object(clauses, { additionalProperties: false }) } },
  )

  test('is shown as deep as its budget allows, and admits all that the whole does', () => {
    const [shallow, deeper]: any[] = [400, 4000].map((budget) => abridgeSchema(whole, budget))
    expect(shallow).toEqual(
      object({ index: string, queries: { type: 'array', description: '[more]' } }, { required: ['index'] }),
    )
    expect(deeper.$defs.Query.properties.clause7).toEqual({ type: 'object', description: 'A clause. [more]' })
    const call = { index: 'a', queries: [{ clause1: { boost: 2, inner: { clause2: {} } } }] }
    expect([whole, shallow, deeper].map((schema) => accepts(schema, call))).toEqual([true, true, true])
    expect(abridgeSchema(whole, 40_000)).toBeUndefined()
  })

  test('gives a part by its path, or says which keys there are', () => {
    expect(schemaAt(whole, ['queries', 'clause1', 'inner', 'clause2', 'boost'])).toMatchObject({
      schema: { type: 'number' },
    })
    expect(schemaAt(whole, ['queries', 'clause1', 'outer'])).toEqual({ depth: 2, keys: ['boost', 'inner'] })
  })
})
