import type { JsonObject } from '../../base/json.ts'
import { rebuildSchema } from '../../schema/loose/rebuild.ts'
import { inline, joinProperties, propertiesOf, requiredOf, schemasIn, withNote } from './merge.ts'
import { rewrite } from './references.ts'

/** A schema in the shape that every provider takes: draft 2020-12, with a plain object at its root. */
export function portableSchema(original: JsonObject): JsonObject {
  const root = rewrite(rebuildSchema(original).schema, withItems)
  const { anyOf, oneOf, not: _not, enum: _enum, ...object } = inline(root, root)
  const flat = [anyOf, oneOf].reduce<JsonObject>(
    (schema, union) =>
      withAlternatives(
        schema,
        schemasIn(union).flatMap((branch) => alternativesOf(root, branch)),
      ),
    object,
  )
  return { ...flat, type: 'object', properties: propertiesOf(flat) }
}

/** OpenAI refuses an array schema that does not say what it holds. */
function withItems(node: JsonObject): JsonObject {
  return [node.type].flat().includes('array') ? { ...node, items: node.items ?? {} } : node
}

function alternativesOf(root: JsonObject, branch: JsonObject, followed = new Set<unknown>()): JsonObject[] {
  const { anyOf, oneOf, ...own } = inline(root, branch, followed)
  const nested = schemasIn(anyOf ?? oneOf)
  if (nested.length === 0) return [own]
  return [
    withAlternatives(
      own,
      nested.flatMap((member) => alternativesOf(root, member, followed)),
    ),
  ]
}

/** Gives the object the properties of all its alternatives, and requires those that each of them requires. */
function withAlternatives(object: JsonObject, alternatives: readonly JsonObject[]): JsonObject {
  if (alternatives.length === 0) return object
  const needs = alternatives.map(requiredOf)
  const common = needs.reduce((shared, keys) => shared.filter((key) => keys.includes(key)))
  const merged = {
    ...object,
    properties: { ...joinProperties(alternatives, 'anyOf'), ...propertiesOf(object) },
    required: [...new Set([...requiredOf(object), ...common])],
  }
  if (needs.every((keys) => keys.length === common.length)) return merged
  return withNote(merged, `Send one of these sets of keys: ${needs.map((keys) => `{${keys.join(', ')}}`).join(', ')}.`)
}
