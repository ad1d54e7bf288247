import { canonicalJson, isJsonObject, type JsonObject, stringifyJson } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { type Listing, SourceError } from '../source.ts'
import type { Session } from './session.ts'

const MAX_PAGES = 20_000
const MAX_BYTES = 256 * 2 ** 20

/** Reads every page of `tools/list`. A list that does not end is an error, never a part of a list. */
export async function readAllTools(readPage: (params: JsonObject) => Promise<JsonObject>): Promise<unknown[]> {
  const pages: unknown[][] = []
  const cursors = new Set<string>()
  let bytes = 0
  let cursor: string | undefined
  for (;;) {
    const page = await readPage({ cursor })
    const { tools, nextCursor } = page
    if (!Array.isArray(tools)) throw new Error('The answer to tools/list holds no list of tools.')
    pages.push(tools)
    if (nextCursor === undefined || nextCursor === null || nextCursor === '') return pages.flat()
    if (typeof nextCursor !== 'string') throw new Error('The answer to tools/list has a cursor that is no string.')
    if (cursors.has(nextCursor)) throw new Error(`The tool list goes round: page ${pages.length} repeats a cursor.`)
    bytes += stringifyJson(page).length
    if (pages.length >= MAX_PAGES || bytes > MAX_BYTES) {
      throw new Error(`The tool list does not end within ${MAX_PAGES} pages and ${MAX_BYTES / 2 ** 20} MiB.`)
    }
    cursors.add((cursor = nextCursor))
  }
}

/** Sets aside the tools that no call through the gateway could run. */
export function toListing(tools: readonly unknown[]): Listing {
  const problems = tools.filter(needsTask).map(({ name }) => ({
    name: String(name),
    kind: 'unsupported' as const,
    message: 'It is left out, since it runs only as an MCP task.',
  }))
  return problems.length > 0 ? { tools: tools.filter((tool) => !needsTask(tool)), problems } : { tools }
}

function needsTask(tool: unknown): tool is JsonObject {
  return isJsonObject(tool) && isJsonObject(tool.execution) && tool.execution.taskSupport === 'required'
}

export function findTool(tools: readonly unknown[], name: string): JsonObject | undefined {
  return tools.filter(isJsonObject).find((tool) => tool.name === name)
}

const listings = new WeakMap<Session, Promise<unknown[]>>()

/** A call that waited for a new session was checked against the old upstream, and a new release may have come since. */
export async function confirmDefinition(session: Session, { name, inputSchema }: ToolDefinition): Promise<void> {
  let listing = listings.get(session)
  if (!listing) {
    listing = readAllTools((params) => session.request('tools/list', params)).finally(() => listings.delete(session))
    listings.set(session, listing)
  }
  const tools = await listing.catch((cause: unknown) => {
    throw new SourceError('unavailable', "The tool's source is restarting. Try again.", { cause, final: true })
  })
  if (canonicalJson(findTool(tools, name)?.inputSchema) === canonicalJson(inputSchema)) return
  const message = "The tool's source restarted and this tool changed, so the call was not sent. Try again."
  throw new SourceError('unavailable', message, { final: true })
}
