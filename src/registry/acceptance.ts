import type { JsonObject } from '../base/json.ts'
import { type ComparableTool, compareTools, type ToolComparison } from '../schema/compare-tools.ts'
import { cutAlike } from '../schema/cut-schemas.ts'
import { withReadSchemas } from '../schema/loose/read-tool.ts'
import { withUnreadParts } from '../schema/loose/unread-parts.ts'
import { sameJson } from '../schema/same-json.ts'
import { statedMajorBetween } from './meaning.ts'
import type { Binding, Edge, Tool, ToolVersion } from './model.ts'

export type VersionContent = Pick<ToolVersion, 'definition' | 'traits' | 'responseSchema'> & {
  readonly binding?: Binding
}

/** What callers of `from` experience when they get `to`. */
export function compareVersions(from: VersionContent, to: VersionContent): ToolComparison {
  // Another path or source is taken for the same action at a new address, as a second deployment has.
  const areRoutes = from.binding?.kind === 'http' && to.binding?.kind === 'http'
  const [before, after] = outputsToCompare(from, to)
  const comparable = (version: VersionContent, outputSchema: JsonObject | undefined) => ({
    ...comparableOf({ ...version, definition: { ...version.definition, outputSchema }, responseSchema: undefined }),
    ...(areRoutes && version.binding?.kind === 'http' && { http: { method: version.binding.method } }),
  })
  return withUnreadParts(compareTools(comparable(from, before), comparable(to, after)), from.definition, to.definition)
}

/** Whether callers are shown a response schema is no change to what they get. */
function outputsToCompare(from: VersionContent, to: VersionContent): (JsonObject | undefined)[] {
  const shown = [from.definition.outputSchema, to.definition.outputSchema]
  if (shown.every(Boolean)) return shown
  const [before = shown[0], after = shown[1]] = [from.responseSchema, to.responseSchema]
  return before && after ? cutAlike(before, after) : shown
}

/** A version that was recorded before toolcrib kept response schemas has whichever one its document gives next. */
export function hasResponse(
  { responseSchema }: Pick<VersionContent, 'responseSchema'>,
  other: JsonObject | undefined,
): boolean {
  return !responseSchema || !other || sameJson(responseSchema, other)
}

/** A version as a comparison or a bridge reads it. */
export function comparableOf({ definition, traits, responseSchema = {} }: VersionContent): ComparableTool {
  const { outputSchema = Object.keys(responseSchema).length > 0 ? responseSchema : undefined } = definition
  return { ...withReadSchemas({ ...definition, outputSchema }), ...traits, effect: traits.effect ?? 'write' }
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
  // A long history is mostly patches, and one comparison then answers for a whole run of them.
  const last = lastPatchesOf(tool).get(seen.version)
  if (last && last.semver.compare(server.semver) <= 0 && accepts(tool, server, last)) return true
  if (statedMajorBetween(tool, seen, server)) return false
  const logged = tool.edges.find(({ from, to }) => from === seen.version && to === server.version)
  if (logged && !logged.statedMajor) return isCompatible(logged)
  const { verdict } = compareVersions(seen, server)
  return verdict === 'unknown' ? isReachable(tool.edges.filter(isCompatible), seen, server) : verdict === 'compatible'
}

const lastPatches = new WeakMap<Tool, Map<string, ToolVersion>>()

/** For each version that has one, the highest that a row of proved patches leads to. That accepts all of the row. */
function lastPatchesOf(tool: Tool): ReadonlyMap<string, ToolVersion> {
  let lasts = lastPatches.get(tool)
  if (lasts) return lasts
  lastPatches.set(tool, (lasts = new Map<string, ToolVersion>()))
  const patched = new Map<string, string>()
  for (const { from, to, verdict, bump, statedMajor } of tool.edges)
    if (verdict === 'compatible' && bump === 'patch' && !statedMajor) patched.set(to, from)
  // The highest come first, so each version's own entry is there before it is needed.
  for (const version of tool.versions) {
    const from = patched.get(version.version)
    if (from !== undefined) lasts.set(from, lasts.get(version.version) ?? version)
  }
  return lasts
}

function isReachable(edges: readonly Edge[], start: ToolVersion, end: ToolVersion): boolean {
  const reached = new Set([start.version])
  for (const version of reached) for (const edge of edges) if (edge.from === version) reached.add(edge.to)
  return reached.has(end.version)
}
