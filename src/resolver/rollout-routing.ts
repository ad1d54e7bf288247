import { hash } from 'node:crypto'
import { hasTags, type Rollout, type Tags } from '../registry/model.ts'

/** A caller whose constraint and pool admit a rollout's candidate. */
export interface RolloutCaller {
  readonly subject?: string
  readonly tags: Tags
  readonly onCanary: boolean
  /** Whether the candidate accepts the version that this caller would get otherwise. */
  readonly compatible: boolean
  /** A random number from 0 to 1 for one call. A list has none. */
  readonly draw?: number
}

/** Why this caller goes to the rollout's candidate, if it does. */
export function routeToCandidate(rollout: Rollout, caller: RolloutCaller): 'canary' | 'bucket' | 'split' | undefined {
  const step = rollout.steps[rollout.step]
  if (caller.onCanary && (step?.kind === 'compare' || step?.kind === 'ramp')) return 'canary'
  if (step?.kind !== 'ramp' || !hasTags(caller.tags, rollout.match)) return undefined

  const share = step.percent / 100
  const { subject, compatible, draw } = caller
  if (subject !== undefined) return bucketOf(rollout.salt, subject) < share ? 'bucket' : undefined
  // Callers that are chosen by their tags move as a whole at 100%, which a breaking candidate needs.
  if (rollout.match && share === 1) return 'bucket'
  return compatible && draw !== undefined && draw < share ? 'split' : undefined
}

/** A place from 0 to 1 that is the same on every node, so raising the percentage only adds users. */
export function bucketOf(salt: string, subject: string): number {
  return Number.parseInt(hash('sha256', `${salt}\n${subject}`).slice(0, 8), 16) / 2 ** 32
}
