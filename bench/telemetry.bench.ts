// What telemetry adds to a call, and what a scrape and the scorecard cost with a large catalog.
import { setImmediate } from 'node:timers/promises'
import { trace } from '@opentelemetry/api'
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node'
import type { CallRecord } from '../src/base/call-record.ts'
import { silentLogger } from '../src/base/logger.ts'
import { callTool } from '../src/call/pipeline.ts'
import type { CallRequest } from '../src/call/request.ts'
import { loadConfigObject } from '../src/config/load.ts'
import { openCore } from '../src/open-core.ts'
import { registerFunctions } from '../src/operations/releases/local-functions.ts'
import { operations } from '../src/operations/table.ts'
import { collectMetrics } from '../src/server/metrics.ts'
import { cpuMicroseconds } from './support/cpu.ts'
import { percentile, printTable } from './support/report.ts'

const TOOLS = Number(process.argv[2] ?? 100_000)
const CALLED = 200
const CALLS = 2048
const ROUNDS = 35

const principal = { kind: 'operator', name: 'bench', role: 'viewer' } as const
const caller = { consumer: 'support', subject: 'user-7' }
const inputSchema = { type: 'object', properties: { id: { type: 'string' } } }
const toolAt = (n: number) => ({ id: `shop.t${n}`, description: `Does job ${n}.`, inputSchema, run: () => 'ok' })

const config = await loadConfigObject({ consumers: { support: { tools: { '*': '^1.0.0' } } } }, '.')
const core = await openCore({ config, logger: silentLogger })
await registerFunctions(
  core,
  Array.from({ length: CALLED }, (_, n) => toolAt(n)),
)

// The metrics' listener is kept apart, so that one core can be measured with it and without.
let count: (record: CallRecord) => void = () => {}
const onRecord = (listener: typeof count) => (count = listener)
const scrape = collectMetrics(Object.create(core, { onRecord: { value: onRecord } }) as typeof core)
let counting = false
core.onRecord((record) => counting && count(record))
await core.gateway.view(caller).search({ query: 'job' })

const requests = Array.from({ length: CALLED }, (_, n): CallRequest => ({
  target: { name: `shop__t${n}` },
  arguments: { id: '1' },
  via: 'mcp',
}))
const request = (index: number) => requests[index] as CallRequest
const outcomes = await Promise.all(requests.map((each) => core.gateway.call(caller, each)))
const records = outcomes.flatMap(({ record }) => record ?? [])

/** The ways take turns, and each round begins with another, so that none always meets the writing of a batch. */
async function compare(ways: Record<string, (index: number) => unknown>) {
  const rounds = Object.entries(ways).map(([way, run]) => ({ way, run, costs: [] as number[] }))
  for (let round = 0; round < ROUNDS; round++) {
    const first = round % rounds.length
    for (const { way, run, costs } of [...rounds.slice(first), ...rounds.slice(0, first)]) {
      counting = way.includes('metrics')
      const spent = await cpuMicroseconds(async () => {
        for (let call = 0; call < CALLS; call++) await run(call % CALLED)
        await setImmediate()
      })
      costs.push(spent / CALLS)
    }
  }
  return rounds.map(({ way, costs }) => ({ 'Each call': way, 'CPU µs, median': percentile(costs, 0.5).toFixed(2) }))
}

const call = (index: number) => core.gateway.call(caller, request(index))
const rows = await compare({
  'an empty loop': () => {},
  'counting its record': (index) => count(records[index] as CallRecord),
  'the pipeline alone': (index) => callTool(core.gateway, caller, request(index)),
  'with tracing off': call,
  'with tracing off, and metrics': call,
})
trace.setGlobalTracerProvider(new NodeTracerProvider())
printTable([...rows, ...(await compare({ 'with metrics and a span, not exported': call }))])

await registerFunctions(
  core,
  Array.from({ length: TOOLS - CALLED }, (_, n) => toolAt(CALLED + n)),
)
const scorecard = () => operations['GET /v1/scorecard'].invoke({}, { core, principal, caller: {} })
const large = []
for (const [what, work] of Object.entries({ '/metrics': () => scrape(principal), scorecard })) {
  const milliseconds = async () => ((await cpuMicroseconds(work)) / 1000).toFixed(0)
  large.push({ [`${TOOLS} tools`]: what, 'CPU ms, first': await milliseconds(), again: await milliseconds() })
}
printTable(large)
await core.close()
