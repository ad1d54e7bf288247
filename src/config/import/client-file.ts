import { homedir } from 'node:os'
import { basename, dirname } from 'node:path'
import { parse, type ParseError } from 'jsonc-parser'
import * as z from 'zod'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { problemsError } from '../../base/problems.ts'
import { readTextFile, shownPath } from '../text-file.ts'

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String)

/** A server as Claude Desktop, Claude Code, Cursor or VS Code describes it. */
export const clientServerSpec = z.object({
  type: z.string().optional(),
  disabled: z.boolean().optional(),
  command: z.string().min(1).optional(),
  args: z.array(scalar).nullish(),
  env: z.record(z.string(), scalar.nullable()).nullish(),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), scalar).nullish(),
})

export type ClientServer = z.infer<typeof clientServerSpec>

export interface ClientFile {
  /** The key under which this client wants its servers. */
  readonly key: 'mcpServers' | 'servers'
  readonly servers: JsonObject
  /** The project that the file belongs to. A user's own config has none. */
  readonly workspace?: string
  /** Claude Desktop has none, so there a `${…}` is just text. */
  readonly hasVariables: boolean
}

/** Reads an MCP client's config, which may have comments and trailing commas. */
export function readClientFile(file: string, cwd: string): ClientFile {
  const text = readTextFile(file)
  const errors: ParseError[] = []
  const value: unknown = parse(text, errors, { allowTrailingComma: true })
  const refuse = (where: string, message: string): Error => problemsError('invalid_client_config', [{ where, message }])
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length
    throw refuse(`${shownPath(file)}:${line}`, 'This is not valid JSON. Look for a missing comma, quote or bracket.')
  }

  const vsCode = objectAt(value, 'servers') ?? objectAt(objectAt(value, 'mcp'), 'servers')
  // Claude Code keeps each project's own servers in the user's file.
  const ofProject = objectAt(objectAt(objectAt(value, 'projects'), cwd), 'mcpServers')
  const servers = { ...vsCode, ...objectAt(value, 'mcpServers'), ...ofProject }
  if (Object.keys(servers).length === 0) {
    throw refuse(shownPath(file), 'It names no MCP server under "mcpServers" or "servers".')
  }
  return {
    key: vsCode ? 'servers' : 'mcpServers',
    servers,
    workspace: workspaceOf(file),
    hasVariables: basename(file) !== 'claude_desktop_config.json',
  }
}

function objectAt(holder: unknown, key: string): JsonObject | undefined {
  return isJsonObject(holder) && isJsonObject(holder[key]) ? holder[key] : undefined
}

function workspaceOf(file: string): string | undefined {
  const folder = dirname(file)
  if (['.vscode', '.cursor'].includes(basename(folder)) && dirname(folder) !== homedir()) return dirname(folder)
  return basename(file) === '.mcp.json' ? folder : undefined
}
