import { tryParseJson } from '../../base/json.ts'
import { isBlank, type Step } from '../../bridge/steps.ts'
import { parseBridgeFile } from '../../config/bridge-file.ts'
import { decodeText, readTextFile } from '../../config/text-file.ts'
import type { ApiOutput } from '../../operations/table.ts'
import { bridgeSpec, type BridgeSpec } from '../../registry/specs/bridge.ts'
import type { Outcome } from '../action.ts'
import { badUsage } from '../bad-usage.ts'
import { connectToServer, readPages, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, warn } from '../output.ts'
import { bridgeLines, suggestionLines } from '../reports/bridge-report.ts'

type Options = ConnectionOptions & { readonly reason?: string }

interface SuggestOptions extends Options {
  readonly from?: string
  readonly to?: string
  readonly value?: readonly string[]
  readonly apply?: boolean
}

/** Prints YAML that `bridge set` and the config file take as it is. */
export async function suggest(tool: string, options: SuggestOptions): Promise<Outcome> {
  const { from, to, value = [], apply, reason } = options
  const api = connectToServer(options)
  const found = await api('POST /v1/bridges/suggest', { tool, from, to })
  const suggestions = fillBlanks(found.suggestions, value)
  if (suggestions.length === 0) {
    const text = `# No released version of ${oneLine(tool)} lacks a bridge. To get one for two versions of your choice, give --from or --to.`
    return { data: { suggestions }, text }
  }
  const text = ['bridges:', ...suggestions.flatMap(suggestionLines).map((line) => `  ${line}`)].join('\n')
  if (!apply) return { data: { suggestions }, text }

  const bridges = suggestions.map(({ bridge }) => bridge)
  const blank = bridges.flatMap(stepsOf).find(isBlank)
  if (blank && 'set' in blank) throw badUsage(`"${blank.set}" needs a value. Give it with --value ${blank.set}=VALUE.`)
  const data = await api('POST /v1/bridges', { bridges, reason })
  return { data: { suggestions, ...data }, text: `${text}\n\n${writtenText(data)}` }
}

type Suggestions = ApiOutput<'POST /v1/bridges/suggest'>['suggestions']

function stepsOf(bridge: BridgeSpec): Step[] {
  return [...(bridge.arguments ?? []), ...(bridge.result ?? [])]
}

/** Each value is read as JSON, or else as text. */
function fillBlanks(given: Suggestions, values: readonly string[]): Suggestions {
  const suggestions = structuredClone(given)
  for (const written of values) {
    const [, path, text = ''] = /^(.+?)=(.*)$/s.exec(written) ?? []
    const steps = suggestions
      .flatMap(({ bridge }) => stepsOf(bridge))
      .filter((step) => 'set' in step && step.set === path)
    if (steps.length === 0) throw badUsage(`--value ${written} names no set step. Write --value PATH=VALUE.`)
    const value = tryParseJson(text)
    for (const step of steps) Object.assign(step, { value: value === undefined ? text : value })
    for (const each of suggestions)
      each.warnings = each.warnings.filter((warning) => !warning.includes(`"${path}" needs a value`))
  }
  return suggestions
}

export async function set(file: string, options: Options): Promise<Outcome> {
  const bridges = await readBridges(file)
  const data = await connectToServer(options)('POST /v1/bridges', { bridges, reason: options.reason })
  return { data, text: writtenText(data) }
}

function writtenText({ changed, bridges }: ApiOutput<'POST /v1/bridges'>): string {
  const done = changed ? paint('green', 'set') : paint('dim', 'unchanged')
  return bridges.map((bridge) => `${done} ${bridgeLines(bridge).join('\n')}`).join('\n')
}

export async function replay(file: string, options: Options): Promise<Outcome> {
  const data = await connectToServer(options)('POST /v1/bridges/replay', { bridges: await readBridges(file) })
  const replays = data.bridges.flatMap(({ uses }) => uses.flatMap((use) => use.replay ?? []))
  if (replays.length === 0)
    warn('No call is recorded for these tools. The "recording" section of the config switches that on.')
  return {
    data,
    text: data.bridges.flatMap(bridgeLines).join('\n'),
    failed: replays.some(({ rejected }) => rejected > 0),
  }
}

export async function list(options: Options): Promise<Outcome> {
  const api = connectToServer(options)
  const bridges = await readPages((page) => api('GET /v1/bridges', page))
  return { data: { bridges }, text: bridges.flatMap(bridgeLines).join('\n') || 'No bridges.' }
}

export async function remove(name: string, options: Options): Promise<Outcome> {
  const data = await connectToServer(options)('DELETE /v1/bridges/{name}', { name, reason: options.reason })
  return { data, text: `${paint('green', 'removed')} ${oneLine(data.name)}` }
}

async function readBridges(file: string): Promise<BridgeSpec[]> {
  if (file !== '-') return parseBridgeFile(readTextFile(file), file, bridgeSpec)
  const name = 'standard input'
  return parseBridgeFile(decodeText(Buffer.concat(await process.stdin.toArray()), name), name, bridgeSpec)
}
