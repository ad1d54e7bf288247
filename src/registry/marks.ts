import { ToolcribError } from '../base/errors.ts'
import { canonicalJson } from '../base/json.ts'
import { lineOf } from './bump.ts'
import type { Draft } from './draft.ts'
import { requireTool } from './lookup.ts'
import {
  DEFAULT_POOL,
  referenceOf,
  rollbackOf,
  versionOf,
  type Deprecation,
  type Tool,
  type ToolVersion,
} from './model.ts'
import { moveRollout, rollBackRollout, rolloutOf, settleRollout } from './rollouts.ts'

// What can be done to a published version. Doing it again changes nothing.

/** A release that no person asked for, so it lifts no mark. Says whether the version is now in the pool. */
export function releaseUnlessMarked(
  draft: Draft,
  target: { tool: string; version: string },
  pool = DEFAULT_POOL,
): boolean {
  const tool = draft.catalog.tools.get(target.tool)
  const version = versionOf(tool, target.version)
  if (!tool || !version) return false
  if (version.pools.includes(pool)) return true
  if (tool.frozen || rollbackOf(version, pool) || version.retired) return false
  draft.add({ type: 'released', tool: tool.id, version: version.version, pool })
  return true
}

/** The release that a new version of a source or function gets by itself, unless a person has retired its tool. */
export function releaseByDefault(draft: Draft, target: { tool: string; version: string }): void {
  const tool = draft.catalog.tools.get(target.tool)
  const version = versionOf(tool, target.version)
  if (tool && version && !isRetired(tool, version.binding.source)) releaseUnlessMarked(draft, target)
}

/** Whether a person has retired all that was released of a tool, or the last thing that this source brought. */
export function isRetired({ versions }: Tool, source: string | undefined): boolean {
  const decided = versions.filter(({ retired, pools }) => retired !== undefined || pools.length > 0)
  const [last] = decided
    .filter(({ binding }) => binding.source === source)
    .sort((a, b) => b.published.revision - a.published.revision)
  return last ? last.retired !== undefined : decided.length > 0 && decided.every(({ retired }) => retired)
}

/** A person's release, which is also what lifts a rollback. */
export function release(draft: Draft, found: ToolVersion, pool: string): void {
  const { tool, version } = found
  if (found.retired)
    throw new ToolcribError('refused', 'retired', `${referenceOf(found)} is retired. Unretire it first.`)
  if (found.rolledBack) draft.add({ type: 'reinstated', tool, version })
  if (found.rolledBackIn?.some((mark) => mark.pool === pool)) draft.add({ type: 'reinstated-in', tool, version, pool })
  if (requireTool(draft.catalog, tool).frozen) draft.add({ type: 'thawed', tool })
  if (!found.pools.includes(pool)) draft.add({ type: 'released', tool, version, pool })
  settleRollout(draft, tool)
}

export function unrelease(draft: Draft, { tool, version, pools }: ToolVersion, pool: string): void {
  if (pools.includes(pool)) draft.add({ type: 'unreleased', tool, version, pool })
}

/** Takes a version out of every pool. A rollout of it is aborted, and one of another version waits for a person. */
export function rollBack(draft: Draft, found: ToolVersion): void {
  const { tool, version } = found
  // Aborting a namespace's rollout marks its other tools too, so `found` may be behind the draft.
  if (versionOf(draft.catalog.tools.get(tool), version)?.rolledBack) return
  draft.add({ type: 'rolled-back', tool, version })
  const rollout = rolloutOf(draft.catalog, tool)
  const reason = `${referenceOf(found)} was rolled back by hand.`
  if (rollout?.tools[tool]?.candidate === version) rollBackRollout(draft, rollout, reason)
  else if (rollout?.state === 'running') moveRollout(draft, rollout, 'paused', reason)
}

export function setRetired(draft: Draft, { tool, version, retired }: ToolVersion, wanted: boolean): void {
  if (Boolean(retired) !== wanted) draft.add({ type: wanted ? 'retired' : 'unretired', tool, version })
  settleRollout(draft, tool)
}

export function setDeprecation(draft: Draft, found: ToolVersion, deprecation: Deprecation | undefined): void {
  const { tool, version } = found
  if (canonicalJson(found.deprecation) === canonicalJson(deprecation)) return
  draft.add(deprecation ? { type: 'deprecated', tool, version, deprecation } : { type: 'undeprecated', tool, version })
}

/** An admin's word that the change to a version breaks no caller by what a proof cannot see, or could not decide. */
export function acceptChange(draft: Draft, found: ToolVersion): void {
  const { tool, version, binding, meaningAccepted } = found
  const steps = requireTool(draft.catalog, tool).edges.filter(({ to }) => to === version)
  const undecided = steps.filter(({ verdict }) => verdict === 'unknown')
  // Only a source that changes in place serves old callers with new code, so only there do its words hold calls up.
  const isInPlace = binding.kind === 'listed' && steps.length > 0
  if (undecided.length === 0 && !isInPlace)
    throw new ToolcribError('refused', 'nothing_to_accept', `No verdict on ${referenceOf(found)} is unknown.`)
  for (const { from, accepted } of undecided) if (!accepted) draft.add({ type: 'edge-accepted', tool, version, from })
  if (isInPlace && !meaningAccepted) draft.add({ type: 'meaning-accepted', tool, version })
}

/** Whether releasing a version would bring a pool its first version of a new major. */
export function opensNewLine({ versions }: Tool, { semver }: ToolVersion, pool: string): boolean {
  const line = lineOf(semver)
  // A released pre-release reaches only those who ask for one, so it opens nothing for the stable version.
  const opens = (other: ToolVersion): boolean => other.semver.prerelease.length === 0 || semver.prerelease.length > 0
  const isOpen = versions.some((other) => lineOf(other.semver) === line && other.pools.includes(pool) && opens(other))
  return !isOpen && versions.some((other) => lineOf(other.semver) !== line && other.semver.compare(semver) < 0)
}
