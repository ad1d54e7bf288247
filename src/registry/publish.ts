import SemVer from 'semver/classes/semver.js'
import { ToolcribError } from '../base/errors.ts'
import { canonicalJson } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { Bump, ToolComparison } from '../schema/compare-tools.ts'
import { sameJson } from '../schema/same-json.ts'
import { compareVersions, hasResponse } from './acceptance.ts'
import { coversBump, largestBump, lineOf, nextVersion } from './bump.ts'
import { checkDefinition } from './definition.ts'
import { digestOfText } from './digest.ts'
import type { Draft } from './draft.ts'
import { httpPathProblem } from './http-path.ts'
import { majorOf } from './meaning.ts'
import {
  referenceOf,
  runningOn,
  versionOf,
  type Edge,
  type PublishedVersion,
  type Tool,
  type ToolVersion,
} from './model.ts'
import type { Submission } from './submission.ts'
import { newWireName, sharedWireName } from './wire-name.ts'

export interface PublishOptions {
  readonly limits: Limits
  /** An admin's word that a change which could not be decided is compatible. */
  readonly acceptUnknown?: boolean
}

export interface Publication {
  readonly tool: string
  readonly version: string
  /** What a model calls it: the wire name. */
  readonly name: string
  /** False where this content was there already. */
  readonly created: boolean
  /** Against the version below it. */
  readonly comparison?: { readonly from: string } & ToolComparison
}

/** The publish gate. It adds a version to the draft, or throws and adds nothing. It releases nothing. */
export function publish(draft: Draft, submission: Submission, options: PublishOptions): Publication {
  const { tool, definition, binding, traits } = submission
  const digest = checkedDigest(submission, options.limits)
  const known = draft.catalog.tools.get(tool)
  const same = known && findSame(known, submission, digest)
  if (same) {
    // An author who states the number that toolcrib had chosen makes it their own.
    if (same.numbering === 'derived' && submission.version)
      draft.add({ type: 'number-stated', tool, version: same.version })
    return { tool, version: same.version, name: same.wireName, created: false }
  }

  const version = submission.version ?? (known ? deriveVersion(known, submission) : '1.0.0')
  const steps = known ? stepsAround(known.versions, submission, version) : []
  const edges = steps.map((step) => gate(draft, submission, step, options))

  const [nearest] = steps
  const prefix = binding.source === undefined || draft.catalog.sources.get(binding.source)?.prefix !== false
  const shared = known && sharedWireName(known, version, edges)
  const wireName = shared ?? newWireName(draft.catalog, tool, new SemVer(version), prefix)
  const numbering = submission.version ? 'stated' : 'derived'

  draft.add({ type: 'published', tool, version, digest, definition, binding, traits, wireName, numbering, edges })
  const comparison = nearest?.to.version === version ? { from: nearest.from.version, ...nearest.comparison } : undefined
  return { tool, version, name: wireName, created: true, comparison }
}

function checkedDigest({ tool, definition, binding }: Submission, limits: Limits): string {
  const refusal = (problem: string): Error =>
    new ToolcribError('invalid', 'invalid_definition', `${tool} cannot be published: ${problem}.`)
  const checked = checkDefinition(definition, limits, binding.kind === 'listed')
  if (checked.problem !== undefined) throw refusal(checked.problem)
  const pathProblem = binding.kind === 'http' && httpPathProblem(binding.path, definition.inputSchema)
  if (pathProblem) throw refusal(pathProblem)
  return digestOfText(checked.text)
}

function findSame(tool: Tool, submission: Submission, digest: string): PublishedVersion | undefined {
  const hasContent = (version: ToolVersion): boolean =>
    version.digest === digest &&
    hasResponse(version, submission.responseSchema) &&
    canonicalJson([version.binding, version.traits]) === canonicalJson([submission.binding, submission.traits])
  if (submission.version === undefined) return tool.versions.find(hasContent)

  const taken = versionOf(tool, submission.version)
  if (!taken || hasContent(taken)) return taken
  const message =
    `${referenceOf(taken)} is already published with other content, and a version never changes. ` +
    renumbering(submission, freeNumber(tool.versions, submission, [taken]))
  throw new ToolcribError('refused', 'version_taken', message)
}

/** Nobody publishes a listed tool by hand: its number is its source's. */
function renumbering({ binding }: Submission, free: string): string {
  return binding.kind === 'listed'
    ? `Set the version of the source ${binding.source} to ${free} or higher.`
    : `Publish it as ${free} or higher.`
}

/** A source that went back, or that another is ahead of, carries on in its line, so its callers keep their wire name. */
function deriveVersion(tool: Tool, submission: Submission): string {
  const { source } = submission.binding
  const running = source === undefined ? undefined : runningOn(tool, source)
  if (!running || running.version === tool.versions[0]?.version) return freeNumber(tool.versions, submission, [])
  const tip = tool.versions.find(({ semver }) => lineOf(semver) === lineOf(running.semver)) ?? running
  return freeNumber(tool.versions, submission, [tip, running])
}

/** A number that the gate would pass: the next in the line of one of `bases`, or else the next after the highest. */
function freeNumber(versions: readonly ToolVersion[], submission: Submission, bases: readonly ToolVersion[]): string {
  const fits = (version: string): boolean =>
    !versions.some((other) => other.version === version) &&
    stepsAround(versions, submission, version).every(({ from, to, comparison }) =>
      coversBump(from.semver, to.semver, comparison.bump),
    )
  for (const base of new Set(bases)) {
    const bump = submission.isNewMajor ? 'major' : compareVersions(base, submission).bump
    const isPrerelease = base.semver.prerelease.length > 0
    const next = isPrerelease ? new SemVer(base.version).inc('prerelease') : new SemVer(nextVersion(base.semver, bump))
    if (lineOf(next) === lineOf(base.semver) && fits(next.version)) return next.version
  }
  const highest = versions[0]!
  return nextVersion(highest.semver, submission.isNewMajor ? 'major' : compareVersions(highest, submission).bump)
}

/** The next version on each side, lower first. A pre-release promises nothing, so the next stable one counts too. */
function neighbours(versions: readonly ToolVersion[], semver: SemVer): ToolVersion[] {
  // A new version is nearly always the highest, so these searches end at once however long the history is.
  const isBelow = (other: ToolVersion): boolean => other.semver.compare(semver) < 0
  const isStable = (other: ToolVersion): boolean => other.semver.prerelease.length === 0
  const notAbove = versions.findIndex((other) => other.semver.compare(semver) <= 0)
  const above = notAbove < 0 ? versions : versions.slice(0, notAbove)
  const nearest = [
    versions.find(isBelow),
    versions.find((other) => isBelow(other) && isStable(other)),
    above.at(-1),
    above.findLast(isStable),
  ]
  return [...new Set(nearest)].filter((other) => other !== undefined)
}

type Numbered = Pick<ToolVersion, 'tool' | 'version' | 'semver' | 'definition' | 'traits' | 'responseSchema'>

interface Step {
  readonly neighbour: ToolVersion
  readonly from: Numbered
  readonly to: Numbered
  readonly comparison: ToolComparison
}

function stepsAround(versions: readonly ToolVersion[], submission: Submission, version: string): Step[] {
  const added: Numbered = { ...submission, version, semver: new SemVer(version) }
  return neighbours(versions, added.semver).map((neighbour) => {
    const [from, to] = neighbour.semver.compare(added.semver) < 0 ? [neighbour, added] : [added, neighbour]
    return { neighbour, from, to, comparison: compareVersions(from, to) }
  })
}

function gate(draft: Draft, submission: Submission, step: Step, { acceptUnknown }: PublishOptions): Edge {
  const { from, to, comparison } = step
  const accepted = acceptUnknown === true && comparison.verdict === 'unknown'
  const counted = comparison.changes.filter(({ verdict }) => !accepted || verdict !== 'unknown')
  const bump = accepted ? largestBump(['patch', ...counted.map((change) => change.bump)]) : comparison.bump
  if (!coversBump(from.semver, to.semver, bump)) {
    const { versions } = draft.catalog.tools.get(submission.tool)!
    throw bumpTooSmall(submission, step, bump, freeNumber(versions, submission, [step.neighbour]))
  }
  if (isStatedMajor(submission, step))
    return { from: from.version, to: to.version, verdict: 'breaking', bump: 'major', statedMajor: true }
  return {
    from: from.version,
    to: to.version,
    verdict: comparison.verdict,
    bump,
    accepted: accepted ? draft.stamp : undefined,
    ...(submission.binding.kind === 'listed' && { wordsCount: true }),
  }
}

/** Whether a source stated a new major, in its `version` or by itself, together with a change to the definition. */
function isStatedMajor({ binding, version, isNewMajor }: Submission, { neighbour, from, to }: Step): boolean {
  if (binding.kind !== 'listed') return false
  if (sameJson(from.definition, to.definition) && hasResponse(from, to.responseSchema)) return false
  if (version === undefined) return isNewMajor === true && neighbour === from
  const [before, after] = [majorOf(from.version), majorOf(to.version)]
  return before !== undefined && after !== undefined && before !== after
}

function bumpTooSmall(
  submission: Submission,
  { neighbour, from, to, comparison }: Step,
  bump: Bump,
  free: string,
): ToolcribError {
  const cause = comparison.changes.find((change) => change.bump === bump)?.message ?? ''
  const fix =
    neighbour === from
      ? renumbering(submission, free)
      : `Callers of ${from.version} would be moved to ${to.version}; publish this above it instead.`
  const unproved =
    comparison.verdict === 'unknown' && submission.binding.kind !== 'listed'
      ? ' If it breaks no caller, an admin can publish with --accept-unknown.'
      : ''
  const message = `${to.tool}: going from ${from.version} to ${to.version} needs a ${bump} bump. ${cause} ${fix}${unproved}`
  return new ToolcribError('refused', 'bump_too_small', message, { details: comparison })
}
