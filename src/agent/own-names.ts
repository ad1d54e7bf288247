import { ToolcribError } from '../base/errors.ts'
import type { Target } from '../call/request.ts'
import type { Offer } from '../call/view/offer.ts'
import { parseToolId } from '../registry/names.ts'
import type { TaskBackend } from './backend.ts'

/**
 * A backend that offers a framework's own tools under the names that they had. The host's approval rules, contexts,
 * prompts and stored conversations all go by those names, and a rule would silently miss a tool under any other.
 */
export async function withOwnNames(
  backend: TaskBackend,
  idsByName: ReadonlyMap<string, ReadonlySet<string>>,
  isOwn: (offer: Offer) => boolean,
): Promise<TaskBackend> {
  if (idsByName.size === 0) return backend
  const settled = await settleContested(backend, idsByName, isOwn)
  const rename = (offer: Offer): Offer => {
    if (!isOwn(offer)) return offer
    const { name } = parseToolId(offer.id)
    return { ...offer, name, definition: { ...offer.definition, name } }
  }
  const retarget = (target: Target): Target => {
    const [id] = 'name' in target ? [settled.get(target.name) ?? [...(idsByName.get(target.name) ?? [])]].flat() : []
    return id === undefined ? target : { id }
  }
  return {
    ...backend,
    async search(request) {
      const result = await backend.search(request)
      return { ...result, offers: result.offers.map(rename) }
    },
    async load({ targets, patterns }) {
      const { found, matched, preloaded, namespaces } = await backend.load({ targets: targets.map(retarget), patterns })
      return {
        found: found.map((offer) => offer && rename(offer)),
        matched: matched.map((offers) => offers.map(rename)),
        preloaded: preloaded.map(rename),
        namespaces,
      }
    },
  }
}

/** For each name that several tools have, the id of the one that this caller can see. */
async function settleContested(
  backend: TaskBackend,
  idsByName: ReadonlyMap<string, ReadonlySet<string>>,
  isOwn: (offer: Offer) => boolean,
): Promise<Map<string, string>> {
  const settled = new Map<string, string>()
  const targets = [...idsByName.values()].flatMap((ids) => (ids.size > 1 ? [...ids].map((id) => ({ id })) : []))
  if (targets.length === 0) return settled
  for (const offer of (await backend.load({ targets, patterns: [] })).found) {
    if (!offer || !isOwn(offer)) continue
    const { name } = parseToolId(offer.id)
    if (settled.has(name)) {
      const message = `${settled.get(name)} and ${offer.id} are both named ${name}. Rename one, or leave one out of the task's tools.`
      throw new ToolcribError('invalid', 'ambiguous_name', message)
    }
    settled.set(name, offer.id)
  }
  return settled
}
