import type { CallRecord } from '../../base/call-record.ts'
import { parseJson, stringifyJson } from '../../base/json.ts'
import type { ToolResult } from '../../base/tool.ts'
import { isNoise, type PathCount, type Tally } from '../statistics/tally.ts'
import { differencesOf, isReshaped, type ResultContent, type Difference, type EqualityRules } from './difference.ts'

/** How a call ended, safe from whatever its caller does to the result. */
export interface CallAnswer {
  readonly record: CallRecord
  /** The result as JSON. Absent where it is too large to compare. */
  readonly body: string | undefined
}

const MOST_CHARACTERS = 1_000_000
const MOST_PATHS = 100
const OTHER_PATHS = '$…'
/** The baseline answered with an error, and the candidate did not. */
const OUTCOME = '$(outcome)'
/** After this many rechecks a path's nature is known, and the baseline is left in peace. */
const SETTLED = 20
/** One repeat misses half of the noise in a field with two values. */
const REPEATS = 2

export function answerOf(record: CallRecord, { content, structuredContent }: ToolResult): CallAnswer {
  const size = content.reduce((sum, { text, data }) => sum + (text ?? (typeof data === 'string' ? data : '')).length, 0)
  if (size > MOST_CHARACTERS) return { record, body: undefined }
  const body = stringifyJson({ content, structuredContent })
  return { record, body: body.length > 3 * MOST_CHARACTERS ? undefined : body }
}

export interface AnswerPair {
  readonly baseline: CallAnswer
  readonly candidate: CallAnswer
  /** Asks the baseline once more. Absent for a write. */
  readonly again?: () => Promise<CallAnswer>
}

/**
 * Counts a pair of answers, and gives the differences that are held against the candidate. Where they differ, the
 * baseline is asked again: what it does not repeat itself, such as a time or a fresh id, is noise.
 */
export async function comparePair(
  tally: () => Tally,
  { baseline, candidate, again }: AnswerPair,
  rules: EqualityRules,
): Promise<Difference[]> {
  const found = differencesBetween(baseline, candidate, rules)?.slice(0, MOST_PATHS)
  if (!found) return []
  const counted = found.map((difference) => ({ difference, count: countAt(tally(), difference.label), noisy: false }))
  const open = counted.filter(({ count }) => count.rechecked < SETTLED)

  for (let repeat = 0; again && repeat < REPEATS && open.some(({ noisy }) => !noisy); repeat++) {
    const unsteady = differencesBetween(baseline, await again(), rules)
    // Without a second answer, noise cannot be told from a fault.
    if (!unsteady) return []
    for (const entry of open) entry.noisy ||= unsteady.some((noise) => explains(noise, entry.difference))
  }
  for (const { count, noisy } of again ? open : []) {
    count.rechecked++
    if (noisy) count.noisy++
  }

  tally().compared++
  for (const { count } of counted) count.differed++
  const real = counted.filter(({ count, noisy }) => !noisy && !isNoise(count))
  const noisiness = ({ noisy, rechecked }: PathCount): number => noisy / (rechecked + 1)
  const [surest] = real.toSorted((a, b) => noisiness(a.count) - noisiness(b.count))
  if (surest) surest.count.blamed++
  return real.map(({ difference }) => difference)
}

/** Undefined where there is nothing to compare. A candidate's own failure is for the other gates. */
function differencesBetween(baseline: CallAnswer, other: CallAnswer, rules: EqualityRules): Difference[] | undefined {
  if (baseline.body === undefined || other.body === undefined) return undefined
  if (baseline.record.code === 'tool_error' && !rules.shapeOnly) {
    if (other.record.code === 'tool_error') return []
    return other.record.code ? undefined : [{ label: OUTCOME, path: [], baseline: 'an error', candidate: 'a result' }]
  }
  if (baseline.record.code || other.record.code) return undefined
  return differencesOf(parseJson(baseline.body) as ResultContent, parseJson(other.body) as ResultContent, rules)
}

function countAt({ paths }: Tally, label: string): PathCount {
  const key = paths[label] || Object.keys(paths).length < MOST_PATHS ? label : OTHER_PATHS
  return (paths[key] ??= { differed: 0, blamed: 0, rechecked: 0, noisy: 0 })
}

/** That an id is new each time does not explain why the candidate has none. */
function explains(noise: Difference, difference: Difference): boolean {
  const { label } = difference
  if (label === noise.label) return isReshaped(noise) || !isReshaped(difference)
  return label.startsWith(`${noise.label}.`) || label.startsWith(`${noise.label}[`)
}
