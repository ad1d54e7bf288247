import type { Tool, ToolVersion } from '../registry/model.ts'
import { runnerOf } from './servable.ts'

export const STANDINGS = [
  'released',
  'deprecated',
  'candidate',
  'held',
  'drifted',
  'absent',
  'rolled-back',
  'retired',
] as const

export type Standing = (typeof STANDINGS)[number]

/** A version's state in one word, whoever asks. */
export function standingOf(tool: Tool, version: ToolVersion, candidate?: string): Standing {
  if (version.retired) return 'retired'
  if (version.rolledBack) return 'rolled-back'
  const runner = runnerOf(tool, version)
  if (typeof runner === 'string') return runner
  if (version.version === candidate) return 'candidate'
  if (version.pools.length === 0) return 'held'
  return version.deprecation ? 'deprecated' : 'released'
}
