import { accepts } from '../registry/acceptance.ts'
import { runningOn, type Tool, type ToolVersion } from '../registry/model.ts'

/** Why nothing in this process can run a version. */
export type Unservable = 'not-configured' | 'absent' | 'drifted'

/**
 * The version whose code runs a call to `version`. A source that changes in place runs only its newest code, so an
 * older version is served for as long as that code accepts it.
 */
export function runnerOf(tool: Tool, version: ToolVersion): ToolVersion | 'absent' | 'drifted' {
  if (version.binding.kind !== 'listed') return version
  const running = runningOn(tool, version.binding.source)
  if (!running) return 'absent'
  return accepts(tool, running, version) ? running : 'drifted'
}
