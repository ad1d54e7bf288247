import { sum } from '../base/sum.ts'
import type { SearchDocument } from './document.ts'
import { ID_MASK, idOf, impactOf } from './inverted-index.ts'
import type { Query, QueryTerm } from './query.ts'
import { hashOf } from './term-hash.ts'
import { FULL_IMPACT } from './term-weights.ts'
import type { ToolSubset } from './tool-subset.ts'
import type { VisibleTools } from './visible-tools.ts'

// A first-pass score is an integer: these two flags, above a BM25 sum that is scaled to stay under them.
const NAMED = 1 << 28
const FITS = 1 << 27

/** How many tools get a closer look, unless more are asked for. */
const SHORTLIST = 24
const SHORTLIST_PER_CLAUSE = 6
const MAX_EXTRA_PASSES = 3
/** A clause that could not reach this share of the best score is an aside, not a second request. */
const MINOR_CLAUSE = 0.5

interface Term extends Pick<QueryTerm, 'decisive' | 'clause'> {
  readonly postings: readonly number[]
  readonly value: number
}

/** The request's terms by their hashes, word forms and phrases included. */
type TermValues = Map<number, Pick<Term, 'value' | 'clause'>>

export interface KeywordMatch {
  readonly slot: number
  /** Whether the request gives this tool's exact name. */
  readonly named: boolean
  /** One BM25 score for each clause. */
  readonly scores: readonly number[]
}

/** The visible tools that fit best, at least `count` if there are so many, and the scores of the `others` too. */
export function findByKeywords<D extends SearchDocument>(
  tools: VisibleTools<D>,
  query: Query,
  count: number,
  others: readonly number[],
): KeywordMatch[] {
  const { subset } = tools
  const { index } = subset
  const { terms, values } = weigh(subset, query)
  const scale = FITS / 2 / FULL_IMPACT / sum(terms.map(({ value }) => value))
  const firstScoresFor = (some: readonly Term[]) => {
    const scores = new Int32Array(index.documents.length)
    for (const { postings, value, decisive } of some)
      addImpacts(scores, postings, Math.ceil(value * scale), decisive ? FITS : 0)
    return scores
  }

  const candidates = new Map<number, KeywordMatch>()
  const add = (slot: number, named = false) => {
    if (!candidates.has(slot))
      candidates.set(slot, { slot, named, scores: scoreClauses(index.termsOfTool[slot]!, values, query.clauses) })
  }
  const shortlist = (firstScores: Int32Array, size: number) => {
    for (const slot of tools.best(firstScores, FITS, size)) add(slot, firstScores[slot]! >= NAMED)
  }

  const size = Math.max(count, SHORTLIST)
  const scores = firstScoresFor(terms)
  const slotsNamed = (names: readonly string[]) => names.flatMap((name) => index.named(name))
  for (const slot of slotsNamed(query.names)) scores[slot]! |= NAMED | FITS
  // "add" is too common to make tools fit, except for a tool that has no other name.
  for (const slot of slotsNamed(query.genericWords)) scores[slot]! |= FITS
  shortlist(scores, size)

  // A large family of tools for one clause can fill the shortlist, so the other clauses get a pass of their own.
  let waiting = candidates.size < size ? [] : terms
  for (let pass = 0; pass < MAX_EXTRA_PASSES; pass++) {
    const unserved = unservedTerms(waiting, [...candidates.values()])
    if (unserved.length === 0 || unserved.length === waiting.length) break
    shortlist(firstScoresFor(unserved), SHORTLIST_PER_CLAUSE)
    waiting = unserved
  }

  for (const slot of others) add(slot)
  return [...candidates.values()]
}

/** Gives each term its BM25 value among these tools. */
function weigh<D extends SearchDocument>(subset: ToolSubset<D>, query: Query): { terms: Term[]; values: TermValues } {
  const terms: Term[] = []
  const values: TermValues = new Map()
  const holdersOf = new Map<string, number>()
  for (const { term, weight, decisive, clause } of query.terms) {
    const postings = subset.index.postingsOf(term)
    const holders = subset.countHolders(postings)
    if (holders === 0) continue
    const value = weight * subset.rarity(holders)
    terms.push({ postings, value, decisive, clause })
    values.set(hashOf(term) & ID_MASK, { value, clause })
    holdersOf.set(term, holders)
  }
  for (const { hash, weight, clause, stems } of query.refinements) {
    const fewest = Math.min(...stems.map((stem) => holdersOf.get(stem) ?? 1))
    if (!values.has(hash & ID_MASK)) values.set(hash & ID_MASK, { value: weight * subset.rarity(fewest), clause })
  }
  return { terms, values }
}

/** Adds `weight` times its impact to each tool's score, and sets `flags` in it. */
function addImpacts(scores: Int32Array, postings: readonly number[], weight: number, flags: number): void {
  for (const posting of postings) {
    const slot = idOf(posting)
    scores[slot] = (scores[slot]! + impactOf(posting) * weight) | flags
  }
}

function scoreClauses(termsOfTool: Uint32Array, values: TermValues, clauses: number): number[] {
  const scores = Array<number>(clauses).fill(0)
  for (const packed of termsOfTool) {
    const term = values.get(idOf(packed))
    if (term) scores[term.clause]! += (term.value * impactOf(packed)) / FULL_IMPACT
  }
  return scores
}

/** The terms of the clauses that matter, and that no candidate is mainly about. */
function unservedTerms(terms: readonly Term[], candidates: readonly KeywordMatch[]): Term[] {
  const served = new Set(candidates.map(({ scores }) => scores.indexOf(Math.max(...scores))))
  const best = candidates.reduce((most, { scores }) => Math.max(most, sum(scores)), 0)
  const reach = new Map<number, number>()
  for (const { clause, value, decisive } of terms) if (decisive) reach.set(clause, (reach.get(clause) ?? 0) + value)
  return terms.filter(({ clause }) => !served.has(clause) && (reach.get(clause) ?? 0) > MINOR_CLAUSE * best)
}
