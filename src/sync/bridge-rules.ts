import intersects from 'semver/ranges/intersects.js'
import subset from 'semver/ranges/subset.js'
import { wayRoundPolicy } from '../access/bridge-policies.ts'
import { locateErrors, ToolcribError } from '../base/errors.ts'
import { canonicalJson, type JsonObject } from '../base/json.ts'
import { Translation } from '../bridge/translation.ts'
import { comparableOf } from '../registry/acceptance.ts'
import { linksOf, prepareLink, toolsOf } from '../registry/bridges.ts'
import type { Catalog } from '../registry/catalog.ts'
import { parseConstraint } from '../registry/constraint.ts'
import type { Draft } from '../registry/draft.ts'
import type { Bridge, Owner, Tool } from '../registry/model.ts'
import { compilePattern } from '../registry/pattern.ts'
import { putSetting } from '../registry/settings.ts'
import { bridgeName, type BridgeSpec, destinationOf } from '../registry/specs/bridge.ts'

/**
 * Sets bridges, and refuses one that is new or changed and could not work. One that has only stopped fitting is let
 * be: it is reported and not used, and must not keep a server from starting. `locate` gives a bridge's place in its file.
 */
export function putBridges(
  draft: Draft,
  owner: Owner,
  specs: readonly BridgeSpec[],
  locate: (index: number) => string | undefined = () => undefined,
): Bridge[] {
  const bridges = specs.map((spec) => ({ name: bridgeName(spec), owner, spec }))
  const changed = bridges.filter(
    (bridge) => canonicalJson(draft.catalog.bridges.get(bridge.name)) !== canonicalJson(bridge),
  )
  const forEach = (some: readonly Bridge[], work: (bridge: Bridge) => void) => {
    for (const bridge of some)
      locateErrors(locate(bridges.indexOf(bridge)) || `The bridge ${bridge.name}`, () => work(bridge))
  }
  forEach(bridges, (bridge) => {
    if (bridges.find(({ name }) => name === bridge.name) !== bridge)
      throw invalid(`Another bridge is named "${bridge.name}". Give one of the two a name of its own.`)
    putSetting(draft, 'bridge', bridge)
  })
  forEach(changed, (bridge) => {
    refuseCircle([...draft.catalog.bridges.values()], [bridge])
    refuseMisfit(draft.catalog, bridge)
  })
  return bridges
}

/** A tool that is not known yet is no fault: a bridge may come before the version that needs it. */
function refuseMisfit(catalog: Catalog, bridge: Bridge): void {
  const problems = toolsOf(catalog, bridge).flatMap((tool) => problemsWith(catalog, bridge, tool))
  if (problems.length > 0 && !problems.includes(undefined)) throw problems[0]!
}

/** For each version that the bridge starts from, why it does not lead to the newest one, or undefined if it does. */
function problemsWith(catalog: Catalog, bridge: Bridge, tool: Tool): (ToolcribError | undefined)[] {
  const sources = tool.versions.filter(({ semver }) => parseConstraint(bridge.spec.from).admits(semver))
  return sources.map((from) => {
    const [link] = linksOf(catalog, bridge, from)
    if (!link) return problemOfSteps(comparableOf(from).inputSchema, bridge.spec)
    const hop = prepareLink(link)
    if ('problem' in hop) return hop.problem
    const wayRound = wayRoundPolicy(catalog, link)
    if (wayRound) throw wayRound
    return undefined
  })
}

function problemOfSteps(schema: JsonObject, spec: BridgeSpec): ToolcribError | undefined {
  try {
    new Translation('arguments', schema, spec.arguments ?? [])
    return undefined
  } catch (error) {
    if (error instanceof ToolcribError) return error
    throw error
  }
}

/** Follows every bridge that can come after the last of `way`, and throws if that leads back to its first. */
function refuseCircle(all: readonly Bridge[], way: readonly Bridge[], visited = new Set<Bridge>()): void {
  const [first, last] = [way[0]!, way.at(-1)!]
  const { tool = last.spec.tool, range } = destinationOf(last.spec.to)
  for (const next of all) {
    if (!compilePattern(next.spec.tool)(tool) && !compilePattern(tool)(next.spec.tool)) continue
    // A bridge leads only to versions that it does not start from, so =1.0.0 to ^1 is no circle.
    const isItself = next.name === last.name
    if (isItself ? !subset(range, next.spec.from) : !intersects(range, next.spec.from)) continue
    if (next.name === first.name) {
      const stops = [...way, first].map(({ spec }) => `${spec.tool}@${spec.from}`)
      throw invalid(`It makes a circle: ${stops.join(' leads to ')}.`, { witness: stops })
    }
    if (!visited.has(next)) refuseCircle(all, [...way, next], visited.add(next))
  }
}

function invalid(message: string, details?: unknown): ToolcribError {
  return new ToolcribError('invalid', 'invalid_bridge', message, { details })
}
