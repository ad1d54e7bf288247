// What a caller is told when its version cannot answer: what changed, what would work, and whom to ask.
import type { Rewording } from '../registry/meaning.ts'
import { runningOn, type ToolVersion } from '../registry/model.ts'
import type { Rejection } from '../resolver/resolve.ts'
import { VersionChange } from '../resolver/version-change.ts'
import { blocked, Refusal, staleDefinition, unavailable } from './refusal.ts'
import type { ResolvedTarget } from './version-check.ts'
import type { Route } from './view/visibility.ts'

const ASK = 'Tell the user that the operator of this gateway must'

/** The version that a call was meant for, where the caller gets none. */
export function wantedVersion({ route, seen }: ResolvedTarget): ToolVersion | undefined {
  const allowed = route.tool.versions.filter((version) => route.rejects(version) !== 'outside-constraint')
  return seen?.[0] ?? allowed.find(({ pools }) => pools.includes(route.pool)) ?? allowed[0]
}

/** For a granted tool of which no version can answer this call. */
export function noVersion(found: ResolvedTarget): Refusal {
  const { route } = found
  const { id } = route.tool
  if (route.tool.blocked) return blocked(id)
  const wanted = wantedVersion(found)
  const rejection = wanted && route.rejects(wanted)
  const drift = wanted && rejection === 'drifted' ? describeDrift(route, wanted) : undefined
  if (route.version) {
    const cause = `The definition of ${id} has changed since you saw it. ${drift?.cause ?? ''}`
    return staleDefinition(route.present(route.version).offer, cause.trimEnd())
  }
  if (rejection === 'bridged-to-blocked') return blocked(`the tool that took the place of ${id}`)
  if (rejection === 'retired') {
    const replacement = wanted?.deprecation?.replacement
    return new Refusal(
      'retired',
      `${id} is retired. ${replacement ? `Use ${replacement} instead.` : 'Search for another tool.'}`,
    )
  }
  // Another node, or the next start of this one, may have the function or the source.
  if (rejection === 'not-configured') return unavailable(id, 'has no version that you can use now')
  const { cause, remedy } = drift ?? describeRejection(rejection)
  const advice = `Nothing was run, and repeating the call will not help. ${ASK} ${remedy}.`
  return new Refusal('unavailable', `${id} has no version that you can use. ${cause} ${advice}`)
}

/** For one call that the code which now runs a version cannot take as it was meant. */
export function misfitCall(route: Route, version: ToolVersion, problem: string): Refusal {
  const cause = `${version.tool} has changed since you saw it, and this call does not fit the change. ${problem}`
  return staleCall(
    route,
    version,
    cause,
    `If another call cannot do the job: ${ASK.toLowerCase()} ${bridgeRemedy(version)}.`,
  )
}

/** For a write whose words have changed. */
export function rewordedCall(route: Route, version: ToolVersion, rewording: Rewording): Refusal {
  const cause = `${version.tool} has changed since you saw it. ${describeRewording(rewording)}`
  return staleCall(route, version, cause, `${ASK} ${acceptRemedy(route.runnerOf(version), rewording.version)}.`)
}

function staleCall(route: Route, version: ToolVersion, cause: string, advice: string): Refusal {
  if (route.version && route.version !== version) return staleDefinition(route.present(route.version).offer, cause)
  return new Refusal('stale_definition', `${cause} Nothing was run. ${advice}`)
}

function describeRewording({ argument }: Rewording): string {
  const subject = argument === undefined ? 'Its description' : `The description of "${argument}"`
  return `${subject} is now another, so the same call may mean something else.`
}

interface Obstacle {
  readonly cause: string
  readonly remedy: string
}

function describeDrift({ tool }: Route, version: ToolVersion): Obstacle {
  const runner = runningOn(tool, version.binding.source ?? '')
  if (!runner) return describeRejection('absent')
  const change = VersionChange.between(tool, version, runner)
  const rewording = change.rewordingFor({})
  const toAccept = change.statedMajor ?? rewording?.version
  const cause = [change.describe(), rewording && describeRewording(rewording)].filter(Boolean).join(' ')
  return {
    cause: cause || 'Its bridge does not fit the code that runs now.',
    remedy: toAccept === undefined ? bridgeRemedy(version) : acceptRemedy(version, toAccept),
  }
}

function describeRejection(rejection: Rejection | undefined): Obstacle {
  if (rejection === 'absent')
    return {
      cause: 'Its source no longer has it.',
      remedy: 'bridge it to the tool that took its place, if there is one',
    }
  if (rejection === 'bridged-to-denied')
    return { cause: 'You may not use the tool that took its place.', remedy: 'allow you that tool' }
  if (rejection === 'uncovered')
    return { cause: 'No policy covers its arguments yet.', remedy: 'bring the policies up to date' }
  return { cause: 'None is released to you.', remedy: 'release one' }
}

function bridgeRemedy({ tool }: ToolVersion): string {
  return `add a bridge (toolcrib bridge suggest ${tool})`
}

function acceptRemedy(version: ToolVersion, toAccept: string): string {
  // A definition that could not take its source's number has a "+" in its name, and nothing can name it yet.
  if (toAccept.includes('+')) return `state a new version for the source ${version.binding.source}`
  return `confirm that the meaning is the same (toolcrib accept ${version.tool}@${toAccept}), or ${bridgeRemedy(version)}`
}
