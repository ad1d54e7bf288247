import { splitId, type SearchDocument } from './document.ts'
import { FULL_IMPACT, weighTerms } from './term-weights.ts'
import type { Word } from './words.ts'

/** The low 24 bits of a slot or of a term's hash, which is all of it that a posting holds. */
export const ID_MASK = 2 ** 24 - 1

/** A posting is one number: a tool's slot or a term's hash, and the impact of that term in that tool. */
function pack(id: number, impact: number): number {
  return ((id & ID_MASK) << 8) | impact
}

export function idOf(posting: number): number {
  return posting >>> 8
}

export function impactOf(posting: number): number {
  return posting & FULL_IMPACT
}

/**
 * Tools by term, name, namespace and category. Each has a slot, the number of its arrival. Nothing is taken out: a tool
 * that is replaced leaves an empty slot, which its postings still name.
 */
export class InvertedIndex<D extends SearchDocument> {
  /** By slot. */
  readonly documents: (D | undefined)[] = []
  /**
   * By slot, all of a tool's terms. Word forms, roots and phrases are only here, since as posting lists they would
   * take several times the memory.
   */
  readonly termsOfTool: Uint32Array[] = []
  /** Slots that were filled or emptied, or whose tool may have moved into or out of a reach, in order. */
  readonly changedSlots: number[] = []
  /** Slots by category, in lower case. */
  readonly categories = new Map<string, number[]>()
  readonly #slotByKey = new Map<string, number>()
  readonly #postings = new Map<string, number[]>()
  readonly #names = new Map<string, number[]>()
  readonly #namespaces = new Map<string, number[]>()
  readonly #wordsByToken = new Map<string, Word[]>()

  get emptySlots(): number {
    return this.documents.length - this.#slotByKey.size
  }

  add(document: D): void {
    const replaced = this.#slotByKey.get(document.key)
    if (replaced !== undefined) {
      this.documents[replaced] = undefined
      this.changedSlots.push(replaced)
    }
    const slot = this.documents.push(document) - 1
    this.#slotByKey.set(document.key, slot)
    this.changedSlots.push(slot)

    const terms = weighTerms(document, this.#wordsByToken)
    this.termsOfTool.push(new Uint32Array(terms.map(({ hash, impact }) => pack(hash, impact))))
    for (const { stem, impact } of terms) if (stem) append(this.#postings, stem, pack(slot, impact))

    const [namespace, name] = splitId(document.id)
    append(this.#names, name.toLowerCase(), slot)
    append(this.#names, document.wireName.toLowerCase(), slot)
    append(this.#namespaces, namespace.toLowerCase(), slot)
    for (const category of document.categories) append(this.categories, category.toLowerCase(), slot)
  }

  reconsider(key: string): void {
    const slot = this.#slotByKey.get(key)
    if (slot !== undefined) this.changedSlots.push(slot)
  }

  postingsOf(term: string): readonly number[] {
    return this.#postings.get(term) ?? []
  }

  /** The tools that have this id, name or wire name, in any case. */
  named(name: string): number[] {
    const wanted = name.toLowerCase()
    const sameName = this.#names.get(splitId(wanted)[1]) ?? []
    const hasId = (slot: number) => this.documents[slot]?.id.toLowerCase() === wanted
    return [...(this.#names.get(wanted) ?? []), ...sameName.filter(hasId)]
  }

  inNamespace(namespace: string): readonly number[] {
    return this.#namespaces.get(namespace.toLowerCase()) ?? []
  }

  inCategory(category: string): readonly number[] {
    return this.categories.get(category.toLowerCase()) ?? []
  }
}

function append(lists: Map<string, number[]>, key: string, value: number): void {
  const list = lists.get(key)
  if (list) list.push(value)
  else lists.set(key, [value])
}
