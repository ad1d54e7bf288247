import { ToolcribError } from '../base/errors.ts'
import { didYouMean } from '../base/problems.ts'
import type { Catalog } from './catalog.ts'
import { versionOf, type Tool, type ToolVersion } from './model.ts'

const MOST_COMPARED = 5000

/** For operators, who may know of every tool. */
export function requireTool(catalog: Catalog, id: string): Tool {
  const tool = catalog.tools.get(id)
  if (tool) return tool
  const near = [...catalog.tools.keys()].filter((other) => other[0] === id[0]).slice(0, MOST_COMPARED)
  throw new ToolcribError('not-found', 'unknown_tool', `There is no tool ${JSON.stringify(id)}.${didYouMean(id, near)}`)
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
