import { DEFAULT_LIMITS } from '../base/limits.ts'
import { definitionProblem } from '../registry/definition.ts'
import { digestOf } from '../registry/digest.ts'
import { type Approval, judgeApproval, type ReviewsOf } from './approval.ts'
import { throughBridges } from './bridges.ts'
import { bumpFindings } from './bump-rules.ts'
import { type Comparison, type Group, qualifiedId } from './comparison.ts'
import { type Diff, diffTools, isSameLine, summarize, versionsById } from './diff.ts'
import { labelOf, placeOf, type ToolEntry } from './entry.ts'
import type { Finding } from './finding.ts'
import { assessBreaks, type Break, type Impact, sitesOfBreaks } from './staging.ts'

export interface CheckOptions {
  /** The files in which to look for call sites. Without them, impact is not checked. */
  readonly scan?: readonly string[]
  readonly maxSites: number
  readonly approvers: readonly string[]
  readonly acceptUnknown: boolean
  /** Asked only when there is a break. */
  readonly reviewsOf: ReviewsOf
}

export interface CheckReport {
  readonly base: string
  readonly diff: Diff
  /** The first that was refused, or else the first. */
  readonly approval?: Approval
  readonly impacts?: readonly Impact[]
  /** The check passes when there are none. */
  readonly findings: readonly Finding[]
  readonly warnings: readonly string[]
}

/** The three checks: the bump covers each change, a break is approved, and a wide one is staged. */
export async function runChecks(
  { base, groups, files, warnings, locks = [], bridges = [] }: Comparison,
  options: CheckOptions,
): Promise<CheckReport> {
  const mended = new Set(groups.flatMap(mendedIn))
  const compared = groups.map((whole) => {
    const group = { ...whole, before: whole.before.filter((entry) => !mended.has(entry)) }
    const direct = diffTools(group.before, group.after)
    return { group, direct, diff: throughBridges(direct, group, bridges) }
  })
  const findings = compared.flatMap(({ group, direct }) => bumpFindings(group, direct, options.acceptUnknown))
  const breaks = compared.flatMap(({ group, diff }) => breaksIn(group, diff))

  let approval: Approval | undefined
  for (const broken of breaks) {
    const changed = [broken.before, broken.change.after].flatMap((entry) =>
      entry?.file === undefined ? [] : [entry.file, ...(entry.operation?.parts ?? [])],
    )
    const own = judgeApproval(await options.reviewsOf(changed), options.approvers)
    if (!own.approved) findings.push(unapproved(broken, own))
    if (!approval || (approval.approved && !own.approved)) approval = own
  }

  const assessed = options.scan && assessBreaks(sitesOfBreaks(breaks, options.scan, files), options.maxSites)
  findings.push(...(assessed?.findings ?? []))

  const unchanged = compared.reduce((total, { diff }) => total + diff.unchanged, 0)
  const diff = summarize(
    compared.flatMap((each) => each.diff.tools),
    unchanged,
  )
  const skipped = [...mended].map(
    (entry) => `Not compared, since its definition was invalid in the base: ${labelOf(entry)}.`,
  )
  const named = new Set(breaks.flatMap((broken) => lockedAgainst(broken, locks)))
  const left = compared.flatMap(({ group, diff }) => linesLeftBehind(group, diff))
  return {
    base,
    diff,
    approval,
    impacts: assessed?.impacts,
    findings,
    warnings: [...warnings, ...skipped, ...left, ...named],
  }
}

/** Invalid definitions that the change replaces. No registry took them, and they must not block their own repair. */
function mendedIn({ before, after }: Group): ToolEntry[] {
  const news = versionsById(after)
  return before.filter(({ id, definition }) => {
    const successors = news.get(id)?.map((entry) => entry.definition)
    if (!successors || successors.includes(definition) || !definitionProblem(definition, DEFAULT_LIMITS)) return false
    return successors.every((successor) => digestOf(successor) !== digestOf(definition))
  })
}

/** What cannot be proved compatible counts as a break. */
export function breaksIn(group: Group, { tools }: Diff): Break[] {
  const [olds, news] = [versionsById(group.before), versionsById(group.after)]
  return tools.flatMap((change) => {
    const { id, before, verdict } = change
    if (!before || verdict === 'compatible') return []
    return [{ before, change, group: { ...group, before: olds.get(id) ?? [], after: news.get(id) ?? [] } }]
  })
}

/** A new line needs no approval where it accepts the old calls, but no constraint on the old line picks it. */
function linesLeftBehind(group: Group, { tools }: Diff): string[] {
  const news = versionsById(group.after)
  return tools.flatMap(({ id, before, after, verdict, bridge }) => {
    if (
      !before ||
      !after ||
      bridge ||
      verdict !== 'compatible' ||
      news.get(id)?.some((kept) => isSameLine(kept, before))
    )
      return []
    return `${labelOf(after)} takes the place of ${before.version}. Callers that ask for ^${before.version} do not get it, and "apply --prune" may retire what they have.`
  })
}

function lockedAgainst({ before, change, group }: Break, locks: NonNullable<Comparison['locks']>): string[] {
  const id = qualifiedId(group, before.id)
  return locks.flatMap(({ consumer, label, tools }) => {
    const version = tools[id]?.version
    if (version === undefined || !isSameLine(before, { version })) return []
    const fate = change.verdict === 'unknown' ? 'may' : 'would'
    return `${consumer} was tested with ${id}@${version} (its lock "${label}"), and ${fate} break on this change.`
  })
}

function unapproved({ before, change }: Break, approval: Approval): Finding {
  const cause = change.changes.find(({ verdict }) => verdict === change.verdict)?.message ?? ''
  const message = `Callers of ${labelOf(before)} ${change.verdict === 'unknown' ? 'may' : 'would'} break. ${cause} ${approval.message}`
  const place = change.after ? placeOf(change.after) : { file: before.file }
  return { rule: 'break_not_approved', message, tool: before.id, ...place }
}
