import { isJsonObject, objectOf, type JsonObject } from '../../src/base/json.ts'

const TEXTS: Record<string, string> = { uri: 'https://example.com', uuid: '123e4567-e89b-42d3-a456-426614174000' }

const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

/** A value that a model might write for a schema. It knows nothing of toolcrib's prover. */
export function plainValue(written: unknown, root: JsonObject, depth = 0): unknown {
  const schema = resolve(written, root)
  const [branch] = [...list(schema.anyOf), ...list(schema.oneOf)].filter((each) => objectOf(each).type !== 'null')
  if (schema.const !== undefined) return schema.const
  if (Array.isArray(schema.enum)) return schema.enum[0]
  if (branch && !schema.properties) return plainValue(branch, root, depth)
  const [type = schema.properties ? 'object' : 'string'] = [schema.type ?? []].flat().filter((each) => each !== 'null')
  if (type === 'boolean') return true
  if (type === 'number' || type === 'integer')
    return Math.min(Number(schema.maximum ?? Infinity), Math.max(1, Number(schema.minimum ?? 1)))
  if (type === 'array')
    return depth > 4
      ? []
      : Array.from({ length: Math.max(1, Number(schema.minItems ?? 1)) }, () =>
          plainValue(schema.items, root, depth + 1),
        )
  if (type !== 'object') return TEXTS[String(schema.format)] ?? 'example'.padEnd(Number(schema.minLength ?? 0), 'x')
  const members = list(schema.required).map((key) => [
    key,
    plainValue(objectOf(schema.properties)[String(key)], root, depth + 1),
  ])
  return Object.fromEntries(members) as JsonObject
}

function resolve(schema: unknown, root: JsonObject): JsonObject {
  if (!isJsonObject(schema) || typeof schema.$ref !== 'string') return objectOf(schema)
  return resolve(
    schema.$ref
      .split('/')
      .slice(1)
      .reduce<unknown>((holder, key) => (holder as JsonObject)[key], root),
    root,
  )
}

/** The required arguments alone, then with each optional one, and with each value of each enum. */
export function plainCalls(schema: JsonObject): JsonObject[] {
  const required = objectOf(plainValue({ ...schema, type: 'object' }, schema))
  const variants = Object.entries(objectOf(schema.properties)).flatMap(([key, member]) => {
    const values = resolve(member, schema).enum ?? [plainValue(member, schema)]
    return list(values).map((value) => ({ ...required, [key]: value }))
  })
  return [...new Map([required, ...variants].map((call) => [JSON.stringify(call), call])).values()]
}
