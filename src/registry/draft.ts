import type { Catalog, Table, Tables } from './catalog.ts'
import type { Change } from './changes.ts'
import { applyChange } from './fold.ts'
import type { RecordedConfig, Stamp } from './model.ts'

/** A revision in the making. Its `catalog` shows each added change at once and leaves the real one alone. */
export class Draft {
  readonly catalog: Catalog
  readonly stamp: Stamp
  readonly changes: Change[] = []
  /** Set when the changes come from a config. */
  config: RecordedConfig | undefined

  constructor({ revision, ...tables }: Catalog, by: Omit<Stamp, 'revision'>) {
    const overlays = Object.entries<Table<unknown>>(tables).map(([name, table]) => [name, new Overlay(table)])
    this.catalog = { revision, ...(Object.fromEntries(overlays) as Tables) }
    this.stamp = { revision: revision + 1, ...by }
  }

  add(change: Change): void {
    applyChange(this.catalog, change, this.stamp)
    this.changes.push(change)
  }

  /** Notes, for the audit trail, that the versions taken out so far were taken out in spite of objections. */
  markForced(): void {
    for (const [index, change] of this.changes.entries()) {
      if (change.type === 'retired' || change.type === 'rolled-back' || change.type === 'unreleased')
        this.changes[index] = { ...change, forced: true }
    }
  }

  /** Makes the real Catalog, which must not have moved on, what this one is. That spares folding the changes again. */
  writeThrough(catalog: Catalog): void {
    for (const table of Object.values(this.catalog)) if (table instanceof Overlay) table.writeThrough()
    catalog.revision = this.stamp.revision
  }
}

class Overlay<Value> implements Table<Value> {
  readonly #base: Table<Value>
  /** A deleted key holds `null`. */
  readonly #own = new Map<string, Value | null>()

  constructor(base: Table<Value>) {
    this.#base = base
  }

  get(key: string): Value | undefined {
    const own = this.#own.get(key)
    return own === undefined ? this.#base.get(key) : (own ?? undefined)
  }

  set(key: string, value: Value): void {
    this.#own.set(key, value)
  }

  delete(key: string): void {
    this.#own.set(key, null)
  }

  writeThrough(): void {
    for (const [key, value] of this.#own) {
      if (value === null) this.#base.delete(key)
      else this.#base.set(key, value)
    }
  }

  *keys(): Iterable<string> {
    for (const key of this.#base.keys()) if (this.get(key) !== undefined) yield key
    for (const [key, value] of this.#own) if (value !== null && this.#base.get(key) === undefined) yield key
  }

  *values(): Iterable<Value> {
    for (const key of this.keys()) yield this.get(key) as Value
  }
}
