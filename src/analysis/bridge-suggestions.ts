import { ToolcribError } from '../base/errors.ts'
import { groupBy } from '../base/group-by.ts'
import { canonicalJson } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { type BridgeSuggestion, suggestBridge } from '../bridge/suggest/suggest-bridge.ts'
import { nameLikeness, textLikeness, wordsOf } from '../bridge/suggest/words.ts'
import { accepts, comparableOf } from '../registry/acceptance.ts'
import { BridgeChain, bridgeFor, linksOf, prepareLink, toolsOf } from '../registry/bridges.ts'
import { lineOf } from '../registry/bump.ts'
import type { Catalog } from '../registry/catalog.ts'
import { digestOf } from '../registry/digest.ts'
import type { Directory } from '../registry/directory.ts'
import { referenceOf, runningOn, type Tool, type ToolVersion } from '../registry/model.ts'
import type { BridgeSpec } from '../registry/specs/bridge.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'
import type { Break } from './breaks.ts'

/** A version that callers saw, and the one that is to serve them. */
export interface VersionPair {
  readonly from: ToolVersion
  readonly to: ToolVersion
}

export interface SuggestedBridge {
  /** As it would be written in the config, but that a `set` may lack its value. */
  readonly bridge: BridgeSpec
  /** The versions that it is for, each as `ID@VERSION`. */
  readonly serves: readonly string[]
  readonly warnings: readonly string[]
}

/** The bridge that a released version lacks. Where bridges already lead part of the way, it starts at their end. */
function missingBridge(
  catalog: Catalog,
  directory: Directory,
  version: ToolVersion,
  isReworded = false,
): VersionPair | undefined {
  const passed = new Set<ToolVersion>()
  for (let from = version; !passed.has(from);) {
    const tool = catalog.tools.get(from.tool)!
    const to = from.binding.kind === 'listed' ? runningOn(tool, from.binding.source) : newestOf(tool)
    if (to === from) return undefined
    const onward = bridgeFor(catalog, from, () => true)
    if (onward instanceof BridgeChain) {
      passed.add(from)
      from = onward.target
    } else if (to)
      return tool.versions.includes(to) && (onward || isReworded || !accepts(tool, to, from)) ? { from, to } : undefined
    else {
      const successor = successorOf(catalog, directory, from)
      return successor && { from, to: successor }
    }
  }
  return undefined
}

/** The bridges that a tool's released versions lack, one for each line. */
export function missingBridges(catalog: Catalog, directory: Directory, tool: Tool): VersionPair[] {
  const released = tool.versions.filter(({ pools, retired }) => pools.length > 0 && !retired)
  const pairs = released.flatMap((version) => missingBridge(catalog, directory, version) ?? [])
  return [...groupBy(pairs, (pair) => canonicalJson(rangesOf(pair))).values()].map(([highest]) => highest!)
}

function newestOf({ versions }: Tool): ToolVersion | undefined {
  return versions.find(({ retired, rolledBack }) => !retired && !rolledBack)
}

/** For a tool that its source no longer lists: the one that came later and is most like it, if any is. */
function successorOf(catalog: Catalog, directory: Directory, gone: ToolVersion): ToolVersion | undefined {
  const keysOf = ({ inputSchema }: ToolDefinition) => [...topLevelKeys(inputSchema)]
  const likeness = ({ definition }: ToolVersion) =>
    nameLikeness(wordsOf(gone.definition.name), wordsOf(definition.name)) +
    textLikeness(gone.definition.description ?? '', definition.description ?? '') +
    textLikeness(keysOf(gone.definition).join(' '), keysOf(definition).join(' ')) / 2
  const [best] = [...directory.inNamespace(catalog.tools.get(gone.tool)!.namespace)]
    .map((id) => catalog.tools.get(id)!)
    .filter(({ versions }) => versions.every(({ published }) => published.revision > gone.published.revision))
    .flatMap((tool) => runningOn(tool, gone.binding.source!) ?? [])
    .map((version) => ({ version, score: likeness(version) }))
    .sort((a, b) => b.score - a.score)
  return best && best.score >= 1 ? best.version : undefined
}

function rangesOf({ from, to }: VersionPair): Pick<BridgeSpec, 'tool' | 'from' | 'to'> {
  const [start, end] = [from, to].map(({ semver, version }) =>
    semver.prerelease.length > 0 ? `=${version}` : `^${lineOf(semver)}`,
  )
  if (from.tool !== to.tool) return { tool: from.tool, from: start!, to: `${to.tool}@${end}` }
  const isOneLine = start === end
  return { tool: from.tool, from: isOneLine ? `=${from.version}` : start!, to: isOneLine ? `=${to.version}` : end! }
}

const suggested = new WeakMap<ToolDefinition, { readonly to: ToolDefinition; readonly steps: BridgeSuggestion }>()

/** Undefined for schemas that no bridge can follow. An open console asks again every few seconds, so the answer is kept. */
export function suggestFor(pair: VersionPair): SuggestedBridge | undefined {
  const { from, to } = pair
  let known = suggested.get(from.definition)
  try {
    if (known?.to !== to.definition)
      known = { to: to.definition, steps: suggestBridge(comparableOf(from), comparableOf(to)) }
  } catch (error) {
    if (error instanceof ToolcribError) return undefined
    throw error
  }
  suggested.set(from.definition, known)
  const { warnings, ...steps } = known.steps
  const written = Object.fromEntries(Object.entries(steps).filter(([, some]) => some.length > 0))
  const renamed =
    from.tool === to.tool ? [] : [`That ${from.tool} has become ${to.tool} is a guess. Check that it does the same.`]
  return { bridge: { ...rangesOf(pair), ...written }, serves: [referenceOf(from)], warnings: [...renamed, ...warnings] }
}

/** The bridge to offer for a break. Where only the words changed it has no steps, and a person adds what they call for. */
export function suggestionFor(
  catalog: Catalog,
  directory: Directory,
  { version, state }: Break,
): SuggestedBridge | undefined {
  if (state === 'bridged') return undefined
  const pair = missingBridge(catalog, directory, version, state === 'reworded')
  return pair && suggestFor(pair)
}

/** Puts one bridge with a pattern in place of several that are alike, where the pattern would catch no other tool. */
export function shareSuggestions(catalog: Catalog, suggestions: readonly SuggestedBridge[]): SuggestedBridge[] {
  const namespaceOf = ({ bridge }: SuggestedBridge) => catalog.tools.get(bridge.tool)!.namespace
  const groups = groupBy(suggestions, (each) => canonicalJson({ ...each.bridge, tool: namespaceOf(each) }))
  return [...groups.values()].flatMap((group) => {
    const { bridge } = group[0]!
    if (group.length === 1 || bridge.to.includes('@') || !(bridge.arguments ?? bridge.result)) return group
    const tool = `${sharedPrefix(group.map((each) => each.bridge.tool))}*`
    // Two patterns may be the same, so the default name would not tell them apart.
    const name = `${namespaceOf(group[0]!).slice(0, 50)}-${digestOf({ ...bridge, tool }).slice(0, 6)}`
    const shared = { name, ...bridge, tool }
    const own = new Set(group.map((each) => each.bridge.tool))
    const takesSameSteps = (id: string) =>
      suggestions.some((other) => other.bridge.tool === id && includesSteps(other.bridge, bridge))
    if (toolsCaughtBy(catalog, shared).some((id) => !own.has(id) && !takesSameSteps(id))) return group
    const warnings = groupBy(
      group.flatMap((each) => each.warnings.map((warning) => ({ id: each.bridge.tool, warning }))),
      ({ warning }) => warning,
    )
    return {
      bridge: shared,
      serves: group.flatMap(({ serves }) => serves),
      warnings: [...warnings].map(([warning, about]) =>
        about.length === group.length ? warning : `${about.map(({ id }) => id).join(', ')}: ${warning}`,
      ),
    }
  })
}

function toolsCaughtBy(catalog: Catalog, spec: BridgeSpec): string[] {
  const bridge = { name: '', owner: 'api', spec } as const
  const isCaught = ({ versions }: Tool) =>
    versions.some((from) => linksOf(catalog, bridge, from).some((link) => 'prepared' in prepareLink(link)))
  return toolsOf(catalog, bridge)
    .filter(isCaught)
    .map(({ id }) => id)
}

function includesSteps(whole: BridgeSpec, part: BridgeSpec): boolean {
  return (['arguments', 'result'] as const).every((side) =>
    (part[side] ?? []).every((step) => whole[side]?.some((other) => canonicalJson(other) === canonicalJson(step))),
  )
}

/** What all the ids start with, up to the end of a word. */
function sharedPrefix(ids: readonly string[]): string {
  const [first, last] = [ids.toSorted()[0]!, ids.toSorted().at(-1)!]
  let length = 0
  while (length < first.length && first[length] === last[length]) length++
  return first.slice(0, length).replace(/[^._-]*$/, '')
}
