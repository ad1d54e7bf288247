import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { mapValues, valuesOf } from '../../schema/keywords.ts'
import { DEFINITIONS } from '../../schema/loose/rebuild.ts'
import { inline, propertiesOf, requiredOf, schemasIn, withNote } from './merge.ts'
import { definitionOf } from './references.ts'

/** What a provider counts against its limits on strict schemas. */
export interface SchemaSize {
  properties: number
  optional: number
  unions: number
  enumValues: number
  depth: number
}

/** A provider's strict mode. */
export interface StrictRules {
  /** Every property must be sent, so an optional one is sent as null. */
  readonly requiresAll: boolean
  readonly allowsRecursion: boolean
  /** Whether the provider takes this constraint. Any other moves into the description. */
  keeps(keyword: string, value: unknown): boolean
  fits(size: SchemaSize, schema: JsonObject): boolean
}

export interface StrictSchema {
  readonly schema: JsonObject
  readonly size: SchemaSize
  /** The property schemas in which null stands for a key left out. */
  readonly omissible: ReadonlySet<unknown>
}

const STRUCTURAL = new Set(['type', 'description', 'title'])
const REBUILT = new Set(['properties', 'required', 'additionalProperties', 'items', 'anyOf', 'oneOf', '$defs'])
const INEXPRESSIBLE = ['prefixItems', 'patternProperties', 'dependentSchemas', 'if', '$dynamicRef']
const UNSAID = /^(?:\$|x-|readOnly$|writeOnly$|unevaluated)/

class Inexpressible extends Error {}

/** The strict form of a portable schema, or nothing if that would forbid a call that the original allows. */
export function strictSchema(root: JsonObject, rules: StrictRules): StrictSchema | undefined {
  const builder = new StrictBuilder(root, rules)
  try {
    const schema = builder.build()
    return rules.fits(builder.size, schema) ? { schema, size: builder.size, omissible: builder.omissible } : undefined
  } catch (error) {
    if (error instanceof Inexpressible) return undefined
    throw error
  }
}

class StrictBuilder {
  readonly size: SchemaSize = { properties: 0, optional: 0, unions: 0, enumValues: 0, depth: 0 }
  readonly omissible = new Set<unknown>()
  readonly #root: JsonObject
  readonly #rules: StrictRules
  /** By reference; undefined while it is being built. */
  readonly #definitions = new Map<string, JsonObject | undefined>()
  #steps = 0

  constructor(root: JsonObject, rules: StrictRules) {
    this.#root = root
    this.#rules = rules
  }

  build(): JsonObject {
    const schema = this.#convert(this.#root, 0)
    const named = [...this.#definitions].map(([reference, body]) => [reference.slice(DEFINITIONS.length), body])
    return named.length > 0 ? { ...schema, $defs: Object.fromEntries(named) } : schema
  }

  #convert(given: unknown, depth: number): JsonObject {
    // Inlining can recur or multiply without end; no provider takes a schema near these bounds.
    if (!isJsonObject(given) || depth > 64 || ++this.#steps > 50_000) throw new Inexpressible()
    const { $ref, description, title: _title, ...siblings } = given
    if (typeof $ref === 'string' && Object.keys(siblings).length === 0) {
      this.#define($ref, depth)
      return description === undefined ? { $ref } : this.#union([{ $ref }], { description })
    }
    const node = inline(this.#root, given)
    if (INEXPRESSIBLE.some((keyword) => keyword in node) || (node.anyOf && node.oneOf)) throw new Inexpressible()
    const { anyOf, oneOf, description: about, ...shared } = node
    if (anyOf ?? oneOf) {
      const { default: _default, title: _name, ...constraints } = shared
      const alone = Object.keys(constraints).length === 0
      const branches = schemasIn(anyOf ?? oneOf).map((branch) => (alone ? branch : { allOf: [constraints, branch] }))
      const converted = branches.map((branch) => this.#convert(branch, depth + 1))
      return this.#union(converted, this.#constraints({ description: about, default: node.default }))
    }
    const types = typesOf(node)
    const values = valuesOf(node)
    if (values && types.length > 1) {
      // Anthropic holds each value to one declared type.
      const branches = types
        .map((type) => ({ type, enum: values.filter((value) => isOfType(value, type)) }))
        .filter((branch) => branch.enum.length > 0)
        .map((branch) => this.#convert(branch.type === 'null' ? { type: 'null' } : branch, depth))
      if (branches.length === 0) throw new Inexpressible()
      return this.#union(branches, this.#constraints({ description: about, default: node.default }))
    }
    const schema = { ...this.#constraints(node), type: types.length === 1 ? types[0] : types }
    if (types.length > 1) this.size.unions++
    if (Array.isArray(node.enum)) this.size.enumValues += node.enum.length
    this.size.depth = Math.max(this.size.depth, depth)
    if (types.includes('array')) Object.assign(schema, { items: this.#convert(node.items, depth + 1) })
    if (types.includes('object')) Object.assign(schema, this.#members(node, depth))
    return schema
  }

  #define(reference: string, depth: number): void {
    if (!this.#definitions.has(reference)) {
      this.#definitions.set(reference, undefined)
      this.#definitions.set(reference, this.#convert(definitionOf(this.#root, reference), depth))
    } else if (!this.#definitions.get(reference) && !this.#rules.allowsRecursion) throw new Inexpressible()
  }

  #union(anyOf: JsonObject[], rest: JsonObject): JsonObject {
    this.size.unions++
    return { ...rest, anyOf }
  }

  #constraints(node: JsonObject): JsonObject {
    const entries = Object.entries(node).filter(
      ([key, value]) => value !== undefined && !REBUILT.has(key) && !UNSAID.test(key),
    )
    const stays = ([key, value]: [string, unknown]): boolean => STRUCTURAL.has(key) || this.#rules.keeps(key, value)
    const kept = Object.fromEntries(entries.filter(stays))
    const moved = entries.filter((entry) => !stays(entry))
    return moved.length > 0 ? withNote(kept, JSON.stringify(Object.fromEntries(moved))) : kept
  }

  #members(node: JsonObject, depth: number): JsonObject {
    const declared = propertiesOf(node)
    const keys = Object.keys(declared)
    const required = new Set(requiredOf(node))
    const isFreeForm =
      node.additionalProperties === undefined ? keys.length === 0 && depth > 0 : node.additionalProperties !== false
    if (isFreeForm || [...required].some((key) => !Object.hasOwn(declared, key))) throw new Inexpressible()
    this.size.properties += keys.length
    this.size.optional += keys.length - required.size
    const { requiresAll } = this.#rules
    const properties = mapValues(declared, (property, key) => {
      const schema = this.#convert(property, depth + 1)
      return requiresAll && !required.has(key) ? this.#optional(schema, property as JsonObject) : schema
    })
    return { properties, required: requiresAll ? keys : [...required], additionalProperties: false }
  }

  #optional(schema: JsonObject, original: JsonObject): JsonObject {
    if (this.#admitsNull(original)) {
      // Null may mean "clear this field", and the model could no longer leave the field alone.
      if (original.default !== null) throw new Inexpressible()
      return schema
    }
    const { description, ...rest } = schema
    const forms = rest.anyOf ? schemasIn(rest.anyOf) : [rest]
    const nullable = { ...(description !== undefined && { description }), anyOf: [...forms, { type: 'null' }] }
    this.omissible.add(nullable)
    return nullable
  }

  #admitsNull(schema: JsonObject, followed = new Set<unknown>()): boolean {
    const node = inline(this.#root, schema, followed)
    const branches = schemasIn(node.anyOf ?? node.oneOf)
    if (branches.length > 0) return branches.some((branch) => this.#admitsNull(branch, followed))
    const values = valuesOf(node)
    return values ? values.includes(null) : [node.type].flat().includes('null')
  }
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : typeof value
}

function isOfType(value: unknown, type: unknown): boolean {
  return type === 'integer' ? Number.isInteger(value) : type === typeOf(value)
}

function typesOf(node: JsonObject): unknown[] {
  const values = valuesOf(node)
  if (values?.some((value) => typeof value === 'object' && value !== null)) throw new Inexpressible()
  if (node.type !== undefined) return [node.type].flat()
  if (values) return [...new Set(values.map(typeOf))]
  if (node.properties) return ['object']
  throw new Inexpressible()
}
