import { sum } from '../base/sum.ts'
import type { SearchDocument } from './document.ts'
import { findByKeywords, type KeywordMatch } from './keyword-ranking.ts'
import type { Query } from './query.ts'
import type { Similarity } from './semantic-index.ts'
import type { VisibleTools } from './visible-tools.ts'

// A tool's score is its similarity in meaning, which is at most 1, plus its BM25 score at this weight, plus what was
// learned. Unlike ranks, scores say how sure each side is: a rare word outweighs meaning, and a common one does not.
const KEYWORD_WEIGHT = 0.03
/** Until a tool is embedded, its similarity is taken to be this much for each point of its BM25 score. */
const ASSUMED_SIMILARITY = 0.04
/** More than any other score, so that a tool which the request names comes first. */
const NAMED_BONUS = 1000

/** A tool that shares no word with the request fits if it is at least this similar. */
const LEAST_SIMILARITY = 0.15
/** With a model, the matches are weak if the best one scores less. */
const LEAST_STRONG_SCORE = 0.3

/** So many of the roughly nearest tools are compared exactly, and so many of those are ranked. */
const ROUGHLY_NEAREST = 500
const NEAREST = 24

/** How much less a clause counts each time that a tool is picked for it. */
const SERVED_DISCOUNT = { byKeywords: 0.35, byMeaning: 0.15 }
/** Past so many picks every clause has had its turn, and the rest is simply sorted. */
const MAX_TURNS = 20

export interface Evidence {
  readonly query: Query
  /** Absent when keywords answer alone. */
  readonly similarity?: Similarity
  /** By tool id, what earlier requests like this one add to a score. */
  readonly learned?: ReadonlyMap<string, number>
}

export interface Ranking<D> {
  readonly documents: D[]
  /** Whether a model finds that even the best of them may have nothing to do with the request. */
  readonly isWeak: boolean
  /** False if keywords answered alone. */
  readonly byMeaning: boolean
}

interface Candidate<D> extends KeywordMatch {
  readonly document: D
  /** The part of its score that belongs to no clause. */
  readonly base: number
}

/** The `count` visible tools that fit best, by keywords, meaning and use together. */
export function rank<D extends SearchDocument>(tools: VisibleTools<D>, evidence: Evidence, count: number): Ranking<D> {
  const { query, similarity, learned } = evidence
  const { index } = tools.subset
  const taught = [...(learned?.keys() ?? [])].flatMap((id) => index.named(id)).filter((slot) => tools.has(slot))
  const others = [...taught, ...(similarity ? nearest(tools, similarity, count) : [])]
  const candidates = findByKeywords(tools, query, count, others).map((match): Candidate<D> => {
    const document = index.documents[match.slot]!
    const meaning = similarity ? (similarity.toTool(document.key) ?? ASSUMED_SIMILARITY * sum(match.scores)) : 0
    return { ...match, document, base: meaning + (learned?.get(document.id) ?? 0) + (match.named ? NAMED_BONUS : 0) }
  })
  candidates.sort((a, b) => (a.document.key < b.document.key ? -1 : 1))
  const discount = similarity ? SERVED_DISCOUNT.byMeaning : SERVED_DISCOUNT.byKeywords
  const ranked = takeTurns(candidates, query.clauses, Math.min(count, MAX_TURNS), discount).slice(0, count)
  const best = ranked[0]
  const isWeak = !!similarity && !!best && best.base + KEYWORD_WEIGHT * sum(best.scores) < LEAST_STRONG_SCORE
  return { documents: ranked.map(({ document }) => document), isWeak, byMeaning: !!similarity }
}

function nearest<D extends SearchDocument>(tools: VisibleTools<D>, similarity: Similarity, count: number): number[] {
  const { documents } = tools.subset.index
  const scores = new Int32Array(documents.length)
  for (const slot of tools.subset.slots()) scores[slot] = similarity.roughlyToTool(documents[slot]!.key)
  return tools
    .best(scores, 1, Math.max(count, ROUGHLY_NEAREST))
    .map((slot) => ({ slot, score: similarity.toTool(documents[slot]!.key) ?? 0 }))
    .filter(({ score }) => score >= LEAST_SIMILARITY)
    .sort((a, b) => b.score - a.score)
    .slice(0, Math.max(count, NEAREST))
    .map(({ slot }) => slot)
}

/** Picks the best tool, lowers the weight of the clauses that it serves, and picks again. */
function takeTurns<D>(candidates: Candidate<D>[], clauses: number, turns: number, discount: number): Candidate<D>[] {
  const weights = Array<number>(clauses).fill(KEYWORD_WEIGHT)
  const worth = ({ base, scores }: Candidate<D>) =>
    scores.reduce((total, score, clause) => total + score * weights[clause]!, base)
  const picked: Candidate<D>[] = []
  while (picked.length < turns && candidates.length > 0) {
    const worths = candidates.map(worth)
    const pick = candidates.splice(worths.indexOf(worths.reduce((a, b) => Math.max(a, b))), 1)[0]!
    const total = sum(pick.scores) || 1
    pick.scores.forEach((score, clause) => (weights[clause]! *= 1 - (discount * score) / total))
    picked.push(pick)
  }
  return picked.concat(candidates.sort((a, b) => worth(b) - worth(a)))
}
