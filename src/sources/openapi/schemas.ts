import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { freeName } from '../../schema/free-name.ts'
import { entriesOf, forEachSubschema, listOf, mapSubschemas } from '../../schema/keywords.ts'
import { isEcmaScript } from '../../schema/pattern.ts'
import { fragmentKeys } from '../../schema/pointer.ts'
import type { OpenApiDocument } from './document.ts'

const MAX_SUBSCHEMAS = 50_000
const MAX_INLINED_DEPTH = 12

// A `$id` or `$schema` would change what the rewritten references mean; the rest say nothing to a model.
const DROPPED = /^(?:x-.*|\$(?:id|schema|anchor|defs)|definitions|discriminator|example|externalDocs|nullable|xml)$/

/** A request has no `readOnly` properties, and a response no `writeOnly` ones. */
export type Hidden = 'readOnly' | 'writeOnly'

/**
 * A schema of the document as JSON Schema 2020-12 that stands alone. What it refers to once is written in place; what
 * it refers to more often, or recursively, goes under `$defs`.
 */
export function standaloneSchema(root: JsonObject, document: OpenApiDocument, hidden: Hidden): JsonObject {
  const translated = new Map<JsonObject, JsonObject>()
  const uses = new Map<string, number>()
  const targetOf = (reference: string): JsonObject => {
    const target = document.target(reference)
    return target === false ? { not: {} } : objectOf(target)
  }
  const translate = (schema: JsonObject): JsonObject =>
    translated.get(schema) ?? translateKeywords(schema, document, hidden)
  const pending = [root]
  for (const schema of pending) {
    if (pending.length > MAX_SUBSCHEMAS) throw new Error(`Its schemas have more than ${MAX_SUBSCHEMAS} parts.`)
    const keywords = translate(schema)
    translated.set(schema, keywords)
    forEachSubschema(keywords, (subschema) => pending.push(subschema))
    if (typeof keywords.$ref !== 'string') continue
    const earlier = uses.get(keywords.$ref) ?? 0
    uses.set(keywords.$ref, earlier + 1)
    if (earlier === 0) pending.push(targetOf(keywords.$ref))
  }

  const names = new Map<string, string>()
  const taken = new Set<string>()
  const write = (schema: JsonObject, depth: number): JsonObject => {
    const { $ref, ...keywords } = mapSubschemas(translate(schema), (subschema) => write(subschema, depth + 1))
    if (typeof $ref !== 'string') return keywords
    const isRedundant = (key: string): boolean =>
      isAnnotation(key) || (key === 'type' && keywords.type === targetOf($ref).type)
    if (uses.get($ref) === 1 && depth < MAX_INLINED_DEPTH && Object.keys(keywords).every(isRedundant)) {
      return { ...write(targetOf($ref), depth + 1), ...keywords }
    }
    if (!names.has($ref))
      names.set(
        $ref,
        freeName(
          fragmentKeys($ref)
            .at(-1)!
            .replace(/[^\w.-]/g, '_'),
          taken,
        ),
      )
    return { $ref: `#/$defs/${names.get($ref)}`, ...keywords }
  }
  const schema = write(root, 0)
  const definitions: [string, JsonObject][] = []
  for (const [reference, name] of names) definitions.push([name, write(targetOf(reference), 0)])
  return definitions.length > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema
}

export function isAnnotation(keyword: string): boolean {
  return /^(?:x-.*|\$comment|default|deprecated|description|examples?|externalDocs|readOnly|title|writeOnly|xml)$/.test(
    keyword,
  )
}

/** One schema's own keywords in JSON Schema's terms; its subschemas are left as they are. */
export function translateKeywords(source: JsonObject, document: OpenApiDocument, hidden: Hidden): JsonObject {
  const onlyRefers = document.isVersion30 && typeof source.$ref === 'string'
  const schema = Object.fromEntries(
    Object.entries(source)
      .filter(([key]) => !DROPPED.test(key) && (!onlyRefers || key === '$ref' || isAnnotation(key)))
      .filter(([key, value]) => saysSomething(key, value)),
  )
  // In YAML the type needs quotes, which are often forgotten.
  if (Array.isArray(schema.type)) schema.type = listOf(schema.type).map((type) => type ?? 'null')
  if (source.example !== undefined) schema.examples ??= [source.example]
  if (!Array.isArray(schema.examples)) delete schema.examples
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (typeof schema[exclusive] !== 'boolean') continue
    if (schema[exclusive] && schema[bound] !== undefined) {
      schema[exclusive] = schema[bound]
      delete schema[bound]
    } else delete schema[exclusive]
  }
  // A pattern in the server's own regex language is left for the server to check.
  if (typeof schema.pattern === 'string' && !isEcmaScript(schema.pattern)) delete schema.pattern
  // The discriminator picks the form, so the forms themselves may overlap.
  if (source.discriminator && schema.oneOf && !schema.anyOf) {
    schema.anyOf = schema.oneOf
    delete schema.oneOf
  }
  const shown = withoutKeys(schema, hiddenKeys(source, document, hidden))
  return source.nullable === true ? orNull(shown) : shown
}

/** YAML can leave a key empty, or set a bound to `.inf`. */
function saysSomething(keyword: string, value: unknown): boolean {
  if (value === null) return keyword === 'const' || keyword === 'default'
  return typeof value !== 'number' || Number.isFinite(value)
}

/** Those of the parts of an `allOf` count too, since one part often requires what another declares. */
export function hiddenKeys(schema: JsonObject, document: OpenApiDocument, hidden: Hidden): Set<unknown> {
  const properties = document.partsOf(schema).flatMap((part) => entriesOf(part.properties))
  return new Set(properties.filter(([, property]) => isHidden(property, document, hidden)).map(([key]) => key))
}

function isHidden(property: unknown, document: OpenApiDocument, hidden: Hidden): boolean {
  return document.partsOf(property).find((part) => part[hidden] !== undefined)?.[hidden] === true
}

function withoutKeys(source: JsonObject, keys: ReadonlySet<unknown>): JsonObject {
  const schema = { ...source }
  const required = listOf(schema.required).filter((key) => !keys.has(key))
  if (required.length > 0) schema.required = required
  else delete schema.required
  if (keys.size === 0) return schema
  if (isJsonObject(schema.properties))
    schema.properties = Object.fromEntries(entriesOf(schema.properties).filter(([key]) => !keys.has(key)))
  if (Array.isArray(schema.allOf)) schema.allOf = listOf(schema.allOf).map((part) => withoutKeys(objectOf(part), keys))
  return schema
}

/** `nullable` as authors mean it, also beside an `enum` or a composition. */
function orNull(schema: JsonObject): JsonObject {
  if (['$ref', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in schema)) {
    const { description, ...rest } = schema
    return { ...(description !== undefined && { description }), anyOf: [rest, { type: 'null' }] }
  }
  return {
    ...schema,
    ...(schema.type !== undefined && { type: [...new Set([schema.type, 'null'].flat())] }),
    ...(Array.isArray(schema.enum) && { enum: [...new Set([...listOf(schema.enum), null])] }),
  }
}
