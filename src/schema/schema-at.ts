import { isJsonObject, type JsonObject } from '../base/json.ts'
import { allInPlace } from './in-place.ts'
import { entriesOf, itemSchemas } from './keywords.ts'
import { presentableSchema } from './loose/read-schema.ts'
import { rebuildSchema } from './loose/rebuild.ts'
import { memberOf } from './pointer.ts'
import { References } from './references.ts'

/** Where a path leaves a schema. */
export interface DeadEnd {
  /** How many keys of the path were found. */
  readonly depth: number
  /** The keys that the schema has there. */
  readonly keys: readonly string[]
}

const rebuilt = new WeakMap<JsonObject, References>()

/**
 * What a schema says of the value under some keys, as a schema that stands alone. A list is passed through, so its
 * items need no key. Where the forms of a union say different things, each of them is allowed.
 */
export function schemaAt(written: JsonObject, path: readonly string[]): { schema: JsonObject } | DeadEnd {
  let references = rebuilt.get(written)
  if (!references) rebuilt.set(written, (references = new References(rebuildSchema(presentableSchema(written)).schema)))
  const { $defs, ...root } = references.root as JsonObject
  let found = [root]
  for (const [depth, key] of path.entries()) {
    const holders = withItems(found, references)
    const named = holders.map(({ properties }) => memberOf(properties, key)).filter(isJsonObject)
    found =
      named.length > 0 ? named : holders.map(({ additionalProperties }) => additionalProperties).filter(isJsonObject)
    if (found.length > 0) continue
    return {
      depth,
      keys: [...new Set(holders.flatMap(({ properties }) => entriesOf(properties).map(([name]) => name)))],
    }
  }
  const forms = [...new Set(found)]
  return { schema: rebuildSchema({ ...(forms.length === 1 ? forms[0] : { anyOf: forms }), $defs }).schema }
}

const keySchemas = new WeakMap<JsonObject, Map<string, JsonObject | undefined>>()

/** The same for one top-level key. It is kept, so that its validator is made once. */
export function schemaOfKey(root: JsonObject, key: string): JsonObject | undefined {
  let known = keySchemas.get(root)
  if (!known) keySchemas.set(root, (known = new Map<string, JsonObject | undefined>()))
  if (!known.has(key)) {
    const found = schemaAt(root, [key])
    known.set(key, 'schema' in found ? found.schema : undefined)
  }
  return known.get(key)
}

function withItems(starts: readonly JsonObject[], references: References): JsonObject[] {
  const holders = new Set(allInPlace(starts, references, 'not'))
  for (const holder of holders) {
    const { prefix, rest } = itemSchemas(holder)
    for (const item of allInPlace([...prefix, rest], references, 'not')) holders.add(item)
  }
  return [...holders]
}
