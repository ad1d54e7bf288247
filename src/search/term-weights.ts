import { schemaText, splitId, type SearchDocument } from './document.ts'
import { combineHashes, hashOf } from './term-hash.ts'
import { namespaceTerm, tokensOf, WHOLE_WORD, wordsOf, wordsOfToken, type Word } from './words.ts'

interface Field {
  readonly weight: number
  /**
   * The usual length in words. BM25 takes the catalog's mean here; a constant ranks as well, and lets a tool's
   * postings be computed once, whatever is published later.
   */
  readonly usualLength: number
}

const NAME: Field = { weight: 2, usualLength: 3 }
const NAMESPACE: Field = { weight: 1, usualLength: 2 }
const TITLE: Field = { weight: 1, usualLength: 3 }
const DESCRIPTION: Field = { weight: 1, usualLength: 12 }
const CATEGORIES: Field = { weight: 1, usualLength: 3 }
const EXAMPLES: Field = { weight: 0.5, usualLength: 50 }
const PARAMETER_NAMES: Field = { weight: 0.75, usualLength: 6 }
const PARAMETER_VALUES: Field = { weight: 0.5, usualLength: 6 }
const PARAMETER_DESCRIPTIONS: Field = { weight: 0.3, usualLength: 24 }

// BM25's k1 and b.
const SATURATION = 1.4
const LENGTH_PENALTY = 0.6

/** The impact of a term that could not suit a tool better. */
export const FULL_IMPACT = 255
const MAX_FIELD_CHARACTERS = 20_000

export interface ToolTerm {
  readonly hash: number
  /** Absent for a word's exact form, its root and a phrase, by which tools are not looked up. */
  readonly stem: string | undefined
  frequency: number
  /** BM25's weight of the term in this tool, up to `FULL_IMPACT`. */
  impact: number
}

/** `wordsByToken` remembers how tokens were split and stemmed, which would otherwise be most of the work. */
export function weighTerms(document: SearchDocument, wordsByToken: Map<string, Word[]>): ToolTerm[] {
  const { id, definition, categories, examples } = document
  const [namespace, name] = splitId(id)
  const parameters = schemaText(definition.inputSchema)
  const read = (texts: readonly unknown[]) => readField(texts, wordsByToken)
  const terms = new Map<number, ToolTerm>()
  countField(terms, NAME, read([name]))
  countField(terms, NAMESPACE, wordsOf(namespace).map(asNamespaceWord))
  countField(terms, TITLE, read([definition.title ?? definition.annotations?.title]))
  countField(terms, CATEGORIES, read(categories))
  countField(terms, DESCRIPTION, read([definition.description]))
  countField(terms, EXAMPLES, read(examples))
  countField(terms, PARAMETER_NAMES, read(parameters.names))
  countField(terms, PARAMETER_VALUES, read(parameters.values))
  countField(terms, PARAMETER_DESCRIPTIONS, read(parameters.descriptions))
  for (const term of terms.values())
    term.impact = Math.ceil((FULL_IMPACT * term.frequency) / (term.frequency + SATURATION))
  return [...terms.values()]
}

function readField(texts: readonly unknown[], wordsByToken: Map<string, Word[]>): Word[] {
  const text = texts.filter((each) => typeof each === 'string').join(' ')
  const words: Word[] = []
  for (const token of tokensOf(text.slice(0, MAX_FIELD_CHARACTERS))) {
    let known = wordsByToken.get(token)
    if (!known) wordsByToken.set(token, (known = wordsOfToken(token)))
    for (const word of known) words.push(word)
  }
  return words
}

function asNamespaceWord(word: Word): Word {
  const stem = namespaceTerm(word.stem)
  return { ...word, stem, hash: hashOf(stem), exact: 0, root: 0 }
}

function countField(terms: Map<number, ToolTerm>, field: Field, allWords: readonly Word[]): void {
  const words = field === NAME ? allWords : allWords.filter(({ kind }) => kind !== 'particle')
  const length = words.reduce((total, word) => total + word.length, 0) / WHOLE_WORD
  const unit = field.weight / (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / field.usualLength)
  const count = (hash: number, stem?: string) => {
    const term = terms.get(hash)
    if (term) term.frequency += unit
    else if (hash !== 0) terms.set(hash, { hash, stem, frequency: unit, impact: 0 })
  }
  const hasPhrases = field === NAME || field === DESCRIPTION
  let previous: Word | undefined
  for (const word of words) {
    count(word.hash, word.stem)
    count(word.exact)
    count(word.root)
    if (hasPhrases && previous?.length === WHOLE_WORD && word.length === WHOLE_WORD)
      count(combineHashes(previous.hash, word.hash))
    previous = word
  }
}
