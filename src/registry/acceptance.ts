import { type ComparableTool, compareTools, type ToolComparison } from '../schema/compare-tools.ts'
import { withReadSchemas } from '../schema/loose/read-tool.ts'
import { withUnreadParts } from '../schema/loose/unread-parts.ts'
import { statedMajorBetween } from './meaning.ts'
import type { Binding, Edge, PublishedVersion, Tool, ToolVersion } from './model.ts'

export type VersionContent = Pick<PublishedVersion, 'definition' | 'traits'> & { readonly binding?: Binding }

/** What callers of `from` experience when they get `to`. */
export function compareVersions(from: VersionContent, to: VersionContent): ToolComparison {
  // Another path or source is taken for the same action at a new address, as a second deployment has.
  const areRoutes = from.binding?.kind === 'http' && to.binding?.kind === 'http'
  const comparable = (version: VersionContent) => ({
    ...comparableOf(version),
    ...(areRoutes && version.binding?.kind === 'http' && { http: { method: version.binding.method } }),
  })
  return withUnreadParts(compareTools(comparable(from), comparable(to)), from.definition, to.definition)
}

/** A version as a comparison or a bridge reads it. */
export function comparableOf({ definition, traits }: VersionContent): ComparableTool {
  return { ...withReadSchemas(definition), ...traits, effect: traits.effect ?? 'write' }
}

export function isCompatible(edge: Edge): boolean {
  return edge.verdict === 'compatible' || edge.accepted !== undefined
}

const decided = new WeakMap<Tool, Map<string, boolean>>()

/** Whether `server` can answer every call that was written for `seen`. */
export function accepts(tool: Tool, server: ToolVersion, seen: ToolVersion): boolean {
  if (server.version === seen.version) return true
  let pairs = decided.get(tool)
  if (!pairs) decided.set(tool, (pairs = new Map<string, boolean>()))
  const pair = `${seen.version} ${server.version}`
  let answer = pairs.get(pair)
  if (answer === undefined) pairs.set(pair, (answer = decide(tool, server, seen)))
  return answer
}

// The log has verdicts for neighbours only. Any other pair is compared, since a change may have been undone on the way.
function decide(tool: Tool, server: ToolVersion, seen: ToolVersion): boolean {
  if (statedMajorBetween(tool, seen, server)) return false
  const logged = tool.edges.find(({ from, to }) => from === seen.version && to === server.version)
  if (logged && !logged.statedMajor) return isCompatible(logged)
  const { verdict } = compareVersions(seen, server)
  return verdict === 'unknown' ? isReachable(tool.edges.filter(isCompatible), seen, server) : verdict === 'compatible'
}

function isReachable(edges: readonly Edge[], start: ToolVersion, end: ToolVersion): boolean {
  const reached = new Set([start.version])
  for (const version of reached) for (const edge of edges) if (edge.from === version) reached.add(edge.to)
  return reached.has(end.version)
}
