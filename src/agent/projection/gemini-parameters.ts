import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { mapValues, typesOf, valuesOf } from '../../schema/keywords.ts'
import { inline, propertiesOf, requiredOf, schemasIn, withNote } from './merge.ts'

const KEPT = /^(?:description|title|pattern|(?:min|max)(?:imum|Items|Length|Properties))$/
const TOLD_IN_WORDS = /^(?:default|format|exclusiveM(?:in|ax)imum|multipleOf|uniqueItems)$/

/** References must be written out, which can multiply without end. Past this many parts, none is followed. */
const MAX_PARTS = 2000
/** How often a definition is written out inside itself. */
const MAX_RECURSION = 2

// Gemini refuses a schema that has no type.
const ANY_VALUE = { anyOf: ['string', 'number', 'boolean', 'object'].map((type) => ({ type })) }

/**
 * A portable schema in the subset of OpenAPI 3.0 that Gemini takes as `parameters`, which is where LangChain puts it.
 * That has no `$ref`, `const` or list of types, and any unknown keyword fails the request.
 */
export function geminiParameters(root: JsonObject): JsonObject {
  let parts = 0

  function convert(written: unknown, within: readonly unknown[]): JsonObject {
    const given = objectOf(written)
    const references = [given, ...schemasIn(given.allOf)].flatMap(({ $ref }) => $ref ?? [])
    const node = inline(root, given)
    const isRepeated = (reference: unknown): boolean =>
      within.filter((each) => each === reference).length >= MAX_RECURSION
    const isCut = (++parts > MAX_PARTS && within.length > 0) || within.length > 32 || references.some(isRepeated)
    const inner = (schema: unknown): JsonObject => convert(schema, [...within, ...references])
    const { anyOf, oneOf, description, ...shared } = isCut ? { type: node.type, description: node.description } : node
    const branches = schemasIn(anyOf ?? oneOf)
    const forms =
      branches.length > 0 ? branches.map((branch) => inner(withShared(branch, shared))) : formsOf(shared, inner)
    return unionOf(forms, description)
  }

  return convert(root, [])
}

function withShared(branch: JsonObject, { $defs: _, ...shared }: JsonObject): JsonObject {
  return Object.keys(shared).length > 0 ? { ...branch, allOf: [shared, ...schemasIn(branch.allOf)] } : branch
}

/** One schema for each type that a node allows. */
function formsOf(node: JsonObject, inner: (schema: unknown) => JsonObject): JsonObject[] {
  const values = valuesOf(node)
  const implied = values?.map((value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value))
  const types = new Set(typesOf(node) ?? implied ?? (node.properties ? ['object'] : node.items ? ['array'] : []))
  const entries = Object.entries(node)
  return [...types].map((type) => {
    const form: JsonObject = { type, ...Object.fromEntries(entries.filter(([keyword]) => KEPT.test(keyword))) }
    const told = Object.fromEntries(entries.filter(([keyword]) => TOLD_IN_WORDS.test(keyword)))
    // An enum may hold only strings, and no empty one.
    const texts = values?.filter((value) => typeof value === 'string')
    if (type === 'string' && texts?.length && !texts.includes('')) form.enum = texts
    else if (values) told.enum = values
    if (type === 'array') form.items = inner(node.prefixItems ? {} : node.items)
    if (type === 'object' && isJsonObject(node.properties)) {
      form.properties = mapValues(propertiesOf(node), inner)
      form.required = requiredOf(node).filter((key) => Object.hasOwn(propertiesOf(node), key))
    }
    return Object.keys(told).length > 0 ? withNote(form, JSON.stringify(told)) : form
  })
}

function unionOf(nested: readonly JsonObject[], description: unknown): JsonObject {
  const forms = nested.flatMap((form) => (form.anyOf ? schemasIn(form.anyOf) : [form]))
  const others = forms.filter(({ type }) => type !== 'null')
  const union: JsonObject = others.length === 1 ? others[0]! : others.length > 1 ? { anyOf: others } : ANY_VALUE
  const about = [description, union.description].filter(Boolean).join(' ')
  return { ...union, ...(others.length < forms.length && { nullable: true }), ...(about && { description: about }) }
}
