import type { Move } from '../../analysis/moves.ts'
import type { RegistryState } from '../../call/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { digestOf, digestOfText } from '../../registry/digest.ts'
import type { Draft } from '../../registry/draft.ts'
import { liveValue, versionNamed } from '../../registry/managed.ts'
import { keyOf, type Item, type Managed, type Stamp } from '../../registry/model.ts'
import type { Repository } from '../../registry/specs/repository.ts'
import { consequencesOf } from './consequences.ts'
import { leftoversOf, prune, unlistedReleases } from './leftovers.ts'
import { addWanted, type WantedItem } from './wanted.ts'

export interface PlanRequest {
  readonly repository: Repository
  readonly commit?: string
  readonly prune?: boolean
  readonly acceptUnknown?: boolean
}

/** To `adopt` an item that is already as the repository has it is only to record whose it is. */
export const ACTIONS = ['add', 'change', 'adopt', 'remove'] as const

export interface PlanStep extends Item {
  readonly action: (typeof ACTIONS)[number]
  /** The least role that may take this step. */
  readonly role: 'publisher' | 'admin'
  readonly before?: unknown
  readonly after?: unknown
  readonly notes?: readonly string[]
}

export interface Plan {
  /** Equal for plans that say the same, whatever else was written between them. */
  readonly id: string
  readonly steps: readonly PlanStep[]
  readonly moves: readonly Move[]
  readonly leftovers: readonly Item[]
  readonly drift: readonly string[]
  readonly marks: readonly string[]
  readonly objections: readonly string[]
}

/** Brings a draft of the state's Catalog to what a repository wants, and says what that takes. */
export function makePlan(state: RegistryState, draft: Draft, request: PlanRequest): Plan {
  const { repository, commit, prune: prunes = false, acceptUnknown = false } = request
  const [before, after] = [state.catalog, draft.catalog]
  const wanted = addWanted(draft, state.directory, repository, { limits: state.deployment.limits, acceptUnknown })
  const dropped = leftoversOf(after, repository.name, wanted).map(({ kind, name, pool }): Item => ({
    kind,
    name,
    pool,
  }))
  if (prunes) for (const item of dropped) prune(draft, item)

  const steps = [...wanted.values(), ...(prunes ? dropped : [])].flatMap(
    (item) => stepFor(item, before, after, repository.name) ?? [],
  )
  const changed = steps.filter(({ action }) => action !== 'adopt')
  const { moves, objections } = consequencesOf(state, draft, changed)
  const said = {
    steps,
    moves,
    leftovers: prunes ? [] : dropped,
    drift: [
      ...changed.flatMap((step) => driftOf(before, step) ?? []),
      ...unlistedReleases(after, wanted).map((item) => `The ${keyOf(item)} is not in the repository, and stays.`),
    ],
    marks: [...new Set([...wanted.values()].flatMap((item) => markAgainst(after, item) ?? []))],
    objections: [...steps.flatMap((step) => otherOwner(before, step, repository.name) ?? []), ...objections],
  }
  // Moves can be a hundred times the rest, and their keys have one order without sorting.
  const id = digestOf([
    repository,
    prunes,
    acceptUnknown,
    { ...said, moves: digestOfText(JSON.stringify(moves)) },
  ]).slice(0, 32)
  if (steps.length > 0) recordApplied(draft, steps, wanted, { name: repository.name, commit, plan: id })
  return { id, ...said }
}

function stepFor(item: WantedItem, before: Catalog, after: Catalog, repository: string): PlanStep | undefined {
  const { kind, name, pool, notes, opensNewLine } = item
  const [was, is] = [liveValue(before, item), liveValue(after, item)]
  const action = actionFor(was, is, before.managed.get(keyOf(item)), repository)
  const isSetting = kind === 'consumer' || kind === 'policy'
  const values = action !== 'adopt' && (isSetting || kind === 'deprecation') && { before: was, after: is }
  return (
    action && { action, kind, name, pool, role: isSetting || opensNewLine ? 'admin' : 'publisher', notes, ...values }
  )
}

function actionFor(was: unknown, is: unknown, managed: Managed | undefined, repository: string) {
  if (is === undefined) return was === undefined ? undefined : 'remove'
  if (was === undefined) return 'add'
  const digest = digestOf(is)
  if (digestOf(was) !== digest) return 'change'
  return managed?.repository === repository && managed.digest === digest ? undefined : 'adopt'
}

function driftOf(catalog: Catalog, step: PlanStep): string | undefined {
  const [applied, live] = [catalog.managed.get(keyOf(step)), liveValue(catalog, step)]
  if (!applied || (live !== undefined && digestOf(live) === applied.digest)) return undefined
  return `The ${keyOf(step)} was ${live === undefined ? 'removed' : 'changed'} outside the repository, and this plan overrides that.`
}

function otherOwner(catalog: Catalog, step: PlanStep, repository: string): string | undefined {
  const owner = catalog.managed.get(keyOf(step))?.repository ?? repository
  if (owner === repository || step.action === 'add') return undefined
  return `The ${keyOf(step)} belongs to the repository "${owner}", and would be taken from it.`
}

/** A person's mark that keeps an item from having its effect. */
function markAgainst(catalog: Catalog, item: Item): string | undefined {
  const { kind, name } = item
  const stays = (mark: string, { actor, reason }: Stamp, command: string): string =>
    `${name} was ${mark} by ${actor}${reason ? ` (${reason})` : ''}, and stays so until "toolcrib ${command} ${name}".`
  const revoked = kind === 'consumer' && catalog.revoked.get(name)
  if (revoked) return stays('revoked', revoked, 'consumer restore')
  const version = versionNamed(catalog, item)
  if (version?.retired) return stays('retired', version.retired, 'unretire')
  if (!version || kind !== 'release' || liveValue(catalog, item)) return undefined
  if (version.rolledBack) return stays('rolled back', version.rolledBack, 'release')
  return `${version.tool} had a rollback, so ${version.version} waits for "toolcrib release ${name}" or a rollout.`
}

function recordApplied(
  draft: Draft,
  steps: readonly PlanStep[],
  wanted: ReadonlyMap<string, Item>,
  about: { name: string; commit: string | undefined; plan: string },
): void {
  const { catalog } = draft
  const managed = steps
    .filter(({ action }) => action !== 'remove')
    .map(({ kind, name, pool }) => ({ kind, name, pool, digest: digestOf(liveValue(catalog, { kind, name, pool })) }))
  const forgotten = [...catalog.managed.values()]
    .filter((old) => old.repository === about.name && liveValue(catalog, old) === undefined)
    .map(keyOf)
    .filter((key) => !wanted.has(key))
  draft.add({ type: 'applied', ...about, managed, forgotten })
}
