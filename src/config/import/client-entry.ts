import { stringify as stringifyToml } from 'smol-toml'
import { stringifyJson, type JsonObject } from '../../base/json.ts'
import type { ClientFile } from './client-file.ts'

interface Command {
  readonly command: string
  readonly args: readonly string[]
  /** Variables that the client must hand over, in its own syntax. */
  readonly env: Record<string, string>
}

/** What a client's config needs in order to start toolcrib, as data and as text to paste. */
export function clientEntry(client: ClientFile | undefined, command: Command): { entry: JsonObject; text: string } {
  const { dialect, keys = ['mcpServers'] } = client ?? {}
  const entry = keys.reduceRight<JsonObject>((inner, key) => ({ [key]: inner }), {
    toolcrib: serverFor(dialect, command),
  })
  return { entry, text: dialect === 'codex' ? stringifyToml(entry).trimEnd() : stringifyJson(entry, 2) }
}

function serverFor(dialect: ClientFile['dialect'], { command, args, env: variables }: Command): JsonObject {
  const env = Object.keys(variables).length > 0 ? variables : undefined
  switch (dialect) {
    case 'codex':
      return { command, args, ...(env && { env_vars: Object.keys(env) }) }
    case 'opencode':
      return { type: 'local', command: [command, ...args], environment: env }
    case 'vscode':
      return { type: 'stdio', command, args, env }
    case 'zed':
      return { source: 'custom', command, args, env }
    default:
      return { command, args, env }
  }
}
