import SemVer from 'semver/classes/semver.js'
import type { Scope } from '../../access/scope.ts'
import { activeLocks } from '../../analysis/locks.ts'
import type { JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import type { PreparedBridge } from '../../bridge/prepared-bridge.ts'
import type { RegistryState } from '../../call/view/visibility.ts'
import { compareVersions } from '../../registry/acceptance.ts'
import { lineOf } from '../../registry/bump.ts'
import { versionOf, type Tool, type ToolVersion } from '../../registry/model.ts'
import type { BridgeSpec } from '../../registry/specs/bridge.ts'
import type { Traits } from '../../registry/specs/fields.ts'
import type { ToolChange } from '../../schema/compare-tools.ts'
import { topLevelKeys } from '../../schema/declared-keys.ts'
import { readSchema } from '../../schema/loose/read-schema.ts'
import type { RecordedCall } from '../../store/recordings.ts'
import { keyAsCounted, type Usage } from '../../store/usage.ts'
import { type End, findBridge, type FoundBridge } from '../bridges.ts'
import { REMOVAL } from '../diff.ts'
import { reachesOf } from './reach.ts'
import { type Replay, validateRecordings } from './replay.ts'
import { usesOf, type Use } from './uses.ts'
import { IMPACT_VERDICTS, judge, type ImpactVerdict, type ImpactJudgement } from './verdict.ts'

/** What is to become of a tool. */
export interface ProposedChange {
  /** Without one, the tool changes in place, as those of a listed source do. */
  readonly version?: string
  /** Without one, the tool is removed. */
  readonly definition?: ToolDefinition
  readonly responseSchema?: JsonObject
  readonly traits?: Traits
  /** Those that come with it, and those that the registry has. */
  readonly bridges?: readonly BridgeSpec[]
  /** The other tools that come with it, to which a bridge may lead. */
  readonly successors?: readonly End[]
}

/** What is on record of one tool. */
export interface History {
  readonly window: string
  /** By consumer and version, in the window. */
  readonly usage: readonly Usage[]
  /** By consumer, before it. */
  readonly earlier: readonly Usage[]
  readonly recordings: readonly RecordedCall[]
  readonly droppedRecords: boolean
}

export interface ConsumerImpact extends ImpactJudgement {
  readonly consumer?: string
  readonly version: string
  readonly constraint: string
  readonly exposed: boolean
  readonly bridge?: string
  readonly calls: number
  readonly changes: readonly { message: string; least: number; most: number }[]
  readonly replay?: Replay
  readonly locks: readonly string[]
}

/** Sets a change against each consumer's contract, counted calls, recorded calls and locks. */
export function predictImpact(
  state: RegistryState,
  scopes: readonly Scope[],
  tool: Tool,
  proposal: ProposedChange,
  history: History,
): { verdict: ImpactVerdict; consumers: ConsumerImpact[] } {
  const { definition, responseSchema, traits } = proposal
  const number = definition && proposal.version !== undefined ? new SemVer(proposal.version) : undefined
  const compared = new Map<ToolVersion, ToolChange[]>()
  const ways = new Map(tool.versions.map((old) => [old, bridgeFrom(old, proposal)]))
  const breaksFrom = (old: ToolVersion): ToolChange[] => {
    const changes =
      compared.get(old) ??
      ways.get(old)?.prepared.comparison.changes ??
      (definition
        ? compareVersions(old, { definition, responseSchema, traits: traits ?? old.traits }).changes
        : [REMOVAL])
    compared.set(old, changes)
    return changes.filter(({ verdict }) => verdict !== 'compatible')
  }

  const locks = activeLocks(state.catalog)
  const below = tool.versions.filter(({ semver }) => !number || semver.compare(number) <= 0)
  const previous = below.find(({ version, pools }) => version !== proposal.version && pools.length > 0) ?? below[0]
  const consumers = usesOf(state, scopes, tool, history.usage, locks).flatMap((use): ConsumerImpact[] => {
    const { consumer, version, route } = use
    const follows = (next: SemVer): boolean => use.isCurrent || lineOf(next) === lineOf(version.semver)
    const exposed = !number || (follows(number) && route.constraint.admits(number))
    // Those who stay on an older line, or are past the new version, are not concerned.
    const isNext = previous !== undefined && lineOf(previous.semver) === lineOf(version.semver)
    if (!below.includes(version) || !(exposed || isNext)) return []
    const broken = locks.filter((lock) => {
      const locked = lock.consumer === consumer ? versionOf(tool, lock.tools[tool.id]?.version ?? '') : undefined
      return locked?.wireName === version.wireName && breaksFrom(locked).length > 0
    })
    const about = {
      consumer,
      version: version.version,
      constraint: route.constraint.text,
      exposed,
      bridge: ways.get(version)?.name,
    }
    const weighed = weigh(use, breaksFrom(version), definition, ways.get(version), history)
    // A spread that is added to costs many times as much, and there is one of these for each consumer of each tool.
    return [Object.assign(about, weighed, { locks: broken.map(({ label }) => label) })]
  })

  const severity = ({ verdict }: ConsumerImpact): number => IMPACT_VERDICTS.indexOf(verdict)
  consumers.sort((a, b) => severity(a) - severity(b))
  const withNobody = previous && breaksFrom(previous).length > 0 ? 'unknown' : 'compatible'
  return { verdict: consumers[0]?.verdict ?? withNobody, consumers }
}

function bridgeFrom(
  old: ToolVersion,
  { definition, responseSchema, version, traits = old.traits, bridges = [], successors = [] }: ProposedChange,
) {
  if (old.version === version) return undefined
  const ends = definition ? [{ id: old.tool, version, definition, responseSchema, traits }] : successors
  return findBridge(bridges, { ...old, id: old.tool }, ends)
}

function weigh(
  use: Use,
  breaks: readonly ToolChange[],
  proposed: ToolDefinition | undefined,
  way: FoundBridge | undefined,
  history: History,
) {
  const [definition, bridge] = [way?.to.definition ?? proposed, way?.prepared]
  const { consumer, version, route } = use
  const isOwn = (row: { consumer?: string; version?: string }): boolean =>
    row.consumer === consumer && versionOf(route.tool, row.version ?? '')?.wireName === version.wireName
  const rows = history.usage.filter(isOwn)
  const calls = rows.reduce((sum, row) => sum + row.calls, 0)
  // The gateway sets a bound argument in every call, though no caller is counted as sending it.
  const bound = route.rulesFor(version).bind.map(({ key }) => key)
  const sent = (key: string): number =>
    bound.includes(key) ? calls : rows.reduce((sum, { keys }) => sum + (keys[keyAsCounted(key)] ?? 0), 0)

  const [before, after] = [
    readSchema(version.definition.inputSchema).schema,
    definition && readSchema(definition.inputSchema).schema,
  ]
  // Through a bridge, a break names a key of the new version, and the calls were counted by the keys of the old one.
  const sentThrough = (steps: PreparedBridge) => (key: string) =>
    Math.max(0, ...[...topLevelKeys(before)].filter((old) => steps.keyAfter(old) === key).map(sent)) ||
    (steps.keys.some(({ kind, writes }) => (kind === 'set' || kind === 'compute') && writes.includes(key)) ? calls : 0)
  const changes = after
    ? reachesOf(breaks, bridge?.image ?? before, after, { calls, sent: bridge ? sentThrough(bridge) : sent })
    : [{ change: REMOVAL, least: calls, most: calls }]
  const recorded = breaks.some(({ side }) => side === 'input') ? history.recordings.filter(isOwn) : []
  const replayed =
    after && recorded.length > 0
      ? validateRecordings(recorded, { before, after, changes: breaks, bound, bridge })
      : undefined
  const judgement = judge({
    who: consumer ?? 'the host',
    window: history.window,
    calls,
    changes,
    replay: replayed,
    shortHistory: !history.earlier.some((row) => row.consumer === consumer),
    droppedRecords: history.droppedRecords,
  })
  const shown = changes.map(({ change: { message }, least, most }) => ({ message, least, most }))
  return Object.assign(judgement, { calls, changes: shown, replay: replayed })
}
