import type { Constraint } from '../registry/constraint.ts'
import { versionOf, type Tool, type ToolVersion } from '../registry/model.ts'
import type { Serving, Unservable } from './serving.ts'

/** A version's bridge leads to or through another tool, which is blocked or which this caller is denied. */
export type ClosedBridge = 'bridged-to-blocked' | 'bridged-to-denied'

/** Why a caller does not get a version. `held` is in no pool yet; `uncovered` escapes a policy. */
export type Rejection =
  | 'outside-constraint'
  | 'blocked'
  | 'retired'
  | 'rolled-back'
  | Unservable
  | ClosedBridge
  | 'uncovered'
  | 'held'
  | 'other-pool'

export interface VersionCriteria {
  readonly constraint: Constraint
  readonly pool: string
  serving(version: ToolVersion): Serving | Unservable | ClosedBridge
  isCovered(tool: Tool, version: ToolVersion): boolean
}

/** Why this caller may not have this version, if it may not. A rollout's candidate need not be in the pool. */
export function rejectionOf(
  tool: Tool,
  version: ToolVersion,
  criteria: VersionCriteria,
  asCandidate = false,
): Rejection | undefined {
  if (!criteria.constraint.admits(version.semver, asCandidate)) return 'outside-constraint'
  if (tool.blocked) return 'blocked'
  if (version.retired) return 'retired'
  if (version.rolledBack) return 'rolled-back'
  const serving = criteria.serving(version)
  if (typeof serving === 'string') return serving
  if (!asCandidate && !version.pools.includes(criteria.pool)) return version.pools.length === 0 ? 'held' : 'other-pool'
  return criteria.isCovered(tool, version) ? undefined : 'uncovered'
}

/** The highest servable version in both the constraint and the pool. One that is served only in part comes last. */
export function resolve(tool: Tool, criteria: VersionCriteria): ToolVersion | undefined {
  let partlyServed: ToolVersion | undefined
  for (const version of tool.versions) {
    if (rejectionOf(tool, version, criteria)) continue
    const { how, runner } = criteria.serving(version) as Serving
    // A source that went back to an earlier definition took back the later one, even where its code still accepts it.
    const wentBack = how !== 'bridged' && runner !== version && runner.semver.compare(version.semver) < 0
    if (wentBack && versionOf(tool, runner.version) && !rejectionOf(tool, runner, criteria)) return runner
    if (how !== 'partly') return version
    partlyServed ??= version
  }
  return partlyServed
}
