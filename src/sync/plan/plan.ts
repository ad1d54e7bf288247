import type { Move } from '../../analysis/moves.ts'
import type { RegistryState } from '../../call/view/visibility.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { digestOf, digestOfText } from '../../registry/digest.ts'
import type { Draft } from '../../registry/draft.ts'
import { isSetting, liveValue, versionNamed } from '../../registry/managed.ts'
import { DEFAULT_POOL, keyOf, rollbackOf, type Item, type Managed, type Stamp } from '../../registry/model.ts'
import type { Repository } from '../../registry/specs/repository.ts'
import { consequencesOf } from './consequences.ts'
import { leftoversOf, prune } from './leftovers.ts'
import { isTakenBack, keptOut, removeUnlisted } from './pools.ts'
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
  const pruned = dropped.filter((item) => prunes || isTakenBack(after, item, repository))
  for (const item of pruned) prune(draft, item)
  const unlisted = removeUnlisted(state, draft, wanted)

  const steps = [...wanted.values(), ...pruned, ...unlisted].flatMap(
    (item) => stepFor(item, before, after, repository.name) ?? [],
  )
  const changed = steps.filter(({ action }) => action !== 'adopt')
  const { moves, objections } = consequencesOf(state, draft, changed)
  const said = {
    steps,
    moves,
    leftovers: dropped.filter((item) => liveValue(after, item) !== undefined),
    drift: changed.flatMap((step) => driftOf(before, step) ?? []),
    marks: [...new Set([...wanted.values()].flatMap((item) => markAgainst(after, item) ?? []))],
    objections: [
      ...steps.flatMap((step) => otherOwner(before, step, repository.name) ?? []),
      ...unlisted.map(
        (item) =>
          `The ${keyOf(item)} was made outside the repository. List it under pools.${item.pool} to keep it; --force takes it out.`,
      ),
      ...keptOut(after, wanted, repository).map(
        (item) =>
          `The pool ${item.pool} would not be as listed: ${markAgainst(after, item)} Do that, or take it off the list.`,
      ),
      ...objections,
    ],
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
  const values = action !== 'adopt' && (isSetting(kind) || kind === 'deprecation') && { before: was, after: is }
  return (
    action && {
      action,
      kind,
      name,
      pool,
      role: isSetting(kind) || opensNewLine ? 'admin' : 'publisher',
      notes,
      ...values,
    }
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
  const stays = (mark: string, { actor, reason }: Stamp, command: string, option = ''): string =>
    `${name} was ${mark} by ${actor}${reason ? ` (${reason})` : ''}, and stays so until "toolcrib ${command} ${name}${option}".`
  const inPool = item.pool === undefined || item.pool === DEFAULT_POOL ? '' : ` --pool ${item.pool}`
  const revoked = kind === 'consumer' && catalog.revoked.get(name)
  if (revoked) return stays('revoked', revoked, 'consumer restore')
  const version = versionNamed(catalog, item)
  if (version?.retired) return stays('retired', version.retired, 'unretire')
  if (!version || kind !== 'release' || liveValue(catalog, item)) return undefined
  const rollback = rollbackOf(version, item.pool ?? DEFAULT_POOL)
  if (rollback) return stays('rolled back', rollback, 'release', inPool)
  return `${version.tool} had a rollback, so ${version.version} waits for "toolcrib release ${name}${inPool}" or a rollout.`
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
