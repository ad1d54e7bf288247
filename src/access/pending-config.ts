// A config that is saved while the store is down cannot be recorded. What it takes away must not wait for that, so
// this node lets through only what both the Catalog and the pending config allow.
import type { Catalog } from '../registry/catalog.ts'

// It is kept beside the Catalog, which holds only what the log says and is the same on every node.
const PENDING = new WeakMap<Catalog, Catalog | undefined>()

/** The Catalog as it will be once this node's config is recorded. Nothing unless that is waiting for the store. */
export function pendingOf(catalog: Catalog): Catalog | undefined {
  return PENDING.get(catalog)
}

export function setPending(catalog: Catalog, pending: Catalog | undefined): void {
  PENDING.set(catalog, pending)
}
