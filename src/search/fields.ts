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
const PARAMETER_NAMES: Field = { weight: 0.75, usualLength: 6 }
const PARAMETER_VALUES: Field = { weight: 0.5, usualLength: 6 }
const PARAMETER_DESCRIPTIONS: Field = { weight: 0.3, usualLength: 24 }

// BM25's k1 and b.
const SATURATION = 1.4
const LENGTH_PENALTY = 0.6

const MAX_FIELD_CHARACTERS = 20_000

/** A namespace's words are terms apart, so that a namespace `weather` does not make that word common. */
export function namespaceTerm(stem: string): string {
  return `@${stem}`
}

/** The term for two words side by side. */
export function phraseTerm(first: Word, second: Word): string | undefined {
  return first.length === 1 && second.length === 1 ? `${first.stem} ${second.stem}` : undefined
}

/** How well a frequency speaks for a term, from 0 to 1. */
export function saturate(frequency: number): number {
  return frequency / (frequency + SATURATION)
}

/** Each term's frequency in a tool, weighted by field and by length. */
export function termFrequencies({ id, definition, categories, examples }: SearchDocument): Map<string, number> {
  const frequencies = new Map<string, number>()
  const add = (term: string | undefined, unit: number) => {
    if (term) frequencies.set(term, (frequencies.get(term) ?? 0) + unit)
  }
  const count = (field: Field, text: unknown) => {
    const all = typeof text === 'string' && text ? wordsOf(text.slice(0, MAX_FIELD_CHARACTERS)) : []
    const words = field === NAME ? all : all.filter(({ kind }) => kind !== 'particle')
    let length = 0
    for (const word of words) length += word.length
    const unit = field.weight / (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / field.usualLength)
    let previous: Word | undefined
    for (const word of words) {
      if (field === NAMESPACE) {
        add(namespaceTerm(word.stem), unit)
        continue
      }
      add(word.stem, unit)
      add(word.exact, unit)
      add(word.root, unit)
      if (previous && (field === NAME || field === DESCRIPTION)) add(phraseTerm(previous, word), unit)
      previous = word
    }
  }

  const [namespace, localName] = splitId(id)
  const parameters = schemaText(definition.inputSchema)
  count(NAME, localName)
  count(DESCRIPTION, definition.description)
  count(NAMESPACE, namespace)
  count(TITLE, definition.title ?? definition.annotations?.title)
  count(CATEGORIES, categories.join(' '))
  count(EXAMPLES, examples.join(' '))
  count(PARAMETER_NAMES, parameters.names.join(' '))
  count(PARAMETER_VALUES, parameters.values.join(' '))
  count(PARAMETER_DESCRIPTIONS, parameters.descriptions.join(' '))
  return frequencies
}
