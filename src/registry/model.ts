import type SemVer from 'semver/classes/semver.js'
import type { JsonObject } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import type { Bump, Verdict } from '../schema/compare-tools.ts'
import type { BridgeSpec } from './specs/bridge.ts'
import type { ConsumerSpec } from './specs/consumer.ts'
import type { Traits } from './specs/fields.ts'
import type { Lock } from './specs/lock.ts'
import type { HttpRoute } from './specs/manifest.ts'
import type { PolicySpec } from './specs/policy.ts'
import type { RolloutSettings } from './specs/rollout.ts'
import type { Connection, SourceKind, SourceSpec } from './specs/source.ts'
import type { Grant } from './specs/token.ts'

export const DEFAULT_POOL = 'stable'

export type Tags = Readonly<Record<string, string>>

/** Which revision made a change, when, by whom and why. */
export interface Stamp {
  readonly revision: number
  /** Milliseconds since the epoch. */
  readonly time: number
  readonly actor: string
  readonly reason?: string
}

/** A tool that a source lists, called there by its definition's name. */
export interface ListedBinding {
  readonly kind: 'listed'
  readonly source: string
}

export type HttpBinding = { readonly kind: 'http' } & HttpRoute

/** What runs a version. */
export type Binding = { readonly kind: 'function'; readonly source?: undefined } | ListedBinding | HttpBinding

/** The part of a version that never changes. */
export interface PublishedVersion {
  readonly tool: string
  readonly version: string
  readonly digest: string
  readonly definition: ToolDefinition
  readonly binding: Binding
  readonly traits: Traits
  readonly wireName: string
  /** `stated` by its author or its source, or `derived` from the verdict. */
  readonly numbering: 'stated' | 'derived'
}

export interface Deprecation {
  readonly replacement?: string
  /** An ISO date. */
  readonly sunset?: string
  readonly message?: string
}

export interface ToolVersion extends PublishedVersion {
  readonly semver: SemVer
  readonly published: Stamp
  readonly pools: readonly string[]
  /** The pools that a person has at some time taken it out of, and that only a person puts it back in. */
  readonly takenFrom?: readonly string[]
  /** When it first entered a pool. */
  readonly released?: Stamp
  readonly rolledBack?: Stamp
  /** The pools in which a rollout of it failed while it was released in another. */
  readonly rolledBackIn?: readonly (Stamp & { readonly pool: string })[]
  readonly retired?: Stamp
  readonly deprecation?: Deprecation
  /** When the present deprecation began. */
  readonly deprecated?: Stamp
  /** An admin's word that the change which made this version left the meaning of every call as it was. */
  readonly meaningAccepted?: Stamp
  /** What its OpenAPI document says that it answers. This counts in a verdict, whether or not callers are shown it. */
  readonly responseSchema?: JsonObject
  /** The last rehearsal of rolling this version back. */
  readonly drill?: Stamp & { readonly ok: boolean; readonly problems: readonly string[] }
}

/** The verdict on going from one version to its higher neighbour, as decided when the later of them was published. */
export interface Edge {
  readonly from: string
  readonly to: string
  readonly verdict: Verdict
  readonly bump: Bump
  /** Set where its source stated a new major with this change, which makes it `breaking` whatever the proof says. */
  readonly statedMajor?: true
  /** Set where other words in this step hold writes up. The first release let them pass, so its steps lack this. */
  readonly wordsCount?: true
  /** An admin's word that an `unknown` is compatible. */
  readonly accepted?: Stamp
}

export interface Running {
  readonly source: string
  readonly version: string
  /** The major that the upstream reports of itself. */
  readonly major?: number
  /** What really runs, where the definition changed and the source still states the number of `version`. */
  readonly unnumbered?: ToolVersion
}

/** Replaced, never changed, so anything derived from a Tool or a ToolVersion can be cached by identity. */
export interface Tool {
  readonly id: string
  readonly namespace: string
  readonly name: string
  /** The highest first. */
  readonly versions: readonly ToolVersion[]
  readonly edges: readonly Edge[]
  /** The version that each listed source runs now; a source that no longer lists the tool has no entry. */
  readonly running: readonly Running[]
  /** Set by a rollback: nothing releases this tool until a person does. */
  readonly frozen: boolean
  /** The id of the rollout that is under way. */
  readonly rollout?: string
  /** While this is set, no version of it is served. */
  readonly blocked?: Block
  readonly arrival?: Arrival
}

/** Stops every version of the tools that fit a pattern, present and future. */
export interface Block extends Stamp {
  readonly pattern: string
}

/** The settings that a tool came under when it joined its namespace, and that nobody had written with it in mind. */
export interface Arrival {
  /** The keys that `bind` policies set for it. */
  readonly bound: readonly string[]
  /** The entries of contracts that pin a pattern to one version, each as `PATTERN@CONSTRAINT`. */
  readonly pins: readonly string[]
}

/** Whose writes count: the config file's (or the options of `createCrib`), or the API's. */
export type Owner = 'file' | 'api'

export interface Consumer {
  readonly name: string
  readonly owner: Owner
  readonly spec: ConsumerSpec
}

export interface Policy {
  readonly name: string
  readonly owner: Owner
  readonly spec: PolicySpec
}

export interface Bridge {
  readonly name: string
  readonly owner: Owner
  readonly spec: BridgeSpec
}

export interface SourceSettings extends Pick<
  SourceSpec,
  'version' | 'prefix' | 'trustHints' | 'sandbox' | 'forward' | 'overrides' | 'validate' | 'instructions'
> {
  readonly name: string
  readonly owner: Owner
  readonly kind: SourceKind
  readonly namespace: string
  readonly release: 'auto' | 'manual'
  /** Another source's sandbox, which publishes nothing and never answers a caller. */
  readonly standIn?: boolean
  /** Only for a source that the API owns, whose connection holds no command, variable or secret. */
  readonly connection?: Connection
}

export interface IssuedToken {
  readonly id: string
  /** Its consumer or operator. */
  readonly name: string
  readonly hash: string
  readonly grant: Grant
  /** Milliseconds since the epoch. */
  readonly expiresAt: number
  readonly revoked: boolean
}

/** A consumer with a static token, or an operator of the config file. */
export interface Holder {
  readonly kind: 'consumer' | 'operator'
  readonly name: string
  readonly grant: Grant
  /** Stands for its token, of which it tells nothing without the store's key. */
  readonly mark?: string
  /** An operator's. A consumer's are in its settings. */
  readonly claims?: Readonly<Record<string, string>>
}

/** A lock, with what its consumer's token and headers said when it was registered. */
export interface RegisteredLock extends Lock {
  readonly label: string
  readonly tags?: Tags
  readonly narrowedTo?: readonly Readonly<Record<string, string>>[]
  readonly registered: Stamp
}

/** One thing that a git repository can put in the registry. */
export interface Item {
  readonly kind: 'version' | 'release' | 'deprecation' | 'consumer' | 'policy' | 'bridge'
  /** Of a consumer, policy or bridge, or else `ID@VERSION`. */
  readonly name: string
  /** Of a release. */
  readonly pool?: string
}

/** An item as a repository last applied it. Only these are ever pruned, and a live value that differs is drift. */
export interface Managed extends Item {
  readonly repository: string
  readonly digest: string
}

/** Where an `apply` came from. */
export interface Origin {
  readonly commit?: string
  readonly plan: string
}

export function keyOf({ kind, name, pool }: Omit<Item, 'kind'> & Pick<Item | Holder, 'kind'>): string {
  return pool === undefined ? `${kind} ${name}` : `${kind} ${name} in ${pool}`
}

export type RolloutStep = (
  | { readonly kind: 'replay' | 'shadow' | 'compare' }
  /** Nobody gets the candidate. A rollout of a write waits here if no other step comes before its first live caller. */
  | { readonly kind: 'hold' }
  | { readonly kind: 'ramp'; readonly percent: number }
) & {
  /** Why it can get no traffic. */
  readonly skipped?: string
  /** Set at 100% if calls can be split again, should a verdict need the baseline beside the candidate. */
  readonly canStepBack?: boolean
  /** How long it will take to get its calls, going by the traffic before the rollout. */
  readonly estimatedMs?: number
}

/** A `cancelled` rollout ended with no verdict on its candidate, and left no mark. */
export const ROLLOUT_STATES = ['running', 'paused', 'released', 'rolled-back', 'cancelled'] as const

export const ROLLOUT_EVENTS = [
  'started',
  'advanced',
  'promoted',
  'stepped-back',
  'paused',
  'resumed',
  'stalled',
  'released',
  'rolled-back',
  'cancelled',
] as const

export type RolloutEvent = (typeof ROLLOUT_EVENTS)[number]

interface GateWord {
  readonly gate: string
  readonly verdict: 'pass' | 'wait' | 'fail' | 'off'
  readonly reason: string
}

export interface Rollout {
  readonly id: string
  /** `ID@VERSION` or `NAMESPACE.*@VERSION`. */
  readonly target: string
  /** Hashed with a subject, so that rollouts bucket users independently of each other. */
  readonly salt: string
  readonly state: (typeof ROLLOUT_STATES)[number]
  readonly pool: string
  /** By tool id. A tool that is new in its namespace has no baseline. */
  readonly tools: Readonly<Record<string, { readonly baseline?: string; readonly candidate: string }>>
  readonly steps: readonly RolloutStep[]
  /** The index of the current step. */
  readonly step: number
  /** When the current step began. */
  readonly entered: number
  /** Only callers with all of these tags take part. */
  readonly match?: Tags
  /** The tools that write, whose first live calls need a person's word unless their values were compared. */
  readonly writes?: readonly string[]
  readonly settings: RolloutSettings
  readonly started: Stamp
  /** What each gate said, if the gates ended it. */
  readonly gatesAtEnd?: readonly GateWord[]
  /** The oldest first. `step` is the current one after the event. */
  readonly history: readonly {
    readonly time: number
    readonly actor: string
    readonly event: RolloutEvent
    readonly step: number
    readonly reason: string
  }[]
}

export function isUnderWay({ state }: Rollout): boolean {
  return state === 'running' || state === 'paused'
}

/** The rollback that keeps a version out of a pool, if there is one. */
export function rollbackOf(version: ToolVersion, pool: string): Stamp | undefined {
  return version.rolledBack ?? version.rolledBackIn?.find((mark) => mark.pool === pool)
}

export function versionOf(tool: Tool | undefined, version: string): ToolVersion | undefined {
  return tool?.versions.find((candidate) => candidate.version === version)
}

export function referenceOf({ tool, version }: { tool: string; version: string }): string {
  return `${tool}@${version}`
}

export function hasTags(tags: Tags, wanted: Tags = {}): boolean {
  return Object.entries(wanted).every(([name, value]) => tags[name] === value)
}

/** The version whose code a listed source runs now. */
export function runningOn(tool: Tool | undefined, source: string): ToolVersion | undefined {
  const running = tool?.running.find((entry) => entry.source === source)
  return running && (running.unnumbered ?? versionOf(tool, running.version))
}

/** A config that a revision put in force. */
export interface RecordedConfig {
  readonly name?: string
  /** Equal for configs that put the same settings in the log. */
  readonly digest: string
  /** The revision in which it was first seen, or last saved by a person. */
  readonly generation: number
}
