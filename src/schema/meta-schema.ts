import type { JsonObject } from '../base/json.ts'
import { activeKeywords, type Dialect, type Shape, SHAPES, TYPE_NAMES } from './keywords.ts'

const TEXTS = ['$anchor', '$comment', '$dynamicAnchor', '$id', '$schema', 'description', 'format', 'title']

/** What a `$ref` to a dialect's meta-schema stands for: a tool that takes a schema as an argument has one. */
export function metaSchemaOf(dialect: Dialect): JsonObject {
  const schema = { $ref: '#' }
  const schemaList = { type: 'array', minItems: 1, items: schema }
  const names = { type: 'array', uniqueItems: true, items: { type: 'string' } }
  const typeName = { enum: TYPE_NAMES }
  const mapOf = (member: JsonObject): JsonObject => ({ type: 'object', additionalProperties: member })
  const byShape: Record<Shape, JsonObject> = {
    schema,
    schemaList,
    schemaOrList: dialect === '2020-12' ? schema : { anyOf: [schema, schemaList] },
    schemaMap: mapOf(schema),
    schemaOrNamesMap: mapOf({ anyOf: [schema, names] }),
    namesMap: mapOf(names),
    names,
    types: { anyOf: [typeName, { ...names, minItems: 1, items: typeName }] },
    list: { type: 'array' },
    count: { type: 'integer', minimum: 0 },
    number: { type: 'number' },
    exclusiveBound: { type: dialect === 'draft-04' ? 'boolean' : 'number' },
    positive: { type: 'number', exclusiveMinimum: 0 },
    flag: { type: 'boolean' },
    string: { type: 'string' },
  }
  const { $ref, ...keywords } = Object.fromEntries([...SHAPES].map(([keyword, shape]) => [keyword, byShape[shape]]))
  const texts = Object.fromEntries(TEXTS.map((keyword) => [keyword, byShape.string]))
  return { type: ['object', 'boolean'], properties: { $ref, ...activeKeywords(keywords, dialect), ...texts } }
}
