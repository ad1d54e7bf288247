import type { Term, TermBuilder } from '../solver/terms.ts'

/** A place in the arguments or the result, and the way from there back to the whole. */
export interface ValuePlace {
  readonly path: string
  readonly parent?: ValuePlace
  /** Turns a demand on the value here into one on the parent's value. */
  readonly step?: (demand: Term) => Term
  /** Set in one branch of several: a fault there breaks nobody, unless the value meets this too. */
  readonly onlyIf?: () => Term
  /** Set for a key that calls may leave out, before and after: the parent's values that do. */
  readonly omitted?: () => Term
}

export const WHOLE: ValuePlace = { path: '' }

export function atKey(parent: ValuePlace, key: string, terms: TermBuilder, optional: boolean): ValuePlace {
  const name = /^[\p{L}\p{N}_$@-]+$/u.test(key) ? `${parent.path && '.'}${key}` : `[${JSON.stringify(key)}]`
  return {
    path: parent.path + name,
    parent,
    step: (demand) => terms.not(terms.property(key, terms.not(demand))),
    ...(optional && { omitted: () => lacking(key, terms) }),
  }
}

/** Any one member whose key is among `keys`. */
export function atOtherKey(parent: ValuePlace, keys: () => Term, terms: TermBuilder): ValuePlace {
  const step = (demand: Term) => terms.not(terms.members(keys(), terms.not(demand)))
  return { path: `${parent.path}${parent.path && '.'}*`, parent, step }
}

/** The item at an index of a tuple, or any one from that index on. */
export function atItem(parent: ValuePlace, index: number, inTuple: boolean, terms: TermBuilder): ValuePlace {
  const step = (demand: Term) =>
    terms.not(inTuple ? terms.item(index, terms.not(demand)) : terms.items(index, terms.not(demand)))
  return { path: `${parent.path}[${inTuple ? index : ''}]`, parent, step }
}

/** The same value, while a branch applies to it. */
export function inBranch(parent: ValuePlace, when: Term, onlyIf: () => Term, terms: TermBuilder): ValuePlace {
  return { path: parent.path, parent, step: (demand) => terms.all([when, demand]), onlyIf }
}

/** The objects without a key. */
export function lacking(key: string, terms: TermBuilder): Term {
  return terms.all([terms.is('object'), terms.not(terms.has(key))])
}

/** A demand on the value at a place, as one on the whole. */
export function onWhole(place: ValuePlace, demand: Term, terms: TermBuilder, mustBreak: boolean): Term {
  let lifted = demand
  for (let at = place; at.parent && at.step; at = at.parent) {
    lifted = at.step(mustBreak && at.onlyIf ? terms.all([lifted, at.onlyIf()]) : lifted)
  }
  return lifted
}
