import { existsSync } from 'node:fs'
import type { Statement } from '../access/statement.ts'
import { WEB_ADDRESS } from '../base/addresses.ts'
import { ToolcribError } from '../base/errors.ts'
import { createApi } from '../client/api.ts'
import { statementHeaders } from '../client/statement-headers.ts'
import { CONFIG_FILE } from '../config/file-names.ts'
import type { Api } from '../operations/table.ts'
import { badUsage } from './bad-usage.ts'
import { DataFolder, type PlaceOptions } from './data-folder.ts'
import { quickFetch } from './quick-fetch.ts'

/** The options that `onServer` and `asCaller` declare. */
export interface ConnectionOptions extends PlaceOptions, Omit<Statement, 'tools'> {
  readonly json?: boolean
}

/** The server that is named or at TOOLCRIB_URL, or else the one that runs on the data folder. */
export function serverUrlOf(options: ConnectionOptions, named?: string): string {
  const folder = new DataFolder(options)
  const url = named || process.env.TOOLCRIB_URL || folder.serverUrl
  if (!url) {
    const message =
      `No server runs on ${folder.path}. Start one with "toolcrib serve", name its folder with --data, ` +
      'or set TOOLCRIB_URL and TOOLCRIB_TOKEN.'
    throw new ToolcribError('unavailable', 'no_server', message)
  }
  if (!WEB_ADDRESS.test(url)) throw badUsage(`${url} is not a server's address. Start it with http:// or https://.`)
  return url
}

export function connectToServer(options: ConnectionOptions, named?: string): Api {
  const { TOOLCRIB_TOKEN, TOOLCRIB_ADMIN_TOKEN } = process.env
  const folder = new DataFolder(options)
  const url = serverUrlOf(options, named)
  // The folder's token goes only to the folder's own server.
  const token = TOOLCRIB_TOKEN || TOOLCRIB_ADMIN_TOKEN || (url === folder.serverUrl ? folder.adminToken : undefined)
  const { consumer, tokenId, subject, stage, tags } = options
  const api = createApi({
    url,
    token,
    fetch: quickFetch,
    headers: statementHeaders({ consumer, tokenId, subject, stage, tags }),
  })
  return (route, input) =>
    api(route, input).catch((error: unknown) => {
      if (!(error instanceof ToolcribError) || error.code !== 'no_token') throw error
      throw new ToolcribError(error.kind, error.code, `${url} needs a token. Set TOOLCRIB_TOKEN.`)
    })
}

/**
 * For commands that look or call, which whoever has only `toolcrib stdio` needs too. Those that change or judge a
 * registry always need its server: a forgotten TOOLCRIB_URL must not let them succeed on an empty local one.
 */
export async function withRegistry<Result>(
  options: ConnectionOptions,
  use: (api: Api) => Promise<Result>,
): Promise<Result> {
  if (meansServer(options)) return use(connectToServer(options))
  return (await import('./local-registry.ts')).withLocalRegistry(options, use)
}

function meansServer({ config, data }: PlaceOptions): boolean {
  const { TOOLCRIB_URL, TOOLCRIB_TOKEN, TOOLCRIB_STORE } = process.env
  if (TOOLCRIB_URL || TOOLCRIB_TOKEN || TOOLCRIB_STORE || new DataFolder({ config, data }).serverUrl) return true
  // A data folder that is named alone may belong to another config than the one that lies here.
  return config === undefined && (data !== undefined || !existsSync(CONFIG_FILE))
}

/** Every item of a paged list, or the first `limit`. */
export async function readPages<Item>(
  read: (page: { cursor?: string; limit: number }) => Promise<{ items: Item[]; next?: string }>,
  limit = Infinity,
): Promise<Item[]> {
  const items: Item[] = []
  let cursor: string | undefined
  do {
    const page = await read({ cursor, limit: Math.min(1000, limit - items.length) })
    items.push(...page.items)
    cursor = page.next
  } while (cursor !== undefined && items.length < limit)
  return items
}

/** A command's own options, which are named as its operation's input is. */
export function inputOf<Options extends ConnectionOptions>({
  config,
  data,
  json,
  ...own
}: Options): Omit<Options, 'config' | 'data' | 'json'> {
  return own
}
