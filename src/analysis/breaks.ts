// Which released versions are no longer served as they were, and who notices.
import { Scope } from '../access/scope.ts'
import { groupBy } from '../base/group-by.ts'
import { bridgeFor, BridgeChain } from '../registry/bridges.ts'
import type { Catalog } from '../registry/catalog.ts'
import { runningOn, type Tool, type ToolVersion } from '../registry/model.ts'
import { traitsOf } from '../registry/traits.ts'
import { resolve } from '../resolver/resolve.ts'
import { type Serving, servingOf, type Unservable } from '../resolver/serving.ts'
import { VersionChange } from '../resolver/version-change.ts'
import { everyScope } from './moves.ts'

/** The worst first. `reworded` fits in shape, but its writes wait for `accept` under an exact pin or `release: manual`. */
export const BREAK_STATES = ['absent', 'drifted', 'reworded', 'partly-served', 'bridged'] as const

export type BreakState = (typeof BREAK_STATES)[number]

export interface Break {
  readonly tool: Tool
  readonly version: ToolVersion
  readonly state: BreakState
  /** The version whose code is at its source now, or to which a bridge leads. */
  readonly runner: ToolVersion | undefined
  readonly bridges: readonly string[]
  /** The consumers whose contracts lead to this version. */
  readonly consumers: readonly string[]
  /** Whether a caller with no contract of its own gets this version, as the host of the library does. */
  readonly isLatest: boolean
}

const SHORT_HISTORY = 20

/** Everyone who may call, for `breaksOf`. */
export function callersOf(catalog: Catalog): Scope[] {
  return [...everyScope(catalog), new Scope(catalog, {})]
}

/** A tool's released versions that their own code no longer runs, but for those that newer code serves unchanged. */
export function breaksOf(catalog: Catalog, tool: Tool, callers: () => readonly Scope[]): Break[] {
  // Whether a function exists is known only to the process that has it.
  const isConfigured = (_: Tool, { binding: { source } }: ToolVersion) =>
    source === undefined || catalog.sources.get(source) !== undefined
  const serving = (version: ToolVersion) => servingOf(catalog, tool, version, isConfigured)
  const released = tool.versions.filter(({ pools, retired, rolledBack }) => pools.length > 0 && !retired && !rolledBack)
  // Comparing words walks the history, so in a long one that is done only for the versions that a caller is held to.
  const isUnchanged = (version: ToolVersion) => stateOf(catalog, tool, version, serving(version), true) === undefined
  if (released.length <= SHORT_HISTORY && released.every(isUnchanged)) return []

  const users = callers().flatMap((scope) => {
    const constraint = scope.grant(tool.id)
    if (typeof constraint === 'string') return []
    const version =
      resolve(tool, { constraint, pool: scope.pool, serving, isCovered: () => true }) ??
      released.find(({ semver, pools }) => pools.includes(scope.pool) && constraint.admits(semver))
    const isManual = catalog.sources.get(version?.binding.source ?? '')?.release === 'manual'
    return { version, consumer: scope.caller.consumer, wantsSameWords: isManual || constraint.kind === 'pinned' }
  })
  const usersByVersion = groupBy(users, ({ version }) => version)
  return released.flatMap((version) => {
    const served = serving(version)
    const all = usersByVersion.get(version) ?? []
    const strict = all.filter(({ wantsSameWords }) => wantsSameWords)
    const state = stateOf(catalog, tool, version, served, strict.length > 0)
    if (state === undefined) return []
    const hit = state === 'reworded' ? strict : all
    const isBridged = typeof served !== 'string' && served.how === 'bridged'
    return {
      tool,
      version,
      state,
      runner: isBridged
        ? served.runner
        : state === 'absent'
          ? undefined
          : runningOn(tool, version.binding.source ?? ''),
      bridges: isBridged ? [...new Set(served.bridge.hops.map(({ bridge }) => bridge.name))] : [],
      consumers: [...new Set(hit.flatMap(({ consumer }) => consumer ?? []))],
      isLatest: hit.some(({ consumer }) => consumer === undefined),
    }
  })
}

function stateOf(
  catalog: Catalog,
  tool: Tool,
  version: ToolVersion,
  serving: Serving | Unservable,
  wordsCount: boolean,
): BreakState | undefined {
  if (typeof serving === 'string') return serving === 'drifted' ? serving : 'absent'
  if (serving.how === 'partly' || (serving.how === 'bridged' && serving.bridge.isExtended)) return 'partly-served'
  const whole = serving.how === 'bridged' ? 'bridged' : undefined
  if (!wordsCount || serving.runner === version || traitsOf(catalog, version).effect === 'read') return whole
  const change = serving.how === 'bridged' ? serving.change : VersionChange.between(tool, version, serving.runner)
  return change?.anyRewording() === undefined ? whole : 'reworded'
}

export function byGravity(a: Break, b: Break): number {
  const isOpen = ({ state, consumers }: Break) => Number(state !== 'bridged' && consumers.length > 0)
  return isOpen(b) - isOpen(a) || BREAK_STATES.indexOf(a.state) - BREAK_STATES.indexOf(b.state)
}

export interface Diagnosis {
  /** What changed, in a few sentences. */
  readonly cause: string
  /** The `ID@VERSION` whose `accept` would let calls go on, if the meaning is the same. */
  readonly accept?: string
}

export function diagnose(catalog: Catalog, { version, state, runner, bridges }: Break): Diagnosis {
  const { source = '' } = version.binding
  if (state === 'bridged') return { cause: `It is served through the bridge ${bridges.join(', then ')}.` }
  if (!runner)
    return {
      cause: catalog.sources.get(source)
        ? `The source ${source} no longer lists it.`
        : `Its source ${source} was removed.`,
    }
  // Where bridges lead part of the way, the break lies beyond their end.
  const written = bridgeFor(
    catalog,
    version,
    (_, target) => target.tool === runner.tool && target.semver.compare(runner.semver) < 0,
  )
  const start = written instanceof BridgeChain ? written.target : version
  const tool = catalog.tools.get(start.tool)!
  const change = VersionChange.between(tool, start, runner)
  const bridge = bridgeFor(catalog, version, (_, target) => target === runner)
  const isWrite = traitsOf(catalog, version).effect !== 'read'
  const reworded = isWrite ? change.anyRewording() : undefined
  const isNumbered = tool.versions.includes(runner)
  const cause = [
    bridge &&
      !(bridge instanceof BridgeChain) &&
      `The bridge ${bridge.bridge.name} no longer fits. ${bridge.problem.message}`,
    change.describe(),
    reworded && 'A description changed, so a write may mean something else.',
    !isNumbered &&
      `The source ${source} still states the old number. Give it a new version, so that a bridge can lead to the change.`,
  ]
  // To accept helps only where the shapes would let some calls through, as they do for a read.
  const accept = isNumbered && change.letsSomeCallsThrough(true) ? (change.statedMajor ?? reworded) : undefined
  return { cause: cause.filter(Boolean).join(' '), accept: accept && `${tool.id}@${accept}` }
}
