import type { Constraint } from '../registry/constraint.ts'
import type { Tool, ToolVersion } from '../registry/model.ts'
import { runnerOf, type Unservable } from './servable.ts'

/** Why a caller does not get a version. `held` is in no pool yet; `uncovered` escapes a policy. */
export type Rejection =
  | 'outside-constraint'
  | 'retired'
  | 'rolled-back'
  | Unservable
  | 'uncovered'
  | 'held'
  | 'other-pool'

export interface VersionCriteria {
  readonly constraint: Constraint
  readonly pool: string
  /** Whether the version's function or source exists in this process. */
  isConfigured(tool: Tool, version: ToolVersion): boolean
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
  if (version.retired) return 'retired'
  if (version.rolledBack) return 'rolled-back'
  if (!criteria.isConfigured(tool, version)) return 'not-configured'
  const runner = runnerOf(tool, version)
  if (typeof runner === 'string') return runner
  if (!asCandidate && !version.pools.includes(criteria.pool)) return version.pools.length === 0 ? 'held' : 'other-pool'
  return criteria.isCovered(tool, version) ? undefined : 'uncovered'
}

/** The highest servable version in both the constraint and the pool. */
export function resolve(tool: Tool, criteria: VersionCriteria): ToolVersion | undefined {
  const highest = tool.versions.find((version) => !rejectionOf(tool, version, criteria))
  if (!highest) return undefined
  // A source that went back to an earlier definition took back the later one, even where its code still accepts it.
  const runner = runnerOf(tool, highest)
  const wentBack = runner !== highest && typeof runner !== 'string' && runner.semver.compare(highest.semver) < 0
  return wentBack && !rejectionOf(tool, runner, criteria) ? runner : highest
}
