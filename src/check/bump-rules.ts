import { ToolcribError } from '../base/errors.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import { coversBump, largestBump, nextVersion } from '../registry/bump.ts'
import { emptyCatalog } from '../registry/catalog.ts'
import { digestOf } from '../registry/digest.ts'
import { Draft } from '../registry/draft.ts'
import { publish } from '../registry/publish.ts'
import type { Submission } from '../registry/submission.ts'
import type { Group } from './comparison.ts'
import { byVersion, type Diff, isSameLine, type ToolDiff, versionsById } from './diff.ts'
import { placeOf, type ToolEntry } from './entry.ts'
import type { Finding } from './finding.ts'
import type { ReleaseVersions } from './release-version.ts'

/** Whether the version numbers tell callers the truth about the changes. */
export function bumpFindings({ before, release }: Group, diff: Diff, acceptUnknown: boolean): Finding[] {
  if (release) return releaseFindings(release, diff, acceptUnknown)
  return [...diff.tools.flatMap(loweredFindings), ...gateFindings(before, diff, acceptUnknown)]
}

/** Publishes what changed into a registry that holds the base, so that the answer is the one that `publish` will give. */
function gateFindings(before: readonly ToolEntry[], { tools }: Diff, acceptUnknown: boolean): Finding[] {
  const olds = versionsById(before)
  // A new line covers any change, so its first version need not be compared with the base a second time.
  const continued = tools.filter(({ id, after }) => after && olds.get(id)?.some((old) => isSameLine(old, after)))
  const draft = draftHolding([...new Set(continued.flatMap(({ id }) => olds.get(id) ?? []))])
  const findings: Finding[] = []
  for (const entry of tools.flatMap(({ after }) => after ?? []).sort(byVersion)) {
    try {
      const submission = submissionOf(entry)
      if (submission) publish(draft, submission, { limits: DEFAULT_LIMITS, acceptUnknown })
    } catch (error) {
      if (!(error instanceof ToolcribError)) throw error
      findings.push({ rule: error.code, message: error.message, tool: entry.id, ...placeOf(entry) })
    }
  }
  return findings
}

/** A registry with these versions in it. They pass no gate, since the past is as it is. */
export function draftHolding(entries: readonly ToolEntry[]): Draft {
  const draft = new Draft(emptyCatalog(), { time: 0, actor: 'check' })
  for (const old of entries.flatMap((entry) => submissionOf(entry) ?? [])) {
    draft.add({
      type: 'published',
      ...old,
      digest: digestOf(old.definition),
      wireName: old.tool,
      numbering: 'stated',
      edges: [],
    })
  }
  return draft
}

function submissionOf({
  id,
  version,
  definition,
  traits,
  binding,
}: ToolEntry): (Submission & { version: string }) | undefined {
  return version && binding ? { tool: id, version, definition, traits, binding } : undefined
}

function loweredFindings({ id, before, after }: ToolDiff): Finding[] {
  if (!before || !after || byVersion(before, after) <= 0) return []
  const message = `${id} went down from ${before.version} to ${after.version}. To go back, use "toolcrib rollback", or publish the old content under a higher version.`
  return [{ rule: 'version_lowered', message, tool: id, ...placeOf(after) }]
}

function releaseFindings(
  { before, after, file, line }: ReleaseVersions,
  diff: Diff,
  acceptUnknown: boolean,
): Finding[] {
  if (!before) return []
  if (after.compare(before) < 0) {
    return [
      {
        rule: 'version_lowered',
        message: `The version went down from ${before.version} to ${after.version}.`,
        file,
        line,
      },
    ]
  }
  const needed = largestBump(
    diff.tools.map((tool) => (acceptUnknown && tool.verdict === 'unknown' ? provedBump(tool) : tool.bump)),
  )
  if (coversBump(before, after, needed)) return []
  const step =
    after.compare(before) === 0 ? `is still ${after.version}` : `went from ${before.version} to ${after.version}`
  const message = `The changes to the tools need a ${needed} bump, and the version ${step}. Make it ${nextVersion(before, needed)} or higher.`
  return [{ rule: 'bump_too_small', message, file, line }]
}

function provedBump({ changes }: ToolDiff): Diff['bump'] {
  return largestBump(['patch', ...changes.filter(({ verdict }) => verdict !== 'unknown').map(({ bump }) => bump)])
}
