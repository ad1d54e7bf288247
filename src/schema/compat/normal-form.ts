import { canonicalJson, type JsonObject } from '../../base/json.ts'
import {
  dependenciesOf,
  entriesOf,
  holdsSchemas,
  isNumeric,
  isSchema,
  type JsonKind,
  listOf,
  typesOf,
} from '../keywords.ts'
import { satisfies } from './solver/satisfies.ts'
import type { Term, TermBuilder } from './solver/terms.ts'
import type { SchemaPart, Subschema } from './subschema.ts'
import { unevaluatedItems, unevaluatedProperties } from './unevaluated.ts'

/** Below this many nested schemas, translation waits until the search gets there. */
const EAGER_DEPTH = 48

const SIZES = new Map([
  ['minLength', ['minSize', 'string']],
  ['maxLength', ['maxSize', 'string']],
  ['minItems', ['minSize', 'array']],
  ['maxItems', ['maxSize', 'array']],
  ['minProperties', ['minSize', 'object']],
  ['maxProperties', ['maxSize', 'object']],
] as [string, ['minSize' | 'maxSize', 'string' | 'array' | 'object']][])

/** Translates schemas into terms. */
export class NormalForm {
  readonly terms: TermBuilder
  readonly #translated = new Map<Subschema, Term>()
  readonly #underway = new Set<Subschema>()
  readonly #parts = new Map<Subschema, readonly SchemaPart[]>()

  constructor(terms: TermBuilder) {
    this.terms = terms
  }

  /** The values that are valid under a schema. */
  of(schema: Subschema): Term {
    let term = this.#translated.get(schema)
    if (term) return term
    if (this.#underway.has(schema) || this.#underway.size > EAGER_DEPTH) {
      return this.terms.lazy(`valid ${schema.id}`, () => this.of(schema))
    }
    this.#underway.add(schema)
    try {
      const targets = schema.targets.map((target) => this.of(target))
      term = this.terms.all([this.ofKeywords(schema, Object.keys(schema.keywords)), ...targets])
    } finally {
      this.#underway.delete(schema)
    }
    this.#translated.set(schema, term)
    return term
  }

  /** The values that pass some of a schema's keywords. */
  ofKeywords(schema: Subschema, keywords: readonly string[]): Term {
    const conditions: Term[] = []
    for (const keyword of keywords) {
      const value = schema.keywords[keyword]
      if (value === undefined || (value === null && keyword !== 'const')) continue
      const term = this.#translate(keyword, value, schema)
      if (term) conditions.push(term)
    }
    return this.terms.all(conditions)
  }

  /** The schema itself, then all that applies in its place. */
  partsOf(root: Subschema): readonly SchemaPart[] {
    const known = this.#parts.get(root)
    if (known) return known
    const { terms } = this
    const parts: SchemaPart[] = [{ schema: root, when: terms.true, isTest: false }]
    let seen: Set<string> | undefined
    for (const { schema, when, isTest } of parts) {
      const add = (part: Subschema, condition: Term, testing = isTest) => {
        terms.budget.spend(4)
        const both = terms.all([when, condition])
        const key = `${part.id},${both.id},${testing}`
        if (!(seen ??= new Set()).has(key)) parts.push({ schema: part, when: both, isTest: testing })
        seen.add(key)
      }
      const { keywords } = schema
      for (const part of [...schema.targets, ...schema.children('allOf')]) add(part, terms.true)
      for (const branch of [...schema.children('anyOf'), ...schema.children('oneOf')]) add(branch, this.of(branch))
      for (const [key, then] of dependenciesOf(keywords)) if (isSchema(then)) add(schema.child(then), terms.has(key))
      if (!isSchema(keywords.if)) continue
      const passes = this.of(schema.child(keywords.if))
      add(schema.child(keywords.if), passes, true)
      if (isSchema(keywords.then)) add(schema.child(keywords.then), passes)
      if (isSchema(keywords.else)) add(schema.child(keywords.else), terms.not(passes))
    }
    this.#parts.set(root, parts)
    return parts
  }

  /** The keys that `additionalProperties` is about. */
  additionalKeys(schema: Subschema): Term {
    const { terms } = this
    const patterns = entriesOf(schema.keywords.patternProperties).map(([source]) => terms.pattern(source))
    return terms.not(terms.any([terms.among(schema.names), ...patterns]))
  }

  #translate(keyword: string, value: unknown, schema: Subschema): Term | undefined {
    const { terms } = this
    const { keywords } = schema
    const of = (child: unknown) => this.of(schema.child(child))
    switch (keyword) {
      case 'type':
        return terms.any(typesOf(keywords)!.map((type) => this.#ofType(type)))
      case 'const':
        return terms.among([value])
      case 'enum':
        return terms.among(listOf(value))

      case 'minimum':
      case 'maximum':
      case 'exclusiveMinimum':
      case 'exclusiveMaximum':
        return this.#bound(keyword, keywords)
      case 'multipleOf':
        return terms.numeric(keyword, value as number)
      case 'pattern':
        return terms.pattern(value as string)
      case 'format':
        return typeof value === 'string' ? terms.format(value) : undefined

      case 'items':
      case 'prefixItems': {
        const length = schema.tupleLength
        const tuple = Array.from({ length }, (_, index) => terms.item(index, this.of(schema.item(index))))
        return terms.all([...tuple, terms.items(length, this.of(schema.item(length)))])
      }
      case 'contains': {
        const atLeast = (count: unknown, more: number) => terms.some(0, Number(count) + more, of(value))
        const { minContains, maxContains } = keywords
        const cap = isNumeric(maxContains) ? terms.unless('array', atLeast(maxContains, 1)) : terms.true
        return terms.all([atLeast(minContains ?? 1, 0), cap])
      }
      case 'uniqueItems':
        return value ? terms.unique() : undefined
      case 'unevaluatedItems':
        return blame(
          keyword,
          unevaluatedItems(this.partsOf(schema), of(value), terms, (child) => this.of(child)),
        )

      case 'properties':
        return terms.all(entriesOf(value).map(([key, child]) => terms.property(key, of(child))))
      case 'required':
        return terms.all(schema.required.map((key) => this.#requires(key)))
      case 'patternProperties':
        return terms.all(entriesOf(value).map(([source, child]) => terms.members(terms.pattern(source), of(child))))
      case 'additionalProperties':
        return terms.members(this.additionalKeys(schema), of(value))
      case 'propertyNames':
        return terms.members(terms.not(of(value)), terms.false)
      case 'dependencies':
      case 'dependentRequired':
      case 'dependentSchemas':
        return terms.all(
          entriesOf(value).map(([key, then]) => {
            const consequence = Array.isArray(then)
              ? terms.all(then.map((other) => terms.has(String(other))))
              : of(then)
            return blame(keyword, terms.implies(terms.has(key), consequence))
          }),
        )
      case 'unevaluatedProperties':
        return blame(keyword, unevaluatedProperties(this.partsOf(schema), of(value), terms))

      case 'allOf':
        return terms.all(listOf(value).map(of))
      case 'anyOf':
      case 'oneOf':
        return this.#union(keyword, schema.children(keyword))
      case 'not':
        return terms.not(of(value))
      case 'if': {
        const cases = [terms.implies(of(value), of(keywords.then)), terms.any([of(value), of(keywords.else)])]
        return terms.all(cases.map((term) => blame(keyword, term)))
      }
      default: {
        const size = SIZES.get(keyword)
        return size && terms.size(...size, Number(value))
      }
    }
  }

  #ofType(type: string): Term {
    const { terms } = this
    return type === 'integer'
      ? terms.all([terms.is('number'), terms.numeric('multipleOf', 1)])
      : terms.is(type as JsonKind)
  }

  /** `x > n` is "not `x <= n`". In draft-04 and OpenAPI 3.0, `exclusiveMinimum: true` turns `minimum` into that. */
  #bound(keyword: string, keywords: JsonObject): Term | undefined {
    const { terms } = this
    const [own, opposite, exclusive] = keyword.endsWith('inimum')
      ? (['minimum', 'maximum', 'exclusiveMinimum'] as const)
      : (['maximum', 'minimum', 'exclusiveMaximum'] as const)
    const limit = keywords[keyword]
    if (!isNumeric(limit)) return undefined
    const strict = keyword === exclusive || keywords[exclusive] === true
    return strict ? terms.unless('number', terms.numeric(opposite, limit)) : terms.numeric(own, limit)
  }

  #requires(key: string): Term {
    return this.terms.unless('object', this.terms.property(key, this.terms.false))
  }

  #union(keyword: 'anyOf' | 'oneOf', schemas: readonly Subschema[]): Term {
    const { terms } = this
    const branches = schemas.map((schema) => this.of(schema))
    terms.budget.chargeTo(keyword)
    if (schemas.every(isConstant)) {
      // An enum, written so that each value can have a title.
      const values = schemas.flatMap(({ soleValue }, at) =>
        satisfies(soleValue, branches[at]!, terms.budget) ? [soleValue] : [],
      )
      if (keyword === 'anyOf' || areDistinct(values)) return terms.among(values)
    }
    const some = blame(keyword, terms.any(branches))
    return keyword === 'anyOf' || areTagged(schemas) ? some : terms.all([some, this.#atMostOne(branches)])
  }

  /** By halves, which takes n log n terms where pairs would take n². */
  #atMostOne(branches: readonly Term[]): Term {
    const { terms } = this
    if (branches.length < 2) return terms.true
    const halves = [branches.slice(0, branches.length >> 1), branches.slice(branches.length >> 1)]
    const notBoth = terms.not(terms.all(halves.map((half) => blame('oneOf', terms.any(half)))))
    return terms.all([blame('oneOf', notBoth), ...halves.map((half) => this.#atMostOne(half))])
  }
}

function isConstant({ soleValue, keywords, targets }: Subschema): boolean {
  const isLeaf = !Object.keys(keywords).some(holdsSchemas)
  return soleValue !== undefined && targets.length === 0 && isLeaf
}

/** Whether all are objects that one required key tells apart, so that no value can match two. */
function areTagged(branches: readonly Subschema[]): boolean {
  const objects = branches.map((branch) => branch.targets[0] ?? branch)
  if (!objects.every(({ keywords }) => typesOf(keywords)?.join() === 'object')) return false
  return (objects[0]?.required ?? []).some((key) => {
    const tags = objects.map((object) => (object.required.includes(key) ? object.property(key)?.soleValue : undefined))
    return !tags.includes(undefined) && areDistinct(tags)
  })
}

function areDistinct(values: readonly unknown[]): boolean {
  return new Set(values.map(canonicalJson)).size === values.length
}

/** Notes which keyword to name if a term proves too hard. */
function blame(keyword: string, term: Term): Term {
  term.keyword ??= keyword
  return term
}
