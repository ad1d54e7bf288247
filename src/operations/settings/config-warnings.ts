import { Policies } from '../../access/policies.ts'
import { firstFew } from '../../base/first-few.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Directory } from '../../registry/directory.ts'
import { DEFAULT_POOL, referenceOf, type Consumer, type Policy, type SourceSettings } from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'
import type { PolicySpec } from '../../registry/specs/policy.ts'
import { listsTools } from '../../registry/specs/source.ts'
import { topLevelKeys } from '../../schema/declared-keys.ts'

/** The settings to look through. By default, all of the Catalog's. */
export interface WrittenSettings {
  readonly consumers?: readonly Pick<Consumer, 'name' | 'spec'>[]
  readonly policies?: readonly Pick<Policy, 'name' | 'spec'>[]
  readonly sources?: readonly SourceSettings[]
}

/** Names in the settings that lead nowhere. In a `deny`, a limit or a policy such a mistake is a dangerous one. */
export function configWarnings(catalog: Catalog, directory: Directory, settings = settingsOf(catalog)): string[] {
  const places = patternsIn(settings)
  // Many consumers share a pattern, and one that starts with `*` is tried on every tool.
  const distinct = [...new Set(places.flatMap(({ patterns }) => patterns))]
  const idle = new Set(distinct.filter((pattern) => directory.matching(pattern)[Symbol.iterator]().next().done))
  const silent = [...catalog.sources.values()].filter(
    ({ kind, standIn, namespace }) => listsTools(kind) && !standIn && directory.inNamespace(namespace).size === 0,
  )
  return [
    ...places.flatMap(({ place, patterns }) =>
      patterns
        .filter((pattern) => idle.has(pattern))
        .map((pattern) => `${place}: ${JSON.stringify(pattern)} matches no tool${causeOf(pattern, silent)}.`),
    ),
    ...(settings.policies ?? []).flatMap(({ name, spec }) =>
      idleKeys(catalog, directory, spec).map(
        (key) => `${name}: none of its tools has the argument ${JSON.stringify(key)}, so nothing is bound.`,
      ),
    ),
    ...uncoveredTools(catalog, directory, settings),
    ...emptyPools(catalog, settings),
  ]
}

/** A pattern may be right, and its source be down since it was added. */
function causeOf(pattern: string, silent: readonly SourceSettings[]): string {
  const [stem = ''] = pattern.split('*', 1)
  const names = silent
    .filter(({ namespace }) => stem.startsWith(`${namespace}.`) || (stem !== pattern && namespace.startsWith(stem)))
    .map(({ name }) => `sources.${name}`)
  return names.length > 0 ? ` yet, since none has been listed by ${firstFew(names, 3)}` : ''
}

/** The tools whose highest version a `bind` policy keeps from being served. */
function uncoveredTools(catalog: Catalog, directory: Directory, { policies = [] }: WrittenSettings): string[] {
  const binding = policies.filter(({ spec }) => Object.keys(spec.bind ?? {}).length > 0)
  if (binding.length === 0) return []
  const compiled = new Policies(catalog.policies.values())
  return binding.flatMap(({ name, spec }) => {
    const rules = compiled.for(spec.consumers?.[0])
    const ids = new Set(patternsOf(spec).flatMap((pattern) => [...directory.matching(pattern)]))
    const found = [...ids].flatMap((id) => {
      const tool = catalog.tools.get(id)
      const version = tool?.versions.find(({ retired }) => !retired)
      const key = tool && version && !tool.blocked && rules.rulesFor(tool, version).uncovered
      return key ? `${referenceOf(version)} (${key})` : []
    })
    const fix = 'Bind the argument that names the user, or say that there is none: { tools: [ID@RANGE], bind: {} }.'
    return found.length > 0 ? `${name}: not served, since no policy covers it: ${firstFew(found, 10)}. ${fix}` : []
  })
}

export function poolsOf({ pool = DEFAULT_POOL, pools = [] }: Consumer['spec']): string[] {
  return [pool, ...pools.map((rule) => rule.pool)]
}

function emptyPools({ tools }: Catalog, { consumers = [] }: WrittenSettings): string[] {
  const empty = new Set(consumers.flatMap(({ spec }) => poolsOf(spec)))
  empty.delete(DEFAULT_POOL)
  for (const { versions } of tools.values()) {
    if (empty.size === 0) break
    for (const { pools } of versions) for (const pool of pools) empty.delete(pool)
  }
  return consumers.flatMap(({ name, spec }) =>
    [...new Set(poolsOf(spec))]
      .filter((pool) => empty.has(pool))
      .map((pool) => `consumers.${name}: no version is released in the pool ${JSON.stringify(pool)}.`),
  )
}

function settingsOf({ consumers, policies, sources }: Catalog): WrittenSettings {
  return { consumers: [...consumers.values()], policies: [...policies.values()], sources: [...sources.values()] }
}

function patternsIn({
  consumers = [],
  policies = [],
  sources = [],
}: WrittenSettings): { place: string; patterns: readonly string[] }[] {
  return [
    ...consumers.flatMap(({ name, spec }) => [
      { place: `consumers.${name}.tools`, patterns: Object.keys(spec.tools ?? {}) },
      { place: `consumers.${name}.deny`, patterns: spec.deny ?? [] },
      { place: `consumers.${name}.preload`, patterns: spec.preload ?? [] },
      { place: `consumers.${name}.stages`, patterns: Object.values(spec.stages ?? {}).flat() },
      { place: `consumers.${name}.limits`, patterns: (spec.limits ?? []).flatMap(({ tools = [] }) => tools) },
    ]),
    ...policies.map(({ name, spec }) => ({ place: name, patterns: patternsOf(spec) })),
    ...sources.map(({ name, namespace, overrides = {} }) => ({
      place: `sources.${name}.overrides`,
      patterns: Object.keys(overrides).map((pattern) => `${namespace}.${pattern}`),
    })),
  ]
}

function patternsOf({ tools }: PolicySpec): string[] {
  return tools.map((reference) => splitReference(reference).tool)
}

/** A misspelt key under a pattern with `*` binds nothing, and leaves the real argument to the model. */
function idleKeys(catalog: Catalog, directory: Directory, policy: PolicySpec): string[] {
  let idle = Object.keys(policy.bind ?? {})
  let hasTools = false
  for (const pattern of idle.length > 0 ? patternsOf(policy) : []) {
    for (const id of directory.matching(pattern)) {
      hasTools = true
      for (const { definition } of catalog.tools.get(id)?.versions ?? [])
        idle = idle.filter((key) => !topLevelKeys(definition.inputSchema).has(key))
      if (idle.length === 0) return []
    }
  }
  return hasTools ? idle : []
}
