import { Scope } from '../../access/scope.ts'
import { everyScope } from '../../analysis/moves.ts'
import { routeOf, type RegistryState } from '../../call/view/visibility.ts'
import { accepts } from '../../registry/acceptance.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { hasTags, type Tags } from '../../registry/model.ts'
import { rejectionOf, type Rejection } from '../../resolver/resolve.ts'
import type { VersionPair } from './version-pairs.ts'

/** A consumer that is granted a tool of a rollout, and the ways in which its calls could reach the candidate. */
export interface Member {
  readonly consumer: string | undefined
  readonly pair: VersionPair
  /** Why it may not have the candidate. */
  readonly rejection: Rejection | undefined
  readonly onCanary: boolean
  /** Whether the candidate accepts what this consumer gets now. */
  readonly compatible: boolean
  readonly canMatch: boolean
  /** Whether a call that came with these tags of its own is among those that the rollout matches. */
  readonly matches: (tags: Tags | undefined) => boolean
  readonly canHaveSubject: boolean
}

/** A registry with no consumers is a library's, whose caller is the host itself. */
export function scopesOf(catalog: Catalog): Scope[] {
  return [...catalog.consumers.keys()].length > 0 ? everyScope(catalog) : [new Scope(catalog, {})]
}

export function membersOf(
  state: RegistryState,
  pairs: readonly VersionPair[],
  pool: string,
  match: Tags = {},
): Member[] {
  const grants = [...state.catalog.tokens.values()].flatMap(({ grant, revoked, expiresAt }) =>
    'consumer' in grant && !revoked && expiresAt > Date.now() ? [grant] : [],
  )
  return scopesOf(state.catalog).flatMap((scope) => {
    const { consumer } = scope.caller
    const { asserts = [], claims } = scope.spec
    const issued = grants.filter((grant) => grant.consumer === consumer)
    return pairs.flatMap((pair): Member[] => {
      const { candidate } = pair
      const route = routeOf(state, scope, candidate.tool)
      if (typeof route === 'string') return []
      const { tool, resolved, constraint } = route
      // A JWT can carry any subject and tag, and so can the code that hosts a function.
      const isFree = claims !== undefined || consumer === undefined || candidate.binding.kind === 'function'
      const canHave = ([name, value]: [string, string]): boolean =>
        scope.tags[name] === value || asserts.includes(name) || issued.some(({ tags }) => tags?.[name] === value)
      const isAhead = resolved !== undefined && resolved.semver.compare(candidate.semver) > 0
      const rejection = rejectionOf(tool, candidate, route, true) ?? (isAhead ? 'outside-constraint' : undefined)
      return [
        {
          consumer,
          pair,
          rejection: scope.pool === pool ? rejection : 'other-pool',
          onCanary: constraint.kind === 'canary',
          compatible: resolved !== undefined && accepts(tool, candidate, resolved),
          canMatch: isFree || Object.entries(match).every(canHave),
          matches: (tags) => hasTags({ ...scope.spec.tags, ...tags }, match),
          canHaveSubject: isFree || asserts.includes('subject') || issued.some(({ subject }) => subject),
        },
      ]
    })
  })
}
