import { LRUCache } from 'lru-cache'
import type { Scope } from '../../access/scope.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { digestOf } from '../../registry/digest.ts'
import type { Directory } from '../../registry/directory.ts'
import { versionOf, type Tool, type ToolVersion } from '../../registry/model.ts'
import type { ConsumerSpec } from '../../registry/specs/consumer.ts'
import { rejectionOf } from '../../resolver/resolve.ts'
import { servingOf } from '../../resolver/serving.ts'
import type { Reach } from '../../search/tool-index.ts'

type Namespace = readonly [name: string, ids: Iterable<string>]

/** For each namespace that a caller's contract, stage and request all name, at least the ids that it is granted. */
export function* grantedNamespaces(directory: Directory, scope: Scope): Iterable<Namespace> {
  const { spec, caller } = scope
  const narrowings = (caller.narrowedTo ?? []).map((contract): readonly string[] => Object.keys(contract))
  if (caller.stage !== undefined) narrowings.push(spec.stages?.[caller.stage] ?? [])
  const named = narrowings.map((patterns) => new Map(directory.near(patterns)))
  for (const entry of directory.near(scope.patterns)) if (named.every((each) => each.has(entry[0]))) yield entry
}

const MAX_REMEMBERED_NAMESPACES = 100_000

/**
 * What callers could get, or be told is held or drifted, going by the Catalog alone. It spares a search the versions
 * that its caller never sees, and decides nothing: `routeOf` is still asked about each one that is left.
 */
export class Reaches {
  readonly #catalog: Catalog
  readonly #directory: Directory
  readonly #namespaces = new LRUCache<string, { revision: number; sorted: Namespace[] }>({
    maxSize: MAX_REMEMBERED_NAMESPACES,
    sizeCalculation: ({ sorted }) => sorted.length + 50,
  })

  constructor(catalog: Catalog, directory: Directory) {
    this.#catalog = catalog
    this.#directory = directory
  }

  of(scope: Scope): Reach<{ readonly id: string; readonly version: string }> {
    return {
      key: keyOf(scope),
      namespaces: () => Array.from(grantedNamespaces(this.#directory, scope), ([name]) => name),
      covers: ({ id, version }) => {
        const tool = this.#catalog.tools.get(id)
        const found = versionOf(tool, version)
        return tool !== undefined && found !== undefined && isInReach(this.#catalog, scope, tool, found)
      },
    }
  }

  /** Those with a version in reach, by name. */
  namespacesOf(scope: Scope): readonly Namespace[] {
    const { revision, tools } = this.#catalog
    const key = keyOf(scope)
    const known = this.#namespaces.get(key)
    if (known?.revision === revision) return known.sorted
    const isReached = ([, ids]: Namespace): boolean => {
      for (const id of ids) {
        const tool = tools.get(id)
        if (tool?.versions.some((version) => isInReach(this.#catalog, scope, tool, version))) return true
      }
      return false
    }
    const sorted = [...grantedNamespaces(this.#directory, scope)].filter(isReached).sort(([a], [b]) => (a < b ? -1 : 1))
    this.#namespaces.set(key, { revision, sorted })
    return sorted
  }
}

const always = (): boolean => true

function isInReach(catalog: Catalog, scope: Scope, tool: Tool, version: ToolVersion): boolean {
  const constraint = scope.grant(tool.id)
  if (typeof constraint === 'string') return false
  const serving = () => servingOf(catalog, tool, version)
  const criteria = { constraint, pool: scope.pool, serving, isCovered: always }
  const rejection = rejectionOf(tool, version, criteria, tool.rollout !== undefined)
  return rejection === undefined || rejection === 'held' || rejection === 'drifted'
}

const digests = new WeakMap<ConsumerSpec, string>()

/** All that `isInReach` reads of a caller, so that callers with the same grants share a reach. */
function keyOf(scope: Scope): string {
  return scope.pending ? `${grantsKeyOf(scope)} ${grantsKeyOf(scope.pending)}` : grantsKeyOf(scope)
}

function grantsKeyOf({ spec, pool, caller: { consumer, stage, narrowedTo } }: Scope): string {
  let digest = digests.get(spec)
  if (!digest) {
    digest = digestOf([Object.entries(spec.tools ?? {}), spec.deny, consumer === undefined])
    digests.set(spec, digest)
  }
  if (stage === undefined && !narrowedTo) return `${digest} ${pool}`
  return digestOf([digest, pool, stage !== undefined && spec.stages?.[stage], narrowedTo?.map(Object.entries)])
}
