import type { Catalog } from '../registry/catalog.ts'
import type { Directory } from '../registry/directory.ts'
import type { Policy } from '../registry/model.ts'
import { splitReference } from '../registry/pattern.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'

/** A pattern that matches no tool is often a slip, and in a `deny`, a limit or a policy a dangerous one. */
export function idlePatterns(catalog: Catalog, directory: Directory): string[] {
  const places = patternsIn(catalog)
  // Many consumers share a pattern, and one that starts with `*` is tried on every tool.
  const distinct = [...new Set(places.flatMap(({ patterns }) => patterns))]
  const idle = new Set(distinct.filter((pattern) => directory.matching(pattern)[Symbol.iterator]().next().done))
  return [
    ...places.flatMap(({ place, patterns }) =>
      patterns
        .filter((pattern) => idle.has(pattern))
        .map((pattern) => `${place}: ${JSON.stringify(pattern)} matches no tool.`),
    ),
    ...[...catalog.policies.values()].flatMap((policy) =>
      idleKeys(catalog, directory, policy).map(
        (key) => `${policy.name}: none of its tools has the argument ${JSON.stringify(key)}, so nothing is bound.`,
      ),
    ),
  ]
}

function patternsIn({ consumers, policies, sources }: Catalog): { place: string; patterns: readonly string[] }[] {
  return [
    ...[...consumers.values()].flatMap(({ name, spec }) => [
      { place: `consumers.${name}.tools`, patterns: Object.keys(spec.tools ?? {}) },
      { place: `consumers.${name}.deny`, patterns: spec.deny ?? [] },
      { place: `consumers.${name}.preload`, patterns: spec.preload ?? [] },
      { place: `consumers.${name}.stages`, patterns: Object.values(spec.stages ?? {}).flat() },
      { place: `consumers.${name}.limits`, patterns: (spec.limits ?? []).flatMap(({ tools = [] }) => tools) },
    ]),
    ...[...policies.values()].map((policy) => ({ place: policy.name, patterns: patternsOf(policy) })),
    ...[...sources.values()].map(({ name, namespace, overrides = {} }) => ({
      place: `sources.${name}.overrides`,
      patterns: Object.keys(overrides).map((pattern) => `${namespace}.${pattern}`),
    })),
  ]
}

function patternsOf({ spec }: Policy): string[] {
  return spec.tools.map((reference) => splitReference(reference).tool)
}

/** A misspelt key under a pattern with `*` binds nothing, and leaves the real argument to the model. */
function idleKeys(catalog: Catalog, directory: Directory, policy: Policy): string[] {
  const keys = Object.keys(policy.spec.bind ?? {})
  const ids = keys.length > 0 ? patternsOf(policy).flatMap((pattern) => [...directory.matching(pattern)]) : []
  const isDeclared = (key: string): boolean =>
    ids.some((id) =>
      catalog.tools.get(id)?.versions.some(({ definition }) => topLevelKeys(definition.inputSchema).has(key)),
    )
  return ids.length > 0 ? keys.filter((key) => !isDeclared(key)) : []
}
