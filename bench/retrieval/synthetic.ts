import type { SearchDocument } from '../../src/search/tool-index.ts'
import { toDocument } from './sets.ts'

const TOOLS_PER_NAMESPACE = 40
const JARGON_SHARE = 0.15
const JARGON_WORDS = 200_000
const SYLLABLES = 'ba ce di fo gu ka le mi no pu ra se ti vo zu lan ter mon dex kor'.split(' ')

/**
 * A large catalog grown from real tools, so that lengths, schemas and word frequencies are real. Each copy has some
 * of its words replaced by made-up jargon of Zipf frequency, so that the vocabulary grows with the catalog.
 */
export function syntheticCatalog(real: readonly SearchDocument[], size: number): SearchDocument[] {
  let seed = 1
  const random = () => (seed = (seed * 48_271) % 0x7fff_ffff) / 0x7fff_ffff
  const jargon = () => spell(Math.floor(JARGON_WORDS ** random()))
  const vary = (text: string) => text.replace(/[a-z]{4,}/g, (word) => (random() < JARGON_SHARE ? jargon() : word))

  return Array.from({ length: size }, (_, at) => {
    const { definition } = real[at % real.length]!
    const name = `${vary(definition.name)}_${at % TOOLS_PER_NAMESPACE}`
    const description = vary(definition.description ?? '')
    const document = toDocument(spell(Math.floor(at / TOOLS_PER_NAMESPACE)), { name, description, inputSchema: {} })
    // Through JSON, as a catalog arrives, so that its strings are flat before any engine is measured.
    const flat = JSON.parse(JSON.stringify(document)) as SearchDocument
    return { ...flat, definition: { ...flat.definition, inputSchema: definition.inputSchema } }
  })
}

function spell(number: number): string {
  const digits = (number + SYLLABLES.length).toString(SYLLABLES.length)
  return Array.from(digits, (digit) => SYLLABLES[Number.parseInt(digit, SYLLABLES.length)]).join('')
}
