import { objectOf, type JsonObject } from '../../base/json.ts'
import { NOT_FOLLOWED } from '../../schema/cut-schemas.ts'
import { mapSubschemas } from '../../schema/keywords.ts'
import type { OpenApiDocument } from './document.ts'
import { isAnnotation, translateKeywords } from './schemas.ts'

/** In a large API each response reaches most of the document, and the registry keeps a schema for every version. */
const MOST_PARTS = 1000

/** A schema without its annotations, and the named schemas that it refers to. */
interface Outline {
  readonly schema: JsonObject
  readonly references: readonly string[]
  readonly parts: number
}

/** Writes the responses of one document as schemas that stand alone. Operations share the objects of named schemas. */
export class ResponseSchemas {
  readonly #document: OpenApiDocument
  readonly #named = new Map<string, Outline>()

  constructor(document: OpenApiDocument) {
    this.#document = document
  }

  /** Named schemas are followed, the nearest first, until the limit is reached. Those beyond it allow anything. */
  of(response: JsonObject): JsonObject {
    const root = this.#outline(response)
    const definitions: [string, JsonObject][] = []
    const reached = new Set(root.references)
    let parts = root.parts
    for (const reference of reached) {
      const outline = parts < MOST_PARTS ? this.#follow(reference) : undefined
      definitions.push([nameOf(reference), outline?.schema ?? NOT_FOLLOWED])
      parts += outline?.parts ?? 0
      for (const next of outline?.references ?? []) reached.add(next)
    }
    return definitions.length > 0 ? { ...root.schema, $defs: Object.fromEntries(definitions) } : root.schema
  }

  #follow(reference: string): Outline {
    let outline = this.#named.get(reference)
    if (!outline) {
      const target = this.#document.target(reference)
      this.#named.set(reference, (outline = this.#outline(target === false ? { not: {} } : objectOf(target))))
    }
    return outline
  }

  #outline(root: JsonObject): Outline {
    const references: string[] = []
    let parts = 0
    const write = (written: JsonObject): JsonObject => {
      // YAML's aliases can make a small file hold a vast schema.
      if (++parts > 20 * MOST_PARTS) return {}
      const keywords = Object.entries(translateKeywords(written, this.#document, 'writeOnly'))
      const schema = mapSubschemas(Object.fromEntries(keywords.filter(([keyword]) => !isAnnotation(keyword))), write)
      if (typeof schema.$ref !== 'string') return schema
      references.push(schema.$ref)
      return { ...schema, $ref: `#/$defs/${nameOf(schema.$ref)}` }
    }
    return { schema: write(root), references, parts }
  }
}

/** One name for each reference, which is the same in every revision of the document. */
function nameOf(reference: string): string {
  const short = reference.replace(/^#\/components\/schemas\//, '')
  return short.replace(/[^\w.]/g, (character) => `-${character.charCodeAt(0).toString(16)}-`)
}
