import { setImmediate as yieldToCalls } from 'node:timers/promises'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ListingProblem } from '../../registry/listing.ts'
import { type Listing, SourceError } from '../source.ts'
import { markProblem } from './headers.ts'
import { pagesOf, type ReadPage } from './pages.ts'
import { serverVersionIn } from './results.ts'
import type { Session } from './session.ts'
import { Unparsed } from './unparsed.ts'

const MAX_CHARACTERS = 256 * 2 ** 20

/** Reads every page of `tools/list`, and never gives a part of a list. */
export class ToolPages {
  /** By digest, as much of each page of the last list as it takes to go on to the next. */
  #outlines = new Map<string, JsonObject>()
  /** Whether the last list differed from the one before it. */
  hasChanged = false
  /** What the last list said of its server, as the newest revision does. */
  serverVersion: string | undefined

  async read(readPage: ReadPage): Promise<Unparsed[]> {
    const pages: Unparsed[] = []
    const outlines = new Map<string, JsonObject>()
    let [characters, isNew] = [0, false]
    let page!: Unparsed
    const readOutline: ReadPage = async (params) => {
      page = Unparsed.from(await readPage(params))
      const known = this.#outlines.get(page.digest)
      const outline = known ?? outlineOf(page.result)
      outlines.set(page.digest, outline)
      isNew ||= !known
      this.serverVersion = serverVersionIn(outline)
      return outline
    }
    const walk = pagesOf('tools', readOutline)
    while (!(await walk.next()).done) {
      // One page is bounded as any answer is, so it counts only when another follows.
      characters += pages.at(-1)?.characters ?? 0
      if (characters > MAX_CHARACTERS)
        throw new Error(`The list of tools is larger than ${MAX_CHARACTERS / 2 ** 20} MiB.`)
      pages.push(page)
    }
    this.hasChanged = isNew && this.#outlines.size > 0
    this.#outlines = outlines
    // A list that changed is needed whole, and parsing it in one piece would keep calls waiting.
    if (isNew && pages.length > 1) for (const each of pages) await yieldToCalls(each.result)
    return pages
  }
}

function outlineOf({ tools, nextCursor, _meta }: JsonObject): JsonObject {
  return { tools: Array.isArray(tools) ? tools.slice(0, 1) : tools, nextCursor, _meta }
}

function toolsIn(pages: readonly Unparsed[]): unknown[] {
  return pages.flatMap(({ result }) => result.tools ?? [])
}

export function toListing(pages: readonly Unparsed[], session: Session, version: string | undefined): Listing {
  const { sendsParamHeaders } = session
  let sorted: Listing | undefined
  const content = (): Listing => (sorted ??= setAside(toolsIn(pages), sendsParamHeaders))
  return {
    digest: [sendsParamHeaders, version, ...pages.map(({ digest }) => digest)].join(),
    version,
    recheck: session.outlivesDeployment ? 'required' : 'never',
    bytesRead: pages.reduce((sum, { characters }) => sum + characters, 0),
    get tools() {
      return content().tools
    },
    get problems() {
      return content().problems
    },
  }
}

/** Sets aside the tools that no call through the gateway could run. */
function setAside(listed: readonly unknown[], sendsParamHeaders: boolean): Listing {
  const problems: ListingProblem[] = []
  const tools = listed.filter((tool) => {
    if (!isJsonObject(tool)) return true
    const { name, inputSchema } = tool
    const problem = sendsParamHeaders && isJsonObject(inputSchema) && markProblem(inputSchema)
    if (!problem) return true
    const message = `It is left out, since ${problem}.`
    problems.push({ name: String(name), kind: 'malformed', message })
    return false
  })
  return { tools, problems }
}

export function findTool(tools: readonly unknown[], name: string): JsonObject | undefined {
  return tools.filter(isJsonObject).find((tool) => tool.name === name)
}

const listings = new WeakMap<Session, Promise<Listing>>()

/** What a session lists, whoever it belongs to. Calls that ask at the same time share one reading. */
export function listingOf(session: Session): Promise<Listing> {
  let listing = listings.get(session)
  if (!listing) {
    listing = new ToolPages()
      .read((params) => session.request('tools/list', params))
      .then((pages) => toListing(pages, session, session.greeting.serverVersion))
      .finally(() => listings.delete(session))
    listings.set(session, listing)
  }
  return listing.catch((cause: unknown) => {
    throw new SourceError('unavailable', "The tool's source is restarting. Try again.", { cause, final: true })
  })
}
