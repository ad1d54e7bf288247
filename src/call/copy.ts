import type { Catalog } from '../registry/catalog.ts'
import { referenceOf } from '../registry/model.ts'
import { traitsOf } from '../registry/traits.ts'
import { rejectionOf } from '../resolver/resolve.ts'
import { place, type Placement } from './placement.ts'
import { Refusal } from './refusal.ts'
import type { Copy } from './request.ts'
import type { Route } from './view/visibility.ts'

/** Where a copy may run: a read on the version's own source, and anything else only in that source's sandbox. */
export function destinationOf(catalog: Catalog, { of, to }: Copy): { readonly sandbox?: string } | undefined {
  if (traitsOf(catalog, of).effect === 'read' && traitsOf(catalog, to).effect === 'read') return {}
  const sandbox = catalog.sources.get(to.binding.source ?? '')?.sandbox
  return sandbox !== undefined && catalog.sources.get(sandbox)?.standIn ? { sandbox } : undefined
}

/** A copy needs no pool, but is held to the caller's constraint and policies like any call. */
export function placeCopy(catalog: Catalog, route: Route, copy: Copy): Placement | Refusal {
  const destination = destinationOf(catalog, copy)
  const rejection = destination ? rejectionOf(route.tool, copy.to, route, true) : 'it is no read, and has no sandbox'
  if (rejection) return new Refusal('forbidden', `No copy goes to ${referenceOf(copy.to)}: ${rejection}.`)
  return { ...place(route, copy.to, 'copy'), ...destination }
}
