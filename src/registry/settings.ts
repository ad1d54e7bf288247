import { DAY_MS } from '../base/duration.ts'
import { ToolcribError } from '../base/errors.ts'
import { canonicalJson } from '../base/json.ts'
import type { Catalog, Table } from './catalog.ts'
import type { Change } from './changes.ts'
import type { Draft } from './draft.ts'
import type { Bridge, Consumer, Owner, Policy, SourceSettings } from './model.ts'
import { kindOf, type SourceSpec } from './specs/source.ts'

/** What the config file and the API can each own. */
export interface SettingByKind {
  readonly consumer: Consumer
  readonly policy: Policy
  readonly bridge: Bridge
  readonly source: SourceSettings
}

export type SettingKind = keyof SettingByKind

const TABLES = { consumer: 'consumers', policy: 'policies', bridge: 'bridges', source: 'sources' } as const

export function settingsOf<Kind extends SettingKind>(catalog: Catalog, kind: Kind): Table<SettingByKind[Kind]> {
  return catalog[TABLES[kind]] as Table<SettingByKind[Kind]>
}

export function putSetting<Kind extends SettingKind>(draft: Draft, kind: Kind, setting: SettingByKind[Kind]): void {
  const current = ownedBy(setting.owner, draft, kind, setting.name)
  if (kind === 'consumer' && isNamesake(draft, setting as Consumer)) revokeTokens(draft, setting.name)
  if (canonicalJson(current) === canonicalJson(setting)) return
  draft.add({ type: `${kind}-set`, ...setting } as Change)
  if (kind === 'policy' && (setting as Policy).spec.approve)
    draft.add({ type: 'approval-required', name: setting.name })
}

export function removeSetting(draft: Draft, kind: SettingKind, name: string, owner: Owner): void {
  if (!ownedBy(owner, draft, kind, name))
    throw new ToolcribError('not-found', `unknown_${kind}`, `No ${kind} is named "${name}".`)
  draft.add({ type: `${kind}-removed`, name })
  // Removing a consumer by name is meant, while a file may lack one by a mistake.
  if (kind === 'consumer' && owner === 'api') revokeTokens(draft, name)
}

/** A mistake is soon undone. Any other consumer of a removed one's name is a new one, which the old tokens must not open. */
function isNamesake({ catalog, stamp }: Draft, { name, spec }: Consumer): boolean {
  const former = catalog.departed.get(name)
  if (!former) return false
  return stamp.time - former.time > DAY_MS || canonicalJson(former.spec) !== canonicalJson(spec)
}

function revokeTokens(draft: Draft, name: string): void {
  const issued = [...draft.catalog.tokens.values()].filter(
    ({ grant }) => 'consumer' in grant && grant.consumer === name,
  )
  for (const token of issued) if (!token.revoked) draft.add({ type: 'token-set', ...token, revoked: true })
}

/** Makes these all that the owner has of one kind. */
export function replaceSettings<Kind extends SettingKind>(
  draft: Draft,
  kind: Kind,
  owner: Owner,
  settings: readonly SettingByKind[Kind][],
): void {
  const kept = new Set(settings.map(({ name }) => name))
  const dropped = [...settingsOf(draft.catalog, kind).values()].filter(
    (old) => old.owner === owner && !kept.has(old.name),
  )
  for (const { name } of dropped) removeSetting(draft, kind, name, owner)
  for (const setting of settings) putSetting(draft, kind, setting)
}

function ownedBy(owner: Owner, draft: Draft, kind: SettingKind, name: string): SettingByKind[SettingKind] | undefined {
  const current = settingsOf(draft.catalog, kind).get(name)
  if (!current || current.owner === owner) return current
  const where =
    current.owner === 'file'
      ? 'the config file; change it there'
      : 'the API; change or remove it there, or use another name'
  throw new ToolcribError('refused', 'other_owner', `The ${kind} "${name}" is managed by ${where}.`)
}

/** Decides a source's defaults, and leaves out its connection. */
export function sourceSettings(
  name: string,
  spec: SourceSpec,
  facts: { owner: Owner; firstInNamespace: boolean; standIn?: boolean },
): SourceSettings {
  const { namespace = name, version, prefix, trustHints, sandbox, forward, overrides, validate, instructions } = spec
  const kind = kindOf(spec)
  const release = spec.release ?? (facts.firstInNamespace ? 'auto' : 'manual')
  const { owner, standIn } = facts
  return {
    name,
    owner,
    kind,
    namespace,
    release,
    version,
    prefix,
    trustHints,
    sandbox,
    forward,
    overrides,
    validate,
    instructions,
    standIn,
  }
}
