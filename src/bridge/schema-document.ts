import { ToolcribError } from '../base/errors.ts'
import { isJsonObject, type JsonObject } from '../base/json.ts'
import { isNote } from '../schema/compat/keyword-roles.ts'
import { allInPlace } from '../schema/in-place.ts'
import {
  activeKeywords,
  dependenciesOf,
  entriesOf,
  forbidsAll,
  isSchema,
  listOf,
  mapSubschemas,
  type Schema,
  typesOf,
} from '../schema/keywords.ts'
import { memberOf } from '../schema/pointer.ts'
import { REFERENCE_KEYWORDS, References } from '../schema/references.ts'
import { sameJson } from '../schema/same-json.ts'
import { validityUnder } from '../schema/validate.ts'

const MOST_FORMS = 2000
const DEFINITIONS = '#/definitions/'
const PLUMBING = /^(?:\$(?:schema|id|defs|ref|anchor|(?:dynamic|recursive)(?:Anchor|Ref))|definitions|components)$/

/** Keywords that say something of every key of an object, whatever its name. */
const ABOUT_ALL_KEYS = /^(?:(?:additional|unevaluated|pattern|min|max)Properties|propertyNames|const|enum)$/

/** A schema, taken apart for editing. */
export interface Forms {
  /** Its annotations, such as `description` and `default`. */
  readonly notes: JsonObject
  /** Plain lists of keywords. Each value that the schema allows is valid under one of them. */
  readonly forms: readonly JsonObject[]
}

/** A keyword that ties a value to other schemas, and the schemas of which the value then fits at least one. */
interface Tie {
  readonly schema: JsonObject
  readonly choices: readonly unknown[]
}

/**
 * A schema in a shape that steps can edit. Every reference leads into one table of definitions, which no step changes,
 * so an edit at one place never reaches another place that shares its definition.
 */
export class SchemaDocument {
  readonly top: JsonObject
  readonly #frame: JsonObject
  readonly #definitions: unknown[] = []

  constructor(root: JsonObject) {
    const references = new References(root)
    const targets: unknown[] = []
    const copy = (schema: JsonObject): JsonObject => {
      const active = activeKeywords(schema, references.dialect)
      const isName = (key: string) => PLUMBING.test(key) || (key === 'id' && references.dialect === 'draft-04')
      const own = Object.entries(schema).filter(([key]) => !isName(key) && (key in active || isNote(key)))
      const copied = mapSubschemas(Object.fromEntries(own), copy)
      const reference = REFERENCE_KEYWORDS.map((keyword) => active[keyword]).find((each) => typeof each === 'string')
      const target = reference === undefined ? undefined : references.resolve(reference, schema)
      if (target === undefined) return copied
      if (!targets.includes(target)) targets.push(target)
      return { ...copied, $ref: `${DEFINITIONS}${targets.indexOf(target)}` }
    }
    this.top = copy(root)
    for (const target of targets) this.#definitions.push(isJsonObject(target) ? copy(target) : target)
    this.#frame = {
      ...(root.$schema !== undefined && { $schema: root.$schema }),
      ...(targets.length > 0 && { definitions: Object.fromEntries(this.#definitions.entries()) }),
    }
  }

  /** A part of this document, or an edited one, as a schema that stands alone. */
  whole(schema: Schema): JsonObject {
    return { ...this.#frame, ...(isJsonObject(schema) ? schema : schema ? {} : { not: {} }) }
  }

  /** Tests values against a part of this document. */
  tester(schema: Schema): (value: unknown) => boolean {
    const validity = validityUnder(this.whole(schema))
    return (value) => validity(value) !== 'invalid'
  }

  notesOf(schema: Schema): JsonObject {
    const entries = this.#conjuncts(schema).flatMap((part) => Object.entries(part))
    // The outermost annotation counts.
    return Object.fromEntries(entries.filter(([keyword]) => isNote(keyword)).reverse())
  }

  /**
   * Takes a schema apart. The forms may allow more than it does, never less, so what is proved of them holds for it.
   * Where only some `keys` of an object are to be edited, the unions and conditions that do not name them stay whole.
   */
  split(schema: Schema, keys?: readonly string[]): Forms {
    let count = 0
    const expand = (parts: readonly JsonObject[]): JsonObject[] => {
      if (++count > MOST_FORMS) throw tooManyForms()
      if (parts.some(forbidsAll)) return []
      const plain = parts.map(withoutTies).reduce(intersect, {})
      if (typesOf(plain)?.length === 0) return []
      const ties = parts.flatMap(tiesOf)
      const kept = ties.filter((tie) => keys && plain.properties && !this.#concerns(tie.schema, keys))
      const opened = ties.filter((tie) => !kept.includes(tie) && tie.choices.length > 0)
      if (kept.length > 0) plain.allOf = kept.map((tie) => tie.schema)
      // A key that one branch evaluates may come with another branch's.
      if (opened.length > 0) delete plain.unevaluatedProperties
      return opened.reduce(
        (forms, { choices }) =>
          forms.flatMap((form) => choices.flatMap((choice) => expand(this.#conjuncts({ allOf: [form, choice] })))),
        [plain],
      )
    }
    const rules = this.#conjuncts(schema).map((part) =>
      Object.fromEntries(Object.entries(part).filter(([keyword]) => !isNote(keyword))),
    )
    return { notes: this.notesOf(schema), forms: expand(rules) }
  }

  /** The schema and all that always applies with it, through `$ref` and `allOf`. */
  #conjuncts(schema: unknown): JsonObject[] {
    const found = new Set([schema])
    for (const part of found) {
      if (!isJsonObject(part)) continue
      if (typeof part.$ref === 'string') found.add(this.#definitions[Number(part.$ref.slice(DEFINITIONS.length))])
      for (const member of listOf(part.allOf)) found.add(member)
    }
    return [...found].map((part) => {
      if (!isJsonObject(part)) return part === false ? { not: {} } : {}
      const { $ref: _, allOf: __, ...own } = part
      return own
    })
  }

  #concerns(schema: JsonObject, keys: readonly string[]): boolean {
    const whole = this.whole(schema)
    return allInPlace([whole], new References(whole)).some(
      (part) =>
        Object.keys(part).some((keyword) => ABOUT_ALL_KEYS.test(keyword)) ||
        keys.some(
          (key) =>
            memberOf(part.properties, key) !== undefined ||
            listOf(part.required).includes(key) ||
            dependenciesOf(part).some(([name, others]) => name === key || listOf(others).includes(key)),
        ),
    )
  }
}

/** Puts forms together again. With none, the schema allows nothing. */
export function joinForms({ notes, forms }: { notes: JsonObject; forms: readonly Schema[] }): Schema {
  const possible = forms.filter((form) => form !== false).map((form) => (form === true ? {} : form))
  const distinct = possible.filter((form, index) => possible.findIndex((other) => sameJson(form, other)) === index)
  if (distinct.length === 0) return false
  return distinct.length === 1 ? { ...distinct[0], ...notes } : { ...notes, anyOf: distinct }
}

const TIES = ['anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependencies', 'dependentRequired', 'dependentSchemas']

function withoutTies(schema: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => !TIES.includes(keyword)))
}

function tiesOf(schema: JsonObject): Tie[] {
  const { anyOf, oneOf, not, if: test, then: passed = true, else: failed = true } = schema
  const ties: Tie[] = []
  if (anyOf) ties.push({ schema: { anyOf }, choices: listOf(anyOf) })
  if (oneOf) ties.push({ schema: { oneOf }, choices: listOf(oneOf) })
  if (isSchema(not)) ties.push({ schema: { not }, choices: [] })
  if (isSchema(test)) {
    const condition = Object.entries(schema).filter(([keyword]) => ['if', 'then', 'else'].includes(keyword))
    ties.push({ schema: Object.fromEntries(condition), choices: [{ allOf: [test, passed] }, failed] })
  }
  for (const [key, needed] of dependenciesOf(schema)) {
    const present = { allOf: [{ required: [key] }, Array.isArray(needed) ? { required: needed } : needed] }
    const absent = { properties: { [key]: false } }
    ties.push({ schema: { dependencies: { [key]: needed } }, choices: [absent, present] })
  }
  return ties
}

/** One list of keywords for the values that pass two. Where both state a limit, the first is kept, which allows more. */
function intersect(a: JsonObject, b: JsonObject): JsonObject {
  const both = (first: unknown, second: unknown) => (first === undefined ? second : { allOf: [first, second] })
  const merged = { ...b, ...a }
  for (const keyword of ['properties', 'patternProperties']) {
    if (!a[keyword] || !b[keyword]) continue
    const shared = entriesOf(b[keyword]).map(([key, schema]) => [key, both(memberOf(a[keyword], key), schema)] as const)
    merged[keyword] = Object.fromEntries([...entriesOf(a[keyword]), ...shared])
  }
  if (a.required && b.required) merged.required = [...new Set([...listOf(a.required), ...listOf(b.required)])]
  if (isJsonObject(a.items) && isJsonObject(b.items) && !a.prefixItems && !b.prefixItems)
    merged.items = both(a.items, b.items)
  const [ours, theirs] = [typesOf(a), typesOf(b)]
  if (ours && theirs) {
    const allows = (types: string[], type: string) =>
      types.includes(type) || (type === 'integer' && types.includes('number'))
    merged.type = [...new Set([...ours, ...theirs])].filter((type) => allows(ours, type) && allows(theirs, type))
    delete merged.nullable
  }
  return merged
}

function tooManyForms(): ToolcribError {
  const message = `A schema has more than ${MOST_FORMS} forms at one place, which is too many for a bridge to follow.`
  return new ToolcribError('invalid', 'invalid_bridge', message)
}
