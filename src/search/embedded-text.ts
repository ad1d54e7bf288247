import { schemaText, splitId, type SearchDocument } from './document.ts'
import { MAX_TEXT_CHARACTERS } from './embedder.ts'
import { wordsOf } from './words.ts'

const MAX_SUMMARY_CHARACTERS = 160
const SENTENCE_END = /(?<=\.)\s|(?<=。)|\n/
const WORD_BREAKS = /[\s_.-]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g

/**
 * What a model reads of a tool: its namespace and name as words, its first sentence and its examples. The rest of a description is
 * mostly advice on use, which blurs the vector and is found by keywords anyway.
 */
export function embeddedTextOf({
  id,
  definition: { name, description, inputSchema },
  examples,
}: SearchDocument): string {
  const firstSentence = description?.trim().split(SENTENCE_END, 1)[0]?.slice(0, MAX_SUMMARY_CHARACTERS)
  const summary = firstSentence || schemaText(inputSchema).names.map(asWords).join(', ')
  // A namespace such as `kubernetes` says what a tool is for, and one such as `tools` would only blur it.
  const topic = wordsOf(splitId(id)[0]).flatMap(({ kind, form, length }) =>
    kind === 'content' && length > 0 ? form : [],
  )
  return [`${[...topic, asWords(name)].join(' ')}: ${summary}`, ...examples].join('\n').slice(0, MAX_TEXT_CHARACTERS)
}

function asWords(identifier: string): string {
  return identifier.replace(WORD_BREAKS, ' ').trim()
}
