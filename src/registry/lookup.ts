import { ToolcribError } from '../base/errors.ts'
import { didYouMean } from '../base/problems.ts'
import type { Catalog } from './catalog.ts'
import { parseConstraint } from './constraint.ts'
import type { Directory } from './directory.ts'
import { versionOf, type Tool, type ToolVersion } from './model.ts'
import { splitReference } from './pattern.ts'

const MOST_COMPARED = 5000

/** For operators, who may know of every tool. */
export function requireTool(catalog: Catalog, id: string): Tool {
  const tool = catalog.tools.get(id)
  if (tool) return tool
  const near = [...catalog.tools.keys()].filter((other) => other[0] === id[0]).slice(0, MOST_COMPARED)
  throw new ToolcribError('not-found', 'unknown_tool', `There is no tool ${JSON.stringify(id)}.${didYouMean(id, near)}`)
}

/** Refuses an `id` or `id@constraint` that could lead nowhere. */
export function requireReference(catalog: Catalog, reference: string): void {
  const { tool, version } = splitReference(reference)
  requireTool(catalog, tool)
  if (version !== undefined) parseConstraint(version)
}

export function requireVersion(tool: Tool, version: string): ToolVersion {
  const found = versionOf(tool, version)
  if (found) return found
  const known = tool.versions.slice(0, 10).map((each) => each.version)
  throw new ToolcribError(
    'not-found',
    'unknown_version',
    `${tool.id} has no version ${version}. It has ${known.join(', ')}.`,
  )
}

/** Reads `ID@VERSION`, or `NAMESPACE.*@VERSION` for every tool there that has that version. */
export function selectVersions(catalog: Catalog, directory: Directory, reference: string): ToolVersion[] {
  const { tool, version } = splitReference(reference)
  if (!version) throw new ToolcribError('invalid', 'version_needed', `Name a version: ${tool}@VERSION.`)
  if (!tool.includes('*')) return [requireVersion(requireTool(catalog, tool), version)]
  const found = [...directory.matching(tool)].flatMap((id) => versionOf(catalog.tools.get(id), version) ?? [])
  if (found.length > 0) return found
  throw new ToolcribError('not-found', 'unknown_version', `No tool that matches ${tool} has a version ${version}.`)
}
