import SemVer from 'semver/classes/semver.js'
import { blockOf } from './blocks.ts'
import { IN_FORCE, wireKey, type Catalog } from './catalog.ts'
import type { Change, Revision } from './changes.ts'
import {
  DEFAULT_POOL,
  isUnderWay,
  keyOf,
  versionOf,
  type Rollout,
  type Running,
  type Stamp,
  type Tool,
  type ToolVersion,
} from './model.ts'
import { namespaceOf } from './names.ts'

export function applyRevision(catalog: Catalog, { changes, config, ...stamp }: Revision): void {
  for (const change of changes) applyChange(catalog, change, stamp)
  if (config) for (const key of [config.digest, IN_FORCE]) catalog.configs.set(key, config)
  catalog.revision = stamp.revision
}

/** Set during `replayRevision`. */
let isReplaying = false

/**
 * The same, for a Catalog that nothing has read yet. Its lists of versions are changed in place, since copying them
 * for each change would make the start of a long history take time by the square of its length.
 */
export function replayRevision(catalog: Catalog, revision: Revision): void {
  isReplaying = true
  try {
    applyRevision(catalog, revision)
  } finally {
    isReplaying = false
  }
}

function spliced<Item>(list: readonly Item[], at: number, removed: number, items: readonly Item[]): readonly Item[] {
  // An empty list may be the one that all tools share.
  if (!isReplaying || list.length === 0) return list.toSpliced(at, removed, ...items)
  ;(list as Item[]).splice(at, removed, ...items)
  return list
}

/** Runs no rule and refuses nothing, so that every later release folds an old log to the same Catalog. */
export function applyChange(catalog: Catalog, change: Change, stamp: Stamp): unknown {
  switch (change.type) {
    case 'published':
      return addVersion(catalog, change, stamp)
    case 'number-stated':
      return amendVersion(catalog, change, () => ({ numbering: 'stated' }))
    case 'released':
      return amendVersion(catalog, change, ({ pools, released = stamp }) => ({
        pools:
          pools.length === 0 && change.pool === DEFAULT_POOL ? IN_DEFAULT_POOL : [...new Set([...pools, change.pool])],
        released,
      }))
    case 'unreleased':
      return amendVersion(catalog, change, ({ pools, takenFrom = [] }) => ({
        pools: pools.filter((pool) => pool !== change.pool),
        takenFrom: [...new Set([...takenFrom, change.pool])],
      }))
    case 'rolled-back':
      amendTool(catalog, change.tool, () => ({ frozen: true }))
      return amendVersion(catalog, change, () => ({ pools: [], rolledBack: stamp }))
    case 'reinstated':
      return amendVersion(catalog, change, () => ({ rolledBack: undefined }))
    case 'rolled-back-in':
    case 'reinstated-in':
      return amendVersion(catalog, change, ({ rolledBackIn = [] }) => {
        const others = rolledBackIn.filter(({ pool }) => pool !== change.pool)
        return { rolledBackIn: change.type === 'reinstated-in' ? others : [...others, { ...stamp, pool: change.pool }] }
      })
    case 'arrived':
      return amendTool(catalog, change.tool, () => ({ arrival: { bound: change.bound, pins: change.pins } }))
    case 'blocked':
    case 'unblocked':
      if (change.type === 'blocked') catalog.blocks.set(change.name, { ...stamp, pattern: change.name })
      else catalog.blocks.delete(change.name)
      return change.tools.forEach((id) => amendTool(catalog, id, () => ({ blocked: blockOf(catalog, id) })))
    case 'thawed':
      return amendTool(catalog, change.tool, () => ({ frozen: false }))
    case 'retired':
      return amendVersion(catalog, change, () => ({ retired: stamp }))
    case 'unretired':
      return amendVersion(catalog, change, () => ({ retired: undefined }))
    case 'deprecated':
      return amendVersion(catalog, change, ({ deprecated = stamp }) => ({
        deprecation: change.deprecation,
        deprecated,
      }))
    case 'undeprecated':
      return amendVersion(catalog, change, () => ({ deprecation: undefined, deprecated: undefined }))
    case 'edge-accepted':
      return amendTool(catalog, change.tool, ({ edges }) => ({
        edges: edges.map((edge) =>
          edge.from === change.from && edge.to === change.version ? { ...edge, accepted: stamp } : edge,
        ),
      }))
    case 'meaning-accepted':
      return amendVersion(catalog, change, () => ({ meaningAccepted: stamp }))
    case 'running':
    case 'running-unnumbered':
    case 'absent':
      return amendTool(catalog, change.tool, (tool) => ({
        running: [...tool.running.filter(({ source }) => source !== change.source), ...runningAfter(tool, change)],
        versions: change.type === 'running' ? withResponse(tool.versions, change) : tool.versions,
      }))
    case 'consumer-set':
      catalog.departed.delete(change.name)
      return catalog.consumers.set(change.name, withoutType(change))
    case 'consumer-removed': {
      const consumer = catalog.consumers.get(change.name)
      if (consumer) catalog.departed.set(change.name, { ...consumer, time: stamp.time })
      return catalog.consumers.delete(change.name)
    }
    case 'consumer-revoked':
      return catalog.revoked.set(change.name, stamp)
    case 'consumer-restored':
      return catalog.revoked.delete(change.name)
    case 'policy-set':
      return catalog.policies.set(change.name, withoutType(change))
    case 'approval-required':
    case 'call-approved':
    case 'call-rejected':
      return undefined
    case 'policy-removed':
      return catalog.policies.delete(change.name)
    case 'bridge-set':
      return catalog.bridges.set(change.name, withoutType(change))
    case 'bridge-removed':
      return catalog.bridges.delete(change.name)
    case 'source-set':
      return catalog.sources.set(change.name, withoutType(change))
    case 'source-removed':
      return catalog.sources.delete(change.name)
    case 'token-set':
      return catalog.tokens.set(change.hash, withoutType(change))
    case 'holder-set':
      if (change.mark) catalog.tokenMarks.set(change.mark, keyOf(change))
      return catalog.holders.set(keyOf(change), withoutType(change))
    case 'holder-removed':
      return catalog.holders.delete(keyOf(change))
    case 'lock-set':
    case 'lock-removed':
      return amendLocks(catalog, change, stamp)
    case 'applied':
      for (const key of change.forgotten) catalog.managed.delete(key)
      for (const item of change.managed) catalog.managed.set(keyOf(item), { ...item, repository: change.name })
      return catalog.repositories.set(change.name, { ...stamp, commit: change.commit, plan: change.plan })
    case 'drilled':
      return amendVersion(catalog, change, () => ({ drill: { ...stamp, ok: change.ok, problems: change.problems } }))
    case 'rollout-set':
      return setRollout(catalog, change.rollout)
  }
}

function withoutType<Fact extends Change>({ type: _, ...fact }: Fact): Omit<Fact, 'type'> {
  return fact
}

// Shared, and every object has all of its fields from the start: in a large catalog, resolving mostly waits for memory.
const NONE: readonly never[] = []
const IN_DEFAULT_POOL: readonly string[] = [DEFAULT_POOL]

function addVersion(catalog: Catalog, change: Change & { type: 'published' }, published: Stamp): void {
  const { tool: id, version, digest, definition, binding, traits, wireName, numbering } = change
  const added: ToolVersion = {
    tool: id,
    version,
    digest,
    definition,
    binding,
    traits,
    wireName,
    numbering,
    semver: parsedVersion(version),
    published,
    pools: NONE,
    released: undefined,
    rolledBack: undefined,
    retired: undefined,
    deprecation: undefined,
  }
  const tool = catalog.tools.get(id) ?? newTool(catalog, id)
  const below = tool.versions.findIndex(({ semver }) => semver.compare(added.semver) <= 0)
  const versions = spliced(tool.versions, below < 0 ? tool.versions.length : below, 0, [added])
  const edges = change.edges.length > 0 ? spliced(tool.edges, tool.edges.length, 0, change.edges) : tool.edges
  catalog.tools.set(id, Object.assign({ ...tool }, { versions, edges }))
  catalog.wireNames.set(wireKey(wireName), id)
}

function withResponse(
  versions: Tool['versions'],
  { source, responseSchema }: Change & { type: 'running' },
): Tool['versions'] {
  if (!responseSchema) return versions
  return versions.map((each) =>
    each.binding.source === source && !each.responseSchema ? { ...each, responseSchema } : each,
  )
}

function runningAfter(tool: Tool, change: Change & { type: 'running' | 'running-unnumbered' | 'absent' }): Running[] {
  if (change.type === 'absent') return []
  const { source, version } = change
  if (change.type === 'running') return [{ source, version, major: change.major }]
  const { digest, definition, responseSchema } = change
  // It has the place of its number among the versions, and a name of its own in records.
  const numbered = versionOf(tool, version)
  const unnumbered = numbered && {
    ...numbered,
    version: `${version}+${digest.slice(0, 8)}`,
    digest,
    definition,
    responseSchema,
  }
  return [{ source, version, unnumbered }]
}

function newTool(catalog: Catalog, id: string): Tool {
  const namespace = namespaceOf(id)
  return {
    id,
    namespace,
    name: id.slice(namespace.length + 1),
    versions: NONE,
    edges: NONE,
    running: NONE,
    frozen: false,
    rollout: undefined,
    blocked: blockOf(catalog, id),
  }
}

let lastParsed = new SemVer('1.0.0')

// A source's tools mostly share one number, and a large catalog would otherwise hold a parsed copy for each.
function parsedVersion(version: string): SemVer {
  return lastParsed.raw === version ? lastParsed : (lastParsed = new SemVer(version))
}

function amendTool(catalog: Catalog, id: string, amend: (tool: Tool) => Partial<Tool>): void {
  const tool = catalog.tools.get(id)
  if (tool) catalog.tools.set(id, Object.assign({ ...tool }, amend(tool)))
}

function amendVersion(
  catalog: Catalog,
  target: { tool: string; version: string },
  amend: (version: ToolVersion) => Partial<ToolVersion>,
): void {
  amendTool(catalog, target.tool, ({ versions }) => {
    const at = versions.findIndex(({ version }) => version === target.version)
    const found = versions[at]
    return found ? { versions: spliced(versions, at, 1, [Object.assign({ ...found }, amend(found))]) } : {}
  })
}

function amendLocks(catalog: Catalog, change: Change & { type: 'lock-set' | 'lock-removed' }, registered: Stamp): void {
  const { label } = change.type === 'lock-set' ? change.lock : change
  const locks = (catalog.locks.get(change.name) ?? []).filter((other) => other.label !== label)
  if (change.type === 'lock-set') locks.push({ ...change.lock, consumer: change.name, registered })
  catalog.locks.set(change.name, locks)
}

function setRollout(catalog: Catalog, rollout: Rollout): void {
  catalog.rollouts.set(rollout.id, rollout)
  for (const id of Object.keys(rollout.tools)) {
    amendTool(catalog, id, (tool) => {
      if (isUnderWay(rollout)) return { rollout: rollout.id }
      return tool.rollout === rollout.id ? { rollout: undefined } : {}
    })
  }
}
