// Generators write schemas that are slightly wrong, and their servers work all the same. This is the one place where
// such a schema is read as it was meant. The published definition, and so its digest, stays as it came.
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { checkSchema } from '../check-schema.ts'
import { entriesOf, forEachSubschema } from '../keywords.ts'
import { sameJson } from '../same-json.ts'
import { mendKeywords } from './mend-keywords.ts'
import { MAX_NESTING, type Rebuilt, rebuildSchema } from './rebuild.ts'

const readings = new WeakMap<JsonObject, Rebuilt>()

/** What toolcrib validates and compares by: the schema itself, unless that cannot be used. */
export function readSchema(written: JsonObject): Rebuilt {
  let reading = readings.get(written)
  if (!reading) {
    reading = checkSchema(written, MAX_NESTING).length === 0 ? { schema: written, lost: [] } : rebuildSchema(written)
    readings.set(written, reading)
  }
  return reading
}

const presented = new WeakMap<JsonObject, JsonObject>()

/**
 * What clients and providers are given: the schema itself if it is valid JSON Schema 2020-12. They are stricter than
 * toolcrib, and refuse a whole request for one schema that is not.
 */
export function presentableSchema(written: JsonObject): JsonObject {
  let schema = presented.get(written)
  if (!schema) {
    const usable = readSchema(written).schema
    const hasObjects = entriesOf(usable.properties).every(([, member]) => isJsonObject(member))
    schema = usable !== written || (hasObjects && needsNoMending(written)) ? usable : rebuildSchema(written).schema
    presented.set(written, schema)
  }
  return schema
}

function needsNoMending(schema: JsonObject): boolean {
  const { $ref = '#', $dynamicRef, $recursiveRef } = schema
  // Clients follow few references but a plain one to a definition, and only what is a schema here has been checked.
  let isValid = PLAIN_REFERENCE.test(String($ref)) && ($dynamicRef ?? $recursiveRef) === undefined
  isValid &&= sameJson(
    schema,
    mendKeywords(schema, () => undefined),
  )
  forEachSubschema(schema, (subschema) => (isValid &&= subschema.$id === undefined && needsNoMending(subschema)))
  return isValid
}

const PLAIN_REFERENCE = /^#(?:\/(?:(?:\$defs|definitions|properties)\/[\w.~-]+|items|(?:all|any|one)Of\/\d+))*$/
