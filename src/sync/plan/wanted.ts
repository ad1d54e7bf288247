import { compilePolicy } from '../../access/policies.ts'
import { locateErrors, ToolcribError } from '../../base/errors.ts'
import type { Directory } from '../../registry/directory.ts'
import type { Draft } from '../../registry/draft.ts'
import { requireReference, requireTool, requireVersion, selectVersions } from '../../registry/lookup.ts'
import { publishManifests } from '../../registry/manifests.ts'
import { opensNewLine, setDeprecation, releaseUnlessMarked } from '../../registry/marks.ts'
import { keyOf, referenceOf, type Deprecation, type Item, type ToolVersion } from '../../registry/model.ts'
import { PatternMap, splitReference } from '../../registry/pattern.ts'
import type { PublishOptions } from '../../registry/publish.ts'
import { rolloutOf, settleRollout } from '../../registry/rollouts.ts'
import { putSetting } from '../../registry/settings.ts'
import type { Repository } from '../../registry/specs/repository.ts'
import { putBridges } from '../bridge-rules.ts'

/** An item of the repository, once the draft has been given it. */
export interface WantedItem extends Item {
  readonly notes?: readonly string[]
  readonly opensNewLine?: boolean
}

/** Adds all that a repository holds to the draft, but for what a mark stands against. Removes nothing. */
export function addWanted(
  draft: Draft,
  known: Directory,
  repository: Repository,
  options: PublishOptions,
): Map<string, WantedItem> {
  const items = [...addSettings(draft, repository), ...addVersions(draft, repository, options)]
  const directory = known.after(draft)
  const select = (target: string): ToolVersion[] => selectVersions(draft.catalog, directory, target)
  items.push(...addReleases(draft, repository, select), ...addDeprecations(draft, repository, select))
  // Bridges come last, so that they are proved for the versions that come with them.
  items.push(
    ...putBridges(draft, 'api', repository.bridges ?? []).map(({ name }) => ({ kind: 'bridge', name }) as const),
  )
  // Of an item that is written twice, only the first saw the registry without it.
  const wanted = new Map<string, WantedItem>()
  for (const item of items) if (!wanted.has(keyOf(item))) wanted.set(keyOf(item), item)
  return wanted
}

function* addSettings(draft: Draft, { consumers = {}, policies = [] }: Repository): Iterable<WantedItem> {
  for (const [name, spec] of Object.entries(consumers)) {
    putSetting(draft, 'consumer', { name, owner: 'api', spec })
    yield { kind: 'consumer', name }
  }
  for (const { name, ...spec } of policies) {
    locateErrors(`The policy "${name}"`, () => compilePolicy(spec))
    putSetting(draft, 'policy', { name, owner: 'api', spec })
    yield { kind: 'policy', name }
  }
}

function addVersions(draft: Draft, { manifests = [], pools = {} }: Repository, options: PublishOptions): WantedItem[] {
  const targets = Object.values(pools).flat()
  const pooled = new PatternMap(targets.map((target) => [splitReference(target).tool, target]))
  const isPooled = (id: string): boolean => pooled.best(id) !== undefined
  const unmarked = manifests.map(({ deprecated: _, ...manifest }) => manifest)
  return publishManifests(draft, unmarked, { ...options, holdsBack: isPooled }).map((publication) => {
    const { tool, version, comparison } = publication
    const [pool] = requireVersion(requireTool(draft.catalog, tool), version).pools
    const notes = [
      ...(comparison ? [`Against ${comparison.from}: ${comparison.verdict}.`] : []),
      ...(comparison?.changes.map(({ message }) => message) ?? []),
      ...(pool ? [`As a first version that no pool lists, it is released to ${pool}.`] : []),
    ]
    return { kind: 'version', name: referenceOf(publication), notes: publication.created ? notes : undefined }
  })
}

function* addReleases(draft: Draft, { pools = {} }: Repository, select: Select): Iterable<WantedItem> {
  for (const [pool, targets] of Object.entries(pools)) {
    for (const version of locateErrors(`pools.${pool}`, () => targets.flatMap(select))) {
      const opens = opensNewLine(requireTool(draft.catalog, version.tool), version, pool)
      const rollout = rolloutOf(draft.catalog, version.tool)
      if (!version.pools.includes(pool) && releaseUnlessMarked(draft, version, pool)) settleRollout(draft, version.tool)
      const notes =
        rollout && !rolloutOf(draft.catalog, version.tool) ? [`This ends the rollout of ${rollout.target}.`] : undefined
      yield { kind: 'release', name: referenceOf(version), pool, opensNewLine: opens, notes }
    }
  }
}

type Select = (target: string) => ToolVersion[]

function* addDeprecations(draft: Draft, repository: Repository, select: Select): Iterable<WantedItem> {
  const { manifests = [], deprecations = {} } = repository
  const written = [
    ...Object.entries(deprecations),
    ...manifests.flatMap(({ id, version, deprecated }) =>
      deprecated ? [[`${id}@${version}`, deprecated] as const] : [],
    ),
  ]
  const seen = new Set<string>()
  for (const [target, given] of written) {
    for (const version of locateErrors('deprecations', () => select(target))) {
      const name = referenceOf(version)
      if (seen.has(name)) throw new ToolcribError('invalid', 'invalid_input', `${name} is deprecated twice. Keep one.`)
      seen.add(name)
      if (version.retired) continue
      // `true` keeps the words of a person who deprecated it first.
      const deprecation: Deprecation = given === true ? (version.deprecation ?? {}) : given
      const { replacement } = deprecation
      if (replacement) locateErrors(`The replacement of ${name}`, () => requireReference(draft.catalog, replacement))
      setDeprecation(draft, version, deprecation)
      yield { kind: 'deprecation', name }
    }
  }
}
