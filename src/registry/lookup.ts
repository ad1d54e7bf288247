import { ToolcribError } from '../base/errors.ts'
import { firstFew } from '../base/first-few.ts'
import { didYouMean } from '../base/problems.ts'
import type { Catalog } from './catalog.ts'
import { parseConstraint } from './constraint.ts'
import type { Directory } from './directory.ts'
import { type Consumer, type IssuedToken, versionOf, type Tool, type ToolVersion } from './model.ts'
import { splitReference } from './pattern.ts'

const MOST_COMPARED = 5000
const MOST_NAMED = 10

/** For operators, who may know of every tool. */
export function requireTool(catalog: Catalog, id: string): Tool {
  const tool = catalog.tools.get(id)
  if (tool) return tool
  const hint = hintFor(id, [...catalog.tools.keys()])
  throw new ToolcribError('not-found', 'unknown_tool', `There is no tool ${JSON.stringify(id)}.${hint}`)
}

/** People also write a tool's name without its namespace, and a namespace for its tools. */
function hintFor(written: string, ids: readonly string[]): string {
  const named = ids.find((id) => id.endsWith(`.${written}`))
  if (named) return ` Did you mean ${JSON.stringify(named)}?`
  if (!written.includes('.') && ids.some((id) => id.startsWith(`${written}.`)))
    return ` For the tools of that namespace, write "${written}.*".`
  return didYouMean(written, ids.filter((id) => id[0] === written[0]).slice(0, MOST_COMPARED))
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
  const message = `${tool.id} has no version ${version}. It has ${versionsIn([tool])}.`
  throw new ToolcribError('not-found', 'unknown_version', message)
}

function versionsIn(tools: readonly Tool[]): string {
  const all = tools.flatMap(({ versions }) => versions).sort((a, b) => b.semver.compare(a.semver))
  return firstFew([...new Set(all.map(({ version }) => version))], MOST_NAMED)
}

/** Reads `ID@VERSION`, or `NAMESPACE.*@VERSION` for every tool there that has that version. */
export function selectVersions(catalog: Catalog, directory: Directory, reference: string): ToolVersion[] {
  const { tool, version } = splitReference(reference)
  const isPattern = tool.includes('*')
  const tools = (isPattern ? [...directory.matching(tool)] : [tool]).map((id) => requireTool(catalog, id))
  const [first] = tools
  if (!first) throw new ToolcribError('not-found', 'unknown_tool', `No tool matches ${JSON.stringify(tool)}.`)
  const known = (): string => `${isPattern ? 'They have' : 'It has'} ${versionsIn(tools)}.`
  if (!version) throw new ToolcribError('invalid', 'version_needed', `Name a version: ${tool}@VERSION. ${known()}`)
  if (!isPattern) return [requireVersion(first, version)]
  const found = tools.flatMap((each) => versionOf(each, version) ?? [])
  if (found.length > 0) return found
  const message = `No tool that matches ${tool} has a version ${version}. ${known()}`
  throw new ToolcribError('not-found', 'unknown_version', message)
}

export function requireConsumer({ consumers }: Catalog, name: string): Consumer {
  const consumer = consumers.get(name)
  if (consumer) return consumer
  throw new ToolcribError(
    'not-found',
    'unknown_consumer',
    `No consumer is named ${JSON.stringify(name)}.${didYouMean(name, consumers.keys())}`,
  )
}

export function requireToken({ tokens }: Catalog, id: string): IssuedToken {
  const token = [...tokens.values()].find((each) => each.id === id)
  if (token) return token
  throw new ToolcribError(
    'not-found',
    'unknown_token',
    'No token has that id. Ids start with tok_; "toolcrib token list" shows them.',
  )
}
