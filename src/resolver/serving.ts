// Most tools have one deployment, which runs only its newest code. This decides how that code serves an older version.
import { PreparedBridge } from '../bridge/prepared-bridge.ts'
import { accepts, comparableOf } from '../registry/acceptance.ts'
import { BridgeChain, bridgeFor } from '../registry/bridges.ts'
import type { Catalog } from '../registry/catalog.ts'
import { isRetired } from '../registry/marks.ts'
import { runningOn, type Tool, type ToolVersion } from '../registry/model.ts'
import { traitsOf } from '../registry/traits.ts'
import { VersionChange } from './version-change.ts'

/** Why nothing in this process can run a version. */
export type Unservable = 'not-configured' | 'absent' | 'drifted'

/** How a version is served. `runner` is the version whose code runs. */
export type Serving =
  /** By its own code, or by code that accepts every call which was written for it. */
  | { readonly how: 'directly'; readonly runner: ToolVersion }
  /** Through bridges that a person wrote. The runner may belong to another tool. `change` is what came after their end. */
  | {
      readonly how: 'bridged'
      readonly runner: ToolVersion
      readonly bridge: BridgeChain
      readonly change?: VersionChange
    }
  /** Call by call: each that fits both versions runs. */
  | { readonly how: 'partly'; readonly runner: ToolVersion; readonly change: VersionChange }

/** Whether a version's function or source exists in this process. */
export type IsConfigured = (tool: Tool, version: ToolVersion) => boolean

const always = (): boolean => true

export function servingOf(
  catalog: Catalog,
  tool: Tool,
  version: ToolVersion,
  isConfigured: IsConfigured = always,
): Serving | Unservable {
  const runner = codeFor(tool, version, isConfigured)
  if (runner === version) return { how: 'directly', runner }

  // A bridge comes first: it is a person's word, and a change of units can leave the shapes as they were.
  const bridge = bridgeFor(catalog, version, (...target) => isEnd(catalog, ...target, isConfigured))
  if (bridge instanceof BridgeChain) {
    const { target } = bridge
    const targetTool = catalog.tools.get(target.tool)!
    const last = runnerAtEnd(targetTool, target, isConfigured)!
    const change = last === target ? undefined : VersionChange.between(targetTool, target, last)
    return { how: 'bridged', bridge, runner: last, change }
  }
  const pastBridges = bridge ? undefined : servingPastBridges(catalog, version, isConfigured)
  if (pastBridges) return pastBridges
  if (typeof runner === 'string') return runner
  // A bridge that has stopped fitting still says that calls must not go on as they are.
  if (bridge) return 'drifted'
  if (accepts(tool, runner, version)) return { how: 'directly', runner }

  const change = VersionChange.between(tool, version, runner)
  const isRead = [version, runner].every((each) => traitsOf(catalog, each).effect === 'read')
  return change.letsSomeCallsThrough(isRead) ? { how: 'partly', runner, change } : 'drifted'
}

const extended = new WeakMap<BridgeChain, BridgeChain>()

/**
 * Where the code has changed again beyond the end of a version's bridges. Calls still need those bridges, and go on from
 * their end like calls to a partly served version.
 */
function servingPastBridges(
  catalog: Catalog,
  version: ToolVersion,
  isConfigured: IsConfigured,
): Serving | 'drifted' | undefined {
  const isPassed = (tool: Tool, target: ToolVersion): boolean => {
    const code = codeFor(tool, target, isConfigured)
    return typeof code !== 'string' && code.semver.compare(target.semver) >= 0
  }
  const isLast = (tool: Tool, target: ToolVersion) =>
    isPassed(tool, target) && !(bridgeFor(catalog, target, isPassed) instanceof BridgeChain)
  const written = bridgeFor(catalog, version, isLast)
  if (!(written instanceof BridgeChain)) return written && 'drifted'
  const { target } = written
  const tool = catalog.tools.get(target.tool)!
  const runner = codeFor(tool, target, isConfigured) as ToolVersion
  const change = VersionChange.between(tool, target, runner)
  const isRead = [version, runner].every((each) => traitsOf(catalog, each).effect === 'read')
  if (isStopped(tool, target) || !change.letsSomeCallsThrough(isRead)) return 'drifted'

  let bridge = extended.get(written)
  if (!bridge) {
    const last = written.hops.at(-1)!.bridge
    const prepared = new PreparedBridge(comparableOf(target), comparableOf(runner))
    const stepless = { ...last, spec: { ...last.spec, arguments: [], result: [] } }
    bridge = new BridgeChain([
      ...written.hops,
      { bridge: stepless, from: target, to: runner, prepared, isImplied: true },
    ])
    extended.set(written, bridge)
  }
  return { how: 'bridged', bridge, runner, change }
}

/** The version whose code runs calls to `version`, for those who need not know how. */
export function runnerOf(catalog: Catalog, tool: Tool, version: ToolVersion): ToolVersion | Unservable {
  const serving = servingOf(catalog, tool, version)
  return typeof serving === 'string' ? serving : serving.runner
}

/** The code at a version's own address, whether or not it fits. */
function codeFor(tool: Tool, version: ToolVersion, isConfigured: IsConfigured): ToolVersion | Unservable {
  if (!isConfigured(tool, version)) return 'not-configured'
  return version.binding.kind === 'listed' ? (runningOn(tool, version.binding.source) ?? 'absent') : version
}

/** A tool that a person retired does not come back as the end of a bridge when its source brings a new version. */
function isStopped(tool: Tool, target: ToolVersion): boolean {
  return target.retired !== undefined || (target.pools.length === 0 && isRetired(tool, target.binding.source))
}

/** Where later code accepts a version, a chain still goes on if a person has bridged that step too. */
function isEnd(catalog: Catalog, tool: Tool, target: ToolVersion, isConfigured: IsConfigured): boolean {
  const runner = runnerAtEnd(tool, target, isConfigured)
  if (runner === undefined || runner === target) return runner === target
  return !bridgeFor(catalog, target, (...later) => runnerAtEnd(...later, isConfigured) !== undefined)
}

/** A bridge may end at a version that runs, or that later code accepts. Earlier code may have the old meaning. */
function runnerAtEnd(tool: Tool, target: ToolVersion, isConfigured: IsConfigured): ToolVersion | undefined {
  const runner = codeFor(tool, target, isConfigured)
  if (typeof runner === 'string' || isStopped(tool, target)) return undefined
  return runner.semver.compare(target.semver) >= 0 && accepts(tool, runner, target) ? runner : undefined
}
