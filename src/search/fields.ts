import { schemaText, splitId, type SearchDocument } from './document.ts'
import { FULL_IMPACT } from './posting-list.ts'
import { hashOf, mix, TermTable } from './term-table.ts'
import { wordsOf, type Word } from './words.ts'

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

const MAX_FIELD_CHARACTERS = 20_000
const MAX_TERMS = 8192

/** A namespace's words are terms apart, so that a namespace `weather` does not make that word common. */
export function namespaceTerm(stem: string): string {
  return `@${stem}`
}

/** The hash of two words side by side, or 0. */
export function phraseHash(first: Word, second: Word): number {
  return first.length === 1 && second.length === 1 ? mix(first.hash, second.hash) : 0
}

/** A tool's terms, as parallel lists that are valid until the next tool is analysed. */
export interface Analysis {
  readonly hashes: Int32Array
  /** BM25's weight of each term in this tool, up to `FULL_IMPACT`. */
  readonly impacts: Uint8Array
  /** The text of each term that tools are looked up by; forms, roots and phrases have none. */
  readonly terms: readonly (string | undefined)[]
}

const table = new TermTable(MAX_TERMS)
const frequencies = new Float64Array(MAX_TERMS)
const impacts = new Uint8Array(MAX_TERMS)
const terms: (string | undefined)[] = []

export function analyse({ id, definition, categories, examples }: SearchDocument): Analysis {
  const [namespace, name] = splitId(id)
  const parameters = schemaText(definition.inputSchema)
  table.clear()
  countField(NAME, name)
  countField(NAMESPACE, namespace)
  countField(TITLE, definition.title ?? definition.annotations?.title)
  countField(CATEGORIES, categories.join(' '))
  countField(DESCRIPTION, definition.description)
  countField(EXAMPLES, examples.join(' '))
  countField(PARAMETER_NAMES, parameters.names.join(' '))
  countField(PARAMETER_VALUES, parameters.values.join(' '))
  countField(PARAMETER_DESCRIPTIONS, parameters.descriptions.join(' '))

  for (let at = 0; at < table.size; at++) {
    impacts[at] = Math.ceil((FULL_IMPACT * frequencies[at]!) / (frequencies[at]! + SATURATION))
    frequencies[at] = 0
  }
  return { hashes: table.hashes.subarray(0, table.size), impacts, terms }
}

function countField(field: Field, text: unknown): void {
  if (typeof text !== 'string' || !text) return
  const all = wordsOf(text.slice(0, MAX_FIELD_CHARACTERS))
  const words = field === NAME ? all : all.filter(({ kind }) => kind !== 'particle')
  const length = words.reduce((total, word) => total + word.length, 0)
  const unit = field.weight / (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / field.usualLength)
  if (field === NAMESPACE) {
    for (const { stem } of words) count(hashOf(namespaceTerm(stem)), unit, namespaceTerm(stem))
    return
  }
  let previous: Word | undefined
  for (const word of words) {
    count(word.hash, unit, word.stem)
    count(word.exact, unit, undefined)
    count(word.root, unit, undefined)
    if (previous && (field === NAME || field === DESCRIPTION)) count(phraseHash(previous, word), unit, undefined)
    previous = word
  }
}

function count(hash: number, unit: number, term: string | undefined): void {
  const at = hash === 0 ? -1 : table.add(hash)
  if (at < 0) return
  frequencies[at]! += unit
  terms[at] = term
}
