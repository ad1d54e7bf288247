import * as z from 'zod'
import { parseInput } from '../base/problems.ts'
import { type ComparableTool, compareTools as compareDirectly, type ToolComparison } from '../schema/compare-tools.ts'
import { PreparedBridge } from './prepared-bridge.ts'
import { type BridgeSteps, stepsFields } from './steps.ts'

export interface CompareOptions {
  /** Judges what callers of the old tool experience through these steps. A `set` with no value does nothing. */
  readonly bridge?: BridgeSteps | undefined
}

/**
 * What the callers of `oldTool` experience when `newTool` takes its place. Throws for a schema that is invalid, and for a
 * bridge that names a missing path or would overwrite a value.
 */
export function compareTools(
  oldTool: ComparableTool,
  newTool: ComparableTool,
  { bridge }: CompareOptions = {},
): ToolComparison {
  const direct = compareDirectly(oldTool, newTool)
  if (bridge === undefined) return direct
  const steps = parseInput(z.object({ bridge: z.object(stepsFields) }), { bridge }, 'invalid_bridge').bridge
  // A bridge is chosen by version numbers, so the new version needs the same number with it as without it.
  return { ...new PreparedBridge(oldTool, newTool, steps).comparison, bump: direct.bump }
}
