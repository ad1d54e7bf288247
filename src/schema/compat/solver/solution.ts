import type { Term, TermBuilder } from './terms.ts'

export type Failure = { readonly status: 'none' } | { readonly status: 'unknown'; readonly keyword: string }

/** The end of a search: a value, a proof that there is none, or neither. */
export type Solution<Value = unknown> = { readonly status: 'found'; readonly value: Value } | Failure

export const NONE: Failure = { status: 'none' }

export function found<Value>(value: Value): Solution<Value> {
  return { status: 'found', value }
}

export function unknown(keyword: string): Failure {
  return { status: 'unknown', keyword }
}

/** The first option that leads to a value. There is none only if that is proved of every option. */
export function firstFound<Option, Value>(
  options: Iterable<Option>,
  attempt: (option: Option) => Solution<Value>,
): Solution<Value> {
  let failure = NONE
  for (const option of options) {
    const solution = attempt(option)
    if (solution.status === 'found') return solution
    if (failure === NONE) failure = solution
  }
  return failure
}

/** What the search for an array or an object needs in order to fill it. */
export interface Finder {
  readonly terms: TermBuilder
  find(term: Term): Solution
}
