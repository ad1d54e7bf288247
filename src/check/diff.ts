import SemVer from 'semver/classes/semver.js'
import { isJsonObject } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import { type LocatedProblem, problemsError } from '../base/problems.ts'
import { compareVersions, hasResponse } from '../registry/acceptance.ts'
import { largestBump, lineOf } from '../registry/bump.ts'
import { definitionProblem } from '../registry/definition.ts'
import type { Bump, ToolChange, ToolComparison, Verdict } from '../schema/compare-tools.ts'
import { readSchema } from '../schema/loose/read-schema.ts'
import { sameJson } from '../schema/same-json.ts'
import { labelOf, type ToolEntry, whereIs } from './entry.ts'

/** What became of one version of one tool. */
export interface ToolDiff extends Pick<ToolComparison, 'verdict' | 'bump' | 'changes'> {
  readonly id: string
  readonly status: 'added' | 'changed' | 'removed'
  readonly before?: ToolEntry
  readonly after?: ToolEntry
  readonly input?: ToolComparison['input']
  readonly output?: ToolComparison['output']
  /** Set where the verdict is that on calls through a bridge. `to` is the tool that it leads to. */
  readonly bridge?: { readonly name: string; readonly to: string; readonly lossy: boolean }
}

export interface Diff {
  readonly verdict: Verdict
  readonly bump: Bump
  /** Breaks first. */
  readonly tools: readonly ToolDiff[]
  readonly unchanged: number
}

const BY_SEVERITY: readonly Verdict[] = ['breaking', 'unknown', 'compatible']

/** Pairs tools by id and version, wherever they were written, and compares each pair. */
export function diffTools(before: readonly ToolEntry[], after: readonly ToolEntry[]): Diff {
  const [olds, news] = [versionsById(before), versionsById(after)]
  const ids = [...new Set([...olds.keys(), ...news.keys()])].sort()
  const pairs = ids.flatMap((id) => pairVersions(olds.get(id) ?? [], news.get(id) ?? []))
  const unseen = new Map(pairs.map((pair) => [pair, operationChanges(...pair)]))
  const differing = pairs.filter(
    (pair) => !pair[0] || !pair[1] || !isSame(pair[0], pair[1]) || unseen.get(pair)!.length > 0,
  )
  refuseInvalid(differing.flatMap(([old, current]) => (current ? [old ?? [], current].flat() : [])))

  const tools = differing.flatMap((pair) => {
    const described = describe(...pair, news)
    return described ? withChanges(described, unseen.get(pair)!) : []
  })
  return summarize(tools, pairs.length - differing.length)
}

/** The responses of two operations are compared here, unless they are in the definitions as output schemas. */
function operationChanges(before: ToolEntry | undefined, after: ToolEntry | undefined): ToolChange[] {
  const changes = (before?.operation && after?.operation?.changesSince(before.operation)) ?? []
  return before?.definition.outputSchema ? changes.filter(({ side }) => side !== 'output') : changes
}

function withChanges(diff: ToolDiff, more: readonly ToolChange[]): ToolDiff {
  if (more.length === 0) return diff
  const worst = (parts: readonly { readonly verdict: Verdict }[]): Verdict =>
    BY_SEVERITY.find((verdict) => parts.some((part) => part.verdict === verdict)) ?? 'compatible'
  const outputs = more.filter(({ side }) => side === 'output')
  return {
    ...diff,
    verdict: worst([diff, ...more]),
    bump: largestBump([diff, ...more].map(({ bump }) => bump)),
    changes: [...diff.changes, ...more],
    ...(outputs.length > 0 && { output: { verdict: worst(outputs), witness: outputs[0]!.witness } }),
  }
}

export function summarize(tools: readonly ToolDiff[], unchanged: number): Diff {
  const sorted = tools.toSorted((a, b) => BY_SEVERITY.indexOf(a.verdict) - BY_SEVERITY.indexOf(b.verdict))
  const verdict = sorted[0]?.verdict ?? 'compatible'
  return { verdict, bump: largestBump(tools.map(({ bump }) => bump)), tools: sorted, unchanged }
}

/** Throws for definitions that could not be published, with the path of each fault. */
function refuseInvalid(entries: readonly ToolEntry[]): void {
  const problems = entries.flatMap((entry) => {
    const problem = definitionProblem(entry.definition, DEFAULT_LIMITS, isReadLoosely(entry))
    return problem ? [{ where: whereIs(entry), message: `${labelOf(entry)}: ${problem}.` }] : []
  })
  if (problems.length > 0) throw problemsError('invalid_definition', problems)
}

/** The author of a tool list can mend a part that has no plain meaning, and is told of it. */
function isReadLoosely({ binding, operation, definition: { inputSchema, outputSchema = {} } }: ToolEntry): boolean {
  if (binding ?? operation) return !binding
  return [inputSchema, outputSchema].every((schema) => isJsonObject(schema) && readSchema(schema).lost.length === 0)
}

export function byVersion(a: ToolEntry, b: ToolEntry): number {
  return a.version && b.version ? new SemVer(a.version).compare(b.version) : 0
}

export function isSameLine(a: Pick<ToolEntry, 'version'>, b: Pick<ToolEntry, 'version'>): boolean {
  return !a.version || !b.version || lineOf(new SemVer(a.version)) === lineOf(new SemVer(b.version))
}

/** Each tool's versions, the lowest first. */
export function versionsById(entries: readonly ToolEntry[]): Map<string, ToolEntry[]> {
  const byId = new Map<string, ToolEntry[]>()
  const problems: LocatedProblem[] = []
  for (const entry of entries) {
    const versions = byId.get(entry.id) ?? []
    const twin = versions.find((other) => byVersion(other, entry) === 0)
    if (!twin) byId.set(entry.id, [...versions, entry].sort(byVersion))
    else if (!isSame(twin, entry)) {
      problems.push({
        where: whereIs(entry),
        message: `${labelOf(entry)} is also at ${whereIs(twin)}, with other content.`,
      })
    }
  }
  if (problems.length > 0) throw problemsError('duplicate_tool', problems)
  return byId
}

type Pair = readonly [before: ToolEntry | undefined, after: ToolEntry | undefined]

/** A version is paired with itself, else with the one below it, else with one above it that went away. */
function pairVersions(olds: readonly ToolEntry[], news: readonly ToolEntry[]): Pair[] {
  const gone = olds.filter((old) => !news.some((current) => byVersion(old, current) === 0))
  const pairs = news.map((current): Pair => [olds.findLast((old) => byVersion(old, current) <= 0) ?? gone[0], current])
  const unpaired = gone.filter((old) => !pairs.some(([paired]) => paired === old))
  return [...pairs, ...unpaired.map((old): Pair => [old, undefined])]
}

function isSame(a: ToolEntry, b: ToolEntry): boolean {
  const content = ({ definition, traits, binding }: ToolEntry) => [definition, traits, binding]
  const isSameResponse = Boolean(a.operation && b.operation) || hasResponse(a, b.responseSchema)
  return a.version === b.version && sameJson(content(a), content(b)) && isSameResponse
}

function describe(
  before: ToolEntry | undefined,
  after: ToolEntry | undefined,
  news: ReadonlyMap<string, readonly ToolEntry[]>,
): ToolDiff | undefined {
  if (before && after) return { id: after.id, status: 'changed', before, after, ...compare(before, after) }
  if (after) return { id: after.id, status: 'added', after, verdict: 'compatible', bump: 'minor', changes: [] }
  if (!before) return undefined

  const remaining = news.get(before.id) ?? []
  const takesOver = (other: ToolEntry): boolean => byVersion(before, other) < 0 && isSameLine(before, other)
  if (remaining.some(takesOver)) return undefined
  const change =
    remaining.length > 0
      ? { ...REMOVAL, message: 'This version was removed, and no later one of its line is left.' }
      : REMOVAL
  return { id: before.id, status: 'removed', before, verdict: 'breaking', bump: 'major', changes: [change] }
}

export const REMOVAL: ToolChange = {
  class: 'removed',
  side: 'tool',
  path: '',
  verdict: 'breaking',
  bump: 'major',
  message: 'The tool was removed.',
}

/** A new path or source breaks no caller's arguments, but a reviewer should see that other code now answers. */
function addressChange(from: string, to: string): ToolChange {
  const message = `The tool is now sent to ${to}, and no longer to ${from}.`
  return { class: 'behaviour-changed', side: 'tool', path: 'http', verdict: 'compatible', bump: 'patch', message }
}

function addressOf({ binding }: ToolEntry): string | undefined {
  return binding?.kind === 'http' ? `${binding.path} of ${binding.source}` : binding && (binding.source ?? 'a function')
}

function compare(before: ToolEntry, after: ToolEntry): ToolComparison {
  // Only manifests have traits, so beside a listed tool they would all seem to have changed.
  const comparable = (entry: ToolEntry) => ({
    ...entry,
    ...(!(before.binding && after.binding) && { traits: {} }),
    // The responses of two documents are compared whole, by `operationChanges`.
    ...(before.operation && after.operation && { responseSchema: undefined }),
  })
  const comparison = compareVersions(comparable(before), comparable(after))
  const [from, to] = [addressOf(before), addressOf(after)]
  if (!from || !to || from === to) return comparison
  const changes = [...comparison.changes, addressChange(from, to)]
  return { ...comparison, bump: largestBump([comparison.bump, 'patch']), changes }
}
