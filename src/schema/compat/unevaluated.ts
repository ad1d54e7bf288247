import { containsEvaluates, entriesOf, isSchema, itemSchemas } from '../keywords.ts'
import { matches } from './solver/satisfies.ts'
import type { Term, TermBuilder } from './solver/terms.ts'
import type { SchemaPart, Subschema } from './subschema.ts'

/** While `when` holds, the keys (or the items) in `selects` count as evaluated. */
interface Cover {
  readonly when: Term
  readonly selects: Term
}

/** Each member that no part evaluates must satisfy `rest`. The first part is the one with the keyword. */
export function unevaluatedProperties(parts: readonly SchemaPart[], rest: Term, terms: TermBuilder): Term {
  const patterns = parts.flatMap(({ schema, when }) =>
    entriesOf(schema.keywords.patternProperties).map(([source]) => ({ when, source })),
  )
  const names = [...new Set(parts.flatMap(({ schema }) => schema.names))]
  const named = names.map((key) => {
    terms.budget.spend(parts.length)
    const covering = [
      ...parts.filter(({ schema }) => schema.property(key)),
      ...patterns.filter(({ source }) => matches(source, key, terms.budget)),
    ]
    return terms.any([...covering.map(({ when }) => when), terms.property(key, rest)])
  })
  const covers = patterns.map(({ when, source }) => ({ when, selects: terms.pattern(source) }))
  const others = uncovered(covers, terms.not(terms.among(names)), (keys) => terms.members(keys, rest), terms)
  const whole = parts.filter(
    ({ schema: { keywords } }, index) =>
      isSchema(keywords.additionalProperties) || (index > 0 && isSchema(keywords.unevaluatedProperties)),
  )
  return terms.any([...whole.map(({ when }) => when), terms.all([...named, others])])
}

/** Each item that no part evaluates must satisfy `rest`. The first part is the one with the keyword. */
export function unevaluatedItems(
  parts: readonly SchemaPart[],
  rest: Term,
  terms: TermBuilder,
  translate: (schema: Subschema) => Term,
): Term {
  const covers = parts
    .filter(({ schema }) => isSchema(schema.keywords.contains) && containsEvaluates(schema.dialect))
    .map(({ schema, when }) => ({ when, selects: translate(schema.child(schema.keywords.contains)) }))
  const length = parts.reduce((most, { schema }) => Math.max(most, schema.tupleLength), 0)
  const tuple = Array.from({ length }, (_, index) =>
    terms.any([
      ...parts.filter(({ schema }) => schema.tupleLength > index).map(({ when }) => when),
      uncovered(covers, terms.true, (items) => terms.item(index, terms.implies(items, rest)), terms),
    ]),
  )
  const others = uncovered(covers, terms.true, (items) => terms.items(length, terms.implies(items, rest)), terms)
  const whole = parts.filter(
    ({ schema: { keywords } }, index) =>
      isSchema(itemSchemas(keywords).rest) || (index > 0 && isSchema(keywords.unevaluatedItems)),
  )
  return terms.any([...whole.map(({ when }) => when), terms.all([...tuple, others])])
}

/** Splits `selection` by each cover, and applies `demand` to every piece that no cover in force takes. */
function uncovered(covers: readonly Cover[], selection: Term, demand: (piece: Term) => Term, terms: TermBuilder): Term {
  const [cover, ...others] = covers
  if (!cover) return demand(selection)
  terms.budget.enter()
  const piece = (side: Term) => uncovered(others, terms.all([selection, side]), demand, terms)
  const inside = cover.when === terms.true ? terms.true : terms.any([cover.when, piece(cover.selects)])
  const both = terms.all([inside, piece(terms.not(cover.selects))])
  terms.budget.leave()
  return both
}
