import SemVer from 'semver/classes/semver.js'
import type { Bump } from '../schema/compare-tools.ts'

const SIZES: readonly Bump[] = ['none', 'patch', 'minor', 'major']

export function largestBump(bumps: readonly Bump[]): Bump {
  return SIZES.findLast((size) => bumps.includes(size)) ?? 'none'
}

/** A line is what a caret range spans: a major, or a 0.minor. */
export function lineOf({ major, minor }: SemVer): string {
  return major === 0 ? `0.${minor}` : String(major)
}

/** Whether going from one number to a higher one tells callers enough about a change of this size. */
export function coversBump(from: SemVer, to: SemVer, needed: Bump): boolean {
  if (lineOf(from) !== lineOf(to)) return true
  // Semver promises nothing between a version and its own pre-releases.
  if (from.compareMain(to) === 0) return from.compare(to) !== 0 || needed === 'none'
  if (needed === 'minor') return to.major === 0 || to.minor > from.minor
  return needed !== 'major'
}

/** The lowest number after `from` that covers a change of this size. */
export function nextVersion(from: SemVer, needed: Bump): string {
  const step = SIZES[Math.max(1, SIZES.indexOf(needed) - (from.major === 0 ? 1 : 0))] as Exclude<Bump, 'none'>
  return new SemVer(`${from.major}.${from.minor}.${from.patch}`).inc(step).version
}
