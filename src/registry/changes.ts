import type { JsonObject } from '../base/json.ts'
import type {
  Arrival,
  Bridge,
  Consumer,
  Deprecation,
  Edge,
  Holder,
  IssuedToken,
  Managed,
  Origin,
  Policy,
  PublishedVersion,
  RecordedConfig,
  RegisteredLock,
  Rollout,
  SourceSettings,
  Stamp,
} from './model.ts'

interface OfVersion {
  readonly tool: string
  readonly version: string
}

interface Forced {
  /** The operator went ahead in spite of objections. */
  readonly forced?: true
}

/** For the audit trail. The request itself is in a table of its own, and changes nothing in the Catalog. */
interface DecidedCall {
  readonly id: string
  readonly by: 'operator' | 'user'
  readonly tool: string
  readonly version: string
  /** The consumer's. */
  readonly name?: string
  readonly subject?: string
}

interface WithResponse {
  /** With `running`, it is given to each of the source's versions that has none yet. */
  readonly responseSchema?: JsonObject
}

interface Applied extends Origin {
  /** The repository's. */
  readonly name: string
  readonly managed: readonly Omit<Managed, 'repository'>[]
  /** The keys of items that are no longer its own. */
  readonly forgotten: readonly string[]
}

/**
 * A decided fact. These shapes are the stored format: add to them, and never change what one means. An older release
 * passes over a field that it does not know, and stops at such a type, so whatever restricts access needs a new type.
 */
export type Change =
  | ({ readonly type: 'published'; readonly edges: readonly Edge[] } & PublishedVersion)
  | ({
      readonly type: 'released' | 'unreleased' | 'rolled-back-in' | 'reinstated-in'
      readonly pool: string
    } & OfVersion &
      Forced)
  | ({ readonly type: 'rolled-back' | 'reinstated' | 'retired' | 'unretired' | 'undeprecated' } & OfVersion & Forced)
  | ({ readonly type: 'number-stated' } & OfVersion)
  | ({ readonly type: 'deprecated'; readonly deprecation: Deprecation } & OfVersion)
  | ({ readonly type: 'edge-accepted'; readonly from: string } & OfVersion)
  | ({ readonly type: 'meaning-accepted' } & OfVersion)
  | ({ readonly type: 'running'; readonly source: string; readonly major?: number } & OfVersion & WithResponse)
  | ({ readonly type: 'running-unnumbered'; readonly source: string } & OfVersion &
      WithResponse &
      Pick<PublishedVersion, 'digest' | 'definition'>)
  | { readonly type: 'absent'; readonly tool: string; readonly source: string }
  | ({ readonly type: 'arrived'; readonly tool: string } & Arrival)
  /** `name` is a pattern, and `tools` are those that fit it at the time. */
  | { readonly type: 'blocked' | 'unblocked'; readonly name: string; readonly tools: readonly string[] }
  | { readonly type: 'thawed'; readonly tool: string }
  | ({ readonly type: 'consumer-set' } & Consumer)
  | ({ readonly type: 'policy-set' } & Policy)
  | ({ readonly type: 'bridge-set' } & Bridge)
  | { readonly type: 'bridge-removed'; readonly name: string }
  | ({ readonly type: 'source-set' } & SourceSettings)
  | { readonly type: 'consumer-removed' | 'policy-removed' | 'source-removed'; readonly name: string }
  /** Comes with a policy that asks for approvals, so that a release which would run those calls unasked stops. */
  | { readonly type: 'approval-required'; readonly name: string }
  | ({ readonly type: 'call-approved' | 'call-rejected' } & DecidedCall)
  | { readonly type: 'consumer-revoked' | 'consumer-restored'; readonly name: string }
  | ({ readonly type: 'token-set' } & IssuedToken)
  | ({ readonly type: 'holder-set' } & Holder)
  | ({ readonly type: 'holder-removed' } & Pick<Holder, 'kind' | 'name'>)
  | { readonly type: 'lock-set'; readonly name: string; readonly lock: Omit<RegisteredLock, 'consumer' | 'registered'> }
  | { readonly type: 'lock-removed'; readonly name: string; readonly label: string }
  | ({ readonly type: 'applied' } & Applied)
  | { readonly type: 'rollout-set'; readonly rollout: Rollout }
  | ({ readonly type: 'drilled'; readonly ok: boolean; readonly problems: readonly string[] } & OfVersion)

export const CHANGE_TYPES = Object.keys({
  published: true,
  'number-stated': true,
  released: true,
  unreleased: true,
  'rolled-back': true,
  reinstated: true,
  'rolled-back-in': true,
  'reinstated-in': true,
  thawed: true,
  arrived: true,
  blocked: true,
  unblocked: true,
  retired: true,
  unretired: true,
  deprecated: true,
  undeprecated: true,
  'edge-accepted': true,
  'meaning-accepted': true,
  running: true,
  'running-unnumbered': true,
  absent: true,
  'consumer-set': true,
  'consumer-removed': true,
  'consumer-revoked': true,
  'consumer-restored': true,
  'policy-set': true,
  'approval-required': true,
  'call-approved': true,
  'call-rejected': true,
  'policy-removed': true,
  'bridge-set': true,
  'bridge-removed': true,
  'source-set': true,
  'source-removed': true,
  'token-set': true,
  'holder-set': true,
  'holder-removed': true,
  'lock-set': true,
  'lock-removed': true,
  applied: true,
  'rollout-set': true,
  drilled: true,
} satisfies Record<Change['type'], true>) as Change['type'][]

/** One entry of the change log: all of its changes happen, or none. */
export interface Revision extends Stamp {
  readonly changes: readonly Change[]
  /** The config that these changes come from. */
  readonly config?: RecordedConfig
}

export function toolsChangedBy(change: Change): string[] {
  if (change.type === 'rollout-set') return Object.keys(change.rollout.tools)
  if (change.type === 'blocked' || change.type === 'unblocked') return [...change.tools]
  if (change.type === 'call-approved' || change.type === 'call-rejected') return []
  return 'tool' in change ? [change.tool] : []
}
