import { accepts } from './acceptance.ts'
import type { Tool, ToolVersion } from './model.ts'

/**
 * The steps from one version up to another, passing over what was rolled back. Compatible steps are joined, so that
 * each break stands alone, with the changes that a caller must make for it.
 */
export function upgradeChain(tool: Tool, from: ToolVersion, to: ToolVersion): [ToolVersion, ToolVersion][] {
  const isStop = (version: ToolVersion): boolean =>
    version === to ||
    (version.semver.compare(from.semver) > 0 &&
      version.semver.compare(to.semver) < 0 &&
      !version.rolledBack &&
      version.semver.prerelease.length === 0)
  if (from.semver.compare(to.semver) >= 0) return []

  const steps: [ToolVersion, ToolVersion][] = []
  let start = from
  let previous = from
  for (const stop of tool.versions.filter(isStop).reverse()) {
    if (!accepts(tool, stop, previous)) {
      if (start !== previous) steps.push([start, previous])
      steps.push([previous, stop])
      start = stop
    }
    previous = stop
  }
  return start === to ? steps : [...steps, [start, to]]
}
