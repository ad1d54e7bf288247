import type { Catalog } from '../registry/catalog.ts'
import type { Tool, ToolVersion } from '../registry/model.ts'
import { servingOf } from './serving.ts'

export const STANDINGS = [
  'released',
  'deprecated',
  'candidate',
  'held',
  'bridged',
  'partly-served',
  'drifted',
  'absent',
  'rolled-back',
  'retired',
  'blocked',
] as const

export type Standing = (typeof STANDINGS)[number]

/** A version's state in one word, whoever asks. */
export function standingOf(catalog: Catalog, tool: Tool, version: ToolVersion, candidate?: string): Standing {
  if (version.retired) return 'retired'
  if (version.rolledBack) return 'rolled-back'
  if (tool.blocked) return 'blocked'
  const serving = servingOf(catalog, tool, version)
  if (typeof serving === 'string') return serving === 'drifted' ? serving : 'absent'
  if (version.version === candidate) return 'candidate'
  if (version.pools.length === 0) return 'held'
  if (serving.how !== 'directly') return serving.how === 'bridged' ? 'bridged' : 'partly-served'
  return version.deprecation ? 'deprecated' : 'released'
}

/** Whether some or all of a version's calls are refused, because its source has changed under it. */
export function hasDrifted(standing: Standing): boolean {
  return standing === 'drifted' || standing === 'partly-served'
}
