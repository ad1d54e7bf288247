import { LRUCache } from 'lru-cache'
import { forEachPaced } from '../../base/pace.ts'
import type { Tool } from '../../registry/model.ts'
import type { Core } from '../core.ts'

/** A kept value counts as many as its namespace has tools, since it may name each. */
const MOST_KEPT = 5_000_000
const ENTRY_SIZE = 50

type Memory = LRUCache<string, { revision: number; value: Promise<unknown> }>

const memories = new WeakMap<Core, Memory>()

/**
 * Folds a namespace's tools into a value, which is kept until one of them, or any source, changes. So a write costs the
 * next reader a walk through one namespace, and not through the Catalog. Whatever else the value depends on must be in
 * `key`.
 */
export function perNamespace<Value>(
  core: Core,
  namespace: string,
  key: string,
  start: () => Value,
  add: (value: Value, tool: Tool) => void,
): Promise<Value> {
  const kept = memoryOf(core)
  const revision = core.gateway.directory.changedAt(namespace)
  const known = kept.get(`${namespace} ${key}`)
  if (known && known.revision === revision) return known.value as Promise<Value>

  const [ids, folded] = [core.gateway.directory.inNamespace(namespace), start()]
  const value = forEachPaced(ids, (id) => add(folded, core.catalog.tools.get(id) as Tool)).then(() => folded)
  kept.set(`${namespace} ${key}`, { revision, value }, { size: ids.size + ENTRY_SIZE })
  return value
}

/** What `pick` finds in a namespace's tools, kept in the same way. */
export function pickFrom<Item>(
  core: Core,
  namespace: string,
  key: string,
  pick: (tool: Tool) => readonly Item[],
): Promise<Item[]> {
  return perNamespace<Item[]>(
    core,
    namespace,
    key,
    () => [],
    (items, tool) => items.push(...pick(tool)),
  )
}

function memoryOf(core: Core): Memory {
  const known = memories.get(core)
  if (known) return known
  const memory: Memory = new LRUCache({ maxSize: MOST_KEPT })
  core.ledger.onRevision(({ changes }) => {
    if (changes.some(({ type }) => type.startsWith('source-'))) memory.clear()
  })
  memories.set(core, memory)
  return memory
}
