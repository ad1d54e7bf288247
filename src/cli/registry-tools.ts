import { type Comparison, type ComparisonOptions, currentTools, type Group, namespaceFor } from '../check/comparison.ts'
import { labelOf, type ToolEntry } from '../check/entry.ts'
import type { ApiOutput, Api } from '../operations/table.ts'
import type { Binding } from '../registry/model.ts'
import { namespaceOf } from '../registry/names.ts'
import { splitReference } from '../registry/pattern.ts'
import { connectToServer, readPages } from './connection.ts'
import type { PlaceOptions } from './data-folder.ts'

type History = ApiOutput<'GET /v1/tools/{id}'>

const REQUESTS_AT_ONCE = 16

/** The version that `ID@VERSION` names, from the server. */
export function publishedVersion(reference: string, place: PlaceOptions): Promise<ToolEntry> {
  const { tool, version = '' } = splitReference(reference)
  return readVersion(connectToServer(place), tool, version)
}

/** Sets the working folder against what a registry has published in the same namespaces. */
export async function compareWithRegistry(
  url: string | undefined,
  options: ComparisonOptions & PlaceOptions,
): Promise<Comparison> {
  const { manifests, snapshots, files } = await currentTools(options)
  const api = connectToServer(options, url)
  const groups = [await manifestGroup(api, manifests)]
  for (const { file, tools } of snapshots)
    groups.push(await listGroup(api, options.namespace ?? namespaceFor(file), tools))
  const warnings = groups
    .filter(({ before, after }) => before.length === 0 && after.length > 0)
    .map(({ namespace }) =>
      namespace === undefined
        ? 'The registry has none of these manifests, so all are new.'
        : `The registry has no tools in "${namespace}", so all are new. If they have another namespace, give --namespace.`,
    )
  const locks = await readPages((page) => api('GET /v1/locks', page))
  return { base: 'the registry', groups, files: [...files.keys()], warnings, locks }
}

async function manifestGroup(api: Api, manifests: readonly ToolEntry[]): Promise<Group> {
  const ids = new Set(manifests.map(({ id }) => id))
  const histories: History[] = []
  for (const namespace of new Set([...ids].map(namespaceOf))) histories.push(...(await readHistories(api, namespace)))
  const wanted = histories.flatMap(({ id, versions }) =>
    versions
      .filter(({ binding, retired }) => ids.has(id) || (binding.kind === 'http' && !retired))
      .map(({ version }) => ({ id, version })),
  )
  const before = await inBatches(wanted, ({ id, version }) => readVersion(api, id, version))

  // A registry keeps every version, so only a tool with no manifest at all is being removed.
  const after = new Map(before.filter(({ id }) => ids.has(id)).map((entry) => [labelOf(entry), entry]))
  const written = manifests.map((entry) => ({
    ...entry,
    deprecated: entry.deprecated || after.get(labelOf(entry))?.deprecated,
  }))
  for (const entry of manifests) after.delete(labelOf(entry))
  return { before, after: [...after.values(), ...written] }
}

async function listGroup(api: Api, namespace: string, after: readonly ToolEntry[]): Promise<Group> {
  const running = (await readHistories(api, namespace)).filter(({ current, versions }) =>
    versions.some(
      ({ version, binding, standing }) =>
        version === current && binding.kind === 'listed' && !['absent', 'retired'].includes(standing),
    ),
  )
  const published = await inBatches(running, ({ id, current }) => readVersion(api, id, current))
  const before = published.map(({ definition, wireName }) => ({
    id: definition.name,
    definition,
    traits: {},
    wireName,
  }))
  return { before, after, namespace }
}

async function readHistories(api: Api, namespace: string): Promise<History[]> {
  const tools = await readPages((page) => api('GET /v1/tools', { pattern: `${namespace}.*`, ...page }))
  return inBatches(tools, ({ id }) => api('GET /v1/tools/{id}', { id }))
}

async function readVersion(api: Api, id: string, version: string): Promise<ToolEntry> {
  const { definition, traits, binding, name, deprecation } = await api('GET /v1/tools/{id}/versions/{version}', {
    id,
    version,
  })
  return {
    id,
    version,
    definition,
    traits,
    binding: binding as unknown as Binding,
    wireName: name,
    deprecated: deprecation !== undefined,
  }
}

async function inBatches<Item, Result>(
  items: readonly Item[],
  read: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = []
  for (let start = 0; start < items.length; start += REQUESTS_AT_ONCE) {
    results.push(...(await Promise.all(items.slice(start, start + REQUESTS_AT_ONCE).map(read))))
  }
  return results
}
