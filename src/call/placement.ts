import type { RouteReason } from '../base/call-record.ts'
import { referenceOf, type ToolVersion } from '../registry/model.ts'
import type { Serving } from '../resolver/serving.ts'
import type { Presentation } from './view/offers.ts'
import type { Route } from './view/visibility.ts'

/** The version that a call goes to. */
export interface Placement extends Presentation {
  readonly route: Route
  readonly version: ToolVersion
  /** The version whose code runs, which is a later one where the source changed in place. */
  readonly runner: ToolVersion
  readonly serving: Serving
  readonly reason: RouteReason
  /** For a copy of a call that writes, the stand-in source that runs it. */
  readonly sandbox?: string
}

export function place(route: Route, version: ToolVersion, reason: RouteReason): Placement {
  const found = route.serving(version)
  // A version that nothing can run is placed only so that the record of its refusal names it.
  const serving: Serving = typeof found === 'string' ? { how: 'directly', runner: version } : found
  const { offer, traits } = route.present(version)
  return { route, version, runner: serving.runner, serving, reason, offer, traits }
}

/** The version whose code runs, if it is another. One of another tool has that tool's id too. */
export function servedByOf({ version, runner }: Pick<Placement, 'version' | 'runner'>): string | undefined {
  if (runner === version) return undefined
  return runner.tool === version.tool ? runner.version : referenceOf(runner)
}
