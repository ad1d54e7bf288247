import { schemaText, splitId, type SearchDocument } from './document.ts'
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
const PARAMETER_NAMES: Field = { weight: 0.5, usualLength: 6 }
const PARAMETER_VALUES: Field = { weight: 0.5, usualLength: 6 }
const PARAMETER_DESCRIPTIONS: Field = { weight: 0.3, usualLength: 24 }

// BM25's k1 and b.
const SATURATION = 1.4
const LENGTH_PENALTY = 0.6

const MAX_FIELD_CHARACTERS = 20_000
const MAX_LEAD_WORDS = 40

/** A tool's name and the start of its description, word by word, for a closer look at the best candidates. */
export interface Headline {
  readonly words: readonly Word[]
  /** How many of the words are the name's. */
  readonly nameWords: number
  /** The frequency that one word of the name counts for, and one of the description. */
  readonly nameUnit: number
  readonly descriptionUnit: number
}

export interface Analysis {
  /** Each term's frequency, weighted by field and by length. */
  readonly frequencies: ReadonlyMap<string, number>
  readonly headline: Headline
}

/** A namespace's words are terms apart, so that a namespace `weather` does not make that word common. */
export function namespaceTerm(stem: string): string {
  return `@${stem}`
}

/** How well a frequency speaks for a term, from 0 to 1. */
export function saturate(frequency: number): number {
  return frequency / (frequency + SATURATION)
}

export function analyse({ id, definition, categories, examples }: SearchDocument): Analysis {
  const frequencies = new Map<string, number>()
  const count = (field: Field, text: unknown) => {
    const all = typeof text === 'string' && text ? wordsOf(text.slice(0, MAX_FIELD_CHARACTERS)) : []
    const words = field === NAME ? all : all.filter(({ kind }) => kind !== 'particle')
    let length = 0
    for (const word of words) length += word.length
    const unit = field.weight / (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / field.usualLength)
    for (const { stem } of words) {
      const term = field === NAMESPACE ? namespaceTerm(stem) : stem
      frequencies.set(term, (frequencies.get(term) ?? 0) + unit)
    }
    return { words, unit }
  }

  const [namespace, localName] = splitId(id)
  const parameters = schemaText(definition.inputSchema)
  const name = count(NAME, localName)
  const description = count(DESCRIPTION, definition.description)
  count(NAMESPACE, namespace)
  count(TITLE, definition.title ?? definition.annotations?.title)
  count(CATEGORIES, categories.join(' '))
  count(EXAMPLES, examples.join(' '))
  count(PARAMETER_NAMES, parameters.names.join(' '))
  count(PARAMETER_VALUES, parameters.values.join(' '))
  count(PARAMETER_DESCRIPTIONS, parameters.descriptions.join(' '))

  const words = name.words.concat(description.words.slice(0, MAX_LEAD_WORDS))
  const headline = { words, nameWords: name.words.length, nameUnit: name.unit, descriptionUnit: description.unit }
  return { frequencies, headline }
}
