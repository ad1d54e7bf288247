import type { Scope } from '../../access/scope.ts'
import type { RouteReason } from '../../base/call-record.ts'
import { ToolcribError } from '../../base/errors.ts'
import { parseConstraint } from '../../registry/constraint.ts'
import type { Deprecation } from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'
import { place, servedByOf } from '../placement.ts'
import type { Offer } from './offer.ts'
import { routeOf, type RegistryState } from './visibility.ts'

/** The version that a caller gets, and why. */
export interface Resolution extends Offer {
  readonly digest: string
  readonly reason: RouteReason
  /** The later version whose code runs, where the source changed in place. */
  readonly servedBy?: string
  readonly deprecation?: Deprecation
}

/** Resolves `id` or `id@constraint`. Throws `not-found` where the caller gets nothing. */
export function resolveReference(state: RegistryState, scope: Scope, reference: string): Resolution {
  const { tool, version: wanted } = splitReference(reference)
  const route = routeOf(state, scope, tool, { asked: wanted === undefined ? undefined : parseConstraint(wanted) })
  if (typeof route === 'string') {
    throw new ToolcribError(
      'not-found',
      'unknown_tool',
      `There is no such tool as ${JSON.stringify(tool.slice(0, 200))}.`,
    )
  }
  if (!route.version) {
    const rejections = route.tool.versions
      .map((version) => ({ version: version.version, why: route.rejects(version) }))
      .filter(({ why }) => why !== 'outside-constraint')
    const causes = rejections.slice(0, 5).map(({ version, why }) => `${version} is ${why}`)
    const message = `No version of ${tool} fits ${route.constraint.text}${causes.length > 0 ? `: ${causes.join(', ')}` : ''}.`
    const why = rejections.find((each) => each.why !== 'held')?.why
    const code = why === 'blocked' || why === 'retired' ? why : 'unavailable'
    throw new ToolcribError('not-found', code, message)
  }
  const { offer, version, runner, reason } = place(route, route.version, route.reason)
  const { id, name, handle, effect, definition } = offer
  const { digest, deprecation } = version
  const servedBy = servedByOf({ version, runner })
  return { id, version: version.version, name, handle, effect, definition, digest, reason, servedBy, deprecation }
}
