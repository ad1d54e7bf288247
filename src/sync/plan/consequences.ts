import { locksBrokenBy } from '../../analysis/locks.ts'
import { everyScope, movesTo, stateAfter, type Move } from '../../analysis/moves.ts'
import type { RegistryState } from '../../call/view/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { referenceOf, versionOf, type Item } from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'

/** Who gets another version once these items have changed, and which of that needs a person's second look. */
export function consequencesOf(
  state: RegistryState,
  draft: Draft,
  changed: readonly Item[],
): { moves: Move[]; objections: string[] } {
  const [after, directory] = [draft.catalog, state.directory.after(draft)]
  const patterns = new Set(changed.flatMap((item) => [state.catalog, after].flatMap((side) => reachOf(side, item))))
  const matching = (pattern: string): string[] => (pattern.includes('*') ? [...directory.matching(pattern)] : [pattern])
  const tools = [...new Set([...patterns].flatMap(matching))].sort()
  const moves = movesTo(state, after, tools)

  const scopes = new Map(everyScope(after).map((scope) => [scope.caller.consumer, scope]))
  const objections = moves.flatMap(({ consumer, tool, from, to }) => {
    if (from === undefined || (to !== undefined && !versionOf(after.tools.get(tool), from)?.retired)) return []
    // Taking a tool out of a contract is meant to leave no version of it.
    if (typeof scopes.get(consumer)?.grant(tool) !== 'object') return []
    if (to === undefined) return `${consumer} would be left with no version of ${tool}.`
    return `${consumer} gets ${referenceOf({ tool, version: from })} now, which would be retired.`
  })
  return { moves, objections: [...new Set(objections), ...locksBrokenBy(state, stateAfter(state, after), tools)] }
}

/** The tool patterns on which an item bears. */
function reachOf({ consumers, policies, bridges }: Catalog, { kind, name }: Item): string[] {
  if (kind === 'consumer') return Object.keys(consumers.get(name)?.spec.tools ?? {})
  if (kind === 'bridge') return [bridges.get(name)?.spec.tool ?? []].flat()
  const references = kind === 'policy' ? (policies.get(name)?.spec.tools ?? []) : [name]
  return references.map((reference) => splitReference(reference).tool)
}
