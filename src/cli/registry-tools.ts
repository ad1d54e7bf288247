import { ToolcribError } from '../base/errors.ts'
import { firstFew } from '../base/first-few.ts'
import { type Comparison, type ComparisonOptions, currentTools, type Group, namespaceFor } from '../check/comparison.ts'
import { isSameLine, versionsById } from '../check/diff.ts'
import { labelOf, type ToolEntry } from '../check/entry.ts'
import { bridgesHere } from '../config/bridge-file.ts'
import type { ApiOutput, Api } from '../operations/table.ts'
import type { Binding } from '../registry/model.ts'
import { namespaceOf } from '../registry/names.ts'
import { splitReference } from '../registry/pattern.ts'
import { listsTools } from '../registry/specs/source.ts'
import { connectToServer, readPages } from './connection.ts'
import type { PlaceOptions } from './data-folder.ts'

type History = ApiOutput<'GET /v1/tools/{id}'>

const REQUESTS_AT_ONCE = 16
const MOST_NAMESPACES_SHOWN = 10

/** The version that `ID@VERSION` names, from the server. */
export function publishedVersion(reference: string, place: PlaceOptions): Promise<ToolEntry> {
  const { tool, version = '' } = splitReference(reference)
  return readVersion(connectToServer(place), tool, version)
}

/** Each version that `ID@VERSION` or `NAMESPACE.*@VERSION` names, against the released one below it. */
export async function publishedUpgrades(reference: string, place: PlaceOptions): Promise<Group[]> {
  const api = connectToServer(place)
  const { tool, version = '' } = splitReference(reference)
  const histories = tool.includes('*')
    ? (await readHistories(api, tool)).filter(({ versions }) => versions.some((each) => each.version === version))
    : [await api('GET /v1/tools/{id}', { id: tool })]
  if (histories.length === 0)
    throw new ToolcribError('not-found', 'unknown_version', `No tool that matches ${tool} has a version ${version}.`)
  return inBatches(histories, async ({ id, versions }) => {
    const after = await readVersion(api, id, version)
    const below = versions.slice(versions.findIndex((other) => other.version === version) + 1)
    const previous = below.find(({ pools }) => pools.length > 0) ?? below[0]
    return { before: previous ? [await readVersion(api, id, previous.version)] : [], after: [after] }
  })
}

/** Sets the working folder against what a registry has published in the same namespaces. */
export async function compareWithRegistry(
  url: string | undefined,
  options: ComparisonOptions & PlaceOptions,
): Promise<Comparison> {
  const { manifests, snapshots, files } = await currentTools(options)
  const api = connectToServer(options, url)
  const namespaces = new Set(manifests.map(({ id }) => namespaceOf(id)))
  const histories: History[] = []
  for (const namespace of namespaces) histories.push(...(await readHistories(api, `${namespace}.*`)))
  const groups = [await manifestGroup(api, manifests, histories)]
  for (const { file, tools, namespace } of snapshots)
    groups.push(await listGroup(api, options.namespace ?? namespace ?? namespaceFor(file), tools))
  const warnings = groups
    .filter(({ before, after }) => before.length === 0 && after.length > 0)
    .map(({ namespace }) =>
      namespace === undefined
        ? 'The registry has none of these manifests, so all are new.'
        : `The registry has no tools in "${namespace}", so all are new. If they have another namespace, give --namespace.`,
    )
  warnings.push(...linesWithoutFiles(manifests, histories))
  if (options.paths.length === 0) warnings.push(...(await namespacesWithoutFiles(api, namespaces)))
  const locks = await readPages((page) => api('GET /v1/locks', page))
  const stored = await readPages((page) => api('GET /v1/bridges', page))
  const bridges = [...bridgesHere(options.config), ...stored.map(({ spec }) => spec)]
  return { base: 'the registry', groups, files: [...files.keys()], warnings, locks, bridges }
}

async function manifestGroup(api: Api, manifests: readonly ToolEntry[], histories: readonly History[]): Promise<Group> {
  const ids = new Set(manifests.map(({ id }) => id))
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

/** The registry goes on serving a major whose last manifest is gone, so this is no break yet. */
function linesWithoutFiles(manifests: readonly ToolEntry[], histories: readonly History[]): string[] {
  const written = versionsById(manifests)
  return histories.flatMap(({ id, versions }) => {
    const known = written.get(id)?.map(({ version }) => ({ version }))
    if (!known) return []
    return versions.flatMap(({ version, binding, pools, retired }) => {
      if (binding.kind !== 'http' || retired || pools.length === 0) return []
      if (known.some((entry) => isSameLine(entry, { version }))) return []
      known.push({ version })
      return `${id}@${version} is released, but no manifest here fits ^${version}, so "apply --prune" may retire it.`
    })
  })
}

/** Only a warning, since they may be another repository's. */
async function namespacesWithoutFiles(api: Api, written: ReadonlySet<string>): Promise<string[]> {
  const sources = await readPages((page) => api('GET /v1/sources', page))
  const published = sources
    .filter(({ kind, tools }) => !listsTools(kind) && tools > 0)
    .map(({ namespace }) => namespace)
  const missing = [...new Set(published)].filter((namespace) => !written.has(namespace))
  if (missing.length === 0) return []
  const names = firstFew(
    missing.map((namespace) => `${namespace}.*`),
    MOST_NAMESPACES_SHOWN,
  )
  return [`Not compared, since the registry has their manifests and this folder has none: ${names}.`]
}

async function listGroup(api: Api, namespace: string, after: readonly ToolEntry[]): Promise<Group> {
  const running = (await readHistories(api, `${namespace}.*`)).filter(({ current, versions }) =>
    versions.some(
      ({ version, binding, standing }) =>
        version === current && binding.kind === 'listed' && !['absent', 'retired'].includes(standing),
    ),
  )
  const published = await inBatches(running, ({ id, current }) => readVersion(api, id, current))
  const before = published.map(({ definition, responseSchema, wireName }) => ({
    id: definition.name,
    definition,
    responseSchema,
    traits: {},
    wireName,
  }))
  return { before, after, namespace }
}

async function readHistories(api: Api, pattern: string): Promise<History[]> {
  const tools = await readPages((page) => api('GET /v1/tools', { pattern, ...page }))
  return inBatches(tools, ({ id }) => api('GET /v1/tools/{id}', { id }))
}

async function readVersion(api: Api, id: string, version: string): Promise<ToolEntry> {
  const { definition, responseSchema, traits, binding, name, deprecation } = await api(
    'GET /v1/tools/{id}/versions/{version}',
    {
      id,
      version,
    },
  )
  return {
    id,
    version,
    definition,
    responseSchema,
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
