import type { Draft } from './draft.ts'
import { DEFAULT_POOL, versionOf } from './model.ts'
import { publish, type Publication, type PublishOptions } from './publish.ts'
import type { Submission } from './submission.ts'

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
  if (tool.frozen || version.rolledBack || version.retired) return false
  draft.add({ type: 'released', tool: tool.id, version: version.version, pool })
  return true
}

/** A tool's first version is released at once; later ones wait for a release or a rollout. */
export function publishAndReleaseFirst(draft: Draft, submission: Submission, options: PublishOptions): Publication {
  const isFirst = !draft.catalog.tools.get(submission.tool)
  const publication = publish(draft, submission, options)
  if (isFirst) releaseUnlessMarked(draft, publication)
  return publication
}
