import { groupBy } from '../../base/group-by.ts'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { mapSubschemas, mapValues } from '../../schema/keywords.ts'
import type { OpenApiDocument } from './document.ts'
import { isAnnotation, translateKeywords } from './schemas.ts'

/** A place at which both outlines have a placeholder, and the schemas that it stands for. */
export interface Link {
  readonly path: string
  readonly references: readonly [before: string, after: string]
  /** Equal for links to the same two schemas. */
  readonly key: string
}

/** A reference in an outline that is still to be written out, or to be replaced with a placeholder. */
interface Gap {
  readonly node: JsonObject
  readonly reference: string
  readonly path: string
  /** Other rules apply to the same value, so what the reference says cannot be compared apart from them. */
  readonly isEntangled: boolean
}

/** How the one key of each placeholder starts. */
export const PLACEHOLDER_KEY = '(schema) '

const MAX_ROUNDS = 12
const MAX_GAPS = 2000
const UNIONS = new Set(['anyOf', 'oneOf'])

/**
 * Two response schemas as JSON Schema without references. Where both refer to a schema at the same place, each has a
 * placeholder, which fits only itself. A reference that only one of them has is written out.
 */
export function outlinesOf(
  schemas: readonly [JsonObject, JsonObject],
  documents: readonly [OpenApiDocument, OpenApiDocument],
): { outlines: [JsonObject, JsonObject]; links: Link[] } {
  const [before, after] = [new Outline(schemas[0], documents[0]), new Outline(schemas[1], documents[1])]
  const links: Link[] = []
  for (let round = 0; round < MAX_ROUNDS && before.gaps.size + after.gaps.size <= MAX_GAPS; round++) {
    for (const [old, now] of pairGaps(before.separableGaps(), after.separableGaps())) {
      const references = [old.reference, now.reference] as const
      links.push({ path: old.path, references, key: references.join(' ') })
      before.close(old, old.reference)
      after.close(now, old.reference)
    }
    const [olds, news] = [before.gapsToFill(after), after.gapsToFill(before)]
    if (olds.length + news.length === 0) break
    for (const gap of olds) before.fill(gap)
    for (const gap of news) after.fill(gap)
  }
  for (const side of [before, after]) for (const gap of side.gaps) side.close(gap, gap.reference)
  return { outlines: [before.root, after.root], links }
}

/** At each place: references to the same schema, or else the only reference of each side, as after a renaming. */
function pairGaps(olds: readonly Gap[], news: readonly Gap[]): [Gap, Gap][] {
  const newsByPath = groupBy(news, ({ path }) => path)
  return [...groupBy(olds, ({ path }) => path)].flatMap(([path, here]) => {
    const there = newsByPath.get(path) ?? []
    if (here.length === 1 && there.length === 1) return [[here[0]!, there[0]!]]
    const unpaired = groupBy(there, ({ reference }) => reference)
    return here.flatMap((old): [Gap, Gap][] => {
      const twin = unpaired.get(old.reference)?.shift()
      return twin ? [[old, twin]] : []
    })
  })
}

export function joinPaths(base: string, rest: string): string {
  return base === '' || rest === '' || rest.startsWith('[') ? base + rest : `${base}.${rest}`
}

class Outline {
  readonly gaps = new Set<Gap>()
  readonly root: JsonObject
  readonly #document: OpenApiDocument
  readonly #paths = new Set<string>()

  constructor(schema: JsonObject, document: OpenApiDocument) {
    this.#document = document
    // The schema that is being compared is always written out.
    const { $ref, ...beside } = schema
    const isNamed = typeof $ref === 'string' && Object.keys(beside).every(isAnnotation)
    this.root = this.#copy(isNamed ? objectOf(document.target($ref)) : schema, '', false)
  }

  separableGaps(): Gap[] {
    return [...this.gaps].filter(({ isEntangled }) => !isEntangled)
  }

  /** What a reference says does not matter at a place that the other outline lacks. */
  gapsToFill(other: Outline): Gap[] {
    return [...this.gaps].filter(({ path }) => other.#paths.has(path))
  }

  fill(gap: Gap): void {
    this.gaps.delete(gap)
    const { node, reference, path } = gap
    const hasRules = !Object.keys(node).every(isAnnotation)
    const written = objectOf(this.#document.target(reference))
    const target = this.#copy(written, path, gap.isEntangled)
    // A copy that is a gap itself must keep its identity.
    if (hasRules || typeof written.$ref === 'string') node.allOf = [target, ...[node.allOf ?? []].flat()]
    else Object.assign(node, { ...target, ...node })
  }

  close(gap: Gap, name: string): void {
    this.gaps.delete(gap)
    const key = PLACEHOLDER_KEY + name.split('/').at(-1)
    Object.assign(gap.node, { type: 'object', properties: { [key]: {} }, required: [key] })
  }

  #copy(schema: JsonObject, path: string, isEntangled: boolean): JsonObject {
    this.#paths.add(path)
    const { $ref, properties, ...own } = translateKeywords(schema, this.#document, 'writeOnly')
    const rules = Object.keys(own).filter((keyword) => !isAnnotation(keyword) && keyword !== 'type')
    const isAlone = !isEntangled && properties === undefined && rules.length === 1
    const node = mapSubschemas(own, (subschema, keyword) => {
      if (keyword === 'items') return this.#copy(subschema, `${path}[]`, false)
      if (keyword === 'additionalProperties') return this.#copy(subschema, joinPaths(path, '*'), false)
      const isWrapper = keyword === 'allOf' && Array.isArray(own.allOf) && own.allOf.length === 1
      return this.#copy(subschema, path, !(isAlone && (isWrapper || UNIONS.has(keyword))))
    })
    if (isJsonObject(properties)) {
      node.properties = mapValues(properties, (member, key) =>
        isJsonObject(member) ? this.#copy(member, joinPaths(path, key), false) : member,
      )
    }
    if (typeof $ref === 'string') {
      const hasRules = properties !== undefined || !Object.keys(own).every(isAnnotation)
      this.gaps.add({ node, reference: $ref, path, isEntangled: isEntangled || hasRules })
    }
    return node
  }
}
