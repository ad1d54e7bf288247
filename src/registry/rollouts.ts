import { firstFew } from '../base/first-few.ts'
import type { Catalog } from './catalog.ts'
import type { Draft } from './draft.ts'
import {
  referenceOf,
  runningOn,
  versionOf,
  type Rollout,
  type RolloutEvent,
  type RolloutStep,
  type ToolVersion,
} from './model.ts'

const MOST_HISTORY = 60

const STATE_AFTER: Readonly<Record<RolloutEvent, Rollout['state'] | undefined>> = {
  started: 'running',
  advanced: 'running',
  promoted: 'running',
  resumed: 'running',
  'stepped-back': undefined,
  stalled: undefined,
  paused: 'paused',
  released: 'released',
  'rolled-back': 'rolled-back',
  cancelled: 'cancelled',
}

/** The rollout that is under way for a tool. */
export function rolloutOf(catalog: Catalog, tool: string): Rollout | undefined {
  return catalog.rollouts.get(catalog.tools.get(tool)?.rollout ?? '')
}

export function candidatesOf(catalog: Catalog, { tools }: Rollout): ToolVersion[] {
  return Object.entries(tools).flatMap(([id, { candidate }]) => versionOf(catalog.tools.get(id), candidate) ?? [])
}

/** The one way that a rollout changes. */
export function moveRollout(
  draft: Draft,
  before: Rollout,
  event: RolloutEvent,
  reason: string,
  step = before.step,
): Rollout {
  const { time, actor } = draft.stamp
  const history = [...before.history.slice(1 - MOST_HISTORY), { time, actor, event, step, reason }]
  const entered = step === before.step ? before.entered : time
  const rollout = { ...before, state: STATE_AFTER[event] ?? before.state, step, entered, history }
  draft.add({ type: 'rollout-set', rollout })
  return rollout
}

/**
 * Ends a rollout and marks its candidates, but for those that a person has released to its pool meanwhile. One that is
 * released in another pool stays there, and is marked for this pool alone.
 */
export function rollBackRollout(draft: Draft, rollout: Rollout, reason: string): Rollout {
  const { pool } = rollout
  const staying: string[] = []
  for (const candidate of candidatesOf(draft.catalog, rollout)) {
    const { tool, version, pools, rolledBack } = candidate
    if (rolledBack || pools.includes(pool)) continue
    draft.add(
      pools.length > 0 ? { type: 'rolled-back-in', tool, version, pool } : { type: 'rolled-back', tool, version },
    )
    if (pools.length > 0) staying.push(`${referenceOf(candidate)} in ${pools.join(' and ')}`)
  }
  const elsewhere = ` Still released: ${firstFew(staying, 5)}. To take it out of every pool, run: toolcrib rollback ${rollout.target}`
  return moveRollout(draft, rollout, 'rolled-back', staying.length > 0 ? reason + elsewhere : reason)
}

/** Why a rollout has nothing left to decide, where something else overtook it. */
export function overtaken(
  catalog: Catalog,
  rollout: Rollout,
): { event: 'released' | 'cancelled'; reason: string } | undefined {
  const open = candidatesOf(catalog, rollout).filter(({ pools }) => !pools.includes(rollout.pool))
  if (open.length === 0) return { event: 'released', reason: 'It was released outside the rollout.' }
  for (const candidate of open) {
    const reason = obstacleTo(catalog, candidate, rollout.pool)
    if (reason) return { event: 'cancelled', reason }
  }
  return undefined
}

/** Why no traffic could test a version for a pool. */
export function obstacleTo(catalog: Catalog, candidate: ToolVersion, pool: string): string | undefined {
  const { binding, semver } = candidate
  const tool = catalog.tools.get(candidate.tool)
  const name = referenceOf(candidate)
  if (candidate.retired) return `${name} is retired.`
  const higher = tool?.versions.find(
    (other) =>
      other.pools.includes(pool) &&
      other.semver.major === semver.major &&
      other.semver.prerelease.length === 0 &&
      other.semver.compare(semver) > 0,
  )
  if (higher) return `${referenceOf(higher)} is released, and is higher than ${candidate.version}.`
  if (binding.kind === 'function') return undefined
  if (!catalog.sources.get(binding.source)) return `The source of ${name}, ${binding.source}, was removed.`
  const runs = binding.kind === 'http' || runningOn(tool, binding.source)?.version === candidate.version
  return runs ? undefined : `The source ${binding.source} no longer runs ${name}.`
}

/** Ends a tool's rollout, if something has overtaken it. */
export function settleRollout(draft: Draft, tool: string): void {
  const rollout = rolloutOf(draft.catalog, tool)
  const end = rollout && overtaken(draft.catalog, rollout)
  if (end) moveRollout(draft, rollout, end.event, end.reason)
}

export function stepName(step: RolloutStep | undefined): string {
  return step?.kind === 'ramp' ? `${step.percent}%` : (step?.kind ?? '')
}
