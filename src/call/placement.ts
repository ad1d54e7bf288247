import type { RouteReason } from '../base/call-record.ts'
import type { ToolVersion } from '../registry/model.ts'
import { runnerOf } from '../resolver/servable.ts'
import type { Presentation } from './offers.ts'
import type { Route } from './visibility.ts'

/** The version that a call goes to. */
export interface Placement extends Presentation {
  readonly route: Route
  readonly version: ToolVersion
  /** The version whose code runs, which is a later one where the source changed in place. */
  readonly runner: ToolVersion
  readonly reason: RouteReason
  /** For a copy of a call that writes, the stand-in source that runs it. */
  readonly sandbox?: string
}

export function place(route: Route, version: ToolVersion, reason: RouteReason): Placement {
  const runner = runnerOf(route.tool, version)
  const { offer, traits } = route.present(version)
  return { route, version, runner: typeof runner === 'string' ? version : runner, reason, offer, traits }
}
