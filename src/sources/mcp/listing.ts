import { type JsonObject, stringifyJson } from '../../base/json.ts'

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
