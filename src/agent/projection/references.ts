import { objectOf, type JsonObject } from '../../base/json.ts'
import { mapSubschemas } from '../../schema/keywords.ts'
import { DEFINITIONS } from '../../schema/loose/rebuild.ts'
import { memberOf } from '../../schema/pointer.ts'

/** A copy of a schema in which each subschema, and then the schema itself, has passed through `change`. */
export function rewrite(schema: JsonObject, change: (node: JsonObject) => JsonObject): JsonObject {
  return change(mapSubschemas(schema, (subschema) => rewrite(subschema, change)))
}

/** What a reference points at, in a schema that was rebuilt. */
export function definitionOf(root: JsonObject, reference: unknown): JsonObject {
  return objectOf(memberOf(root.$defs, String(reference).slice(DEFINITIONS.length)))
}
