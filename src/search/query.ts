import type { Dictionary } from './dictionary.ts'
import { GENERIC_STEMS, synonymsOf } from './english.ts'
import { impliedSteps, valueKindsIn, withoutFolders } from './request-values.ts'
import { combineHashes } from './term-hash.ts'
import { corrections, isCorrectable } from './typos.ts'
import { namespaceTerm, WHOLE_WORD, wordsOf, type Word } from './words.ts'

export interface QueryTerm {
  readonly term: string
  readonly weight: number
  /** Whether a tool fits for holding this term. The others only order the tools that fit. */
  readonly decisive: boolean
  /** The part of the request that it comes from. */
  readonly clause: number
}

/** A word's exact form, its root or a phrase, which is looked for in the best candidates only. */
interface Refinement extends Pick<QueryTerm, 'weight' | 'clause'> {
  readonly hash: number
  /** Of the words that it comes from. It counts as rare as the rarest of them. */
  readonly stems: readonly string[]
}

export interface Query {
  readonly terms: readonly QueryTerm[]
  readonly refinements: readonly Refinement[]
  /** The number of parts of the request. Each may need a tool of its own. */
  readonly clauses: number
  /** What may be a tool's id, name or wire name. */
  readonly names: readonly string[]
  readonly genericWords: readonly string[]
}

const WEIGHTS = { content: 1, character: 1, generic: 0.6, particle: 0.3 }
const SYNONYM_WEIGHT = 0.4
const EXACT_WEIGHT = 0.2
const ROOT_WEIGHT = 0.3
const PHRASE_WEIGHT = 0.25
const VALUE_WEIGHT = 1
const CORRECTION_WEIGHT = 0.7
const LONE_CHARACTER_WEIGHT = 0.3
/** A word with many glosses is ambiguous, so each counts for less: their number to this power. */
const AMBIGUITY = -0.35

const MAX_CLAUSES = 12
const LEAST_STEPS = 3
const LEAST_WORDS_IN_STEP = 2
const MAX_CORRECTED_WORDS = 4
const KEYWORD_QUERY_WORDS = 4

// Chinese chains one thought with its commas, so there it takes a connective to start another.
const CLAUSE_BREAK = /[.?!;,]\s|\n\s*[-*\d]|\s(?:and|then|also)\s|；|[，。]\s*[再并]|然后|并且|同时|以及|另外|此外/i
const IDENTIFIERS = /[\w-]+(?:\.[\w-]+)*/g
const COMPOUND = /[_.-]|[a-z][A-Z]/

/** Such a query asks for a list, not for a search. */
export function isBlankQuery(text: string): boolean {
  return /^[\s*]*$/.test(text)
}

function clausesOf(text: string): string[] {
  const parts = [...text.split(CLAUSE_BREAK), ...impliedSteps(text)]
  if (parts.length > MAX_CLAUSES) parts.push(parts.splice(MAX_CLAUSES - 1).join(' '))
  return parts
}

/** The clauses of a request of several steps. A shorter request has none, since embedding them would cost time for little. */
export function stepsOf(text: string): string[] {
  const steps = clausesOf(text).filter(
    (clause) => wordsOf(clause).filter(({ kind }) => kind === 'content').length >= LEAST_WORDS_IN_STEP,
  )
  return steps.length >= LEAST_STEPS ? steps : []
}

/** Turns a request into weighted terms. `isKnown` tells whether any tool that the caller may see holds a term. */
export function parseQuery(text: string, isKnown: (term: string) => boolean, dictionary?: Dictionary): Query {
  const terms = new Map<string, QueryTerm>()
  const refinements: Refinement[] = []
  const addTerm = (term: string, weight: number, decisive: boolean, clause: number) => {
    const earlier = terms.get(term)
    if (earlier && earlier.weight >= weight) ({ weight, clause } = earlier)
    terms.set(term, { term, weight, decisive: decisive || earlier?.decisive === true, clause })
  }
  const addStem = (stem: string, weight: number, decisive: boolean, clause: number) => {
    addTerm(stem, weight, decisive, clause)
    addTerm(namespaceTerm(stem), weight, decisive, clause)
    for (const synonym of synonymsOf(stem)) addTerm(synonym, weight * SYNONYM_WEIGHT, decisive, clause)
  }
  const refine = (hash: number, weight: number, clause: number, ...stems: string[]) => {
    if (hash !== 0) refinements.push({ hash, weight, clause, stems })
  }

  const clauses = clausesOf(text).map((part) => ({ part, words: wordsOf(withoutFolders(part)) }))
  const allWords = clauses.flatMap(({ words }) => words)
  // A request with no content word, such as "list" or "书", stands on the words that it has.
  const hasContent = allWords.some(({ kind }) => kind === 'content')

  for (const [clause, { part, words }] of clauses.entries()) {
    let previous: Word | undefined
    for (const word of words) {
      const { stem, kind, exact, root } = word
      addStem(stem, WEIGHTS[kind], kind === 'content' || (!hasContent && kind !== 'particle'), clause)
      if (kind === 'particle') continue
      refine(exact, EXACT_WEIGHT, clause, stem)
      refine(root, ROOT_WEIGHT, clause, stem)
      if (previous?.length === WHOLE_WORD && word.length === WHOLE_WORD)
        refine(combineHashes(previous.hash, word.hash), PHRASE_WEIGHT, clause, previous.stem, stem)
      previous = word
    }
    for (const { stem } of valueKindsIn(part).flatMap(wordsOf)) addTerm(stem, VALUE_WEIGHT, true, clause)
    for (const { chinese, english } of dictionary?.translate(part) ?? []) {
      const isAside = chinese.length === 1 && text.length > 2
      const weight = english.length ** AMBIGUITY * (isAside ? LONE_CHARACTER_WEIGHT : 1)
      for (const { stem, kind, root } of english) {
        addStem(stem, weight * WEIGHTS[kind], !isAside && kind === 'content', clause)
        refine(root, weight * ROOT_WEIGHT, clause, stem)
      }
    }
  }

  const isStem = (stem: string) => isKnown(stem) || isKnown(namespaceTerm(stem))
  const unknownWords = unknownWordsIn(allWords, text, isStem)
  for (const { form, stem } of unknownWords.slice(0, MAX_CORRECTED_WORDS)) {
    for (const corrected of corrections(form, unknownWords.length === 1, isStem)) {
      addStem(
        corrected,
        CORRECTION_WEIGHT,
        !GENERIC_STEMS.has(corrected) || allWords.length === 1,
        terms.get(stem)!.clause,
      )
    }
  }

  const identifiers = text.match(IDENTIFIERS)?.filter((token) => COMPOUND.test(token)) ?? []
  return {
    terms: [...terms.values()],
    refinements,
    clauses: clauses.length,
    names: [...new Set([text.replace(/^["'`]|["'`]$/g, ''), ...identifiers])],
    genericWords: allWords.filter(({ kind }) => kind === 'generic').map(({ form }) => form),
  }
}

/** The words that may be misspelt. In a sentence, an unknown word with a capital is a proper name. */
function unknownWordsIn(words: readonly Word[], text: string, isKnown: (stem: string) => boolean): Word[] {
  return [...new Map(words.map((word) => [word.stem, word])).values()]
    .filter(({ kind, form }) => kind === 'content' && isCorrectable(form))
    .filter(({ form }) => words.length <= KEYWORD_QUERY_WORDS || text.includes(form))
    .filter(({ stem }) => synonymsOf(stem).length === 0 && !isKnown(stem))
}
