import { randomBytes } from 'node:crypto'
import { firstFew } from '../../base/first-few.ts'
import type { RegistryState } from '../../call/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { requireTool } from '../../registry/lookup.ts'
import { referenceOf, versionOf, type Rollout, type RolloutStep, type Tags } from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'
import { moveRollout, rolloutOf, stepName } from '../../registry/rollouts.ts'
import type { RolloutSettings } from '../../registry/specs/rollout.ts'
import { availabilityOf } from '../statistics/availability.ts'
import { membersOf, type Member } from './audience.ts'
import { firstLiveStep } from './transitions.ts'
import { refused, whyNoCopies, type VersionPair } from './version-pairs.ts'

export interface RolloutRequest {
  readonly target: string
  readonly pairs: readonly VersionPair[]
  readonly pool: string
  readonly match: Tags | undefined
  readonly steps: readonly RolloutStep[]
  readonly settings: RolloutSettings
  /** The tools that have recorded calls. */
  readonly recorded: ReadonlySet<string>
}

export interface RolloutPlan {
  readonly rollout: Rollout
  readonly consumers: string[]
  readonly notes: string[]
}

const MOST_NAMED = 10

/** Adds a rollout to the draft, in which each step that can get no traffic is skipped. Refuses one that reaches nobody. */
export function startRollout(draft: Draft, state: RegistryState, request: RolloutRequest): RolloutPlan {
  const { catalog, stamp } = draft
  const { target, pairs, pool, match, settings } = request
  const members = admitted(membersOf(state, pairs, pool, match), request)
  const steps = withCanaryJudged(request.steps, members).map((step): RolloutStep => {
    const skipped = whySkipped(catalog, step, members, request)
    return { ...step, skipped, ...(!skipped && canStepBack(step, members) && { canStepBack: true }) }
  })
  const step = firstLiveStep({ steps })
  if (step === undefined) {
    const reasons = steps.map((each) => `\n  ${stepName(each)}: ${each.skipped}`).join('')
    throw refused(
      'no_traffic',
      `No step can get any traffic:${reasons}\nUse a plain release instead: toolcrib release ${target}`,
    )
  }
  const tools = pairs.map(
    ({ baseline, candidate }) =>
      [candidate.tool, { baseline: baseline?.version, candidate: candidate.version }] as const,
  )
  const planned: Rollout = {
    id: `rollout-${stamp.revision}`,
    target,
    salt: randomBytes(8).toString('hex'),
    state: 'running',
    pool,
    tools: Object.fromEntries(tools),
    steps,
    step,
    entered: stamp.time,
    match,
    settings,
    started: stamp,
    history: [],
  }
  const rollout = moveRollout(draft, planned, 'started', stamp.reason ?? `Started by ${stamp.actor}.`)
  const consumers = [...new Set(members.flatMap(({ consumer }) => consumer ?? []))]
  return { rollout, consumers, notes: notesOn(state, rollout, pairs) }
}

export function refuseSecondRollout(catalog: Catalog, tools: readonly string[]): void {
  for (const tool of tools) {
    const other = rolloutOf(catalog, tool)
    if (!other) continue
    const message = `${tool} is already in a rollout, ${other.id} of ${other.target}. Let it end, or run: toolcrib rollout cancel ${other.id}`
    throw refused('rollout_under_way', message)
  }
}

function admitted(audience: readonly Member[], { target, pool, match }: RolloutRequest): Member[] {
  const members = audience.filter(({ rejection }) => !rejection)
  if (members.length === 0) {
    const stuck = audience.find(({ rejection }) => rejection === 'not-configured' || rejection === 'uncovered')
    const name = stuck && referenceOf(stuck.pair.candidate)
    if (stuck?.rejection === 'uncovered')
      throw refused('not_servable', `${name} drops or renames a key that a policy names. Cover it in the policy first.`)
    if (stuck) throw refused('not_servable', `This process has no function or source that runs ${name}.`)
    const message = `No consumer's constraint admits ${target} in the pool ${pool}, so no call could reach it. Widen a constraint, or give a consumer "canary".`
    throw refused('no_consumer', message)
  }
  if (members.some(({ canMatch }) => canMatch)) return members
  const tags = Object.entries(match ?? {}).map(([name, value]) => `${name}=${value}`)
  throw refused('no_consumer', `No consumer that admits ${target} has the tags ${tags.join(', ')}, or may assert them.`)
}

/** Those whom a percentage splits. */
function drawnAmong(members: readonly Member[]): Member[] {
  return members.filter(({ canMatch, onCanary }) => canMatch && !onCanary)
}

/** Where percentages split nobody, `compare` is the only step that judges the calls which the candidate answers. */
function withCanaryJudged(steps: readonly RolloutStep[], members: readonly Member[]): readonly RolloutStep[] {
  const ramp = steps.findIndex(({ kind }) => kind === 'ramp')
  const isNeeded = ramp >= 0 && drawnAmong(members).length === 0 && steps.every(({ kind }) => kind !== 'compare')
  return isNeeded ? steps.toSpliced(ramp, 0, { kind: 'compare' }) : steps
}

/** Callers that have moved to a breaking candidate cannot be moved to and fro. */
function canStepBack(step: RolloutStep, members: readonly Member[]): boolean {
  if (step.kind !== 'ramp' || step.percent < 100) return false
  return drawnAmong(members).every(({ compatible, pair }) => compatible || !pair.baseline)
}

function whySkipped(
  catalog: Catalog,
  step: RolloutStep,
  members: readonly Member[],
  request: RolloutRequest,
): string | undefined {
  if (step.kind === 'compare')
    return members.some(({ onCanary }) => onCanary) ? undefined : 'No consumer has the constraint "canary" for it.'
  if (step.kind === 'ramp') {
    const drawn = drawnAmong(members)
    if (drawn.length === 0) return 'Every consumer of it is on "canary", so a percentage splits nobody.'
    const movesWhole = request.match !== undefined && step.percent === 100
    if (movesWhole || drawn.some(({ compatible, canHaveSubject }) => compatible || canHaveSubject)) return undefined
    return 'A breaking candidate moves only by tag (--match, at 100%) or by subject, and no consumer of it asserts a subject.'
  }
  const pairs = [...new Set(members.filter(({ canMatch }) => canMatch).map(({ pair }) => pair))]
  const copied = pairs.filter((pair) => !whyNoCopies(catalog, pair))
  if (copied.length === 0) return pairs[0] && whyNoCopies(catalog, pairs[0])
  if (step.kind === 'shadow' || copied.some(({ candidate }) => request.recorded.has(candidate.tool))) return undefined
  return 'No calls are recorded. The "recording" section of the config switches that on.'
}

function notesOn(state: RegistryState, rollout: Rollout, pairs: readonly VersionPair[]): string[] {
  const { steps, match, pool } = rollout
  const copies = steps.some(({ kind, skipped }) => kind !== 'ramp' && !skipped)
  const uncopied = copies ? pairs.flatMap((pair) => whyNoCopies(state.catalog, pair) ?? []) : []
  const notes = uncopied.slice(0, MOST_NAMED).map((reason) => `Not copied or compared: ${reason}`)
  if (uncopied.length > MOST_NAMED) notes.push(`Nor are ${uncopied.length - MOST_NAMED} more tools.`)
  const left = rollout.target.includes('*') ? leftBehind(state, rollout, pairs) : []
  if (left.length > 0)
    notes.push(`Left on the old source, since the new one has no such version of them: ${firstFew(left, MOST_NAMED)}.`)
  if (pairs.length > 1)
    notes.push(
      'The release waits until each tool that was called in the last day has been tried. The rest go with them.',
    )
  const availability = availabilityOf(state, rollout)
  if (availability.verdict === 'fail') notes.push(`It will be rolled back, since ${availability.reason}.`)
  if (steps.every(({ kind }) => kind !== 'ramp'))
    notes.push('With no percentage among the steps, only `promote` releases it.')
  else if (match) notes.push(`After the last step it is released to all of the pool ${pool}, whatever their tags.`)
  return notes
}

/** The tools that the baselines' sources serve and the rollout passes over: the new deployment dropped or broke them. */
function leftBehind(
  { catalog, directory }: RegistryState,
  { target, pool }: Rollout,
  pairs: readonly VersionPair[],
): string[] {
  const { tool: pattern, version = '' } = splitReference(target)
  const old = new Set(pairs.map(({ baseline }) => baseline?.binding.kind === 'listed' && baseline.binding.source))
  return [...directory.matching(pattern)].filter((id) => {
    const tool = requireTool(catalog, id)
    const served = tool.versions.find(({ pools, retired }) => pools.includes(pool) && !retired)
    return !versionOf(tool, version) && old.has(served?.binding.source ?? '')
  })
}
