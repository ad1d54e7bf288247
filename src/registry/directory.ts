import type { Catalog } from './catalog.ts'
import { toolsChangedBy, type Change, type Revision } from './changes.ts'
import { namespaceOf } from './names.ts'
import { compilePattern } from './pattern.ts'

/** Tool ids by namespace, in the order of first publication, so that nothing has to scan the whole Catalog. */
export class Directory {
  readonly #ids = new Map<string, Set<string>>()
  readonly #changedAt = new Map<string, number>()

  constructor(catalog?: Catalog) {
    for (const id of catalog?.tools.keys() ?? []) this.#add(id)
  }

  update({ revision, changes }: Revision): void {
    this.#addPublished(changes)
    // A bridge may be for any tool that fits a pattern, and may lead into another namespace.
    if (changes.some(({ type }) => type.startsWith('bridge-')))
      for (const namespace of this.#ids.keys()) this.#changedAt.set(namespace, revision)
    for (const change of changes)
      for (const id of toolsChangedBy(change)) this.#changedAt.set(namespaceOf(id), revision)
  }

  /** The last revision, of those given to `update`, that changed a tool of this namespace. */
  changedAt(namespace: string): number {
    return this.#changedAt.get(namespace) ?? 0
  }

  /** As it would be after a draft. Only the namespaces that the draft publishes in are copied. */
  after(draft: Pick<Revision, 'changes'>): Directory {
    const grown = new Set(draft.changes.map((change) => change.type === 'published' && namespaceOf(change.tool)))
    const next = new Directory()
    for (const [namespace, ids] of this.#ids) next.#ids.set(namespace, grown.has(namespace) ? new Set(ids) : ids)
    next.#addPublished(draft.changes)
    return next
  }

  get size(): number {
    return [...this.#ids.values()].reduce((sum, ids) => sum + ids.size, 0)
  }

  namespaces(): Iterable<string> {
    return this.#ids.keys()
  }

  inNamespace(namespace: string): ReadonlySet<string> {
    return this.#ids.get(namespace) ?? new Set()
  }

  /** The ids that fit a pattern. */
  *matching(pattern: string): Iterable<string> {
    const fits = compilePattern(pattern)
    for (const [, ids] of this.near([pattern])) for (const id of ids) if (fits(id)) yield id
  }

  /** For each namespace that the patterns may reach, at least the ids that fit one. */
  *near(patterns: readonly string[]): Iterable<[namespace: string, ids: Iterable<string>]> {
    const exact = new Map<string, string[]>()
    const whole = new Set<string>()
    const stems: string[] = []
    for (const pattern of patterns) {
      const [stem = ''] = pattern.split('*', 1)
      const namespace = namespaceOf(stem)
      if (stem === pattern) (exact.get(namespace) ?? exact.set(namespace, []).get(namespace))?.push(pattern)
      else if (stem.includes('.')) whole.add(namespace)
      else stems.push(stem)
    }
    for (const namespace of stems.length > 0 ? this.#ids.keys() : new Set([...whole, ...exact.keys()])) {
      const ids = this.#ids.get(namespace)
      if (!ids) continue
      if (whole.has(namespace) || stems.some((stem) => namespace.startsWith(stem))) yield [namespace, ids]
      else if (exact.has(namespace)) yield [namespace, exact.get(namespace)?.filter((id) => ids.has(id)) ?? []]
    }
  }

  #addPublished(changes: readonly Change[]): void {
    for (const change of changes) if (change.type === 'published') this.#add(change.tool)
  }

  #add(id: string): void {
    const namespace = namespaceOf(id)
    const ids = this.#ids.get(namespace)
    if (ids) ids.add(id)
    else this.#ids.set(namespace, new Set([id]))
  }
}
