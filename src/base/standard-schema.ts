import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import { messageOf, ToolcribError } from './errors.ts'
import { isJsonObject, type JsonObject } from './json.ts'

/** A JSON Schema, or a Standard Schema that can give one, as zod's can. */
export type SchemaInput = JsonObject | StandardSchemaV1

// The JSON Schema that zod writes carries a hidden `~standard` too, and must still be read as JSON Schema.
export function isStandardSchema(schema: unknown): schema is StandardSchemaV1 & Partial<StandardJSONSchemaV1> {
  const isObject = (typeof schema === 'object' && schema !== null) || typeof schema === 'function'
  return isObject && '~standard' in schema && !Object.hasOwn(schema, '$schema')
}

/** The MCP SDK takes a bare `{ id: z.string() }`. As JSON Schema, that would declare nothing and admit anything. */
function holdsStandardSchema(schema: unknown): boolean {
  if (!isJsonObject(schema)) return false
  const members = [schema, schema.properties].filter(isJsonObject).flatMap((part) => Object.values(part))
  // JSON Schema that zod wrote is plain data but for a hidden `~standard`, with or without its `$schema`.
  const isData = (member: object): boolean =>
    Object.getPrototypeOf(member) === Object.prototype && !Object.keys(member).includes('~standard')
  return members.some((member) => isStandardSchema(member) && !isData(member))
}

export function toJsonSchema(schema: SchemaInput, side: 'input' | 'output'): unknown {
  if (!isStandardSchema(schema)) {
    if (!holdsStandardSchema(schema)) return schema
    const message = `${side}Schema is a plain object with schemas of zod or the like in it. Write z.object({ … }), or JSON Schema throughout.`
    throw new ToolcribError('invalid', 'invalid_tool', message)
  }
  try {
    const { jsonSchema, vendor } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>
    if (!jsonSchema)
      throw new Error(`this version of ${vendor} gives none. Upgrade it (zod: 4.2 or later), or pass JSON Schema`)
    return { ...jsonSchema[side]({ target: 'draft-2020-12' }) }
  } catch (cause) {
    const message = `${side}Schema cannot be written as JSON Schema: ${messageOf(cause)}.`
    throw new ToolcribError('invalid', 'invalid_tool', message, { cause })
  }
}
