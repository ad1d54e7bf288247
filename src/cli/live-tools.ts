import { existsSync } from 'node:fs'
import { WEB_ADDRESS } from '../base/addresses.ts'
import { toMilliseconds } from '../base/duration.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { isJsonObject } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import { silentLogger } from '../base/logger.ts'
import { parseInput } from '../base/problems.ts'
import { YAML_OR_JSON } from '../config/file-names.ts'
import { type Connection, sourceSpec } from '../registry/specs/source.ts'
import { DEFAULT_TIMEOUT_MS, withDeadline } from '../sources/deadline.ts'
import { SourceSet } from '../sources/source-set.ts'
import { SourceError } from '../sources/source.ts'
import { badUsage, refuseBadUsage } from './bad-usage.ts'

export interface ServerOptions {
  readonly url?: string
  readonly header?: readonly string[]
  readonly timeout?: string
}

const NAME = 'server'

/** All the tools of an MCP server or an OpenAPI document, sorted by name so that a snapshot is stable. */
export async function listLiveTools(command: readonly string[], options: ServerOptions): Promise<unknown[]> {
  const tools = await listAnyTools(command, options)
  const nameOf = (tool: unknown): string => (isJsonObject(tool) ? String(tool.name) : '')
  return tools.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1))
}

async function listAnyTools(command: readonly string[], options: ServerOptions): Promise<readonly unknown[]> {
  const { url, header = [] } = options
  const listOperations = async (address: string): Promise<unknown[]> => {
    const { operationsAt } = await import('./api-tools.ts')
    const operations = await operationsAt(address, Object.fromEntries(header.map(parseHeader)))
    return operations.map(({ definition }) => definition)
  }
  const [only, ...others] = url === undefined ? command : [url, ...command]
  if (only !== undefined && others.length === 0 && YAML_OR_JSON.test(only.split('?')[0]!)) return listOperations(only)
  // Many documents have a URL with no extension, such as /v3/api-docs.
  return listMcpTools(command, options).catch((error: unknown) => {
    const mayBeDocument = url !== undefined && error instanceof ToolcribError && error.cause !== undefined
    if (!mayBeDocument || (error.cause instanceof SourceError && error.cause.code === 'timeout')) throw error
    return listOperations(url).catch(() => Promise.reject(error))
  })
}

async function listMcpTools(command: readonly string[], options: ServerOptions): Promise<readonly unknown[]> {
  const connection = connectionTo(command, options)
  const ignore = (): void => {}
  const sources = new SourceSet({
    baseDir: process.cwd(),
    limits: DEFAULT_LIMITS,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    logger: silentLogger,
    onToolsChanged: ignore,
    onHealthChanged: ignore,
    onNotification: ignore,
  })
  sources.configure(new Map([[NAME, connection]]))
  const source = sources.get(NAME)
  const timeoutMs = Math.min(toMilliseconds(connection.timeout ?? '60s'), DEFAULT_TIMEOUT_MS)
  // The server is in a process group of its own, which Ctrl-C does not reach.
  const interrupt = (signal: NodeJS.Signals): void => void sources.close().then(() => process.kill(process.pid, signal))
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt)
  try {
    const listing = await withDeadline(timeoutMs, undefined, async () => source?.list?.())
    return listing?.tools ?? []
  } catch (cause) {
    const isSilent = cause instanceof SourceError && cause.code === 'timeout'
    const reason = isSilent
      ? `It did not answer within ${timeoutMs / 1000} s.`
      : (source?.health.detail ?? messageOf(cause))
    throw new ToolcribError('unavailable', 'server_unavailable', `The server gave no list of tools: ${reason}`, {
      cause,
    })
  } finally {
    await sources.close()
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt)
  }
}

function connectionTo([command, ...args]: readonly string[], { url, header = [], timeout }: ServerOptions): Connection {
  refuseBadUsage([
    (command === undefined) === (url === undefined) && 'Name the server either with --url URL or with -- COMMAND.',
    url !== undefined && !WEB_ADDRESS.test(url) && 'Start --url with http:// or https://.',
    url === undefined && header.length > 0 && '--header needs --url. A command gets your environment.',
    WEB_ADDRESS.test(command ?? '') && 'Give an address with --url.',
    command?.includes(' ') &&
      !existsSync(command) &&
      'Write the command and its arguments apart, without quotes around all of them.',
  ])
  // The command is the user's own, so it gets their environment as a shell would give it, less toolcrib's tokens.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^TOOLCRIB_.*TOKEN$/.test(name)))
  const mcp =
    command === undefined ? { url, headers: Object.fromEntries(header.map(parseHeader)) } : { command, args, env }
  return parseInput(sourceSpec, { mcp, timeout })
}

function parseHeader(text: string): [name: string, value: string] {
  const colon = text.indexOf(':')
  if (colon < 1) throw badUsage('Write a header as "Name: value".')
  return [text.slice(0, colon).trim(), text.slice(colon + 1).trim()]
}
