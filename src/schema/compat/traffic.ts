import { groupBy } from '../../base/group-by.ts'
import { dependenciesOf, listOf } from '../keywords.ts'
import { type InnerSchema, invitesOtherKeys, isFreeForm, listsKeys, looksInside, Contents } from './contents.ts'
import type { NormalForm } from './normal-form.ts'
import type { Sameness } from './sameness.ts'
import type { Term, TermBuilder } from './solver/terms.ts'
import type { SchemaPart, Subschema } from './subschema.ts'

export type SchemaSide = 'input' | 'output'

/**
 * What passes between a caller and a tool, as terms. An input is an old call, which the new schema must accept; an output is a new
 * result, which the old schema must accept. Either way, no key that the old schema declares may be lost.
 */
export class Traffic {
  readonly #side: SchemaSide
  readonly #normal: NormalForm
  readonly #terms: TermBuilder
  readonly #sameRules: Sameness
  readonly #standIns = new Map<Term, Subschema>()

  constructor(side: SchemaSide, normal: NormalForm, sameRules: Sameness) {
    this.#sameRules = sameRules
    this.#side = side
    this.#normal = normal
    this.#terms = normal.terms
  }

  /** The values that travel: old calls, or new results. */
  sent(before: Subschema, after: Subschema): Term {
    if (this.#side === 'output') return this.#normal.of(after)
    return this.#terms.all([this.#normal.of(before), this.#usesOnlyDeclared([before])])
  }

  /** The values that the receiving schema rejects, or that lose a key. */
  broken(before: Subschema, after: Subschema, isRoot = false): Term {
    const terms = this.#terms
    const loses = terms.not(this.keepsKeys(before, [after], isRoot))
    if (this.#side === 'input') return terms.any([terms.not(this.#normal.of(after)), loses])
    // A stray key can make a result match some other branch of an old union, whose fields nobody expects in it.
    return terms.any([terms.not(this.#normal.of(before)), terms.all([loses, this.#usesOnlyDeclared([after])])])
  }

  /**
   * The values in which each key that `before` declares (and that a call uses) is declared by `after` too. `after` is
   * all the new schemas that apply together, since one old schema's place can be shared among several.
   */
  keepsKeys(before: Subschema, after: readonly Subschema[], isRoot = false): Term {
    const terms = this.#terms
    if (!this.#hasInside(before) || after.some((schema) => this.#sameRules.holds(before, schema))) return terms.true
    return terms.lazy(`keeps ${isRoot} ${before.id} ${idsOf(after)}`, () => {
      const is = this.#contentsOf(after)
      const survives = ({ schema, when }: SchemaPart) =>
        is.parts.some((twin) => twin.when === when && !twin.isTest && this.#sameRules.holds(schema, twin.schema))
      const changed = this.#contentsOf([before]).parts.filter(
        (part) => !part.isTest && looksInside(part.schema) && !survives(part),
      )
      return terms.all(
        changed.map((part) => {
          const was = new Contents([{ ...part, when: terms.true }], this.#normal)
          return terms.implies(
            part.when,
            terms.all([...this.#keepsOwnKeys(was, is, isRoot), ...this.#keepsInnerKeys(was, is)]),
          )
        }),
      )
    })
  }

  #keepsOwnKeys(was: Contents, is: Contents, isRoot: boolean): Term[] {
    const terms = this.#terms
    const listing = is.parts.filter(({ schema, isTest }) => !isTest && !isFreeForm(schema))
    // An argument that has become free-form takes whatever it took; a tool's own parameters never become that.
    const takesAll = this.#side === 'input' && !isRoot ? terms.not(anyApplies(listing, terms)) : terms.false
    return was.names.map((key) => {
      const matters = this.#side === 'input' ? terms.has(key) : terms.is('object')
      return terms.implies(terms.all([matters, was.declares(key)]), terms.any([is.declares(key), takesAll]))
    })
  }

  #keepsInnerKeys(was: Contents, is: Contents): Term[] {
    const terms = this.#terms
    const inside = (olds: readonly InnerSchema[], news: () => readonly InnerSchema[], place: (value: Term) => Term) =>
      olds
        .filter(({ schema }) => this.#hasInside(schema))
        .map(({ schema }) => this.#underSome(news(), (now) => place(this.keepsKeys(this.#standIn(schema), now))))
    const maps = was.others.filter(({ schema }) => this.#hasInside(schema))
    const names = maps.length > 0 ? [...new Set([...was.names, ...is.names])] : was.names
    const items = itemPlaces(Math.max(was.tupleLength, is.tupleLength), terms)
    return [
      ...names.flatMap((key) =>
        inside(
          was.member(key),
          () => is.member(key),
          (value) => terms.property(key, value),
        ),
      ),
      ...items.flatMap((place, index) => inside(was.item(index), () => is.item(index), place)),
      ...maps.flatMap((old) => {
        const twins = is.others.filter(({ keys }) => keys === old.keys)
        const keys = terms.all([old.keys, terms.not(terms.among(names))])
        return inside(
          [old],
          () => (twins.length > 0 ? twins : is.others),
          (value) => terms.members(keys, value),
        )
      }),
    ]
  }

  /** The values that use only keys which these schemas declare, at every level that lists its keys. */
  #usesOnlyDeclared(candidates: readonly Subschema[]): Term {
    const terms = this.#terms
    const schemas = candidates.filter((schema) => this.#hasInside(schema))
    if (schemas.length === 0) return terms.true
    return terms.lazy(`declared ${idsOf(schemas)}`, () => {
      const contents = this.#contentsOf(schemas)
      const inside = (children: readonly InnerSchema[], place: (value: Term) => Term) =>
        children.some(({ schema }) => this.#hasInside(schema))
          ? this.#underSome(children, (applying) => place(this.#usesOnlyDeclared(applying)))
          : terms.true
      // `contains` may declare keys for some items only.
      const searched = contents.parts.some(({ schema }) => this.#hasInside(schema.child(schema.keywords.contains)))
      const items = searched ? [] : itemPlaces(contents.tupleLength, terms)
      const { others } = contents
      const unnamed = others.length > 0 ? terms.not(terms.among(contents.names)) : terms.false
      return terms.all([
        terms.implies(this.#isClosed(contents), this.#hasOnlyMentionedKeys(contents)),
        ...contents.names.map((key) => inside(contents.member(key), (value) => terms.property(key, value))),
        ...items.map((place, index) => inside(contents.item(index), place)),
        ...others
          .filter(({ schema }) => this.#hasInside(schema))
          .map(({ keys, when }) => {
            const value = this.#usesOnlyDeclared(others.map(({ schema }) => schema))
            return terms.implies(when, terms.members(terms.all([keys, unnamed]), value))
          }),
      ])
    })
  }

  /** The values for which some part lists the keys, and none allows for more. */
  #isClosed({ parts }: Contents): Term {
    const terms = this.#terms
    const listing = parts.filter(({ schema, isTest }) => !isTest && listsKeys(schema))
    const freeBranches = parts
      .filter((holder) => !listing.some(({ when }) => when === terms.true || when === holder.when))
      .flatMap(({ schema, when }) =>
        schema
          .children('anyOf')
          .filter((branch) => !this.#normal.partsOf(branch).some((part) => listsKeys(part.schema)))
          .map((branch) => ({ when: terms.all([when, this.#normal.of(branch)]) })),
      )
    const inviting = parts.filter(({ schema }) => invitesOtherKeys(schema))
    return terms.all([anyApplies(listing, terms), terms.not(anyApplies([...inviting, ...freeBranches], terms))])
  }

  /** A key that is only required, or only asked about, counts too: otherwise such a schema would have no calls. */
  #hasOnlyMentionedKeys({ parts }: Contents): Term {
    const terms = this.#terms
    const mentions = new Map<string, Term[]>()
    for (const { schema, when, isTest } of parts) {
      const dependent = dependenciesOf(schema.keywords).flatMap(([key, others]) => [
        key,
        ...(listOf(others) as string[]),
      ])
      for (const key of [...schema.names, ...schema.required, ...dependent]) {
        if (!mentions.has(key)) mentions.set(key, [])
        mentions.get(key)!.push(isTest ? terms.true : when)
      }
    }
    const conditional = [...mentions].filter(([, whens]) => !whens.includes(terms.true))
    return terms.all([
      terms.members(terms.not(terms.among([...mentions.keys()])), terms.false),
      ...conditional.map(([key, whens]) => terms.implies(terms.has(key), terms.any(whens))),
    ])
  }

  /**
   * Holds if `demand` does for the children that always apply, with some of the others that apply now. The choices
   * unfold as the search makes them, so branches that exclude each other are never combined.
   */
  #underSome(children: readonly InnerSchema[], demand: (applying: readonly Subschema[]) => Term): Term {
    const terms = this.#terms
    const telling = children.filter(({ schema }) => Object.keys(schema.keywords).length > 0)
    const always = telling.filter(({ when }) => when === terms.true).map(({ schema }) => schema)
    const sometimes = this.#merged(telling.filter(({ when }) => when !== terms.true))
    if (sometimes.length === 0) return demand(always)
    const extending = (chosen: readonly Subschema[], from: number): Term[] =>
      sometimes.slice(from).map(({ schema, when }, offset) => {
        const more = [...chosen, schema]
        return terms.all([
          when,
          terms.lazy(undefined, () => terms.any([demand(more), ...extending(more, from + offset + 1)])),
        ])
      })
    return terms.any([terms.all([terms.not(anyApplies(sometimes, terms)), demand(always)]), ...extending(always, 0)])
  }

  /** Branches often say the same of a key, and then it does not matter which of them applies. */
  #merged(children: readonly InnerSchema[]): InnerSchema[] {
    const groups = groupBy(children, ({ schema }) => this.#standIn(schema))
    return [...groups].map(([schema, alike]) => ({ schema, when: anyApplies(alike, this.#terms) }))
  }

  /** One schema for all that have the same rules, so that what is proved of it is proved once. */
  #standIn(schema: Subschema): Subschema {
    const values = this.#normal.of(schema)
    const known = this.#standIns.get(values)
    if (!known) this.#standIns.set(values, schema)
    return known && this.#sameRules.holds(known, schema) ? known : schema
  }

  #contentsOf(schemas: readonly Subschema[]): Contents {
    return new Contents(
      schemas.flatMap((schema) => this.#normal.partsOf(schema)),
      this.#normal,
    )
  }

  #hasInside(schema: Subschema): boolean {
    return this.#normal.partsOf(schema).some((part) => looksInside(part.schema))
  }
}

function anyApplies(guarded: readonly { readonly when: Term }[], terms: TermBuilder): Term {
  return terms.any(guarded.map(({ when }) => when))
}

/** How to demand something of each item of a tuple, and lastly of all that follow. */
function itemPlaces(tupleLength: number, terms: TermBuilder): ((value: Term) => Term)[] {
  return Array.from(
    { length: tupleLength + 1 },
    (_, index) => (value: Term) => (index < tupleLength ? terms.item(index, value) : terms.items(index, value)),
  )
}

function idsOf(schemas: readonly Subschema[]): string {
  return [...new Set(schemas.map(({ id }) => id))].sort((a, b) => a - b).join()
}
