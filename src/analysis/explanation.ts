import type { Caller } from '../access/caller.ts'
import type { ApprovalRule } from '../access/policies.ts'
import { Scope, type Denial } from '../access/scope.ts'
import { ToolcribError } from '../base/errors.ts'
import type { CallCode } from '../base/tool.ts'
import { place, servedByOf, type Placement } from '../call/placement.ts'
import { refusalOfEveryCall } from '../call/stages/bridge.ts'
import { noVersion } from '../call/version-refusals.ts'
import { routeOf, type Route, type RegistryState } from '../call/view/visibility.ts'
import { parseConstraint } from '../registry/constraint.ts'
import { requireTool } from '../registry/lookup.ts'
import type { ToolVersion } from '../registry/model.ts'
import { splitReference } from '../registry/pattern.ts'
import type { Rejection } from '../resolver/resolve.ts'
import { identityRefusal } from './identity-check.ts'

export const STEPS = ['consumer', 'grant', 'pool', 'resolver', 'router', 'policy', 'source'] as const

interface Step {
  readonly step: (typeof STEPS)[number]
  readonly ok: boolean
  readonly message: string
}

export interface Explanation {
  readonly tool: string
  /** The version that a call would run. Absent if the call would be refused. */
  readonly version?: string
  /** What a call would be refused with, whatever its arguments. */
  readonly code?: CallCode
  /** Set where the code that runs does not accept every call of that version as it is. */
  readonly served?: 'bridged' | 'partly-served'
  /** The router's reason, or why there is no version. */
  readonly reason: string
  readonly steps: readonly Step[]
  readonly versions: readonly { readonly version: string; readonly outcome: string; readonly message: string }[]
}

const DENIALS: Readonly<Record<Denial | 'no-such-tool', string>> = {
  denied: 'A deny pattern matches it, and deny beats every grant.',
  'not-in-contract': 'No pattern of the contract matches it.',
  'arrived-later': 'It arrived after its pattern was pinned to one version. Name the tool in the contract to grant it.',
  'not-in-stage': 'The stage does not include it.',
  'not-requested': 'The token or the request narrows the contract to other tools.',
  'no-such-tool': 'There is no such tool.',
}

const OUTCOMES: Readonly<Record<Rejection | 'chosen' | 'outranked', string>> = {
  chosen: 'Calls go to this one.',
  outranked: 'Allowed, and run for a model that saw it if the chosen one does not accept it.',
  'outside-constraint': 'It is outside the constraint.',
  blocked: 'The tool is blocked.',
  'bridged-to-blocked': 'Its bridge leads to a tool that is blocked.',
  'bridged-to-denied': 'Its bridge leads to a tool that a deny pattern matches.',
  retired: 'It is retired.',
  'rolled-back': 'It was rolled back.',
  'not-configured': 'Its function or source is not configured in this process.',
  absent: 'Its source no longer lists the tool.',
  drifted: 'Its source now runs code that can take none of its calls.',
  uncovered: 'It lacks an argument that a policy guards, or has one that looks like it, and no policy covers that yet',
  held: 'It is not released.',
  'other-pool': "It is released, but not in the caller's pool.",
}

/** Puts into words the decisions that a call would take. It takes none of its own. */
export function explain(state: RegistryState, identify: () => Caller, reference: string): Explanation {
  const { tool, version: wanted } = splitReference(reference)
  requireTool(state.catalog, tool)
  const scope = scopeOrRefusal(state, identify)
  if (scope instanceof ToolcribError)
    return {
      tool,
      code: 'forbidden',
      reason: scope.code,
      steps: [{ step: 'consumer', ok: false, message: scope.message }],
      versions: [],
    }

  const who: Step = { step: 'consumer', ok: true, message: describeCaller(scope) }
  const route = routeOf(state, scope, tool, { asked: wanted === undefined ? undefined : parseConstraint(wanted) })
  if (typeof route === 'string')
    return {
      tool,
      code: 'unknown_tool',
      reason: route,
      steps: [who, { step: 'grant', ok: false, message: DENIALS[route] }],
      versions: [],
    }

  const { constraint, pool, resolved, version } = route
  const { blocked } = route.tool
  const { steps: later = [], ...ending }: Ending = version
    ? afterResolver(state, scope, route, version)
    : { code: noVersion({ route, seen: undefined }).code, reason: blocked ? 'blocked' : 'no-version' }
  const steps: Step[] = [
    who,
    {
      step: 'grant',
      ok: true,
      message: `The pattern ${scope.patternFor(tool)} applies, with the constraint ${constraint.text}.`,
    },
    { step: 'pool', ok: true, message: `The pool is ${pool}.` },
    {
      step: 'resolver',
      ok: Boolean(version),
      message: resolved
        ? `${resolved.version} is the highest servable version in both.`
        : blocked
          ? `${blocked.actor} has blocked ${blocked.pattern}, which stops every version.`
          : 'No servable version is in both.',
    },
    ...later,
  ]
  const versions = route.tool.versions.map((each) => {
    const outcome = each === version ? 'chosen' : (route.rejects(each) ?? 'outranked')
    return {
      version: each.version,
      outcome,
      message: OUTCOMES[outcome] + (outcome === 'uncovered' ? `: ${route.rulesFor(each).uncovered}.` : ''),
    }
  })
  return { tool, version: ending.code ? undefined : version?.version, ...ending, steps, versions }
}

function scopeOrRefusal({ catalog }: RegistryState, identify: () => Caller): Scope | ToolcribError {
  try {
    return new Scope(catalog, identify())
  } catch (error) {
    if (error instanceof ToolcribError && error.kind === 'forbidden') return error
    throw error
  }
}

function describeCaller({ caller: { consumer, subject, stage }, tags }: Scope): string {
  const parts = [
    consumer ?? 'No consumer, so every tool is granted',
    subject && `for ${subject}`,
    stage && `in the stage ${stage}`,
    ...Object.entries(tags).map((tag) => tag.join('=')),
  ]
  return `${parts.filter(Boolean).join(', ')}.`
}

type Ending = Pick<Explanation, 'code' | 'served' | 'reason'> & { readonly steps?: Step[] }

function afterResolver(state: RegistryState, scope: Scope, route: Route, version: ToolVersion): Ending {
  const { rollout, resolved, reason } = route
  const { bind, conditions, approvals } = route.rulesFor(version)
  const placement = place(route, version, reason)
  const rules = [
    ...bind.filter(({ declared }) => declared).map(({ key, identity }) => `${key} is bound to ${identity}.`),
    ...conditions.map(({ policy, condition }) => `${policy} requires ${condition.text}.`),
    ...new Set(approvals.map(describeApproval)),
  ]
  const routing = !rollout
    ? 'No rollout concerns this caller.'
    : version === resolved
      ? `The rollout ${rollout.id} keeps this caller on the baseline; without a subject, single calls may still be split.`
      : `The rollout ${rollout.id} sends this caller to ${version.version}, by ${reason}.`
  const down = route.isDown(version)
  const changed = refusalOfEveryCall({ state, placement })
  const runs = [describeRunner(placement), down && 'It is down.', changed?.message].filter(Boolean).join(' ')
  const refusal = identityRefusal(state, scope, placement)
  if (refusal) rules.push(`${refusal.policy} refuses this caller: ${refusal.message}`)
  const steps: Step[] = [
    { step: 'router', ok: true, message: routing },
    { step: 'policy', ok: !refusal, message: rules.join(' ') || 'No policy applies.' },
    { step: 'source', ok: !down && !changed, message: runs },
  ]
  if (down) return { steps, code: 'unavailable', reason: 'source-down' }
  if (refusal) return { steps, code: refusal.code, reason: 'policy' }
  if (changed) return { steps, code: changed.code, reason: 'source-changed' }
  return { steps, reason, served: SERVED[placement.serving.how] }
}

function describeApproval({ need, ifDestructive, unless }: ApprovalRule): string {
  const calls = ifDestructive ? 'A destructive call waits' : unless ? 'Some calls wait' : 'Each call waits'
  return `${calls} for ${need.by === 'user' ? "the user's" : "an operator's"} approval.`
}

const SERVED = { directly: undefined, bridged: 'bridged', partly: 'partly-served' } as const

function describeRunner(placement: Placement): string {
  const { runner, serving } = placement
  const servedBy = servedByOf(placement)
  const runs = `${runner.binding.source ?? 'A local function'} runs it${servedBy ? `, with the code of ${servedBy}` : ''}.`
  if (serving.how === 'directly') return runs
  if (serving.how === 'partly')
    return `${runs} It is partly served: only a call that fits both versions runs. ${serving.change.describe()}`.trimEnd()
  const names = serving.bridge.hops.map(({ bridge }) => bridge.name).join(', then ')
  const isProved = serving.bridge.coverage.extent === 'proved'
  return `${runs} It is bridged by ${names}${isProved ? '' : ', which may refuse some calls'}.`
}
