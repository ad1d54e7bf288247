import type { Offer } from '../call/view/offer.ts'
import type { LoadedTool } from './loaded-tools.ts'

/** A tool that the next turn may show. */
export interface Candidate {
  readonly offer: Offer
  readonly used: number
  readonly deferred: boolean
}

interface Wanted {
  /** What the task had loaded, each with what the caller gets for it now. */
  readonly loaded: readonly { readonly entry: LoadedTool; readonly offer: Offer }[]
  readonly pinned: readonly Offer[]
  /** Named in the conversation's history. */
  readonly remembered: readonly (Candidate & { readonly isSinceRequest: boolean })[]
  /** Found by the host's query, the best first. */
  readonly queried: readonly Candidate[]
}

/** Every wanted tool once: in the order in which they are shown, and ranked by their claim to the room. */
export function arrange({ loaded, pinned, remembered, queried }: Wanted): { ordered: Candidate[]; ranked: Offer[] } {
  const current = ({ entry, offer }: Wanted['loaded'][number]): Candidate => ({
    offer,
    used: entry.used,
    // The model has not seen a changed definition through the provider's search, so it must be shown outright.
    deferred: entry.deferred && entry.handle === offer.handle,
  })
  const requested = loaded.filter(({ entry }) => !entry.shown).map(current)
  const byId = new Map<string, Candidate>()
  for (const candidate of [
    ...loaded.filter(({ entry }) => entry.shown).map(current),
    ...pinned.map((offer) => ({ offer, used: 0, deferred: false })),
    ...remembered.filter(({ isSinceRequest }) => !isSinceRequest),
    ...requested,
    ...queried,
    // A new task for each step of one request must show what the step before it did, in the same order.
    ...remembered.filter(({ isSinceRequest }) => isSinceRequest),
  ]) {
    const earlier = byId.get(candidate.offer.id)
    byId.set(candidate.offer.id, earlier ? { ...earlier, used: Math.max(earlier.used, candidate.used) } : candidate)
  }
  // The host wants these in view, wherever the model first met them.
  for (const { id } of pinned) byId.set(id, { ...(byId.get(id) as Candidate), deferred: false })

  const ordered = [...byId.values()]
  const idsByUse = (candidates: readonly Candidate[]): string[] =>
    candidates.toSorted((a, b) => b.used - a.used).map(({ offer }) => offer.id)
  const ranks = new Set([...pinned.map(({ id }) => id), ...idsByUse(requested), ...idsByUse(ordered)])
  return { ordered, ranked: [...ranks].flatMap((id) => byId.get(id)?.offer ?? []) }
}
