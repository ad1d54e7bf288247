import { stringifyJson, type JsonObject } from '../base/json.ts'
import { truncate } from '../base/truncate.ts'
import { IN_PLACE } from './in-place.ts'
import { mapSubschemas, typesOf } from './keywords.ts'
import { DEFINITIONS, rebuildSchema, withoutNegations } from './loose/rebuild.ts'
import { memberOf } from './pointer.ts'

/** Ends the description of each part that is left out. */
export const LEFT_OUT = '[more]'

/** A part up to this size is no larger than what would stand in for it. */
const SMALL_PART = 160
const MAX_DEPTH = 32
/** The lengths that descriptions are cut to, as each longer one proves too long for even the top level. */
const DESCRIPTION_LENGTHS = [Infinity, 200, 60, 0]

/**
 * A schema to the greatest depth that fits in `budget` characters, or undefined if the whole of it fits. Its top-level
 * keys are always there, and it admits all that the whole schema does.
 */
export function abridgeSchema(whole: JsonObject, budget: number): JsonObject | undefined {
  const fits = (schema: JsonObject): boolean => stringifyJson(schema).length <= budget
  if (fits(whole)) return undefined
  const root = rebuildSchema(whole).schema
  const length = DESCRIPTION_LENGTHS.find((each) => fits(toDepth(root, 1, each))) ?? 0
  let best = toDepth(root, 1, length)
  for (let depth = 2; depth <= MAX_DEPTH; depth++) {
    const deeper = toDepth(root, depth, length)
    if (!fits(deeper)) break
    best = deeper
  }
  return best
}

/** A definition is as deep as the nearest place that refers to it. */
function toDepth({ $defs, ...root }: JsonObject, limit: number, descriptionLength: number): JsonObject {
  const targetOf = (reference: string): JsonObject => memberOf($defs, reference.slice(DEFINITIONS.length)) as JsonObject
  const depths = new Map<string, number>()
  const definitions = new Map<string, JsonObject>()
  const pending = new Set<string>()
  const shortened = (text: unknown): string =>
    typeof text === 'string' && descriptionLength > 0 ? truncate(text, descriptionLength) : ''

  function standIn(schema: JsonObject): JsonObject {
    const target = typeof schema.$ref === 'string' ? targetOf(schema.$ref) : schema
    const type = typesOf(schema) ?? typesOf(target)
    const description = `${shortened(schema.description ?? target.description)} ${LEFT_OUT}`.trim()
    return { ...(type && { type: type.length === 1 ? type[0] : type }), description }
  }

  function copy(schema: JsonObject, depth: number): JsonObject {
    const { description } = schema
    if (depth >= limit) {
      const { description: _, ...own } = schema
      const alone = typeof own.$ref === 'string' && Object.keys(own).length === 1 ? targetOf(own.$ref) : own
      const text = isLeaf(alone) ? stringifyJson({ ...alone, description: undefined }) : undefined
      if (text === undefined || text.length > SMALL_PART || text.includes(DEFINITIONS)) return standIn(schema)
      return withDescription(alone, description ?? alone.description)
    }
    const { $ref } = schema
    if (typeof $ref === 'string' && depth < (depths.get($ref) ?? Infinity)) {
      depths.set($ref, depth)
      pending.add($ref)
    }
    const isSamePlace = (keyword: string): boolean => IN_PLACE.has(keyword) || keyword === 'items'
    return withDescription(
      mapSubschemas(withoutNegations(schema), (subschema, keyword) =>
        copy(subschema, isSamePlace(keyword) ? depth : depth + 1),
      ),
      description,
    )
  }

  function withDescription({ description: _, ...schema }: JsonObject, text: unknown): JsonObject {
    return shortened(text) ? { ...schema, description: shortened(text) } : schema
  }

  const body = copy(root, 0)
  // A reference that is met again at a shallower place comes round once more.
  for (const reference of pending) {
    pending.delete(reference)
    definitions.set(reference.slice(DEFINITIONS.length), copy(targetOf(reference), depths.get(reference)!))
  }
  return definitions.size > 0 ? { ...body, $defs: Object.fromEntries(definitions) } : body
}

/** Tells most large parts from small ones without writing them out. */
function isLeaf({ properties }: JsonObject): boolean {
  return properties === undefined
}
