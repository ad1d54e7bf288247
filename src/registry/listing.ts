import { ToolcribError } from '../base/errors.ts'
import { isNestedDeeperThan, type JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { sameJson } from '../schema/same-json.ts'
import { hasResponse } from './acceptance.ts'
import { recordArrivals } from './arrivals.ts'
import { digestOf } from './digest.ts'
import type { Draft } from './draft.ts'
import { listedDefinition } from './listed-definition.ts'
import { releaseByDefault } from './marks.ts'
import { majorOf } from './meaning.ts'
import { runningOn, versionOf, type SourceSettings, type Tool, type ToolVersion } from './model.ts'
import { parseToolId } from './names.ts'
import { publish } from './publish.ts'

export interface ListingProblem {
  readonly name: string
  /** A `conflict` is content that cannot take the version that its source states. */
  readonly kind: 'malformed' | 'conflict' | 'restless'
  readonly message: string
}

export interface ListingInput {
  readonly source: SourceSettings
  /** The whole list, as the source gave it. */
  readonly listed: readonly unknown[]
  /** See `Listing.formerTools`. */
  readonly former?: readonly ToolDefinition[]
  /** See `Listing.responseSchemas`. */
  readonly responseSchemas?: ReadonlyMap<string, JsonObject>
  /** The ids in the source's namespace. */
  readonly known: ReadonlySet<string> | readonly string[]
  readonly limits: Limits
  /** What the upstream says its own version is. The source's `version` goes before it. */
  readonly reportedVersion?: string
}

type Listed = Pick<ToolVersion, 'definition' | 'responseSchema'>

/** Records what a source runs now. A tool with a problem is set aside alone. */
export function recordListing(
  draft: Draft,
  { source, listed, former = [], responseSchemas, known, limits, reportedVersion }: ListingInput,
): ListingProblem[] {
  const major = source.version === undefined ? majorOf(reportedVersion) : undefined
  const problems: ListingProblem[] = []
  const names = new Set<string>()
  const setAside = new Set<string>()

  for (const [index, entry] of listed.entries()) {
    const definition = listedDefinition(entry)
    if (!definition || names.has(definition.name)) {
      const message = definition ? 'It is listed twice; the first is used.' : 'It has no name.'
      problems.push({ name: definition?.name ?? `#${index + 1}`, kind: 'malformed', message })
      continue
    }
    const { name } = definition
    const id = `${source.namespace}.${name}`
    const responseSchema = responseSchemas?.get(name)
    names.add(name)
    try {
      const earlier = former.find((other) => other.name === name)
      const kept = earlier && staysAsItWas(draft.catalog.tools.get(id), source, earlier) ? earlier : definition
      recordTool(draft, source, id, { definition: kept, responseSchema }, limits, major)
    } catch (error) {
      if (!(error instanceof ToolcribError)) throw error
      const kind = error.kind === 'refused' ? 'conflict' : 'malformed'
      problems.push({ name, kind, message: error.message })
      if (kind !== 'conflict' || !recordUnnumbered(draft, source, id, { definition, responseSchema }))
        setAside.add(name)
    }
  }

  recordArrivals(draft, known)
  for (const id of known) {
    const name = id.slice(source.namespace.length + 1)
    if ((!names.has(name) || setAside.has(name)) && runningOn(draft.catalog.tools.get(id), source.name)) {
      draft.add({ type: 'absent', tool: id, source: source.name })
    }
  }
  return problems
}

/** An upgrade of toolcrib makes no version by itself. A new `version` of the source takes up the new definition. */
function staysAsItWas(tool: Tool | undefined, source: SourceSettings, former: ToolDefinition): boolean {
  if (!tool || !sameJson(runningOn(tool, source.name)?.definition, former)) return false
  return source.version === undefined || tool.versions.some(({ semver }) => semver.compare(source.version!) >= 0)
}

function recordTool(
  draft: Draft,
  source: SourceSettings,
  id: string,
  { definition, responseSchema }: Listed,
  limits: Limits,
  major: number | undefined,
): void {
  const tool = draft.catalog.tools.get(id)
  if (!tool) parseToolId(id)
  const running = runningOn(tool, source.name)
  const majorBefore = tool?.running.find((entry) => entry.source === source.name)?.major
  const isNewMajor = major !== undefined && majorBefore !== undefined && major !== majorBefore
  let version: string | undefined
  if (tool && !isNestedDeeperThan(limits.nesting, definition)) {
    // Nearly every listing repeats the last, and comparing is several times quicker than digesting.
    const digest = running && sameJson(running.definition, definition) ? running.digest : digestOf(definition)
    version = seenBefore(tool, source, digest, responseSchema)
  }
  if (version === undefined) {
    const binding = { kind: 'listed', source: source.name } as const
    const publication = publish(
      draft,
      { tool: id, version: source.version, definition, responseSchema, traits: {}, binding, isNewMajor },
      { limits },
    )
    if (publication.created && source.release === 'auto') releaseByDefault(draft, publication)
    version = publication.version
  }
  const unrecorded = versionOf(draft.catalog.tools.get(id), version)?.responseSchema ? undefined : responseSchema
  // An old replica of an upstream that is half deployed must not make the record of an unchanged tool go to and fro.
  if (running?.version !== version || (major ?? -1) > (majorBefore ?? -1) || unrecorded)
    draft.add({
      type: 'running',
      tool: id,
      source: source.name,
      version,
      major,
      ...(unrecorded && { responseSchema: unrecorded }),
    })
}

function seenBefore(tool: Tool, source: SourceSettings, digest: string, response?: JsonObject): string | undefined {
  const seen = tool.versions.filter(
    (version) => version.digest === digest && version.binding.source === source.name && hasResponse(version, response),
  )
  const reused = seen.find(({ version }) => version === source.version) ?? seen[0]
  return reused && !isNewDeployment(tool, source, reused) ? reused.version : undefined
}

/** New code behind an unchanged definition needs its own version, to be rolled out over another source's or to replace a rolled-back one. */
function isNewDeployment(tool: Tool, source: SourceSettings, reused: ToolVersion): boolean {
  if (source.version === undefined || versionOf(tool, source.version) || reused.semver.compare(source.version) > 0)
    return false
  const above = tool.versions.slice(0, tool.versions.indexOf(reused))
  return reused.rolledBack !== undefined || above.some(({ binding }) => binding.source !== source.name)
}

/** A definition that cannot take its source's number is no version, but it runs, so old callers are judged against it. */
function recordUnnumbered(
  draft: Draft,
  { name: source }: SourceSettings,
  id: string,
  { definition, responseSchema }: Listed,
): boolean {
  const tool = draft.catalog.tools.get(id)
  const running = tool?.running.find((entry) => entry.source === source)
  const version = running?.version ?? tool?.versions.find(({ binding }) => binding.source === source)?.version
  const digest = digestOf(responseSchema ? [definition, responseSchema] : definition)
  if (version !== undefined && running?.unnumbered?.digest !== digest)
    draft.add({ type: 'running-unnumbered', tool: id, source, version, digest, definition, responseSchema })
  return version !== undefined
}
