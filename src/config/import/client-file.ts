import { homedir } from 'node:os'
import { basename, dirname } from 'node:path'
import { parse as parseJsonc, type ParseError } from 'jsonc-parser'
import { parse as parseToml, TomlError } from 'smol-toml'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { problemsError } from '../../base/problems.ts'
import { readTextFile, shownPath } from '../text-file.ts'

export interface ClientFile {
  readonly file: string
  /** The keys under which this client wants its servers. */
  readonly keys: readonly string[]
  readonly servers: JsonObject
  /** Other projects for which the file has servers. */
  readonly otherProjects: readonly string[]
  /** Whether the file switches a server off by its name. */
  readonly isOff: (server: string) => boolean
  /** Patterns for the tools of a server that the file switches off, apart from the server's own entry. */
  readonly hiddenTools?: (server: string) => string[]
  /** The project that the file belongs to. A user's own config has none. */
  readonly workspace?: string
  /** The client, where it reads its values in a way of its own. */
  readonly dialect?: 'claude-desktop' | 'codex' | 'gemini' | 'opencode' | 'vscode' | 'zed'
}

/** Reads an MCP client's config: TOML, or JSON that may have comments and trailing commas. */
export function readClientFile(file: string, cwd: string): ClientFile {
  const text = readTextFile(file)
  const value = /\.toml$/i.test(file) || /^\s*\[mcp_servers\b/m.test(text) ? tomlIn(text, file) : jsonIn(text, file)
  const found = { file, workspace: workspaceOf(file), ...(ownLayoutOf(value) ?? commonLayoutOf(value, file, cwd)) }
  if (Object.keys(found.servers).length > 0) return found
  throw refusal(
    shownPath(file),
    found.otherProjects.length > 0
      ? `Its servers belong to projects. Run this in the folder of one: ${found.otherProjects.join(', ')}.`
      : 'It names no MCP server under "mcpServers", "servers", "mcp_servers", "context_servers" or "mcp".',
  )
}

function refusal(where: string, message: string): Error {
  return problemsError('invalid_client_config', [{ where, message }])
}

function jsonIn(text: string, file: string): unknown {
  const errors: ParseError[] = []
  const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true })
  if (!errors[0]) return value
  const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length
  throw refusal(`${shownPath(file)}:${line}`, 'This is not valid JSON. Look for a missing comma, quote or bracket.')
}

function tomlIn(text: string, file: string): unknown {
  try {
    return parseToml(text, { integersAsBigInt: 'asNeeded' })
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    // The rest of the message quotes the file, which may hold secrets.
    const reason = /: (.*)/.exec(error.message)?.[1]
    throw refusal(`${shownPath(file)}:${error.line}`, `This is not valid TOML: ${reason}.`)
  }
}

type Layout = Omit<ClientFile, 'file' | 'workspace'>

/** Codex, Zed and opencode. */
function ownLayoutOf(value: unknown): Layout | undefined {
  const layout = (dialect: Layout['dialect'], ...keys: string[]): Layout | undefined => {
    const servers = keys.reduce(objectAt, value as JsonObject | undefined)
    return servers && { dialect, keys, servers, otherProjects: [], isOff: () => false }
  }
  // VS Code has `mcp.servers` too, and Gemini CLI has settings under `mcp`. opencode's second version has moved there.
  const opencode = [layout('opencode', 'mcp', 'servers'), layout('opencode', 'mcp')].find((each) =>
    Object.values(each?.servers ?? {}).some(
      (entry) =>
        isJsonObject(entry) && (Array.isArray(entry.command) || ['local', 'remote'].includes(String(entry.type))),
    ),
  )
  if (opencode) return { ...opencode, hiddenTools: (server) => hiddenInOpencode(value, server) }
  return layout('codex', 'mcp_servers') ?? layout('zed', 'context_servers')
}

/** opencode names a tool `SERVER_TOOL`, and switches tools off by patterns of such names. */
function hiddenInOpencode(value: unknown, server: string): string[] {
  const rules = Object.entries({ ...objectAt(value, 'tools'), ...objectAt(value, 'permission') })
  const patterns = rules.filter(([, rule]) => rule === false || rule === 'deny').map(([pattern]) => pattern)
  return patterns.flatMap((pattern) => {
    if (pattern.startsWith(`${server}_`)) return pattern.slice(server.length + 1)
    return pattern.length > 1 && pattern.endsWith('*') && server.startsWith(pattern.slice(0, -1)) ? '*' : []
  })
}

function commonLayoutOf(value: unknown, file: string, cwd: string): Layout {
  const settings = objectAt(value, 'mcp')
  const vsCode = objectAt(value, 'servers') ?? objectAt(settings, 'servers')
  // Claude Code keeps each project's own servers in the user's file.
  const projects = objectAt(value, 'projects') ?? {}
  const project = objectAt(projects, cwd)
  const off = [project?.disabledMcpServers, settings?.excluded].flat()
  const allowed = settings?.allowed
  return {
    keys: [vsCode ? 'servers' : 'mcpServers'],
    servers: { ...vsCode, ...objectAt(value, 'mcpServers'), ...objectAt(project, 'mcpServers') },
    otherProjects: Object.keys(projects).filter(
      (folder) => folder !== cwd && Object.keys(objectAt(projects[folder], 'mcpServers') ?? {}).length > 0,
    ),
    isOff: (server) => off.includes(server) || (Array.isArray(allowed) && !allowed.includes(server)),
    dialect: vsCode ? 'vscode' : dialectOf(file),
  }
}

function objectAt(holder: unknown, key: string): JsonObject | undefined {
  return isJsonObject(holder) && isJsonObject(holder[key]) ? holder[key] : undefined
}

function dialectOf(file: string): ClientFile['dialect'] {
  if (basename(file) === 'claude_desktop_config.json') return 'claude-desktop'
  return basename(dirname(file)) === '.gemini' ? 'gemini' : undefined
}

const PROJECT_FOLDERS = ['.codex', '.cursor', '.gemini', '.opencode', '.vscode', '.zed']

function workspaceOf(file: string): string | undefined {
  const folder = dirname(file)
  if (PROJECT_FOLDERS.includes(basename(folder)) && dirname(folder) !== homedir()) return dirname(folder)
  const isOpencodeProject = /^opencode\.jsonc?$/.test(basename(file)) && basename(folder) !== 'opencode'
  return basename(file) === '.mcp.json' || isOpencodeProject ? folder : undefined
}
