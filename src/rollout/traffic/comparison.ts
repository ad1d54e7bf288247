import type { CallRecord } from '../../base/call-record.ts'
import { parseJson, stringifyJson } from '../../base/json.ts'
import type { ToolResult } from '../../base/tool.ts'
import { isNoise, type PathCount, type Tally } from '../statistics/tally.ts'
import {
  compareResults,
  isReshaped,
  type Difference,
  type EqualityRules,
  type ResultComparison,
  type ResultContent,
} from './difference.ts'

/** How a call ended, safe from whatever its caller does to the result. */
export interface CallAnswer {
  readonly record: CallRecord
  /** The result as JSON. Absent where it is too large to compare. */
  readonly body: string | undefined
}

const MOST_CHARACTERS = 1_000_000
const MOST_PATHS = 100
/** Counts what differs past that limit. It stands for many places, so it never becomes noise. */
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
  /** Asks the baseline once more. Absent for a write, unless both versions have a sandbox. */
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
  // A failure is for the other gates.
  if (!isComparable(baseline, candidate, rules)) return []
  const giveUp = (): Difference[] => {
    tally().uncompared++
    return []
  }
  const found = compareAnswers(baseline, candidate, rules)
  if (!found) return giveUp()
  const { paths } = tally()
  const room = MOST_PATHS - Object.keys(paths).length
  const fresh = found.differences.filter(({ key }) => !paths[key])
  for (const { key } of fresh.slice(0, Math.max(0, room))) paths[key] = emptyCount()
  const counted = found.differences.map((difference) => ({ difference, count: paths[difference.key], noisy: false }))
  const open = counted.filter(({ count }) => !count || count.rechecked < SETTLED)

  for (let repeat = 0; again && repeat < REPEATS && open.some(({ noisy }) => !noisy); repeat++) {
    const repeated = await again()
    const unsteady = isComparable(baseline, repeated, rules) && compareAnswers(baseline, repeated, rules)
    // Without a second answer, noise cannot be told from a fault.
    if (!unsteady) return giveUp()
    const isExplained = explainedBy(unsteady.differences)
    for (const entry of open) entry.noisy ||= isExplained(entry.difference)
  }
  for (const { count, noisy } of again ? open : []) {
    if (!count) continue
    count.rechecked++
    if (noisy) count.noisy++
  }

  const real = counted.filter(({ count, noisy }) => !noisy && !(count && isNoise(count)))
  const countOf = ({ count }: (typeof real)[number]): PathCount => count ?? (paths[OTHER_PATHS] ??= emptyCount())
  const blamable = new Set(real.map(countOf))
  for (const count of new Set([...counted.flatMap((entry) => entry.count ?? []), ...blamable])) count.differed++
  const isAllNoise = counted.length > 0 && found.agreed === 0
  if (real.length === 0 && (isAllNoise || !found.isWhole)) return giveUp()

  tally().compared++
  if (!rules.shapeOnly && !baseline.record.code) tally().comparedByValue++
  const noisiness = ({ noisy, rechecked }: PathCount): number => noisy / (rechecked + 1)
  const [surest] = [...blamable].sort((a, b) => noisiness(a) - noisiness(b))
  if (surest) surest.blamed++
  return real.map(({ difference }) => difference)
}

function isComparable({ record: baseline }: CallAnswer, { record: other }: CallAnswer, rules: EqualityRules): boolean {
  if (baseline.code === 'tool_error' && !rules.shapeOnly) return !other.code || other.code === 'tool_error'
  return !baseline.code && !other.code
}

/** Undefined where an answer is too large, or asks for input. */
function compareAnswers(baseline: CallAnswer, other: CallAnswer, rules: EqualityRules): ResultComparison | undefined {
  if (baseline.body === undefined || other.body === undefined) return undefined
  const isAlike = baseline.record.code ? other.record.code : baseline.body === other.body
  if (isAlike) return { differences: [], agreed: 1, isWhole: true }
  if (!baseline.record.code)
    return compareResults(parseJson(baseline.body) as ResultContent, parseJson(other.body) as ResultContent, rules)
  const outcome = { label: OUTCOME, key: OUTCOME, path: [], baseline: 'an error', candidate: 'a result' }
  return { differences: [outcome], agreed: 0, isWhole: true }
}

function emptyCount(): PathCount {
  return { differed: 0, blamed: 0, rechecked: 0, noisy: 0 }
}

/**
 * Whether the baseline's differences from itself explain one of the candidate's. That an id is new each time does not
 * explain why the candidate has none. A value that changes as a whole explains every difference inside it.
 */
function explainedBy(noise: readonly Difference[]): (difference: Difference) => boolean {
  const byKey = new Map(noise.map((each) => [each.key, each]))
  const wholes = noise.filter(({ key, label }) => key === label)
  return (difference) => {
    const same = byKey.get(difference.key)
    if (same) return isReshaped(same) || !isReshaped(difference)
    const { key } = difference
    return wholes.some(({ label }) => key.startsWith(label) && '.[~'.includes(key.charAt(label.length)))
  }
}
