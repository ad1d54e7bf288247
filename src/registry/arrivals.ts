import type { Catalog } from './catalog.ts'
import { tryConstraint } from './constraint.ts'
import type { Draft } from './draft.ts'
import type { Tool } from './model.ts'
import { compilePattern, compilePatterns, splitReference } from './pattern.ts'

/**
 * Notes which `bind` policies and exact pins a draft's new tools come under, where those tools join others that were
 * there before. It is decided once, so that no later edit or reordering of the settings lets such a tool through.
 * `neighbours` holds at least the ids that the new tools' namespaces had.
 */
export function recordArrivals(draft: Draft, neighbours: Iterable<string>): void {
  const { catalog, stamp } = draft
  const isNew = ({ versions }: Tool): boolean =>
    versions.every(({ published }) => published.revision === stamp.revision)
  const published = new Set(draft.changes.flatMap((change) => (change.type === 'published' ? change.tool : [])))
  const fresh = [...published]
    .flatMap((id) => catalog.tools.get(id) ?? [])
    .filter((tool) => isNew(tool) && !tool.arrival)
  if (fresh.length === 0) return
  const [binds, pins] = [bindsIn(catalog), pinsIn(catalog)]
  if (binds.length + pins.length === 0) return

  const settled = { namespaces: new Set<string>(), sources: new Set<string | undefined>() }
  for (const id of neighbours) {
    const tool = catalog.tools.get(id)
    if (!tool || isNew(tool)) continue
    settled.namespaces.add(tool.namespace)
    for (const { binding } of tool.versions) settled.sources.add(binding.source)
  }
  for (const { id, namespace, versions } of fresh) {
    const source = catalog.sources.get(versions[0]?.binding.source ?? '')
    // A second deployment's first list is no first list of its namespace.
    const isLate =
      source && (source.release === 'manual' ? settled.namespaces.has(namespace) : settled.sources.has(source.name))
    const fitting = (entries: readonly Entry[]): string[] => [
      ...new Set(entries.flatMap(({ fits, names }) => (fits(id) ? names : []))),
    ]
    const arrival = { bound: fitting(binds), pins: fitting(pins) }
    if (isLate && arrival.bound.length + arrival.pins.length > 0) draft.add({ type: 'arrived', tool: id, ...arrival })
  }
}

interface Entry {
  readonly fits: (id: string) => boolean
  readonly names: readonly string[]
}

function bindsIn({ policies }: Catalog): Entry[] {
  return [...policies.values()].flatMap(({ spec: { tools, bind } }) =>
    bind ? { fits: compilePatterns(tools.map((each) => splitReference(each).tool)), names: Object.keys(bind) } : [],
  )
}

function pinsIn({ consumers }: Catalog): Entry[] {
  const entries = [...consumers.values()].flatMap(({ spec }) => Object.entries(spec.tools ?? {}))
  const pins = entries.filter(([pattern, text]) => pattern.includes('*') && tryConstraint(text)?.kind === 'pinned')
  const distinct = new Map(pins.map(([pattern, text]) => [`${pattern}@${text}`, pattern]))
  return Array.from(distinct, ([name, pattern]) => ({ fits: compilePattern(pattern), names: [name] }))
}
