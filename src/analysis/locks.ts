import type { Caller } from '../access/caller.ts'
import { Scope } from '../access/scope.ts'
import { place, servedByOf } from '../call/placement.ts'
import { routeOf, type Route, type RegistryState } from '../call/view/visibility.ts'
import { accepts, compareVersions } from '../registry/acceptance.ts'
import type { Catalog } from '../registry/catalog.ts'
import { parseConstraint } from '../registry/constraint.ts'
import { versionOf, type RegisteredLock, type ToolVersion } from '../registry/model.ts'
import { PatternMap, splitReference } from '../registry/pattern.ts'
import type { Lock } from '../registry/specs/lock.ts'
import { VersionChange } from '../resolver/version-change.ts'

export const LOCK_STATUSES = ['same', 'compatible', 'breaking', 'missing', 'foreign'] as const

/** How one tool of a lock stands. */
export interface LockedTool {
  readonly tool: string
  readonly locked: string
  /** The version that the caller gets now. */
  readonly current?: string
  readonly status: (typeof LOCK_STATUSES)[number]
  readonly message: string
}

export function holds({ status }: LockedTool): boolean {
  return status === 'same' || status === 'compatible'
}

/** A lock is an agent's and not one user's, so the side of a rollout that a subject falls on does not count. */
function routesFor(state: RegistryState, caller: Caller, only: Lock['only']): (id: string) => Route | undefined {
  const scope = new Scope(state.catalog, { ...caller, subject: undefined })
  const selectors = new PatternMap((only ?? []).map(splitReference).map(({ tool, version }) => [tool, version]))
  return (id) => {
    const constraint = selectors.best(id)?.value
    const route = routeOf(state, scope, id, { asked: constraint ? parseConstraint(constraint) : undefined })
    return typeof route === 'string' ? undefined : route
  }
}

/** What a caller gets now, by id. A source that is down changes nothing here. */
export function versionsToLock(state: RegistryState, caller: Caller, only: Lock['only']): Lock['tools'] {
  const routeTo = routesFor(state, caller, only)
  const patterns = only?.map((selector) => splitReference(selector).tool) ?? ['*']
  const ids = new Set(patterns.flatMap((pattern) => [...state.directory.matching(pattern)]))
  const versions = [...ids].sort().flatMap((id) => routeTo(id)?.version ?? [])
  return Object.fromEntries(versions.map(({ tool, version, digest }) => [tool, { version, digest }]))
}

export function checkLock(
  state: RegistryState,
  caller: Caller,
  lock: Lock,
  ids = Object.keys(lock.tools),
): LockedTool[] {
  const routeTo = routesFor(state, caller, lock.only)
  return ids.flatMap((tool) => {
    const entry = lock.tools[tool]
    if (!entry) return []
    const route = routeTo(tool)
    return { tool, locked: entry.version, current: route?.version?.version, ...judge(route, entry) }
  })
}

function judge(route: Route | undefined, entry: Lock['tools'][string]): Pick<LockedTool, 'status' | 'message'> {
  if (!route) return { status: 'missing', message: 'The consumer has no such tool.' }
  const { tool, version: current } = route
  const locked = versionOf(tool, entry.version)
  if (locked?.digest !== entry.digest) {
    return { status: 'foreign', message: `This registry has no ${entry.version} with that digest.` }
  }
  if (current === locked) return judgeCode(route, locked)
  const rejection = route.rejects(locked)
  const cause = rejection ? `${locked.version} is ${rejection}. ` : ''
  if (!current) return { status: 'missing', message: `${cause}It gets no version.` }
  if (accepts(tool, current, locked)) {
    return { status: 'compatible', message: `${cause}It gets ${current.version}, which accepts the same calls.` }
  }
  const change = compareVersions(locked, current).changes.find(({ verdict }) => verdict !== 'compatible')
  return { status: 'breaking', message: `${cause}It gets ${current.version}. ${change?.message ?? ''}`.trimEnd() }
}

/** The caller gets the locked definition, but a source that changed in place runs it with other code. */
function judgeCode(route: Route, locked: ToolVersion): Pick<LockedTool, 'status' | 'message'> {
  const { serving, runner, offer } = place(route, locked, route.reason)
  if (runner === locked) return { status: 'same', message: 'It gets the locked version.' }
  const runs = `The code of ${servedByOf({ version: locked, runner })} runs it`
  if (serving.how === 'bridged') {
    const { extent, gaps } = serving.bridge.coverage
    if (extent === 'partial')
      return { status: 'breaking', message: `${runs}, through a bridge that is partial. ${gaps[0]?.message}` }
  }
  if (serving.how === 'partly')
    return { status: 'breaking', message: `${runs}, and takes only some of its calls. ${serving.change.describe()}` }
  const isHeld =
    offer.effect !== 'read' &&
    (route.wantsSameWords(locked) || (serving.how === 'bridged' && serving.bridge.isExtended))
  const change = serving.how === 'bridged' ? serving.change : VersionChange.between(route.tool, locked, runner)
  const rewording = isHeld && change?.anyRewording()
  const how = serving.how === 'bridged' ? 'through a bridge' : 'and accepts the same calls'
  if (!rewording) return { status: 'compatible', message: `${runs}, ${how}.` }
  return {
    status: 'breaking',
    message: `${runs}, with other words, so writes wait until an admin accepts ${rewording}.`,
  }
}

/** The registered locks of the consumers that exist and are not revoked. */
export function activeLocks(catalog: Catalog): RegisteredLock[] {
  const isActive = ({ consumer }: RegisteredLock) => catalog.consumers.get(consumer) && !catalog.revoked.get(consumer)
  return [...catalog.locks.values()].flat().filter(isActive)
}

export function checkRegistered(state: RegistryState, lock: RegisteredLock, ids?: string[]): LockedTool[] {
  const { consumer, tags, narrowedTo } = lock
  return checkLock(state, { consumer, tags, narrowedTo }, lock, ids)
}

/** A sentence for each of these tools that a registered lock holds for now, and would not hold for `after`. */
export function locksBrokenBy(before: RegistryState, after: RegistryState, ids: readonly string[]): string[] {
  return activeLocks(after.catalog)
    .filter(({ consumer }) => before.catalog.consumers.get(consumer))
    .flatMap((lock) => {
      const held = checkRegistered(before, lock, [...new Set(ids)]).filter(holds)
      const then = checkRegistered(
        after,
        lock,
        held.map(({ tool }) => tool),
      )
      return then
        .filter((each) => !holds(each))
        .map(
          ({ tool, locked, message }) =>
            `The lock "${lock.label}" of ${lock.consumer} needs ${tool}@${locked}, and would no longer hold: ${message}`,
        )
    })
}
