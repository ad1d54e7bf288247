import { hash } from 'node:crypto'
import { roughly } from '../../base/duration.ts'
import { firstFew } from '../../base/first-few.ts'
import type { RegistryState } from '../../call/view/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { requireTool } from '../../registry/lookup.ts'
import {
  referenceOf,
  versionOf,
  type Rollout,
  type RolloutStep,
  type Tags,
  type ToolVersion,
} from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'
import { moveRollout, rolloutOf, stepName } from '../../registry/rollouts.ts'
import type { RolloutSettings, RolloutSpec } from '../../registry/specs/rollout.ts'
import { traitsOf } from '../../registry/traits.ts'
import { availabilityOf } from '../statistics/availability.ts'
import type { PastTraffic } from '../statistics/past-traffic.ts'
import { membersOf, type Member } from './audience.ts'
import { LONGEST_STEP_MS, rateOf, TELLING_SPAN_MS } from './pace.ts'
import { answersCallers, firstLiveStep } from './transitions.ts'
import { refused, sandboxesOf, whyNoCopies, type VersionPair } from './version-pairs.ts'

export interface RolloutRequest {
  readonly target: string
  readonly pairs: readonly VersionPair[]
  readonly pool: string
  readonly match: Tags | undefined
  readonly steps: readonly RolloutStep[]
  readonly settings: RolloutSettings
  /** The tools that have recorded calls. */
  readonly recorded: ReadonlySet<string>
  readonly traffic: PastTraffic
  /** What the request or the config says outright. The plan decides only what they leave open. */
  readonly stated: Pick<RolloutSpec, 'steps' | 'advance'>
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
  const salt = saltOf(catalog, request)
  const writes = writesOf(catalog, request)
  const reachable = withCanaryJudged(request.steps, members).map((step): RolloutStep => {
    const skipped = whySkipped(catalog, step, members, request)
    return { ...step, skipped, ...(!skipped && canStepBack(step, members) && { canStepBack: true }) }
  })
  const steps = withHold(withEstimates(reachable, members, salt, request), writes)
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
    salt,
    state: 'running',
    pool,
    tools: Object.fromEntries(tools),
    steps,
    step,
    entered: stamp.time,
    match,
    writes: writes.length > 0 ? writes : undefined,
    settings,
    started: stamp,
    history: [],
  }
  const rollout = moveRollout(draft, planned, 'started', stamp.reason ?? `Started by ${stamp.actor}.`)
  const consumers = [...new Set(members.flatMap(({ consumer }) => consumer ?? []))]
  return {
    rollout,
    consumers,
    notes: [...notesOn(state, rollout, pairs), ...notesOnWaiting(catalog, rollout, request)],
  }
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

/** Another for each rollout, but the same in a dry run and in the start that follows it, whose plan rests on it. */
function saltOf({ rollouts }: Catalog, { target, pool, pairs }: RolloutRequest): string {
  const attempts = [...rollouts.values()].filter((earlier) => earlier.target === target).length
  return hash('sha256', [target, pool, attempts, pairs[0]?.candidate.published.time].join('\n')).slice(0, 16)
}

function writesOf(catalog: Catalog, { pairs, stated }: RolloutRequest): string[] {
  if (stated.advance === 'auto') return []
  const writes = (version: ToolVersion | undefined): boolean =>
    !!version && traitsOf(catalog, version).effect !== 'read'
  return pairs
    .filter(({ baseline, candidate }) => writes(candidate) || writes(baseline))
    .map(({ candidate }) => candidate.tool)
}

/** A write needs a step at which it can wait for a person before any caller gets the candidate. */
function withHold(steps: readonly RolloutStep[], writes: readonly string[]): readonly RolloutStep[] {
  const first = steps.findIndex(answersCallers)
  return writes.length > 0 && first === firstLiveStep({ steps }) ? steps.toSpliced(first, 0, { kind: 'hold' }) : steps
}

/** Gives each step its expected duration. Of the default steps, skips those that could not end, but never the last. */
function withEstimates(
  steps: readonly RolloutStep[],
  members: readonly Member[],
  salt: string,
  { traffic, settings, stated }: RolloutRequest,
): RolloutStep[] {
  const mayChoose = stated.steps === undefined && traffic.spanMs >= TELLING_SPAN_MS
  const last = steps.findLastIndex(answersCallers)
  return steps.map((step, index) => {
    const rate = step.skipped === undefined ? rateOf(step, traffic, members, salt) : undefined
    if (rate === undefined) return step
    const filledMs = Math.ceil(settings.minCalls / rate)
    if (mayChoose && answersCallers(step) && index < last && filledMs > LONGEST_STEP_MS) {
      const slow = `At the past traffic, its ${settings.minCalls} calls would take ${roughly(filledMs)}.`
      return { ...step, skipped: rate > 0 ? slow : 'None of the recent callers would get the candidate.' }
    }
    return rate > 0 ? { ...step, estimatedMs: Math.max(filledMs, settings.minTimeMs) } : step
  })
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
  const copies = steps.some(({ kind, skipped }) => kind !== 'ramp' && kind !== 'hold' && !skipped)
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
  else if (match)
    notes.push(`After the last step, \`promote\` releases it to all of the pool ${pool}, whatever their tags.`)
  return notes
}

/** Where the rollout will wait for a person, or for calls that may not come. */
function notesOnWaiting(catalog: Catalog, rollout: Rollout, { pairs, traffic }: RolloutRequest): string[] {
  const { steps, settings, writes = [] } = rollout
  const notes: string[] = []
  const hasCopies = steps.some(({ kind, skipped }) => (kind === 'replay' || kind === 'shadow') && !skipped)
  const comparable = pairs
    .filter(({ baseline, candidate }) => hasCopies && baseline && sandboxesOf(catalog, baseline, candidate) === 'both')
    .map(({ candidate }) => candidate.tool)
  const unchecked = writes.filter((id) => !comparable.includes(id))
  if (unchecked.length > 0 && steps.some(answersCallers)) {
    notes.push(
      `${firstFew(unchecked, MOST_NAMED)} can write, and its values are compared only where both versions have a sandbox. The rollout waits for \`promote\` before its first live caller, and again after that step, unless it is started with --auto.`,
    )
  }
  if (traffic.spanMs < TELLING_SPAN_MS || traffic.sample.length === 0) return notes
  const slow = steps.filter(
    ({ kind, skipped, estimatedMs = Infinity }) =>
      kind !== 'replay' && kind !== 'hold' && !skipped && estimatedMs > Math.max(LONGEST_STEP_MS, settings.minTimeMs),
  )
  if (slow.length > 0) {
    notes.push(
      `At the past traffic, ${slow.map(stepName).join(', ')} would not get ${settings.minCalls} calls within ${roughly(LONGEST_STEP_MS)}. Lower --min-calls, or expect to \`promote\`.`,
    )
  }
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
