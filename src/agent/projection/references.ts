import { unescape } from 'node:querystring'
import { isJsonObject, type JsonObject } from '../../base/json.ts'

const HOLDS_SCHEMAS = new Set([
  'items',
  'prefixItems',
  'additionalItems',
  'unevaluatedItems',
  'contains',
  'additionalProperties',
  'unevaluatedProperties',
  'propertyNames',
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'if',
  'then',
  'else',
])
const NAMES_SCHEMAS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'])

const PREFIX = '#/$defs/'

export function mapValues(object: JsonObject, map: (value: unknown, key: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]))
}

/** A copy of a schema in which each subschema, and then the schema itself, has passed through `change`. */
export function rewrite(schema: JsonObject, change: (node: JsonObject) => JsonObject): JsonObject {
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(visit)
    return isJsonObject(value) ? rewrite(value, change) : value
  }
  return change(
    mapValues(schema, (value, key) => {
      if (NAMES_SCHEMAS.has(key) && isJsonObject(value)) return mapValues(value, visit)
      return HOLDS_SCHEMAS.has(key) ? visit(value) : value
    }),
  )
}

/**
 * Moves whatever a `$ref` points at into `$defs`, and drops definitions that nothing uses. The rest of the schema can
 * then be reshaped without breaking a pointer. A reference that leads nowhere is dropped, which admits any value.
 */
export function hoistReferences(root: JsonObject): JsonObject {
  const names = new Map<JsonObject, string>()
  const taken = new Set<string>()
  const relink = ({ $ref, ...node }: JsonObject): JsonObject => {
    const target = typeof $ref === 'string' ? follow(root, $ref) : undefined
    if (!target) return node
    if (!names.has(target)) names.set(target, claimName(String($ref).split('/').at(-1) ?? '', taken))
    return { $ref: `${PREFIX}${names.get(target)}`, ...node }
  }
  const hoist = ({ $defs: _new, definitions: _old, ...schema }: JsonObject): JsonObject => rewrite(schema, relink)
  const body = hoist(root)
  const definitions: [string, JsonObject][] = []
  // Hoisting one definition may name more, which this loop then reaches too.
  for (const [target, name] of names) definitions.push([name, hoist(target)])
  return definitions.length > 0 ? { ...body, $defs: Object.fromEntries(definitions) } : body
}

/** What a reference points at, in a schema whose references were hoisted. */
export function definitionOf(root: JsonObject, reference: unknown): JsonObject {
  return follow(root, String(reference)) ?? {}
}

export function referenceTo(name: string): string {
  return PREFIX + name
}

/** A name that every provider takes as a key, as near to the wanted one as those already taken allow. */
export function claimName(wanted: string, taken: Set<string>): string {
  const base = wanted.replaceAll(/[^\w.-]/g, '_').slice(0, 58) || '_'
  let name = base
  for (let count = 2; taken.has(name); count++) name = `${base}_${count}`
  taken.add(name)
  return name
}

function follow(root: JsonObject, reference: string): JsonObject | undefined {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined
  let node: unknown = root
  for (const segment of reference.split('/').slice(1)) {
    const key = unescape(segment).replaceAll('~1', '/').replaceAll('~0', '~')
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) return undefined
    node = (node as JsonObject)[key]
  }
  return isJsonObject(node) ? node : undefined
}
