import type { Effect } from '../base/tool.ts'
import type { Offer } from '../call/view/offer.ts'
import type { TaskBackend } from './backend.ts'

/** A backend that finds and loads only tools of these effects. A turn runs no tool that it did not load. */
export function limitedToEffects(backend: TaskBackend, effects: readonly Effect[] | undefined): TaskBackend {
  if (!effects) return backend
  const isAllowed = ({ effect }: Offer): boolean => effects.includes(effect)
  return {
    ...backend,
    search: (request) => backend.search({ ...request, effects }),
    async load(request) {
      const { found, matched, preloaded, ...rest } = await backend.load(request)
      return {
        ...rest,
        found: found.map((offer) => (offer && isAllowed(offer) ? offer : null)),
        matched: matched.map((offers) => offers.filter(isAllowed)),
        preloaded: preloaded.filter(isAllowed),
      }
    },
  }
}
