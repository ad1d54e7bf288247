import type { Dictionary } from './dictionary.ts'
import { synonymsOf } from './english.ts'
import { namespaceTerm } from './fields.ts'
import { corrections, isCorrectable } from './typos.ts'
import { wordsOf, type Word } from './words.ts'

export interface QueryTerm {
  readonly term: string
  readonly weight: number
  /** Whether a tool fits for holding this term. The others only rank the tools that fit. */
  readonly decisive: boolean
  /** The part of the request that it comes from. */
  readonly clause: number
}

export interface Query {
  readonly terms: readonly QueryTerm[]
  /** The words of each part of the request, as written or translated. A part may need a tool of its own. */
  readonly clauses: readonly (readonly Word[])[]
  /** What may be a tool's id, name or wire name. */
  readonly names: readonly string[]
}

const WEIGHTS = { content: 1, character: 1, generic: 0.6, particle: 0.3 }
const SYNONYM_WEIGHT = 0.4
const VALUE_WEIGHT = 0.5
const CORRECTION_WEIGHT = 0.7
const LONE_CHARACTER_WEIGHT = 0.3
/** A word with many glosses is ambiguous, so each counts for less: their number to this power. */
const AMBIGUITY = -0.35

const MAX_CLAUSES = 12
const MAX_CORRECTED_WORDS = 4

const CLAUSE_BREAK = /[.?!;,]\s|[，。；？！\n]|\s(?:and|then|also)\s|然后|并且|同时|以及/i
const IDENTIFIERS = /[\w-]+(?:\.[\w-]+)*/g
const COMPOUND = /[_.-]|[a-z][A-Z]/

// A request holds the value, and a definition says what kind of value it takes.
const VALUE_KINDS = [
  { pattern: /\bhttps?:\/\/|\bwww\./, kind: 'url' },
  { pattern: /\w@[a-z][\w-]*\.[a-z]/i, kind: 'email' },
  { pattern: /(?:^|[\s'"`])(?:~|\.{1,2}|[A-Z]:)?(?:[\\/][\w.-]+){2}/, kind: 'file path' },
  { pattern: /\b\d{1,3}(?:\.\d{1,3}){3}\b/, kind: 'ip address' },
]

/** Turns a request into weighted terms. `isKnown` tells whether any tool that the caller may see holds a term. */
export function parseQuery(text: string, isKnown: (term: string) => boolean, dictionary?: Dictionary): Query {
  const terms = new Map<string, QueryTerm>()
  const addTerm = (term: string, weight: number, decisive: boolean, clause: number) => {
    const earlier = terms.get(term)
    if (!earlier || earlier.weight < weight) terms.set(term, { term, weight, decisive, clause })
    if (earlier && earlier.decisive !== decisive) terms.set(term, { ...terms.get(term)!, decisive: true })
  }
  const addStem = (stem: string, weight: number, decisive: boolean, clause: number) => {
    addTerm(stem, weight, decisive, clause)
    addTerm(namespaceTerm(stem), weight, decisive, clause)
    for (const synonym of synonymsOf(stem)) addTerm(synonym, weight * SYNONYM_WEIGHT, decisive, clause)
  }

  const parts = text.split(CLAUSE_BREAK)
  parts.push(parts.splice(MAX_CLAUSES - 1).join(' '))
  const written = parts.map(wordsOf)
  const isDecisive = decisiveAmong(written.flat())
  const clauses = parts.map((part, clause) => {
    const words = [...written[clause]!]
    for (const word of words) addStem(word.stem, WEIGHTS[word.kind], isDecisive(word), clause)
    for (const { pattern, kind } of VALUE_KINDS) {
      if (pattern.test(part)) for (const { stem } of wordsOf(kind)) addTerm(stem, VALUE_WEIGHT, true, clause)
    }
    for (const { chinese, english } of dictionary?.translate(part) ?? []) {
      const weight = english.length ** AMBIGUITY * (chinese.length === 1 ? LONE_CHARACTER_WEIGHT : 1)
      const isWord = chinese.length > 1 || text.length <= 2
      for (const word of english)
        addStem(word.stem, weight * WEIGHTS[word.kind], isWord && word.kind === 'content', clause)
      if (isWord) words.push(...english)
    }
    return words
  })

  const isStem = (stem: string) => isKnown(stem) || isKnown(namespaceTerm(stem))
  const strangers = strangersIn(written, text, isStem)
  for (const { form, stem } of strangers.slice(0, MAX_CORRECTED_WORDS)) {
    for (const corrected of corrections(form, strangers.length === 1, isStem)) {
      addStem(corrected, CORRECTION_WEIGHT, true, terms.get(stem)!.clause)
    }
  }

  const identifiers = text.match(IDENTIFIERS)?.filter((token) => COMPOUND.test(token)) ?? []
  const names = new Set([text.replace(/^["'`]|["'`]$/g, ''), ...identifiers])
  return { terms: [...terms.values()], clauses, names: [...names] }
}

/** A request with no content word, such as "list" or "书", stands on the words that it has. */
function decisiveAmong(words: readonly Word[]): (word: Word) => boolean {
  const hasContent = words.some(({ kind }) => kind === 'content')
  return ({ kind }) => kind === 'content' || (!hasContent && kind !== 'particle')
}

/** The words that may be misspelt. Those in lower case come first, since the others are mostly proper names. */
function strangersIn(clauses: readonly Word[][], text: string, isKnown: (stem: string) => boolean): Word[] {
  const words = new Map(clauses.flat().map((word) => [word.stem, word]))
  return [...words.values()]
    .filter(({ kind, form }) => kind === 'content' && isCorrectable(form))
    .filter(({ stem }) => synonymsOf(stem).length === 0 && !isKnown(stem))
    .sort((a, b) => Number(text.includes(b.form)) - Number(text.includes(a.form)))
}
