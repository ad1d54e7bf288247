import { canonicalJson, isJsonObject, type JsonObject } from '../../base/json.ts'
import { checkSchema } from '../check-schema.ts'
import { freeName } from '../free-name.ts'
import { allInPlace } from '../in-place.ts'
import { forbidsAll, listOf, mapSubschemas, mapValues } from '../keywords.ts'
import { REFERENCE_KEYWORDS } from '../references.ts'
import { LooseReferences } from './loose-references.ts'
import { mendKeywords } from './mend-keywords.ts'

export interface Rebuilt {
  readonly schema: JsonObject
  /** The rules that were left out because their meaning is not plain, such as `"type": "file"`. */
  readonly lost: readonly string[]
}

export const DEFINITIONS = '#/$defs/'

/** The registry holds a definition to `limits.nesting`, which an operator may raise. This only protects the stack. */
export const MAX_NESTING = 1000

/** It would take more tokens than the rest of the tool. */
const META_SCHEMA = /^https?:\/\/json-schema\.org\//

/** Looking for cycles takes time by the square of a chain of references, so it ends after this many schemas. */
const MAX_SCHEMAS_SEARCHED = 50_000

/**
 * Any object as valid JSON Schema 2020-12 that admits at least what its author meant. All that it refers to is moved
 * under `$defs`, so that the rest can be reshaped without breaking a reference.
 */
export function rebuildSchema(root: JsonObject): Rebuilt {
  const first = rebuild(root, {})
  if (first.lost.length === 0 && !(first.schema.$defs && checkSchema(first.schema, MAX_NESTING).length > 0))
    return first
  const second = rebuild(root, { isIncomplete: true })
  const [problem] = checkSchema(second.schema, MAX_NESTING)
  return problem ? { schema: {}, lost: [`the whole schema, which ${problem.message}`] } : second
}

function rebuild(root: JsonObject, { isIncomplete = false }): Rebuilt {
  const references = new LooseReferences(root)
  const lost = new Set<string>()
  const onLoss = (keyword: string, value: unknown): undefined => void lost.add(`"${keyword}": ${canonicalJson(value)}`)
  const names = new Map<JsonObject, string>()
  const taken = new Set<string>()
  let searched = 0

  function isEndless(holder: JsonObject, target: JsonObject): boolean {
    if (!isIncomplete || searched > MAX_SCHEMAS_SEARCHED) return false
    const reached = allInPlace([target], references)
    searched += reached.length
    return reached.includes(holder)
  }

  function copy(written: JsonObject): JsonObject {
    const { $schema: _1, $id: _2, $anchor: _3, $dynamicAnchor: _4, $defs: _5, definitions: _6, ...kept } = written
    const own = mendKeywords(kept, onLoss)
    const reference = REFERENCE_KEYWORDS.map((keyword) => own[keyword]).find((value) => typeof value === 'string')
    for (const keyword of REFERENCE_KEYWORDS) delete own[keyword]
    const node = mapSubschemas(isIncomplete ? withoutNegations(own) : own, copy)
    // MCP clients take only objects there.
    if (isJsonObject(node.properties)) node.properties = mapValues(node.properties, asObject)
    if (reference === undefined || META_SCHEMA.test(reference)) return node
    const target = references.resolve(reference, written)
    if (typeof target === 'boolean') return target ? node : { ...node, not: {} }
    if (!target || isEndless(written, target)) {
      onLoss('$ref', reference)
      return node
    }
    const name = names.get(target) ?? claimName(reference.split(/[/#]/).at(-1) ?? '', taken)
    names.set(target, name)
    return { $ref: DEFINITIONS + name, ...node }
  }

  const body = copy(root)
  const definitions: [string, JsonObject][] = []
  // Copying one definition may name more, which this loop then reaches too.
  for (const [target, name] of names) definitions.push([name, copy(target)])
  return {
    schema: definitions.length > 0 ? { ...body, $defs: Object.fromEntries(definitions) } : body,
    lost: [...lost],
  }
}

function asObject(schema: unknown): unknown {
  return typeof schema !== 'boolean' ? schema : schema ? {} : { not: {} }
}

/** Under these keywords, a schema that admits more than it should makes the whole admit less. */
export function withoutNegations(schema: JsonObject): JsonObject {
  const {
    not,
    oneOf,
    if: _1,
    then: _2,
    else: _3,
    maxContains: _4,
    unevaluatedItems: _5,
    unevaluatedProperties: _6,
    ...rest
  } = schema
  const kept = { ...rest, ...(forbidsAll({ not }) && { not }) }
  if (oneOf === undefined) return kept
  return rest.anyOf ? { ...kept, allOf: [...listOf(rest.allOf), { anyOf: oneOf }] } : { ...kept, anyOf: oneOf }
}

/** A name that every provider takes as a key, as near to the wanted one as those already taken allow. */
export function claimName(wanted: string, taken: Set<string>): string {
  return freeName(wanted.replaceAll(/[^\w.-]/g, '_').slice(0, 58) || '_', taken)
}
