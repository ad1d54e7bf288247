import { ToolcribError } from '../base/errors.ts'
import { groupBy } from '../base/group-by.ts'
import type { JsonObject } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { type Coverage, PreparedBridge } from '../bridge/prepared-bridge.ts'
import { BridgeFailure } from '../bridge/translation.ts'
import { accepts, comparableOf } from './acceptance.ts'
import type { Catalog } from './catalog.ts'
import { parseConstraint } from './constraint.ts'
import type { Bridge, Tool, ToolVersion } from './model.ts'
import { compilePattern, PatternMap } from './pattern.ts'
import { destinationOf } from './specs/bridge.ts'

/** One stored bridge, made ready for one pair of versions. */
export interface Hop {
  readonly bridge: Bridge
  readonly from: ToolVersion
  readonly to: ToolVersion
  readonly prepared: PreparedBridge
  /** Set on a last hop that nobody wrote. It has no steps, and carries the calls that fit both of its versions. */
  readonly isImplied?: true
}

/** A stored bridge whose steps do not fit a pair of versions that its ranges cover. It is not used for them. */
export interface Misfit {
  readonly bridge: Bridge
  readonly from: ToolVersion
  readonly to: ToolVersion
  /** Names the step, and gives a witness. */
  readonly problem: ToolcribError
}

/** The bridges, one after another, from the version that a caller saw to `target`. */
export class BridgeChain {
  readonly hops: readonly Hop[]
  readonly target: ToolVersion

  constructor(hops: readonly Hop[]) {
    this.hops = hops
    this.target = hops.at(-1)!.to
  }

  /** That of its weakest bridge. A witness is a call or a result of the bridge that it is about. */
  get coverage(): Coverage {
    const all = this.hops.map(({ prepared }) => prepared.coverage)
    const extent = (['partial', 'unproved'] as const).find((kind) => all.some((each) => each.extent === kind))
    return { extent: extent ?? 'proved', lossy: all.some(({ lossy }) => lossy), gaps: all.flatMap(({ gaps }) => gaps) }
  }

  /** Whether its last hop is one that nobody wrote. */
  get isExtended(): boolean {
    return this.hops.at(-1)!.isImplied === true
  }

  get changesResults(): boolean {
    return this.hops.some(({ prepared }) => prepared.changesResults)
  }

  /** See `PreparedBridge.arguments`. */
  arguments(args: JsonObject): JsonObject | BridgeFailure {
    for (const { prepared } of this.hops) {
      const translated = prepared.arguments(args)
      if (translated instanceof BridgeFailure) return translated
      args = translated
    }
    return args
  }

  /** The data of a result of `target` in the shape that the caller saw, or a `BridgeFailure`. */
  result(value: unknown): unknown {
    for (let index = this.hops.length - 1; index >= 0 && !(value instanceof BridgeFailure); index--)
      value = this.hops[index]!.prepared.result(value)
    return value
  }
}

/**
 * The shortest chain of bridges from a version that a caller saw to one that runs now. With no such chain, a stored
 * bridge that was meant for the way and does not fit, if there is one. The same chain is the same object until the
 * Catalog changes.
 */
export function bridgeFor(
  catalog: Catalog,
  seen: ToolVersion,
  isRunning: (tool: Tool, version: ToolVersion) => boolean,
): BridgeChain | Misfit | undefined {
  const index = indexOf(catalog)
  if (index.isEmpty) return undefined
  let misfit: Misfit | undefined
  const reached = new Set([seen])
  const queue = [index.startAt(seen)]
  for (const junction of queue) {
    for (const link of junction.links) {
      const runs = isRunning(link.tool, link.to)
      // Steps are prepared, which takes a proof, only on a way that can lead somewhere.
      if (reached.has(link.to) || (!runs && index.linksFrom(link.to).length === 0)) continue
      const next = junction.follow(link)
      if ('problem' in next) {
        // A pattern is not meant for the tools that its steps have never fitted.
        const hasFitted = (other: Link) => other.bridge === link.bridge && !('problem' in junction.follow(other))
        if (!link.bridge.spec.tool.includes('*') || junction.links.some(hasFitted)) misfit ??= next
        continue
      }
      if (runs) return next.chain
      reached.add(link.to)
      queue.push(next)
    }
  }
  return misfit
}

/** A bridge, and a pair of versions that its ranges cover. */
export interface Link {
  readonly bridge: Bridge
  readonly from: ToolVersion
  /** The tool of `to`. */
  readonly tool: Tool
  readonly to: ToolVersion
}

/** The versions that a bridge leads to from this one, the highest first. None if the bridge is not for this version. */
export function linksOf(catalog: Catalog, bridge: Bridge, from: ToolVersion): Link[] {
  const source = parseConstraint(bridge.spec.from)
  const { tool: id = from.tool, range } = destinationOf(bridge.spec.to)
  const tool = catalog.tools.get(id)
  if (!tool || !source.admits(from.semver)) return []
  const isBeyond = (to: ToolVersion) => id !== from.tool || !source.admits(to.semver)
  const targets = tool.versions.filter((to) => parseConstraint(range).admits(to.semver) && isBeyond(to))
  return targets.map((to) => ({ bridge, from, tool, to }))
}

/** The tools that a bridge is written for. */
export function toolsOf({ tools }: Catalog, { spec: { tool: pattern } }: Bridge): Tool[] {
  const ids = pattern.includes('*') ? [...tools.keys()].filter(compilePattern(pattern)) : [pattern]
  return ids.flatMap((id) => tools.get(id) ?? [])
}

type ByDefinition<Value> = WeakMap<ToolDefinition, Value>

const prepared = new WeakMap<Bridge['spec'], ByDefinition<ByDefinition<PreparedBridge | ToolcribError>>>()

/** A proof is kept for as long as the bridge and the two definitions are, whatever else changes. */
export function prepareLink({ bridge, from, to }: Link): Hop | Misfit {
  const bySource = prepared.get(bridge.spec) ?? new WeakMap<ToolDefinition, never>()
  const byTarget = bySource.get(from.definition) ?? new WeakMap<ToolDefinition, PreparedBridge | ToolcribError>()
  prepared.set(bridge.spec, bySource.set(from.definition, byTarget))
  let outcome = byTarget.get(to.definition)
  try {
    outcome ??= new PreparedBridge(comparableOf(from), comparableOf(to), bridge.spec)
  } catch (error) {
    if (!(error instanceof ToolcribError)) throw error
    outcome = error
  }
  byTarget.set(to.definition, outcome)
  return outcome instanceof ToolcribError
    ? { bridge, from, to, problem: outcome }
    : { bridge, from, to, prepared: outcome }
}

/** The end of a chain, with the ways on from there that have been tried. */
class Junction {
  readonly links: readonly Link[]
  readonly #index: BridgeIndex
  readonly #hops: readonly Hop[]
  readonly #followed = new Map<Link, Junction | Misfit>()
  #chain: BridgeChain | undefined

  constructor(index: BridgeIndex, version: ToolVersion, hops: readonly Hop[]) {
    this.links = index.linksFrom(version)
    this.#index = index
    this.#hops = hops
  }

  get chain(): BridgeChain {
    return (this.#chain ??= new BridgeChain(this.#hops))
  }

  follow(link: Link): Junction | Misfit {
    let next = this.#followed.get(link)
    if (!next) {
      const hop = prepareLink(link)
      next = 'problem' in hop ? hop : new Junction(this.#index, link.to, [...this.#hops, hop])
      this.#followed.set(link, next)
    }
    return next
  }
}

/** The bridges of one revision. */
class BridgeIndex {
  readonly revision: number
  readonly isEmpty: boolean
  readonly #catalog: Catalog
  readonly #byTool: PatternMap<readonly Bridge[]>
  readonly #links = new Map<ToolVersion, readonly Link[]>()
  readonly #starts = new Map<ToolVersion, Junction>()

  constructor(catalog: Catalog) {
    const byTool = groupBy([...catalog.bridges.values()], ({ spec }) => spec.tool)
    this.revision = catalog.revision
    this.isEmpty = byTool.size === 0
    this.#catalog = catalog
    this.#byTool = new PatternMap(byTool)
  }

  startAt(version: ToolVersion): Junction {
    let start = this.#starts.get(version)
    if (!start) this.#starts.set(version, (start = new Junction(this, version, [])))
    return start
  }

  linksFrom(version: ToolVersion): readonly Link[] {
    let links = this.#links.get(version)
    if (!links) this.#links.set(version, (links = this.#findLinks(version)))
    return links
  }

  #findLinks(version: ToolVersion): Link[] {
    const catalog = this.#catalog
    const tool = catalog.tools.get(version.tool)
    const groups = this.#byTool.all(version.tool)
    if (!tool || groups.length === 0) return []
    const linksAt = (from: ToolVersion): Link[] => {
      const links = groups.flatMap(({ value }) => value).flatMap((bridge) => linksOf(catalog, bridge, from))
      // A pattern does not stand in where a tool has a bridge of its own, even one that has stopped fitting.
      const own = links.filter(({ bridge }) => bridge.spec.tool === tool.id)
      return links.filter((link) => own.includes(link) || !own.some(({ to }) => to === link.to))
    }
    // A call for this version is also one for each later version that accepts it, so their bridges serve it too.
    const later = tool.versions.slice(0, Math.max(0, tool.versions.indexOf(version))).reverse()
    const all = [version, ...later].flatMap((from) => {
      const links = linksAt(from)
      return links.length > 0 && accepts(tool, from, version) ? links : []
    })
    // A long history gives many links with the same end, of which one is enough to compare.
    const ends = [...groupBy(all, ({ bridge, to }) => `${bridge.name} ${to.version}`).values()]
    return all.filter((link) => !ends.some(([first]) => comesBefore(first!, link)))
  }
}

/** Whether one link ends where the bridge of another can start. To take the second at once would skip the first's steps. */
function comesBefore(first: Link, second: Link): boolean {
  const { bridge, from, to } = first
  if (bridge === second.bridge || to.tool !== from.tool || to.semver.compare(from.semver) <= 0) return false
  const leadsOn =
    second.from.semver.compare(to.semver) >= 0 || parseConstraint(second.bridge.spec.from).admits(to.semver)
  return leadsOn && (bridge.spec.tool === from.tool || 'prepared' in prepareLink(first))
}

const indexes = new WeakMap<Catalog, BridgeIndex>()

function indexOf(catalog: Catalog): BridgeIndex {
  const known = indexes.get(catalog)
  if (known?.revision === catalog.revision) return known
  const index = new BridgeIndex(catalog)
  // A draft changes without a new revision.
  if (catalog.bridges instanceof Map) indexes.set(catalog, index)
  return index
}
