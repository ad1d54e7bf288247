import { hash } from 'node:crypto'
import type SemVer from 'semver/classes/semver.js'
import { loadAnyAscii } from '#packages'
import { isCompatible } from './acceptance.ts'
import { lineOf } from './bump.ts'
import { wireKey, type Catalog } from './catalog.ts'
import { versionOf, type Edge, type Tool } from './model.ts'
import { parseToolId } from './names.ts'

export const META_TOOL_NAMES = [
  'search_tools',
  'describe_tool',
  'call_tool',
  'call_read_tool',
  'read_result',
  'run_code',
] as const

// Providers allow 64 characters, and clients add a prefix of their own.
const MAX_LENGTH = 48
const HASH_LENGTH = 6

/**
 * A new version shares the name of the one below it, if it accepts that one. Else it shares with the one above, if that
 * accepts it and is the lowest of its name. `edges` are the new version's, on each side the nearest first.
 */
export function sharedWireName(tool: Tool, version: string, edges: readonly Edge[]): string | undefined {
  const below = edges.find(({ to }) => to === version)
  if (below && isCompatible(below)) return versionOf(tool, below.from)?.wireName
  const above = edges.find(({ from }) => from === version)
  const next = above && isCompatible(above) ? versionOf(tool, above.to) : undefined
  if (!next) return undefined
  const lowestOfName = tool.versions.findLast(({ wireName }) => wireName === next.wireName)
  return lowestOfName === next ? next.wireName : undefined
}

/** A name that no version has had. A tool's later names end in their line: `orders__get_order__v2`. */
export function newWireName(catalog: Catalog, id: string, version: SemVer, prefix: boolean): string {
  const { namespace, name } = parseToolId(id)
  const stem = (prefix ? `${namespace}__${inAscii(name)}` : inAscii(name))
    .replaceAll(/[^\w-]/gu, '_')
    .replace(/^(?=[\d-])/, '_')
  const suffix = catalog.tools.get(id) ? `__v${lineOf(version).replace('.', '_')}` : ''
  const isFree = (candidate: string): boolean => {
    const key = wireKey(candidate)
    return (
      candidate.length <= MAX_LENGTH && !catalog.wireNames.get(key) && !META_TOOL_NAMES.some((meta) => meta === key)
    )
  }
  let candidate = stem + suffix
  for (let attempt = 0; !isFree(candidate); attempt++) {
    const tag = `_${hash('sha256', `${id}\n${attempt}`).slice(0, HASH_LENGTH)}${suffix}`
    candidate = stem.slice(0, MAX_LENGTH - tag.length) + tag
  }
  return candidate
}

/** Providers take only ASCII, in which 查询天气 is ChaXunTianQi. A model can read that, and tell it from another name. */
function inAscii(name: string): string {
  return /^[ -~]*$/.test(name) ? name : loadAnyAscii().default(name) || name
}
