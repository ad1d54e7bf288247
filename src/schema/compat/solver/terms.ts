import { canonicalJson } from '../../../base/json.ts'
import { type JsonKind, type Numeric } from '../../keywords.ts'
import type { ProofBudget } from './budget.ts'

/** One fact about values of one kind. Like a schema keyword, it holds for every value of another kind. */
export type Atom =
  /** No value of the kind passes. */
  | { readonly op: 'never'; readonly kind: JsonKind }
  | { readonly op: 'minimum' | 'maximum' | 'multipleOf'; readonly kind: 'number'; readonly number: Numeric }
  | { readonly op: 'minSize' | 'maxSize'; readonly kind: 'string' | 'array' | 'object'; readonly size: number }
  | { readonly op: 'pattern'; readonly kind: 'string'; readonly source: string }
  /** Always holds; it only makes a witness look the part. */
  | { readonly op: 'format'; readonly kind: 'string'; readonly format: string }
  | { readonly op: 'item'; readonly kind: 'array'; readonly index: number; readonly value: Term }
  /** At least `count` of the items from `start` on satisfy `value`. */
  | {
      readonly op: 'some'
      readonly kind: 'array'
      readonly start: number
      readonly count: number
      readonly value: Term
    }
  | { readonly op: 'unique'; readonly kind: 'array' }
  | { readonly op: 'property'; readonly kind: 'object'; readonly key: string; readonly value: Term }
  /** Every member whose key satisfies `keys` satisfies `value`. */
  | { readonly op: 'members'; readonly kind: 'object'; readonly keys: Term; readonly value: Term }

type Connective =
  | { readonly op: 'all'; readonly terms: readonly Term[] }
  | { readonly op: 'not'; readonly term: Term }
  /** The listed values, by their canonical JSON. */
  | { readonly op: 'among'; readonly values: ReadonlyMap<string, unknown> }
  /** Built on first use, which is how a term can contain itself. */
  | { readonly op: 'lazy'; readonly force: () => Term }

interface Identity {
  readonly id: number
  negation: Term | undefined
  /** The keyword that this came from, to blame when it proves too hard. */
  keyword: string | undefined
}

/** The normal form: a set of JSON values, as a Boolean formula over a dozen kinds of atom. */
export type Term = (Atom | Connective) & Identity

/** An atom that must hold, or must fail. */
export interface Literal {
  readonly atom: Atom
  readonly holds: boolean
}

/** Builds terms. Equal terms are one object, so whatever two schemas share cancels without any search. */
export class TermBuilder {
  readonly budget: ProofBudget
  readonly true: Term
  readonly false: Term
  readonly #known = new Map<string, Term>()
  #count = 0

  constructor(budget: ProofBudget) {
    this.budget = budget
    this.true = this.#create({ op: 'all', terms: [] })
    this.false = this.not(this.true)
  }

  not(term: Term): Term {
    if (!term.negation) {
      term.negation = this.#create({ op: 'not', term })
      term.negation.negation = term
    }
    return term.negation
  }

  all(members: readonly Term[]): Term {
    const flat = new Set<Term>()
    for (const member of members) {
      if (member.op === 'all') for (const term of member.terms) flat.add(term)
      else flat.add(member)
    }
    this.budget.spend(flat.size)
    if (flat.has(this.false)) return this.false
    const terms = [...flat]
    if (terms.length < 2) return terms[0] ?? this.true
    if (terms.some((term) => term.negation && flat.has(term.negation))) return this.false
    const ids = terms.map((term) => term.id).sort((a, b) => a - b)
    return this.#intern(`&${ids.join()}`, { op: 'all', terms })
  }

  any(members: readonly Term[]): Term {
    return this.not(this.all(members.map((member) => this.not(member))))
  }

  implies(condition: Term, consequence: Term): Term {
    return this.any([this.not(condition), consequence])
  }

  /** TermBuilder with one `name` are one term, and `build` runs at most once. */
  lazy(name: string | undefined, build: () => Term): Term {
    let built: Term | undefined
    return this.#intern(`@${name ?? this.#count}`, { op: 'lazy', force: () => (built ??= build()) })
  }

  among(list: readonly unknown[]): Term {
    if (list.length === 0) return this.false
    this.budget.charge('enum', list.length)
    const values = new Map(list.map((value) => [canonicalJson(value), value]))
    return this.#intern(`=${[...values.keys()].sort().join()}`, { op: 'among', values })
  }

  is(kind: JsonKind): Term {
    return this.not(this.#intern(kind, { op: 'never', kind }))
  }

  numeric(op: 'minimum' | 'maximum' | 'multipleOf', number: Numeric): Term {
    return this.#intern(`${op}${number}`, { op, kind: 'number', number })
  }

  size(op: 'minSize' | 'maxSize', kind: 'string' | 'array' | 'object', size: number): Term {
    return op === 'minSize' && size === 0 ? this.true : this.#intern(`${op}${kind}${size}`, { op, kind, size })
  }

  pattern(source: string): Term {
    return this.#intern(`/${source}`, { op: 'pattern', kind: 'string', source })
  }

  format(format: string): Term {
    return this.#intern(`~${format}`, { op: 'format', kind: 'string', format })
  }

  item(index: number, value: Term): Term {
    return value === this.true
      ? value
      : this.#intern(`[${index},${value.id}`, { op: 'item', kind: 'array', index, value })
  }

  some(start: number, count: number, value: Term): Term {
    if (count === 0) return this.true
    return this.#intern(`#${start},${count},${value.id}`, { op: 'some', kind: 'array', start, count, value })
  }

  /** Every item from `start` on satisfies `value`. */
  items(start: number, value: Term): Term {
    return value === this.true ? value : this.unless('array', this.some(start, 1, this.not(value)))
  }

  unique(): Term {
    return this.#intern('unique', { op: 'unique', kind: 'array' })
  }

  property(key: string, value: Term): Term {
    return value === this.true
      ? value
      : this.#intern(`.${value.id},${key}`, { op: 'property', kind: 'object', key, value })
  }

  /** An object that has the key. */
  has(key: string): Term {
    return this.not(this.property(key, this.false))
  }

  members(keys: Term, value: Term): Term {
    if (value === this.true || keys === this.false) return this.true
    return this.#intern(`*${keys.id},${value.id}`, { op: 'members', kind: 'object', keys, value })
  }

  /** The opposite of an atom within its kind: values of other kinds still pass. */
  unless(kind: JsonKind, term: Term): Term {
    return this.not(this.all([this.is(kind), term]))
  }

  #intern(key: string, shape: Atom | Connective): Term {
    let term = this.#known.get(key)
    if (!term) this.#known.set(key, (term = this.#create(shape)))
    return term
  }

  #create(shape: Atom | Connective): Term {
    this.budget.spend(2)
    const term = shape as Atom & { id: number; negation: undefined; keyword: undefined }
    term.id = this.#count++
    term.negation = undefined
    term.keyword = undefined
    return term
  }
}
