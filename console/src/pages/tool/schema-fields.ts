import { groupBy } from '../../../../src/base/group-by.ts'
import { isJsonObject, objectOf, stringifyJson, type JsonObject } from '../../../../src/base/json.ts'

export interface SchemaField {
  readonly name: string
  readonly depth: number
  readonly type: string
  readonly required: boolean
  readonly description?: string
  /** Such as `minimum 1`. */
  readonly rules: readonly string[]
}

export const MOST_FIELDS = 300
const MOST_LEVELS = 8
const MOST_VISITS = 200 * MOST_FIELDS
const MOST_OPTIONS = 100
const RULES = [
  'format',
  'pattern',
  'minimum',
  'exclusiveMinimum',
  'maximum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'uniqueItems',
  'minProperties',
  'maxProperties',
  'const',
  'default',
  'deprecated',
]

/** A schema as an outline for reading. It decides nothing, and the JSON beside it has the whole truth. */
export function fieldsOf(root: JsonObject): SchemaField[] {
  const fields: SchemaField[] = []

  function resolve(schema: unknown): JsonObject {
    if (!isJsonObject(schema)) return {}
    const { $ref: reference } = schema
    if (typeof reference !== 'string' || !/^#(?:\/|$)/.test(reference)) return schema
    const keys = reference.split('/').slice(1)
    const target = keys.reduce<unknown>(
      (holder, key) => (isJsonObject(holder) ? holder[key.replaceAll('~1', '/').replaceAll('~0', '~')] : undefined),
      root,
    )
    return isJsonObject(target) ? { ...target, ...schema } : schema
  }

  let visits = 0

  /** A schema and all that its `allOf` adds. A schema may refer to itself, or to another many times over. */
  function partsOf(given: unknown, within: readonly unknown[] = []): JsonObject[] {
    const schema = resolve(given)
    const recurs = schema.$ref !== undefined && within.includes(schema.$ref)
    if (recurs || within.length > MOST_LEVELS || ++visits > MOST_VISITS) return []
    return [schema, ...listOf(schema.allOf).flatMap((part) => partsOf(part, [...within, schema.$ref]))]
  }

  function typeOf(given: unknown, levels = 2): string {
    const inner = (schema: unknown): string => (levels > 0 ? typeOf(schema, levels - 1) : '…')
    const typed = partsOf(given).find((part) => part.type ?? part.anyOf ?? part.oneOf ?? part.properties)
    const { type, items, properties } = typed ?? {}
    const options = optionsOf(typed ?? {})
    if (type === 'array' && isJsonObject(items)) return inner(items).replace(/^.* \| .*$/, '($&)') + '[]'
    if (type === undefined && options.length > 0) return [...new Set(options.map(inner))].join(' | ')
    return [type ?? (properties ? 'object' : 'any')].flat().map(String).join(' | ')
  }

  /** Its own limits and allowed values, and those of its alternatives and of its items. */
  function rulesOf(given: unknown, levels = 3): string[] {
    if (levels < 0) return []
    const rules = partsOf(given).flatMap((part) => [
      ...ownRulesOf(part),
      ...rulesOfOptions(optionsOf(part), levels - 1),
      ...listOf(part.prefixItems ?? part.items).flatMap((item, index) =>
        rulesOf(item, levels - 1).map((rule) => `item ${index + 1}: ${rule}`),
      ),
      ...(isJsonObject(part.items) ? rulesOf(part.items, levels - 1).map((rule) => `each item: ${rule}`) : []),
    ])
    return [...new Set(rules)]
  }

  /** An optional value has one alternative beside null, whose rules are simply the field's. */
  function rulesOfOptions(options: readonly unknown[], levels: number): string[] {
    const real = options.filter((option) => resolve(option).type !== 'null')
    if (real.length <= 1) return real.flatMap((option) => rulesOf(option, levels))
    const constants = real.map((option) => resolve(option).const)
    if (!constants.includes(undefined)) return ownRulesOf({ enum: constants })
    return real.flatMap((option) => {
      const rules = rulesOf(option, levels)
      return rules.length > 0 ? `as ${typeOf(option)}: ${rules.join(', ')}` : []
    })
  }

  function add(name: string, given: unknown, required: boolean, depth: number, within: readonly unknown[]): void {
    if (fields.length > MOST_FIELDS) return
    const described = partsOf(given).flatMap((part) => [part, ...optionsOf(part).map(resolve)])
    const description = described.map((part) => part.description).find((text) => typeof text === 'string')
    fields.push({ name, depth, required, description, type: typeOf(given), rules: rulesOf(given) })
    addMembers(given, depth + 1, within)
  }

  function addMembers(given: unknown, depth: number, within: readonly unknown[]): void {
    if (depth > MOST_LEVELS || within.length > 4 * MOST_LEVELS) return
    const parts = partsOf(given).filter(({ $ref }) => $ref === undefined || !within.includes($ref))
    const path = [...within, ...parts.map(({ $ref }) => $ref)]
    const required = parts.flatMap((part) => listOf(part.required))
    const members = groupBy(
      parts.flatMap((part) => Object.entries(objectOf(part.properties))),
      ([name]) => name,
    )
    for (const [name, entries] of members)
      add(name, { allOf: entries.map(([, member]) => member) }, required.includes(name), depth, path)
    for (const part of parts) {
      if (isJsonObject(part.additionalProperties)) add('(any key)', part.additionalProperties, false, depth, path)
      if (isJsonObject(part.items)) addMembers(part.items, depth, path)
      const shapes = optionsOf(part).filter((option) => partsOf(option).some(hasMembers))
      if (shapes.length === 1) addMembers(shapes[0], depth, path)
      else shapes.forEach((shape, index) => add(index === 0 ? '(either)' : '(or)', shape, false, depth, path))
    }
  }

  function hasMembers({ properties, items }: JsonObject): boolean {
    return properties !== undefined || partsOf(items).some((part) => part.properties)
  }

  addMembers(root, 0, [])
  return fields
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

function optionsOf({ anyOf, oneOf }: JsonObject): unknown[] {
  return listOf(anyOf ?? oneOf).slice(0, MOST_OPTIONS)
}

function ownRulesOf(schema: JsonObject): string[] {
  const options = listOf(schema.enum).map((option) => stringifyJson(option))
  return [
    ...(options.length > 0 ? [`one of ${options.join(', ')}`] : []),
    ...RULES.filter((rule) => schema[rule] !== undefined).map((rule) => `${rule} ${stringifyJson(schema[rule])}`),
  ]
}
