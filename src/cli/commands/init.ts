import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { count } from '../../base/count.ts'
import { ToolcribError } from '../../base/errors.ts'
import { canonicalJson } from '../../base/json.ts'
import { parseInput } from '../../base/problems.ts'
import { type Config, configSpec } from '../../config/config.ts'
import { clientEntry } from '../../config/import/client-entry.ts'
import { readClientFile } from '../../config/import/client-file.ts'
import { extendConfig, toYaml } from '../../config/import/config-text.ts'
import { type Imported, importServers, nothingImported } from '../../config/import/import-servers.ts'
import { SecretFile } from '../../config/import/secret-file.ts'
import { loadConfigFile } from '../../config/load.ts'
import { readTextFile, shownPath } from '../../config/text-file.ts'
import type { ConsumerSpec } from '../../registry/specs/consumer.ts'
import type { Outcome } from '../action.ts'
import { plain, warn } from '../output.ts'
import { prepareDefaultModel } from '../search-model.ts'
import { askToTrustHints, UNTRUSTED_HINTS } from '../trust-hints.ts'

interface InitOptions {
  readonly from?: string
  readonly config: string
  readonly consumer: string
  readonly force?: boolean
  /** Undefined if the user has not said. */
  readonly trustHints?: boolean
  /** False with `--no-model`. */
  readonly model: boolean
}

const ENV_FILE = 'toolcrib.env'

const SOURCES_HINT = `# Each source is an MCP server, an OpenAPI document or an HTTP service. Name yours like these:
# sources:
#   files: { mcp: { command: npx, args: [-y, "@modelcontextprotocol/server-filesystem", .] } }
#   tracker: { mcp: { url: "https://mcp.example.com/mcp", headers: { Authorization: "Bearer \${TRACKER_TOKEN}" } } }

`

export async function init({
  from,
  config,
  consumer: wanted,
  trustHints,
  force,
  model,
}: InitOptions): Promise<Outcome> {
  const file = resolve(config)
  const isKept = existsSync(file) && !force
  if (isKept && from === undefined) {
    const message =
      `${shownPath(file)} already exists. --from adds a client's servers to it. ` +
      '--config names another file; --force replaces this one, and its sources are lost.'
    throw new ToolcribError('refused', 'config_exists', message)
  }
  const before: Config = isKept ? (await loadConfigFile(file)).config : {}
  const existing = before.sources ?? {}
  const baseDir = dirname(file)
  const envFile = resolve(baseDir, before.envFile ?? ENV_FILE)
  const secrets = new SecretFile(textOrNothing(envFile))
  const client = from === undefined ? undefined : readClientFile(resolve(from), process.cwd())
  const imported = client ? importServers(client, { baseDir, secrets, existing }) : nothingImported()
  const { sources, clientEnv, skipped, warnings } = imported
  const notes = skipped.map(({ name, reason }) => `Left out ${name}: ${reason}`)
  if (client && Object.keys(sources).length === 0) {
    throw new ToolcribError('invalid', 'nothing_to_import', [`${from} has no server to import.`, ...notes].join('\n'))
  }

  const added = Object.entries(sources).filter(([name]) => !Object.hasOwn(existing, name))
  const names = added.map(([name]) => name)
  const isTrusted = added.length > 0 && (trustHints ?? (await askToTrustHints()))
  if (isTrusted) for (const [, source] of added) source.trustHints = true
  const contract = contractOf(imported, before)
  const { consumer, isNew } = consumerFor(contract, wanted, before)
  const settings = parseInput(configSpec, {
    ...(before.envFile === undefined && (secrets.added.size > 0 || existsSync(envFile)) && { envFile: ENV_FILE }),
    ...(added.length > 0 && { sources: Object.fromEntries(added) }),
    ...(isNew && { consumers: { [consumer]: { ...contract, expose: 'search' } } }),
    ...(!isKept && { policies: [{ tools: ['*'], approve: 'destructive', by: 'user' }] }),
    ...(model && !isKept && { search: { model: true } }),
  })
  const text = isKept
    ? extendConfig(readTextFile(file), shownPath(file), settings)
    : (client ? '' : SOURCES_HINT) + toYaml(settings)
  mkdirSync(baseDir, { recursive: true })
  addMissingLines(join(baseDir, '.gitignore'), ['.toolcrib/', ENV_FILE], 0o666)
  if (secrets.added.size > 0) addMissingLines(join(dirname(envFile), '.gitignore'), [basename(envFile)], 0o666)
  for (const line of secrets.added.values()) addMissingLines(envFile, [line], 0o600)
  writeFileSync(file, text)

  const cli = fileURLToPath(new URL('dist/cli.js', import.meta.resolve('toolcrib/package.json')))
  const args = [cli, 'stdio', '--consumer', consumer, '--config', file]
  const { entry, text: toPaste } = clientEntry(client, { command: process.execPath, args, env: clientEnv })
  const moved = [...secrets.added.keys()]
  for (const warning of [...notes, ...warnings]) warn(warning)
  const listed = `${count(names.length, 'source')}${names.length > 0 ? `: ${names.join(', ')}` : ''}`
  const sharing = Object.entries(before.consumers ?? {}).flatMap(([name, { tools }]) => (tools?.['*'] ? [name] : []))
  const report = [
    isKept && `Added to ${shownPath(file)} ${listed}. This client is the consumer ${consumer}.`,
    !isKept && `Wrote ${shownPath(file)}${client ? ` with ${listed}` : '. Add your sources to it'}.`,
    !isKept && 'You will be asked before each call of a destructive tool. To stop that, remove the policy.',
    names.length > 0 && sharing.length > 0 && `The "*" of ${sharing.join(', ')} covers the new sources too.`,
    moved.length > 0 &&
      `What may be secret is in ${shownPath(envFile)}, which .gitignore now lists: ${moved.join(', ')}.`,
    added.length > 0 && !isTrusted && UNTRUSTED_HINTS,
    client && 'A secret in an argument or a URL is known only by its look, so read those before you commit the config.',
    settings.search && (await prepareDefaultModel()),
    `\nPaste this into ${from ? `${from}, in place of those servers` : "your MCP client's config"}:\n`,
  ]
  return {
    data: { file, consumer, sources: names, trustHints: isTrusted, secrets: moved, skipped, warnings, entry },
    text: `${plain(report.filter(Boolean).join('\n'))}\n${plain(toPaste)}`,
  }
}

/** A tool that the client had switched off stays off. */
function contractOf({ sources, granted, denied }: Imported, before: Config): Pick<ConsumerSpec, 'tools' | 'deny'> {
  const hasAll =
    !before.manifests && Object.keys({ ...before.sources, ...sources }).every((name) => granted.includes(`${name}.*`))
  const tools = Object.fromEntries((hasAll ? ['*'] : granted).map((pattern) => [pattern, 'latest-stable']))
  return { tools, deny: denied.length > 0 ? denied : undefined }
}

/** No contract is rewritten: a client that may use other tools than the consumer of that name gets one of its own. */
function consumerFor(contract: object, wanted: string, { consumers = {} }: Config) {
  for (let number = 1; ; number++) {
    const consumer = number === 1 ? wanted : `${wanted}-${number}`
    const isNew = !Object.hasOwn(consumers, consumer)
    const { tools, deny } = consumers[consumer] ?? {}
    if (isNew || canonicalJson({ tools, deny }) === canonicalJson(contract)) return { consumer, isNew }
  }
}

function textOrNothing(file: string): string {
  return existsSync(file) ? readTextFile(file) : ''
}

function addMissingLines(file: string, lines: readonly string[], mode: number): void {
  const text = textOrNothing(file)
  const present = text.split(/\r?\n/)
  const added = lines.filter((line) => !present.includes(line)).map((line) => `${line}\n`)
  if (added.length > 0) appendFileSync(file, (/[^\n]$/.test(text) ? '\n' : '') + added.join(''), { mode })
}
