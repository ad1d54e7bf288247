import { LRUCache } from 'lru-cache'
import Range from 'semver/classes/range.js'
import type SemVer from 'semver/classes/semver.js'
import { ToolcribError } from '../base/errors.ts'
import { quoted } from '../base/problems.ts'

/** The versions that a caller asks for. The resolver picks the highest of them that is in the pool. */
export interface Constraint {
  readonly text: string
  readonly kind: 'pinned' | 'range' | 'latest-stable' | 'canary'
  admits(version: SemVer, asCandidate?: boolean): boolean
}

const isStable = (version: SemVer): boolean => version.prerelease.length === 0

export const LATEST_STABLE: Constraint = { text: 'latest-stable', kind: 'latest-stable', admits: isStable }
const CANARY: Constraint = {
  text: 'canary',
  kind: 'canary',
  admits: (version, asCandidate = false) => asCandidate || isStable(version),
}

const parsed = new LRUCache<string, Constraint>({ max: 10_000 })

export function parseConstraint(text: string): Constraint {
  const constraint = tryConstraint(text)
  if (constraint) return constraint
  throw new ToolcribError('invalid', 'invalid_constraint', describeBadConstraint(text))
}

export function describeBadConstraint(text: unknown): string {
  return `${quoted(text)} is not a version constraint. Use a version ("=1.2.0"), a range ("^1.2.0"), latest-stable or canary.`
}

export function tryConstraint(text: string): Constraint | undefined {
  if (text === LATEST_STABLE.text) return LATEST_STABLE
  if (text === CANARY.text) return CANARY
  let constraint = parsed.get(text)
  if (!constraint) parsed.set(text, (constraint = readRange(text)))
  return constraint
}

function readRange(text: string): Constraint | undefined {
  // semver reads an empty range, or an empty side of `||`, as "every version", which nobody who typed it meant.
  if (text.length > 256 || text.split('||').some((side) => side.trim() === '')) return undefined
  try {
    const range = new Range(text)
    const kind = /^[=v]*\d+\.\d+\.\d+[^\s|]*$/.test(text) ? 'pinned' : 'range'
    return { text, kind, admits: remembering(range) }
  } catch {
    return undefined
  }
}

const MOST_REMEMBERED = 256

// Testing a range is slow, and a catalog has few distinct numbers.
function remembering(range: Range): (version: SemVer) => boolean {
  const answers = new Map<string, boolean>()
  return (version) => {
    let answer = answers.get(version.version)
    if (answer !== undefined) return answer
    if (answers.size === MOST_REMEMBERED) answers.clear()
    answers.set(version.version, (answer = range.test(version)))
    return answer
  }
}

/** Admits only what both admit. */
export function bothConstraints(granted: Constraint, asked: Constraint): Constraint {
  return {
    text: `${granted.text} and ${asked.text}`,
    kind: granted.kind === 'canary' || granted.kind === 'pinned' ? granted.kind : asked.kind,
    admits: (version, asCandidate) => granted.admits(version, asCandidate) && asked.admits(version, asCandidate),
  }
}
