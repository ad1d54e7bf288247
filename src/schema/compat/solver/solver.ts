import { isJsonObject } from '../../../base/json.ts'
import { type JsonKind, kindOf } from '../../keywords.ts'
import { findArray } from './arrays.ts'
import type { ProofBudget } from './budget.ts'
import { findNumber } from './numbers.ts'
import { findObject } from './objects.ts'
import { satisfies } from './satisfies.ts'
import { type Finder, firstFound, found, NONE, type Solution, unknown } from './solution.ts'
import { findString } from './strings.ts'
import type { Literal, Term, TermBuilder } from './terms.ts'

/** In the order in which they make the most natural witness. */
const JSON_KINDS: readonly JsonKind[] = ['string', 'number', 'boolean', 'object', 'array', 'null']

/** From this many values on, the work of trying them is put down to `enum`. */
const LONG_ENUM = 100

/** Finds a value in a term's set, or proves the set empty. */
export class Solver implements Finder {
  readonly terms: TermBuilder
  readonly #solutions = new Map<Term, Solution>()
  /** The terms being solved, and whether each has been met again inside itself. */
  readonly #open = new Map<Term, boolean>()
  /** TermBuilder without a value, in the order in which that was settled. */
  readonly #failed: Term[] = []

  constructor(terms: TermBuilder) {
    this.terms = terms
  }

  /** Builds a term and solves it. Running out of budget at either step is `unknown`. */
  ask(build: () => Term): Solution {
    const settled = this.#failed.length
    return this.terms.budget.attempt(
      () => this.find(build()),
      (keyword) => {
        this.#open.clear()
        this.#forgetFailures(settled)
        return unknown(keyword)
      },
    )
  }

  find(term: Term): Solution {
    const { budget } = this.terms
    budget.spend(1)
    const known = this.#solutions.get(term)
    if (known) return known
    if (this.#open.has(term)) {
      // The smallest value in a set holds no other value of that set, so assuming none here loses nothing.
      this.#open.set(term, true)
      return NONE
    }

    const settled = this.#failed.length
    this.#open.set(term, false)
    budget.enter()
    const solution = firstFound(JSON_KINDS, (kind) => new KindSearch(this, term, kind).assume(term))
    budget.leave()
    if (solution.status !== 'none' && this.#open.get(term)) this.#forgetFailures(settled)
    this.#open.delete(term)
    this.#solutions.set(term, solution)
    if (solution.status !== 'found') this.#failed.push(term)
    return solution
  }

  /** These may rest on an assumption that did not hold. */
  #forgetFailures(from: number): void {
    for (const term of this.#failed.splice(from)) this.#solutions.delete(term)
  }
}

/** An assumed term that holds if one of `members` fails. */
interface Choice {
  readonly term: Term
  readonly members: readonly Term[]
}

/** A choice, with the ways that are left to meet it. */
interface Split {
  readonly term: Term
  readonly options: readonly Term[]
}

/**
 * Looks for a value of one kind. It builds a candidate from the atoms that must hold, and splits only on a
 * choice that the candidate fails, so the disjunctive normal form is never written out.
 */
class KindSearch {
  readonly #finder: Finder
  readonly #goal: Term
  readonly #kind: JsonKind
  readonly #assumed = new Set<Term>()
  /** The assumed terms, in order, so that they can be taken back. */
  readonly #trail: Term[] = []
  /** The choices that needed no further split, each with the number of the split at which that last happened. */
  readonly #deadEnds = new Map<Term, number>()
  #splits = 0

  constructor(finder: Finder, goal: Term, kind: JsonKind) {
    this.#finder = finder
    this.#goal = goal
    this.#kind = kind
  }

  assume(term: Term): Solution {
    const { budget } = this.#finder.terms
    const mark = this.#trail.length
    budget.enter()
    const solution = this.#add(term) ? this.#decide() : NONE
    budget.leave()
    while (this.#trail.length > mark) this.#assumed.delete(this.#trail.pop()!)
    return solution
  }

  /** Takes on a term and all that plainly follows from it. False on a contradiction. */
  #add(first: Term): boolean {
    const { terms } = this.#finder
    const queue = [first]
    for (const term of queue) {
      terms.budget.spend(1)
      const known = this.#truthOf(term)
      if (known === false) return false
      if (known) continue
      this.#assumed.add(term)
      this.#trail.push(term)
      if (term.op === 'all') for (const member of term.terms) queue.push(member)
      else if (term.op === 'lazy') queue.push(term.force())
      else if (term.op === 'not') {
        const opposite = term.term
        if (opposite.op === 'lazy') queue.push(terms.not(opposite.force()))
        else if (opposite.op === 'all') {
          const options = this.#optionsOf(opposite.terms)
          if (options?.length === 0) return false
          if (options?.length === 1) queue.push(options[0]!)
        } else if (opposite.op === 'among' && (this.#kind === 'array' || this.#kind === 'object')) {
          for (const value of this.#valuesIn(opposite.values)) queue.push(terms.not(spellOut(value, terms)))
        }
      }
    }
    return true
  }

  /** What the kind and the assumptions say of a term, without looking inside it. */
  #truthOf(term: Term): boolean | undefined {
    const atom = term.op === 'not' ? term.term : term
    if ('kind' in atom) {
      if (atom.kind !== this.#kind) return atom === term
      if (atom.op === 'never') return atom !== term
    }
    if (this.#assumed.has(term)) return true
    return term.negation && this.#assumed.has(term.negation) ? false : undefined
  }

  /** The ways left to fail one of these terms; undefined if one fails already. */
  #optionsOf(members: readonly Term[]): Term[] | undefined {
    const { terms } = this.#finder
    const options: Term[] = []
    terms.budget.spend(members.length)
    for (const member of members) {
      const known = this.#truthOf(member)
      if (known === false) return undefined
      if (known === undefined) options.push(terms.not(member))
    }
    return options
  }

  #valuesIn(values: ReadonlyMap<string, unknown>): unknown[] {
    this.#finder.terms.budget.spend(values.size)
    return [...values.values()].filter((value) => kindOf(value) === this.#kind)
  }

  /** Builds a candidate from what is assumed, and tries each way to meet a choice that it fails. */
  #decide(): Solution {
    const { budget } = this.#finder.terms
    const literals: Literal[] = []
    const excluded: unknown[][] = []
    const choices: Choice[] = []
    budget.spend(this.#trail.length)
    for (const term of this.#trail) {
      if (term.op === 'among') return this.#firstOf(this.#valuesIn(term.values))
      const atom = term.op === 'not' ? term.term : term
      if ('kind' in atom) literals.push({ atom, holds: atom === term })
      else if (atom.op === 'among') excluded.push(this.#valuesIn(atom.values))
      else if (atom.op === 'all' && atom !== term) choices.push({ term, members: atom.terms })
    }
    if (this.#kind === 'null') return this.#firstOf([null])
    if (this.#kind === 'boolean') return this.#firstOf([true, false])

    const candidate = this.#build(literals, excluded.flat())
    if (candidate.status === 'none') return candidate
    if (candidate.status === 'found') payFor(candidate.value, budget)
    const split = this.#chooseSplit(choices, candidate)
    if (!split) return candidate

    const keyword = split.term.keyword ?? split.term.negation?.keyword
    if (keyword) budget.chargeTo(keyword)
    const serial = ++this.#splits
    const solution = firstFound(split.options, (option) => this.assume(option))
    if (serial === this.#splits) this.#deadEnds.set(split.term, serial)
    return solution
  }

  /**
   * A choice that the candidate fails. One that has just ended a branch by itself will likely end this one too, which
   * saves proving it again under every unrelated choice. Otherwise it is the narrowest, and of those the newest.
   */
  #chooseSplit(choices: readonly Choice[], candidate: Solution): Split | undefined {
    const { budget } = this.#finder.terms
    const endedAt = ({ term }: Choice) => this.#deadEnds.get(term) ?? 0
    let best: Split | undefined
    for (const { term, members } of choices.toReversed().sort((a, b) => endedAt(b) - endedAt(a))) {
      const options = this.#optionsOf(members)
      if (!options || (best && options.length >= best.options.length)) continue
      if (candidate.status === 'found' && satisfies(candidate.value, term, budget)) continue
      best = { term, options }
      if (options.length <= 1 || this.#deadEnds.has(term)) break
    }
    return best
  }

  #build(literals: readonly Literal[], excluded: unknown[]): Solution {
    const { budget } = this.#finder.terms
    if (this.#kind === 'number') return findNumber(literals, excluded as number[], budget)
    if (this.#kind === 'string') return findString(literals, excluded as string[], budget)
    return this.#kind === 'array' ? findArray(literals, this.#finder) : findObject(literals, this.#finder)
  }

  #firstOf(values: readonly unknown[]): Solution {
    const { budget } = this.#finder.terms
    const keyword = values.length > LONG_ENUM ? budget.chargeTo('enum') : undefined
    const solution = firstFound(values, (value) => (satisfies(value, this.#goal, budget) ? found(value) : NONE))
    if (keyword) budget.chargeTo(keyword)
    return solution
  }
}

/** Values share their members, so one that is quick to build can be far too large to write out. */
function payFor(value: unknown, budget: ProofBudget): void {
  budget.spend(typeof value === 'string' ? 1 + (value.length >> 4) : 1)
  if (typeof value === 'object' && value !== null) for (const member of Object.values(value)) payFor(member, budget)
}

/** One array or object as atoms, so that "any other value" can be reasoned about. */
function spellOut(value: unknown, terms: TermBuilder): Term {
  const equals = (member: unknown) => terms.among([member])
  if (isJsonObject(value)) {
    const members = Object.entries(value).flatMap(([key, member]) => [
      terms.has(key),
      terms.property(key, equals(member)),
    ])
    return terms.all([terms.size('maxSize', 'object', members.length / 2), ...members])
  }
  const items = (value as unknown[]).map((item, index) => terms.item(index, equals(item)))
  return terms.all([
    terms.size('minSize', 'array', items.length),
    terms.size('maxSize', 'array', items.length),
    ...items,
  ])
}
