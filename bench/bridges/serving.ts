// Each breaking pair is one tool of one MCP server, which is upgraded under a client that listed the old tools.
import { hash } from 'node:crypto'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { Ajv } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { isJsonObject, objectOf, type JsonObject } from '../../src/base/json.ts'
import type { ToolDefinition } from '../../src/base/tool.ts'
import { parsePath } from '../../src/bridge/path.ts'
import { follow, isBlank, type Step } from '../../src/bridge/steps.ts'
import { suggestBridge } from '../support/library.ts'
import { printTable } from '../support/report.ts'
import { folderWith, serve } from '../support/server.ts'
import { readJsonLines, sharedData } from '../support/shared-data.ts'
import { plainCalls, plainValue } from './plain-calls.ts'
import { startUpstream } from './upstream.ts'

interface Pair {
  readonly id: string
  readonly old: ToolDefinition
  readonly new: ToolDefinition
  readonly expect: string
}

const TOKEN = 'token-of-the-old-agent'

/** What each row keeps of the suggested steps. */
const WAYS: Record<string, (steps: Step[], pair: Pair) => Step[]> = {
  'No person': () => [],
  'The lossless steps of the suggestion': (steps) => steps.filter((step) => !('drop' in step) && !isBlank(step)),
  'All its steps, with the blanks filled in': (steps, pair) =>
    steps.map((step) =>
      'set' in step && isBlank(step) ? { ...step, value: valueFor(step.set, pair.new.inputSchema) } : step,
    ),
}

function valueFor(path: string, root: JsonObject): unknown {
  const inner = (schema: unknown, key: unknown) =>
    typeof key === 'string' ? objectOf(objectOf(schema).properties)[key] : objectOf(schema).items
  return plainValue(parsePath(path)!.reduce<unknown>(inner, root), root)
}

function validatorFor(schema: JsonObject): (value: unknown) => boolean {
  const Dialect = String(schema.$schema).includes('draft-07') ? Ajv : Ajv2020
  return new Dialect({ strict: false, validateFormats: false, validateSchema: false, logger: false }).compile(schema)
}

/** Whether a key of the call, which no step drops, is missing from what arrived or has no place in the new schema. */
function losesKey(call: JsonObject, arrived: JsonObject, steps: readonly Step[], schema: JsonObject): boolean {
  return Object.keys(call).some((key) => {
    const [top] = follow(steps, [key]) ?? []
    const isTakenApart =
      isJsonObject(call[key]) && steps.some((step) => 'move' in step && step.move.startsWith(`${key}.`))
    return typeof top === 'string' && !isTakenApart && !(top in arrived && top in objectOf(schema.properties))
  })
}

/** The client gives every request one signal, on which thousands of listeners would gather. */
const fetchToEnd = (url: string | URL, init?: RequestInit) => fetch(url, { ...init, signal: undefined })

/** The suggestion rules were written with one half of the pairs in view. The other half was only ever counted. */
const wasInView = ({ id }: Pair): boolean => hash('sha256', id, 'buffer')[0]! % 2 === 0

export async function measureServing(): Promise<void> {
  const pairs = readJsonLines<Pair>(sharedData('compat/tool-pairs.jsonl')).filter(({ expect }) => expect === 'breaking')
  const toolsOf = (age: 'old' | 'new') => pairs.map((pair, index) => ({ ...pair[age], name: `t${index}` }))
  const upstream = await startUpstream(toolsOf('old'))
  const server = await serve(
    folderWith({
      sources: { real: { mcp: { url: upstream.url }, overrides: { '*': { effect: 'read' } } } },
      consumers: { agent: { token: TOKEN, expose: 'all', tools: { 'real.*': '^1' } } },
    }),
  )
  const client = new Client({ name: 'bench', version: '1.0.0' })
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } }
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit, fetch: fetchToEnd }),
  )
  await client.listTools()
  upstream.tools = toolsOf('new')
  await server.api('POST /v1/sources/{name}/sync', { name: 'real' })

  const cases = pairs.map((pair, index) => ({
    pair,
    name: `t${index}`,
    calls: plainCalls(pair.old.inputSchema).filter(validatorFor(pair.old.inputSchema)),
    isValid: validatorFor(pair.new.inputSchema),
    suggested: suggestBridge(pair.old, pair.new).arguments,
  }))
  const rows = []
  for (const [way, keep] of Object.entries(WAYS)) {
    const bridges = cases.map(({ pair, name, suggested }) => ({
      tool: `real.${name}`,
      from: '^1',
      to: '^2',
      arguments: keep(suggested, pair),
    }))
    const written = bridges.filter((bridge) => bridge.arguments.length > 0)
    if (written.length > 0) await server.api('POST /v1/bridges', { bridges: written })
    const shares = new Map<Pair, number>()
    let [invalid, lost] = [0, 0]
    for (const [index, { pair, name, calls, isValid }] of cases.entries()) {
      let served = 0
      for (const call of calls) {
        await client.callTool({ name: `real__${name}`, arguments: call }).catch(() => undefined)
        const arrived = upstream.received.pop()
        if (!arrived) continue
        served++
        invalid += Number(!isValid(arrived))
        lost += Number(losesKey(call, arrived, bridges[index]!.arguments, pair.new.inputSchema))
      }
      shares.set(pair, served / Math.max(1, calls.length))
    }
    const meanOf = (some: readonly Pair[]) =>
      `${((100 * some.reduce((sum, pair) => sum + shares.get(pair)!, 0)) / some.length).toFixed(1)}%`
    rows.push({
      'Old calls that run': way,
      'All pairs': meanOf(pairs),
      'Half in view': meanOf(pairs.filter(wasInView)),
      'Other half': meanOf(pairs.filter((pair) => !wasInView(pair))),
      'Arrived invalid': invalid,
      'Lost a key': lost,
    })
    if (invalid + lost > 0) process.exitCode = 1
  }
  console.log(
    `${pairs.length} breaking pairs, ${pairs.filter(wasInView).length} of them in view; ${cases.flatMap(({ calls }) => calls).length} plain calls.\n`,
  )
  printTable(rows)
  await client.close()
  await server.stop()
}
