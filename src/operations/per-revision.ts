import type { Core } from './core.ts'

/** For what takes a walk through the whole Catalog, and is asked for again and again by an open console. */
export function perRevision<Value>(derive: (core: Core) => Value): (core: Core) => Value {
  const known = new WeakMap<Core, { revision: number; value: Value }>()
  return (core) => {
    const { revision } = core.catalog
    let entry = known.get(core)
    if (entry?.revision !== revision) known.set(core, (entry = { revision, value: derive(core) }))
    return entry.value
  }
}
